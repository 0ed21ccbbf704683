"""Seeded pictures to count, trace and measure, which no model can have met before."""

import math
import random
from itertools import combinations, pairwise

import networkx as nx
from PIL import Image, ImageDraw, ImageFont

SIZE = 800, 600
FONT = ImageFont.load_default(20)
COLOURS = {"red": "#d62728", "blue": "#1f5fd0", "green": "#2a9d3a"}
CREATURES = ["fox", "owl", "vole", "hare", "frog", "moth", "snail", "wren", "beetle"]


def scattered(chance, count, apart, margin=40):
    points = []
    while len(points) < count:
        point = tuple(chance.uniform(margin, side - margin) for side in SIZE)
        points += [point] if all(math.dist(point, each) > apart for each in points) else []
    return points


def dots(draw, chance):
    colours = [chance.choice(list(COLOURS)) for _ in range(chance.randint(90, 140))]
    for colour, point in zip(colours, scattered(chance, len(colours), 30), strict=True):
        draw.circle(point, chance.uniform(6, 13), COLOURS[colour])
    return "How many red dots are there?", colours.count("red"), 0


def squares(draw, chance):
    kinds = [chance.choice("sct") for _ in range(chance.randint(16, 22))]
    for kind, point in zip(kinds, scattered(chance, len(kinds), 85), strict=True):
        sides, colour = {"s": 4, "t": 3, "c": 40}[kind], chance.choice(list(COLOURS.values()))
        draw.regular_polygon((*point, 28), sides, chance.uniform(0, 90), colour)
    return "How many squares are there?", kinds.count("s"), 0


def on_a_grid(chance, names):
    cells = [(130 + 270 * (n % 3), 100 + 200 * (n // 3)) for n in range(9)]
    moved = [(x + chance.randint(-35, 35), y + chance.randint(-25, 25)) for x, y in cells]
    near = [(a, b) for a, b in combinations(range(9), 2) if math.dist(cells[a], cells[b]) < 280]
    return dict(zip(names, moved, strict=True)), [(names[a], names[b]) for a, b in near]


def labelled(draw, text, point):
    left, top, right, bottom = draw.textbbox(point, text, FONT, anchor="mm")
    draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), "white")
    draw.text(point, text, "black", FONT, anchor="mm")


def roads(draw, chance):
    places, links = on_a_grid(chance, list("ABCDEFGHK"))
    network = nx.Graph([(a, b, {"weight": chance.randint(3, 29)}) for a, b in links])
    for a, b, length in network.edges(data="weight"):
        draw.line([places[a], places[b]], "grey", 3)
        middle = [(p + q) / 2 for p, q in zip(places[a], places[b], strict=True)]
        labelled(draw, str(length), middle)
    for name, point in places.items():
        draw.circle(point, 22, "white", "black", 2)
        labelled(draw, name, point)
    question = "Each road shows its length. How long is the shortest route from A to K?"
    return question, nx.dijkstra_path_length(network, "A", "K"), 0


def food_web(draw, chance):
    places, links = on_a_grid(chance, chance.sample(CREATURES, 9))
    web = nx.DiGraph([chance.choice([(a, b), (b, a)]) for a, b in links])
    for a, b in web.edges:
        start, end = complex(*places[a]), complex(*places[b])
        way = (end - start) / abs(end - start)
        tip = end - 45 * way
        head = [tip, tip - way * (20 + 8j), tip - way * (20 - 8j)]
        draw.line([(each.real, each.imag) for each in (start + 45 * way, tip)], "black", 2)
        draw.polygon([(each.real, each.imag) for each in head], "black")
    for name, point in places.items():
        labelled(draw, name, point)
    middle = list(places)[4]
    question = f"An arrow leads from food to its eater. How many of these eat the {middle}?"
    return question, web.out_degree(middle), 0


def angle(draw, chance):
    first, degrees = chance.uniform(0, 360), chance.randint(25, 155)
    for turn in map(math.radians, (first, first + degrees)):
        draw.line(
            [(400, 300), (400 + 270 * math.cos(turn), 300 + 270 * math.sin(turn))], "black", 3
        )
    return "How many degrees is this angle, which is under 180?", degrees, 0.03


def zigzag(draw, chance):
    corners = [(80 + 125 * n, chance.randint(60, 460)) for n in range(6)]
    draw.line(corners, COLOURS["blue"], 4, "curve")
    draw.line([(60, 550), (160, 550)], "black", 4)
    labelled(draw, "10 m", (110, 575))
    return (
        "How many metres long is the blue path?",
        sum(math.dist(*e) for e in pairwise(corners)) / 10,
        0.03,
    )


def right_triangle(draw, chance):
    base, degrees = chance.randint(11, 19), chance.randint(24, 41)
    top = 480 - 500 * math.tan(math.radians(degrees))
    draw.polygon([(140, 480), (640, 480), (640, top)], outline="black", width=3)
    draw.rectangle((618, 458, 640, 480), outline="black", width=2)
    labelled(draw, str(base), (390, 505))
    labelled(draw, f"{degrees}\u00b0", (225, 463))
    labelled(draw, "x", (370, (480 + top) / 2 - 25))
    return "Find x, to the nearest hundredth.", base / math.cos(math.radians(degrees)), 0


def plate(draw, chance):
    width, height, across = chance.randint(21, 28), chance.randint(14, 19), chance.randint(7, 11)
    right, bottom, radius = 120 + 20 * width, 80 + 20 * height, 10 * across
    x, y = (120 + right) / 2, (80 + bottom) / 2
    draw.rectangle((120, 80, right, bottom), "lightblue", "black", 2)
    draw.circle((x, y), radius, "white", "black", 2)
    draw.line([(x - radius, y), (x + radius, y)], "black", 2)
    for length, place in ((width, (x, 55)), (height, (75, y)), (across, (x, y - 20))):
        labelled(draw, f"{length} cm", place)
    area = width * height - math.pi * across**2 / 4
    return "What is the shaded area in square centimetres, to the nearest tenth?", area, 0


def questions(folder, count, seed):
    """Each as a row of a data set, with the share by which an answer may be off."""
    folder.mkdir(parents=True, exist_ok=True)
    kinds = [dots, squares, roads, food_web, angle, zigzag, right_triangle, plate]
    for number in range(count):
        kind, page = kinds[number % len(kinds)], Image.new("RGB", SIZE, "white")
        question, value, tolerance = kind(ImageDraw.Draw(page), random.Random(f"{seed} {number}"))
        page.save(path := folder / f"{seed}-{number}.png")
        row = {"id": f"{kind.__name__}-{number}", "question": question, "image": path}
        yield row | {"answer": str(value), "value": value, "tolerance": tolerance}
