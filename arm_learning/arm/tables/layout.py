"""How a CSV file is laid out: its delimiter, its columns, and where its data begin."""

import csv
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from arm_learning.arm.tables.header import Column, Columns, Header, with_units
from arm_learning.arm.tables.table import EFFORT, POSITION, VELOCITY, TableRequest
from arm_learning.settings import InputError

DELIMITERS = ",;\t| "


class Layout(NamedTuple):
    delimiter: str
    width: int  # cells in a row
    columns: Columns
    skipped_lines: int = 0  # above the data
    skipped_rows: int = 0  # the same in rows, of which one may span lines
    signature: str = ""  # of `ros2 topic echo`: the list of names in each line that is for us


def csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_layout(head: list[str], request: TableRequest) -> Layout:
    """From the first lines of a file. The header is the first row that, under any delimiter, names
    the most of the wanted columns; whatever stands above it is skipped."""
    for line in head:
        if layout := _echo_layout(line.rstrip("\n").split(","), request):
            return layout
    best_score, best = 0, None
    for delimiter in DELIMITERS:
        rows = _numbered_rows(head, delimiter)
        for index, (_, cells) in enumerate(rows):
            if any(map(str.isalpha, "".join(cells))):
                score = Header(cells, request).score
                if score > best_score:
                    best_score, best = score, (delimiter, rows, index)
    if best is None:
        raise InputError(f"it needs a header row: {', '.join(['time', *request.joints])}")
    delimiter, rows, index = best
    place, names = f"row {index + 1}", rows[index][1]
    if delimiter == " ":
        names = _with_brackets_joined(names)
    if index + 1 < len(rows) and (named := with_units(names, rows[index + 1][1])):
        names, index = named, index + 1
    try:
        columns = Header(names, request).columns()
    except InputError as error:
        raise InputError(f"{place} {error}") from None
    return Layout(delimiter, len(names), columns, rows[index][0], index + 1)


def _numbered_rows(head: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Each row, after the number of lines up to its end. A header may be a comment."""
    reader = csv_reader((line.removeprefix("# ") for line in head), delimiter)
    return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]


def _with_brackets_joined(cells: list[str]) -> list[str]:
    """Where spaces separate the columns, `elbow (deg)` is still one name."""
    names, is_open = cells[:1], False
    for cell in cells[1:]:
        if is_open or cell.startswith(("(", "[")):
            names[-1] += f" {cell}"
            is_open = not cell.endswith((")", "]"))
        else:
            names.append(cell)
    return names


def _echo_layout(cells: list[str], request: TableRequest) -> Layout | None:
    """If this is a JointState with our joints, as `ros2 topic echo --csv` prints one:

        sec, nanosec, frame_id, names..., positions..., velocities..., efforts...

    An empty array is one blank cell.
    """
    if len(cells) < 5 or not (cells[0].isdigit() and cells[1].isdigit()) or not request.joints:
        return None
    names = list(itertools.takewhile(lambda cell: cell and not _is_number(cell), cells[3:]))
    if not set(request.joints) <= set(names):
        return None
    quantities, start = {}, 3 + len(names)
    for quantity in (POSITION, VELOCITY, EFFORT):
        if cells[start : start + 1] in ([], [""]):
            start += 1
            continue
        if quantity in (POSITION, *request.quantities):
            quantities[quantity] = [
                Column(start + names.index(joint), 1.0, f"the {quantity} of {joint}")
                for joint in request.joints
            ]
        start += len(names)
    if POSITION not in quantities or start != len(cells):
        return None
    time = [Column(0, 1.0, "sec"), Column(1, 1e-9, "nanosec")]
    return Layout(",", len(cells), Columns(time, quantities, {}), signature=f",{','.join(names)},")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
