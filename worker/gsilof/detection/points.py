"""A batch of points in columns, and the record of one that was refused."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from gsilof.arrays import Floats, Integers

Key = bytes | None
"""Names an entity. Points with no key share one model."""

Names = tuple[str, ...]


class Points(NamedTuple):
    """Points in log order. Every column but `shapes` and `values` has one entry a point, and is contiguous."""

    keys: Sequence[Key]
    shapes: Sequence[Names]
    """The lists of feature names that occur in this batch, each in its messages' own order. Usually just one."""
    shape_indexes: Integers
    """Point i has the features `shapes[shape_indexes[i]]`."""
    values: Floats
    """Point i's values begin at `starts[i]`. NaN is a missing value; the rest are finite, of magnitude up to 1e100."""
    starts: Integers
    times: Integers
    """When each point was measured, in epoch milliseconds."""
    offsets: Integers
    """The record, or row, that each point came in. The points of one batched message share it."""
    record_times: Integers
    """That record's timestamp, in epoch milliseconds, or -1 if it has none. Drives `key_ttl`."""
    marks: Integers
    """An opaque label of each point, by which an incident names its first one."""


class Refusal(NamedTuple):
    """A point that no model took."""

    point: int
    """Its index in the batch."""
    reason: str
    """One of REFUSAL_REASONS."""
    detail: str


REFUSAL_REASONS = ("wrong_shape", "too_many_features", "key_too_long", "too_many_keys")


@functools.lru_cache(maxsize=64)
def array_names(dimensions: int) -> Names:
    """The feature names of a point that came as an array."""
    return tuple(map(str, range(dimensions)))
