"""Draws the example pictures and documents in this folder and below it."""

import math
import random
from functools import partial
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

SCALE = 3  # drawn large and scaled down, for smooth edges
STALL = (
    ("Apples", "#d23c3c", "$2.40"),
    ("Limes", "#7fbf3f", "$3.15"),
    ("Oranges", "#f59a23", "$1.95"),
    ("Plums", "#6b3f94", "$4.60"),
    ("Lemons", "#f4dc3a", "$2.85"),
    ("Peaches", "#f7a987", "$3.70"),
    ("Kiwis", "#8a6d3b", "$5.25"),
    ("Tomatoes", "#e8472b", "$3.35"),
)
BEADS = ("#d2302c", "#d2302c", "#2a62c9", "#2f9448", "#f0a020")
# Each shop's name, its street, the day, what was bought, and the cash that was given.
HARBOUR_BOOKS = (
    *("HARBOUR BOOKS LTD", "14 Quay Street, Whitby", "05/03/2018"),
    [("Tide tables", 6.5), ("Sea charts", 14), ("Pencils", 3.3)],
    30,
)
SHOPS = {
    "books": HARBOUR_BOOKS,
    "bakery": (
        *("MILL LANE BAKERY", "3 Mill Lane, Ripon", "21/06/2018"),
        [("Rye loaf", 3.4), ("Scones", 4.2), ("Jam", 2.95)],
        20,
    ),
    "hardware": (
        *("NORTH END TOOLS", "88 Kiln Road, Selby", "17/09/2018"),
        [("Hammer", 12.75), ("Nails", 2.1), ("Sandpaper", 4.6)],
        50,
    ),
}
# Each flower show's name, its day, and the prizes of each class.
SHOWS = {
    "spring": (
        *("Spring Flower Show", "12 April 2025"),
        {"Tulips": ["Red Emperor", "Queen of Night"], "Daffodils": ["Jetfire", "Thalia"]},
    ),
    "autumn": (
        *("Autumn Flower Show", "20 September 2025"),
        {"Dahlias": ["Arabian Night", "Pooh"], "Asters": ["Little Carlow", "Violetta"]},
    ),
}


def scaled(*numbers):
    return [number * SCALE for number in numbers]


def label(draw, x, y, text, size=26):
    draw.text(scaled(x, y), text, "black", ImageFont.load_default(size * SCALE), anchor="mm")


def house(draw):
    draw.rectangle(scaled(0, 0, 640, 340), "#bfe3fa")
    draw.rectangle(scaled(0, 340, 640, 480), "#6dbb5a")
    draw.ellipse(scaled(40, 30, 130, 120), "#ffd92e")
    draw.rectangle(scaled(130, 230, 330, 390), "#fdf6e3", "#555555", SCALE)
    draw.polygon(scaled(105, 232, 230, 125, 355, 232), "#d62f2f")
    draw.rectangle(scaled(160, 300, 210, 390), "#2459c4")
    for x in (245, 275):
        for y in (270, 300):
            draw.rectangle(scaled(x, y, x + 30, y + 30), "#d9f1ff", "#555555", 2 * SCALE)
    draw.rectangle(scaled(480, 270, 515, 395), "#7a4a21")
    for x, y in ((415, 190), (480, 190), (447, 135)):
        draw.ellipse(scaled(x, y, x + 105, y + 105), "#237a35")


def chart(draw):
    label(draw, 340, 35, "Fruit sold (kg)", 30)
    bars = (("Apples", 30, "#d64545"), ("Pears", 55, "#6aa84f"), ("Plums", 20, "#7b4fa8"))
    for place, (name, kilos, colour) in enumerate(bars):
        left, top = 120 + 160 * place, 410 - 5.5 * kilos
        draw.rectangle(scaled(left, top, left + 110, 410), colour)
        label(draw, left + 55, top - 18, str(kilos))
        label(draw, left + 55, 438, name)
    draw.line(scaled(80, 70, 80, 410, 600, 410), "black", 2 * SCALE)


def magnets(draw):
    for left, poles in ((50, "SN"), (370, "NS")):
        for place, pole in enumerate(poles):
            x = left + 110 * place
            draw.rectangle(scaled(x, 195, x + 110, 285), "#f06a6a" if pole == "N" else "#78a9f2")
            label(draw, x + 55, 240, pole, 52)


