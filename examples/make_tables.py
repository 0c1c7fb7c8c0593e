"""Writes the example tables beside this file. They are made up: a formula plus seeded noise."""

import csv
import datetime
import math
import random
from collections.abc import Sequence
from pathlib import Path

DISTRICTS = [
    "Altstadt",
    "Brühl",
    "Dörfli",
    "Enge",
    "Feld",
    "Grünau",
    "Hafen",
    "Insel",
    "Jägerhof",
    "Kreuz",
    "Linde",
    "Mühle",
]


def cooling(rng: random.Random) -> list[float]:
    """A chip's temperature under a heat sink. Humidity has no effect, and noise grows with power."""
    power, airflow = round(rng.uniform(10, 120), 1), round(rng.uniform(0.3, 5), 2)
    fins, humidity = rng.randint(6, 40), rng.randint(20, 80)
    # Fins add area, but too many choke the flow.
    resistance = 0.15 + 6 * (1 + (fins / 28) ** 3) / (fins * airflow**0.5)
    temperature = 22 + power * resistance + rng.gauss(0, 0.2 + 0.01 * power)
    return [power, airflow, fins, humidity, round(temperature, 2)]


def ringing(rng: random.Random) -> list[float]:
    """A sensor's reading over the two seconds after a knock."""
    time = round(rng.uniform(0, 2), 3)
    return [time, round(math.exp(-time) * math.sin(9 * time) + rng.gauss(0, 0.08), 3)]


def rent(rng: random.Random, number: int) -> list[object]:
    """A flat's monthly rent, which peaks in summer. Some floors, and a few rents, were not recorded."""
    district, day = rng.randrange(len(DISTRICTS)), rng.randrange(4 * 365)
    area, floor, lift = round(rng.lognormvariate(4.1, 0.4), 1), rng.randint(0, 7), rng.random() < 0.5
    rate = 12 + 3 * math.sin(5 * district) - 0.8 * math.cos(math.tau * day / 365.25) + day / 1000
    amount = round(area * (rate + (0.2 if lift else -0.2) * floor) * rng.gauss(1, 0.03), 2)
    listed = datetime.date(2022, 1, 1) + datetime.timedelta(day)
    known_floor = floor if rng.random() < 0.9 else ""
    return [number, listed, DISTRICTS[district], area, known_floor, lift, amount if number % 200 else ""]


def branin(a: float, b: float) -> list[float]:
    """Branin's test function, which stands in for a simulator. Its least value is 0.3979."""
    valley = b - 5.1 * a**2 / (4 * math.pi**2) + 5 * a / math.pi - 6
    return [a, b, round(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10, 4)]


def design(rng: random.Random) -> list[float]:
    return [round(rng.uniform(-5, 10), 2), round(rng.uniform(0, 15), 2)]


def gauge(rng: random.Random, town: tuple[float, float]) -> list[float]:
    """A year's rain at a gauge near a town, with noise of sd 20."""
    lat, lon = round(rng.gauss(town[0], 0.12), 3), round(rng.gauss(town[1], 0.18), 3)
    rain = 900 + 200 * math.sin(2.5 * (lat - 46)) * math.cos(1.5 * (lon - 7)) + 60 * math.sin(4 * lon)
    return [lat, lon, round(rain + rng.gauss(0, 20), 1)]


def visitors(rng: random.Random, month: int) -> list[object]:
    """A month's visitors, who grow by 8% a year and peak in summer, with noise of 3%."""
    day = datetime.date(2016 + month // 12, month % 12 + 1, 15)
    years = (day - datetime.date(2016, 1, 1)).days / 365.25
    season = -0.25 * math.cos(math.tau * years) + 0.06 * math.sin(2 * math.tau * years)
    return [day, round(5000 * 1.08**years * math.exp(season + rng.gauss(0, 0.03)))]


def write(name: str, header: list[str], rows: Sequence[Sequence[object]]) -> None:
    with (Path(__file__).parent / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    rng = random.Random(0)
    header = ["power", "airflow", "fins", "humidity", "temperature"]
    write("cooling-runs.csv", header, [cooling(rng) for _ in range(300)])
    write("cooling-checks.csv", header, [cooling(rng) for _ in range(100)])
    write("ringing.csv", ["time", "reading"], [ringing(rng) for _ in range(200)])
    header = ["id", "listed", "district", "area", "floor", "lift", "rent"]
    write("rents.csv", header, [rent(rng, number) for number in range(1, 601)])
    write("branin-runs.csv", ["a", "b", "cost"], [branin(*design(rng)) for _ in range(10)])
    write("branin-designs.csv", ["a", "b"], [design(rng) for _ in range(2000)])
    towns = [(rng.uniform(46, 48), rng.uniform(7, 10)) for _ in range(30)]
    write("rain.csv", ["lat", "lon", "rain"], [gauge(rng, town) for town in towns for _ in range(10)])
    months = [visitors(rng, month) for month in range(120)]
    write("visitors.csv", ["month", "visitors"], months[:96])
    write("visitors-later.csv", ["month", "visitors"], months[96:])


if __name__ == "__main__":
    main()
