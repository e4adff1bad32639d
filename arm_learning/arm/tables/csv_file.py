"""Reading a CSV file of joint data, a block of rows at a time."""

import csv
import itertools
import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from arm_learning.arm.tables.header import Column
from arm_learning.arm.tables.layout import Layout, csv_reader, find_layout
from arm_learning.arm.tables.table import JointTable, TableBuilder, TableRequest
from arm_learning.settings import InputError
from arm_learning.user_files import MEGABYTE, open_text

MAX_FILE_BYTES = 2500 * MEGABYTE
MAX_LINE = 100_000  # characters
HEAD_LINES, HEAD_CHARACTERS = 100, 200_000  # within which the header must be
BLOCK_CHARACTERS = 2 * MEGABYTE
LARGEST_NUMBER = 1e30  # so that no unit or difference overflows
_CLOCK = re.compile(r"(?:(\d+) days? )?(?:(\d+):)?(\d+):(\d+(?:\.\d*)?)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d.*")

Block = tuple[np.ndarray, np.ndarray]  # values (k, columns) in the file's units; row numbers (k,)


def read_csv(path: Path, request: TableRequest) -> JointTable:
    with open_text(path, MAX_FILE_BYTES) as stream:
        try:
            start = stream.tell()
            layout = find_layout(_head(stream), request)
            columns = layout.columns
            builder = TableBuilder(
                _count_lines(path),
                len(request.joints),
                bool(columns.time),
                list(columns.quantities),
                list(columns.extras),
            )
            stream.seek(start)
            for values, row_numbers in _Rows(stream, layout, request).blocks():
                builder.add(_to_si(values, layout), row_numbers)
                if builder.duration > request.enough:
                    break
        except csv.Error as error:
            raise InputError(f"it is not a CSV file: {error}") from None
    return builder.finish()


def _head(stream: TextIO) -> list[str]:
    text = stream.read(HEAD_CHARACTERS)
    if "\0" in text:
        raise InputError("it is not text; save it as CSV")
    return [line + "\n" for line in text.split("\n", HEAD_LINES)[:HEAD_LINES]]


def _count_lines(path: Path) -> int:
    """At least as many as the file has, in any encoding and with any line endings."""
    count = 1
    with path.open("rb") as stream:
        while block := stream.read(BLOCK_CHARACTERS):
            codes = np.frombuffer(block, np.uint8)
            feeds, returns = codes == ord("\n"), codes == ord("\r")
            returns[:-1] &= ~feeds[1:]
            returns[:-2] &= ~feeds[2:] | (codes[1:-1] != 0)  # the same pair in UTF-16
            count += int(np.count_nonzero(feeds | returns))
    return count


def _to_si(values: np.ndarray, layout: Layout) -> np.ndarray:
    """In SI units, and with the time in one column."""
    values = values * [column.factor for column in layout.columns.in_order]
    if len(layout.columns.time) < 2:
        return values
    values[:, 1] += values[:, 0]
    return values[:, 1:]


