"""Input files for the file commands' benchmarks, and what a command costs, start-up included."""

import os
import subprocess
import sys
from typing import NamedTuple

import duckdb
import numpy as np

SMALL, USUAL, LARGE = 1000, 1_000_000, 10_000_000
TIME = "TIMESTAMP '2027-01-01' + to_seconds(row)"
KEYED_COLUMNS = f"{TIME} AS time, 'pump-' || row % 100 AS machine, a, b, c"
BY_MACHINE = ("--key-field", "machine")

# A child's peak memory starts from its parent's, so this small process stands between the benchmark and the command.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], stdout=open(sys.argv[1], "wb"), check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    """Of CPU, in all threads."""
    megabytes: float


def gaussian(rows, features=3):
    return np.random.default_rng(0).normal(size=(rows, features)).round(4)


def write(path, points, columns):
    """`columns` is SQL of `row` and the points' features: a, b, c, then f3, f4, ... The suffix gives the format."""
    names = [*"abc", *(f"f{index}" for index in range(3, points.shape[1]))]
    with duckdb.connect() as database:
        database.register("points", {"row": np.arange(len(points)), **dict(zip(names, points.T.copy(), strict=True))})
        database.execute("SET enable_progress_bar = false")
        database.execute(f"COPY (SELECT {columns} FROM points) TO '{path}'")
    return path


def python(*arguments, repeats=1, output=os.devnull):
    """The least cost of running Python with these arguments."""
    command = [sys.executable, "-c", _LAUNCHER, output, sys.executable, *map(str, arguments)]
    # An installed program has its bytecode, and buffers its output.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONUNBUFFERED": ""}
    costs = []
    for _ in range(repeats):
        run = subprocess.run(command, capture_output=True, text=True, env=environment)
        if run.returncode:
            raise RuntimeError(run.stderr[-4000:])
        seconds, peak = map(float, run.stdout.split())
        costs.append(Cost(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)))
    return min(costs)


def gsilof(*arguments, **options):
    return python("-m", "gsilof", *arguments, **options)
