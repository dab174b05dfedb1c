"""The catalogue's current values, in the form that prometheus-client serves.

The library's own histogram takes one value a call, which is too slow for a value per point.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.utils import floatToGoString

from gsilof.arrays import Floats
from gsilof.monitoring.catalogue import CATALOGUE, Metric


class Histogram:
    def __init__(self, buckets: tuple[float, ...]) -> None:
        self._edges = (*buckets, np.inf)
        self._counts = [0] * len(self._edges)
        self._sum = 0.0

    def observe(self, value: float) -> None:
        self._counts[bisect_left(self._edges, value)] += 1
        self._sum += value

    def observe_all(self, values: Floats) -> None:
        """Count every value but NaN. A negative one counts as 0: Prometheus takes a falling sum for a restart."""
        ordered = np.maximum(values, 0)
        ordered.sort()  # Vectorised, so quicker than a search per value. NaN goes last.
        up_to_edge = ordered.searchsorted(self._edges, side="right")
        self._counts = (np.diff(up_to_edge, prepend=0) + self._counts).tolist()
        self._sum += float(ordered[: up_to_edge[-1]].sum())

    def sample(self) -> tuple[list[tuple[str, float]], float]:
        return list(zip(map(floatToGoString, self._edges), accumulate(self._counts), strict=True)), self._sum


class Series:
    """Values by metric, then by the value of its label, which is "" if it has none. Not thread-safe."""

    def __init__(self) -> None:
        self._numbers: dict[Metric, dict[str, float]] = {}
        self._histograms: dict[Metric, dict[str, Histogram]] = {}
        for metric in CATALOGUE:
            labels = metric.known if metric.label else ("",)
            if metric.kind == "histogram":
                self._histograms[metric] = {label: Histogram(metric.buckets) for label in labels}
            else:
                self._numbers[metric] = dict.fromkeys(labels, 0)

    def add(self, metric: Metric, amount: float = 1, label: str = "") -> None:
        numbers = self._numbers[metric]
        numbers[label] = numbers.get(label, 0) + amount

    def add_each(self, metric: Metric, amounts: Mapping[str, int]) -> None:
        for label, amount in amounts.items():
            self.add(metric, amount, label)

    def set(self, metric: Metric, value: float, label: str = "") -> None:
        self._numbers[metric][label] = value

    def replace(self, metric: Metric, values: dict[str, float]) -> None:
        """Make these the metric's only series."""
        self._numbers[metric] = values

    def histogram(self, metric: Metric, label: str = "") -> Histogram:
        return self._histograms[metric][label]

    def families(self) -> Iterator[Family]:
        for metric in CATALOGUE:
            names = [metric.label] if metric.label else []
            if metric.kind == "histogram":
                histograms = HistogramMetricFamily(metric.name, metric.help, labels=names)
                for label, histogram in self._histograms[metric].items():
                    histograms.add_metric([str(label)], *histogram.sample())
                yield histograms
            else:
                family = CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily
                numbers = family(metric.name, metric.help, labels=names)
                for label, number in self._numbers[metric].items():
                    numbers.add_metric([str(label)], number)
                yield numbers
