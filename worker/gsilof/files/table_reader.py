"""Streams a table as points. DuckDB reads and checks every cell; Python sees whole columns only."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import nanoarrow
import numpy as np
import orjson
from numpy.typing import NDArray

from gsilof.detection.points import Key, Points
from gsilof.files.numbers import Numbers
from gsilof.files.roles import Roles
from gsilof.files.rows import NO_TIME, BadRows, Rows
from gsilof.files.settings import FileSettings
from gsilof.files.source import Source
from gsilof.files.table import Column, Table, as_text, explaining_errors, is_missing, literal
from gsilof.files.times import is_time, joined_date_and_time, spelling_of, time_sql, unreadable_times
from gsilof.messages.conditions import NULL
from gsilof.messages.entities import joined_keys
from gsilof.messages.faults import ITEM_BITS, Skip
from gsilof.messages.parsing import second_reading
from gsilof.messages.settings import InputSettings
from gsilof.messages.text import shown
from gsilof.settings import LARGEST_MAGNITUDE

_END = b"\xff"
"""Ends each text of a column, so that one `split` gives them all. UTF-8 never holds this byte."""
_FILTERED = "-"
"""The problem of a row that `where` skips. No other is so short."""
_BATCH_VALUES = 1 << 17
"""DuckDB's batches have a fixed number of rows, however wide. Detection makes several copies, so it gets slices."""


class _Slice(NamedTuple):
    """Some rows of an Arrow batch that has no NULL."""

    columns: dict[str, Any]
    start: int
    stop: int

    def numbers(self, name: str, kind: type[np.generic]) -> NDArray[Any]:
        return np.frombuffer(self.columns[name].buffer(1), kind)[self.start : self.stop]

    def text_bounds(self, name: str) -> NDArray[np.int32]:
        return np.frombuffer(self.columns[name].buffer(1), np.int32)[self.start : self.stop + 1]

    def text(self, name: str, start: int, stop: int) -> bytes:
        return np.frombuffer(self.columns[name].buffer(2), np.uint8)[start:stop].tobytes()