class _Rows:
    """The rows below the header. NumPy reads a block of plain numbers at once; any other block is
    read cell by cell, which can also say what is wrong with it."""

    def __init__(self, stream: TextIO, layout: Layout, request: TableRequest):
        self._stream, self._layout, self._joints = stream, layout, request.joints
        self._columns = layout.columns.in_order
        self._n_time = len(layout.columns.time)
        self._n_required = self._n_time + len(request.joints)
        # A row that has none of these, but more than a time, is another topic's.
        self._own = slice(self._n_time, self._n_required if request.joints else None)
        self._row_number = layout.skipped_rows

    def blocks(self) -> Iterator[Block]:
        for _ in range(self._layout.skipped_lines):
            self._stream.readline()
        while text := self._stream.read(BLOCK_CHARACTERS):
            text += self._line()
            lines = text.removesuffix("\n").split("\n")
            if self._layout.signature:
                yield self._read_echoed(lines)
            elif '"' in text or text.startswith("#") or "\n#" in text:
                yield self._read_with_quotes(lines)
            else:
                yield self._read_lines(lines, self._take_numbers(len(lines)))

    def _line(self) -> str:
        line = self._stream.readline(MAX_LINE)
        if len(line) == MAX_LINE:
            raise InputError(f"it has a line longer than the limit of {MAX_LINE} characters")
        return line

    def _take_numbers(self, count: int) -> np.ndarray:
        self._row_number += count
        return np.arange(self._row_number - count, self._row_number) + 1

    def _read_echoed(self, lines: list[str]) -> Block:
        """Other publishers' messages, and the command's own warnings, are skipped."""
        signature, numbers = self._layout.signature, self._take_numbers(len(lines))
        ours = np.array([signature in line for line in lines])
        for index in np.flatnonzero(~ours):
            if not set(lines[index].split(",")).isdisjoint(self._joints):
                raise InputError(
                    f"row {numbers[index]} does not list the joints as the others do "
                    f"({signature.strip(',')})"
                )
        return self._read_lines(list(itertools.compress(lines, ours)), numbers[ours])

    def _read_with_quotes(self, lines: list[str]) -> Block:
        """A quoted cell may span lines, and run on past the block's end."""
        unread = (line + "\n" for line in lines)
        rows, source = [], itertools.chain(unread, iter(self._line, ""))
        reader = csv_reader(source, self._layout.delimiter)
        for row in reader:
            rows.append(row)
            if reader.line_num >= len(lines):
                break
        return self._read_cells(rows, self._take_numbers(len(rows)))

    def _read_lines(self, lines: list[str], numbers: np.ndarray) -> Block:
        delimiter, values = self._layout.delimiter, self._plain_numbers(lines)
        if values is not None:
            ours = ~np.isnan(values[:, self._own]).all(axis=1)
            for index in np.flatnonzero(~ours).tolist():
                ours[index] = delimiter not in lines[index].strip(delimiter)
            values = values[ours]
            is_whole = not np.isnan(values[:, : self._n_required]).any()
            if is_whole and not (np.abs(values) > LARGEST_NUMBER).any():
                return values, numbers[ours]
        rows = [next(csv_reader([line], delimiter)) for line in lines]
        return self._read_cells(rows, numbers)

    def _plain_numbers(self, lines: list[str]) -> np.ndarray | None:
        """(len(lines), columns) if each line is whole, and our cells are numbers or blank."""
        delimiter = self._layout.delimiter
        counts = set(map(str.count, lines, itertools.repeat(delimiter)))
        if counts != {self._layout.width - 1} or delimiter == " ":
            return None
        if delimiter != ",":
            lines = [line.replace(",", ".") for line in lines]
        values = self._load(lines)
        if values is None:
            gap, filled = 2 * delimiter, f"{delimiter}nan{delimiter}"
            padded = (delimiter + line + delimiter for line in lines)
            values = self._load([s.replace(gap, filled).replace(gap, filled)[1:-1] for s in padded])
        return values if values is not None and len(values) == len(lines) else None

    def _load(self, lines: list[str]) -> np.ndarray | None:
        indices = [column.cell for column in self._columns]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of a block with no data
                return np.loadtxt(
                    lines, comments=None, delimiter=self._layout.delimiter, usecols=indices, ndmin=2
                )
        except ValueError:
            return None

    def _read_cells(self, rows: list[list[str]], numbers: np.ndarray) -> Block:
        values, kept, width = [], [], self._layout.width
        for cells, number in zip(rows, numbers.tolist(), strict=True):
            row = [cell.strip() for cell in cells]
            if not any(row) or row[0] == "#" or row[0].startswith("# "):
                continue
            if any(row[width:]):
                raise InputError(f"row {number} has {len(row)} cells, but the header has {width}")
            row += [""] * (width - len(row))
            own = (row[column.cell].lower() for column in self._columns[self._own])
            if all(cell in ("", "nan") for cell in own) and sum(map(bool, row)) > 1:
                continue
            values.append(
                [
                    self._value(row[column.cell], order, column, number)
                    for order, column in enumerate(self._columns)
                ]
            )
            kept.append(number)
        return np.reshape(values, (-1, len(self._columns))), np.array(kept, dtype=int)

    def _value(self, cell: str, order: int, column: Column, row_number: int) -> float:
        """The number in a cell of the column that is `order`-th among ours."""
        text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        try:
            value = float(text or "nan")
        except ValueError:
            value = _seconds(text) / column.factor if order < self._n_time else math.inf
        if abs(value) > LARGEST_NUMBER or (math.isnan(value) and order < self._n_required):
            raise InputError(f"row {row_number}: {column.name} must be a number, got {cell[:40]!r}")
        return value


def _seconds(text: str) -> float:
    """Of a duration such as `1:02.5` or an ISO date and time, as Excel and pandas write; or NaN."""
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return 86400 * days + 3600 * hours + 60 * minutes + seconds
    if not _DATE.fullmatch(text):
        return math.nan
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that a time zone is converted to UTC
            return float((np.datetime64(text, "us") - np.datetime64(0, "us")).astype(int)) / 1e6
    except ValueError:
        return math.nan
