"""Draws the example pictures in this folder."""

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


def receipt(draw):
    rows = [
        ("HARBOUR BOOKS LTD", ""),
        ("14 Quay Street, Whitby", ""),
        ("Date:", "05/03/2018"),
        ("Tide tables", "6.50"),
        ("Sea charts", "14.00"),
        ("Pencils", "3.30"),
        ("TOTAL", "23.80"),
        ("Cash", "30.00"),
        ("Change", "6.20"),
    ]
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


if __name__ == "__main__":
    sizes = {market: (1100, 720), receipt: (360, 510), invoice: (720, 570)}
    for scene in (house, chart, magnets, market, receipt, invoice):
        canvas = Image.new("RGB", scaled(*sizes.get(scene, (640, 480))), "white")
        scene(ImageDraw.Draw(canvas))
        canvas.reduce(SCALE).save(Path(__file__).with_name(f"{scene.__name__}.png"), optimize=True)
