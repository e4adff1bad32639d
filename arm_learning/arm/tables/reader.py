"""One reader for tables of joint data, whichever program wrote them."""

from pathlib import Path

from arm_learning.arm.tables.bag import is_bag, read_bag
from arm_learning.arm.tables.csv_file import read_csv
from arm_learning.arm.tables.table import JointTable, TableRequest


def read_table(path: Path, request: TableRequest) -> JointTable:
    """Read a CSV file or a bag. Call it within `user_files.reading`, which puts the setting and the
    file's name before any InputError or OSError."""
    return read_bag(path, request) if is_bag(path) else read_csv(path, request)