class TableReader:
    def __init__(
        self, source: Source, table: Table, settings: InputSettings, file: FileSettings, label: str | None
    ) -> None:
        if not settings.time_field and (joined := joined_date_and_time(table)):
            time, parts = joined
            named = {name.lower() for name in (*settings.key_field, *settings.include_fields)}
            named |= {condition.path.lower() for condition in settings.conditions}
            table.replace([part for part in parts if part.name.lower() not in named], time)
            settings = replace(settings, time_field=time.name)
        self._source, self._table, self._settings = source, table, settings
        self._columns = {column.name: column for column in table.columns}
        self._numbers = Numbers(table, file.decimal)
        self._time_format = file.time_format
        self.notes = table.notes
        self.roles = Roles.choose(self._numbers.contents, settings, label, lambda name: bool(self._time(name)))
        self._query = self._compose()

    def fraction_read(self) -> float:
        return self._table.database.query_progress() / 100

    def batches(self) -> Iterator[Rows]:
        relation = self._table.database.sql(self._query)
        first_row, step = 0, _BATCH_VALUES // len(self.roles.features)
        # DuckDB's errors come through Arrow's C interface as nanoarrow's, which are RuntimeErrors.
        with explaining_errors(self._source, RuntimeError):
            for batch in nanoarrow.c_array_stream(relation):
                columns = dict(zip(relation.columns, batch.view().children, strict=True))
                for start in range(0, len(batch), step):
                    yield self._rows(_Slice(columns, start, min(start + step, len(batch))), first_row + start)
                first_row += len(batch)
                del batch, columns  # Or it would still be held while the next is built.

    def _time(self, name: str) -> str | None:
        column = self._columns[name]
        spelling = spelling_of(self._table, column, self._time_format)
        return spelling and time_sql(spelling, column)

    def _compose(self) -> str:
        """One query that reads the cells, and gives each row that is no point a `problem`."""
        roles, columns = self.roles, self._columns
        read: dict[str, str] = {}
        checks = ["WHEN flaw IS NOT NULL THEN flaw"]
        for name, (_, negated, choices) in zip(roles.filtered, self._settings.conditions, strict=True):
            among = f"coalesce({as_text(columns[name])} IN ({', '.join(map(literal, choices))}), false)"
            if NULL in choices:
                among = f"({among} OR {is_missing(columns[name])})"
            checks.append(f"WHEN {among} = {negated} THEN '{_FILTERED}'")
        for index, name in enumerate(roles.features):
            read[f"value{index}"] = f"coalesce({self._numbers.sql(columns[name])}, 'nan')"
            is_fit = f"abs(value{index}) <= {LARGEST_MAGNITUDE}"
            unfit = f"CASE WHEN {is_fit} THEN false ELSE NOT {is_missing(columns[name])} END"
            checks.append(_complaint(unfit, columns[name], f"is not a number within ±{LARGEST_MAGNITUDE:g}"))
        checks.append(f"WHEN {' AND '.join(f'isnan({value})' for value in read)} THEN 'has no values'")
        for index, name in enumerate(roles.key):
            read[f"key{index}"] = _ended(f"nfc_normalize({as_text(columns[name])})")
            checks.append(_complaint(f"octet_length(key{index}) = 1", columns[name], "is not a key"))
        if roles.time:
            time = self._time(roles.time)
            if time is None:
                raise unreadable_times(roles.time, self._numbers.contents[roles.time].example)
            read["moment"] = f"coalesce({time}, {-(2**62)})"
            checks.append(_complaint(f"NOT {is_time('moment')}", columns[roles.time], "is not a time like the others"))
        if roles.label:
            read["label"] = f"coalesce({self._numbers.sql(columns[roles.label])}, 'nan')"
        for index, name in enumerate(roles.included):
            read[f"included{index}"] = _ended(f"coalesce(to_json({columns[name].sql})::VARCHAR, 'null')")
        reading = ", ".join(f"{sql} AS {name}" for name, sql in read.items())
        problem = f"coalesce(CASE {' '.join(checks)} END, '')"
        return f"SELECT {', '.join(read)}, {problem} AS problem FROM (SELECT *, {reading} FROM ({self._table.query}))"

    def _rows(self, batch: _Slice, first_row: int) -> Rows:
        roles, bounds = self.roles, batch.text_bounds("problem")
        lengths = np.diff(bounds)
        is_point, unfit = lengths == 0, np.flatnonzero(lengths > len(_FILTERED))
        whys = (batch.text("problem", bounds[row], bounds[row + 1]).decode() for row in unfit)

        def numbers(name: str, kind: type[np.generic] = np.float64) -> NDArray[Any]:
            return np.compress(is_point, batch.numbers(name, kind))

        def texts(name: str) -> list[bytes]:
            cells = batch.text(name, *batch.text_bounds(name)[[0, -1]]).split(_END)[:-1]
            return cells if is_point.all() else list(compress(cells, is_point.tolist()))

        rows = first_row + np.flatnonzero(is_point)
        count, width = len(rows), len(roles.features)
        no_times = np.full(count, NO_TIME)
        points = Points(
            keys=_keys([texts(f"key{index}") for index in range(len(roles.key))], count),
            shapes=[tuple(roles.features)],
            shape_indexes=np.zeros(count, np.int64),
            values=np.column_stack([numbers(f"value{index}") for index in range(width)]).ravel(),
            starts=np.arange(count) * width,
            times=numbers("moment", np.int64) if roles.time else no_times,
            offsets=rows,
            record_times=no_times,
            marks=rows << ITEM_BITS,
        )
        included = {name: _from_json(texts(f"included{index}")) for index, name in enumerate(roles.included)}
        skipped = Counter[str]({Skip.FILTERED: len(lengths) - count - len(unfit)})
        return Rows(
            points, numbers("label") if roles.label else None, included, BadRows(first_row + unfit, whys), skipped
        )


def _ended(text: str) -> str:
    return f"encode(coalesce({text}, '')) || '\\x{_END.hex()}'::BLOB"


def _complaint(condition: str, column: Column, complaint: str) -> str:
    cell = f"left(coalesce({column.sql}::VARCHAR, ''), 60)"
    before, after = literal('has "'), literal(f'" for {shown(column.name)}, which {complaint}')
    return f"WHEN {condition} THEN {before} || {cell} || {after}"


def _from_json(cells: list[bytes]) -> Any:
    """DuckDB writes NaN and infinity bare, as some messages do."""
    array = b"[%b]" % b",".join(cells)
    try:
        return orjson.loads(array)
    except orjson.JSONDecodeError as error:
        return second_reading(array, error)


def _keys(columns: list[list[bytes]], count: int) -> list[Key]:
    if len(columns) > 1:
        return joined_keys([list(map(bytes.decode, column)) for column in columns])
    return list(columns[0]) if columns else [None] * count
