"""Writes the example tables beside this file. They are made up: a formula plus seeded noise."""

import csv
import math
import random
from pathlib import Path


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


def write(name: str, header: list[str], rows: list[list[float]]) -> None:
    with (Path(__file__).parent / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    rng = random.Random(0)
    header = ["power", "airflow", "fins", "humidity", "temperature"]
    write("cooling-runs.csv", header, [cooling(rng) for _ in range(300)])
    write("cooling-checks.csv", header, [cooling(rng) for _ in range(100)])
    write("ringing.csv", ["time", "reading"], [ringing(rng) for _ in range(200)])


if __name__ == "__main__":
    main()