def market(draw):
    draw.rectangle(scaled(0, 0, 1100, 720), "#f6ecd9")
    draw.rectangle(scaled(0, 0, 1100, 86), "#2f6b4f")
    draw.text(scaled(550, 43), "Market stall", "white", ImageFont.load_default(40 * SCALE), "mm")
    for place, (name, colour, price) in enumerate(STALL):
        left, top = 40 + 265 * (place % 4), 120 + 300 * (place // 4)
        for row, count in ((2, 4), (1, 3), (0, 2)):
            for n in range(count):
                x, y = left + 112 - 26 * count + 52 * n, top + 38 * row
                draw.ellipse(scaled(x, y, x + 52, y + 52), colour, "#00000055", SCALE)
        draw.rectangle(scaled(left, top + 110, left + 225, top + 250), "#b98650", "#7a5429", SCALE)
        draw.rectangle(scaled(left + 42, top + 140, left + 183, top + 222), "white")
        label(draw, left + 112, top + 163, name, 21)
        label(draw, left + 112, top + 198, price, 21)


def beads(draw):
    """On a board with a scale bar, on which 4 pixels are a millimetre."""
    chance, placed = random.Random(7), []
    draw.rectangle(scaled(0, 0, 900, 640), "#e9e2d3")
    while len(placed) < 150:
        centre = chance.uniform(35, 865), chance.uniform(35, 560)
        radius = chance.uniform(9, 15) if placed else 24
        if all(math.dist(centre, other) > radius + size + 4 for other, size in placed):
            colour = chance.choice(BEADS) if placed else BEADS[0]
            placed.append((centre, radius))
            draw.circle(scaled(centre[0] + 2, centre[1] + 2), radius * SCALE, "#c9c1b0")
            draw.circle(scaled(*centre), radius * SCALE, colour)
            draw.circle(scaled(*centre), 2 * SCALE, "#3a332a")
    draw.line(scaled(40, 612, 240, 612), "black", 4 * SCALE)
    label(draw, 290, 612, "50 mm", 22)


def food_web(draw):
    places = {"grass": (320, 430), "rabbit": (130, 270), "vole": (330, 270), "beetle": (520, 330)}
    places |= {"fox": (170, 70), "owl": (420, 70), "wren": (540, 190)}
    links = ["grass rabbit", "grass vole", "grass beetle", "rabbit fox", "vole fox", "vole owl"]
    for link in (*links, "beetle wren", "wren owl"):
        food, eater = (complex(*places[name]) for name in link.split())
        way = (eater - food) / abs(eater - food)
        tail, tip = food + 36 * way, eater - 36 * way
        draw.line(scaled(tail.real, tail.imag, tip.real, tip.imag), "#444444", 2 * SCALE)
        head = (tip, tip - way * (18 + 7j), tip - way * (18 - 7j))
        draw.polygon([tuple(scaled(each.real, each.imag)) for each in head], "#444444")
    for name, place in places.items():
        label(draw, *place, name)


def receipt(draw, shop=HARBOUR_BOOKS):
    name, street, day, bought, cash = shop
    total = sum(price for _, price in bought)
    amounts = [*bought, ("TOTAL", total), ("Cash", cash), ("Change", cash - total)]
    rows = [(name, ""), (street, ""), ("Date:", day), *((a, f"{b:.2f}") for a, b in amounts)]
    font = ImageFont.load_default(22 * SCALE)
    for place, (words, amount) in enumerate(rows):
        draw.text(scaled(30, 36 + 50 * place), words, "black", font)
        draw.text(scaled(330, 36 + 50 * place), amount, "black", font, "ra")


def invoice(draw):
    rows = [
        ("QUAYSIDE CHANDLERS", "", "", ""),
        ("Invoice number: QC-2041", "", "", ""),
        ("Date: 14 March 2024", "", "", ""),
        ("Item", "Quantity", "Price", "Amount"),
        ("Mooring rope, 10 m", "4", "18.50", "74.00"),
        ("Brass cleat", "6", "7.25", "43.50"),
        ("Deck varnish", "2", "24.90", "49.80"),
        ("Signal lamp", "1", "61.20", "61.20"),
        ("Net", "", "", "228.50"),
        ("Tax, 20%", "", "", "45.70"),
        ("Total", "", "", "274.20"),
    ]
    font = ImageFont.load_default(22 * SCALE)
    for place, (words, *figures) in enumerate(rows):
        draw.text(scaled(40, 36 + 46 * place), words, "black", font)
        for right, figure in zip((430, 550, 680), figures, strict=True):
            draw.text(scaled(right, 36 + 46 * place), figure, "black", font, "ra")
    for top in (208, 392):
        draw.line(scaled(40, top, 680, top), "#777777", SCALE)


def flower_show(draw, show):
    name, day, classes = show
    rows = [(name, "", ""), (f"Held on {day}", "", ""), ("Place", "Variety", "Points")]
    for flower, varieties in classes.items():
        rows.append((flower, "", ""))
        for place, variety in enumerate(varieties, 1):
            rows.append((str(place), variety, str(104 - 9 * place - len(flower))))
    font = ImageFont.load_default(22 * SCALE)
    for number, row in enumerate(rows):
        for left, text in zip((40, 190, 480), row, strict=True):
            draw.text(scaled(left, 30 + 46 * number), text, "black", font)


def save(name, scene, size=(640, 480)):
    canvas, path = Image.new("RGB", scaled(*size), "white"), Path(__file__).parent / name
    scene(ImageDraw.Draw(canvas))
    path.parent.mkdir(exist_ok=True)
    canvas.reduce(SCALE).save(path, optimize=True, quality=92)


if __name__ == "__main__":
    for scene in (house, chart, magnets, food_web):
        save(f"{scene.__name__}.png", scene)
    save("market.png", market, (1100, 720))
    save("beads.png", beads, (900, 640))
    save("invoice.png", invoice, (720, 570))
    save("receipt.png", receipt, (360, 510))
    for name, shop in SHOPS.items():
        save(f"receipts/{name}.png", partial(receipt, shop=shop), (360, 510))
    for name, show in SHOWS.items():
        save(f"shows/{name}.pdf", partial(flower_show, show=show))
