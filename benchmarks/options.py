"""What each model setting and each kind of data costs `Detector`, on a short stream, a usual one and ten times that."""

import numpy as np

from benchmarks import report
from gsilof import Detector

SIZES = (1000, 30_000, 300_000)
RANDOM = np.random.default_rng(1)

SETTINGS = (
    {},
    {"k": 100},
    {"window": 3200},
    {"window": 32_000},
    {"shingle": 8},
    {"shingle": 80},
    {"season": "day"},
    {"season": "week"},
    {"direction": "up"},
    {"transforms": "log"},
    {"transforms": "rate"},
    {"false_alarm_rate": 0.05},
    {"threshold": 1.0},
    {"adapt_after": 50},
    {"population": 320},
    {"generations": 80},
    {"summarizer": "gradient"},
    {"summarizer": "gradient", "iterations": 200},
    {"preset": "paper"},
    {"preset": "paper", "k": 80},
)


def gaussian(count):
    return RANDOM.normal(size=(count, 3))


DATA = {
    "A constant": lambda count: np.ones((count, 3)),
    "Small counts": lambda count: RANDOM.poisson(2, (count, 3)).astype(float),
    "A short cycle": lambda count: np.arange(count)[:, None] % 16 * np.ones(3),
    "A random walk": lambda count: gaussian(count).cumsum(axis=0),
    "Cauchy noise": lambda count: RANDOM.standard_cauchy((count, 3)),
    "A fifth of the values missing": lambda count: np.where(RANDOM.random((count, 3)) < 0.2, np.nan, gaussian(count)),
    "A shift every 500 points": lambda count: gaussian(count) + np.arange(count)[:, None] // 500 * 50,
}


def measure(title, make, settings):
    def microseconds(count):
        points, times = make(count), np.arange(count) * 60
        return report.cpu_seconds(lambda: Detector(**settings).process(points, times)) / count * 1e6

    *shorter, longest = map(microseconds, SIZES)
    # A key's first points cost most, so a longer stream must not cost more for each.
    report.figure(
        f"{title}: {shorter[0]:.2f}, {shorter[1]:.2f} and {longest:.2f} µs", longest / shorter[1], at_most=1.5
    )


def main():
    report.heading("CPU a point over {:,}, {:,} and {:,} points, and the last against the second".format(*SIZES))
    for settings in SETTINGS:
        measure(", ".join(f"{name}={value}" for name, value in settings.items()) or "Defaults", gaussian, settings)
    for title, make in DATA.items():
        measure(title, make, {})


if __name__ == "__main__":
    main()
