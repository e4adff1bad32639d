"""Opening the files that users write: bounded in size, and in the encoding that they have."""

import codecs
import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import yaml

from arm_learning.plain_yaml import describe_error, parse_yaml
from arm_learning.settings import InputError, one_line

MEGABYTE = 10**6
MAX_YAML_BYTES = MEGABYTE
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # in order, unless a byte order mark names another
SAMPLE_BYTES = 2**16  # at a file's start, from which its encoding is told


@contextlib.contextmanager
def reading(setting: str, name: str | Path) -> Iterator[Path]:
    """The path of the file that a setting names. An error within the block becomes an InputError
    of one line, which begins with the setting and the file."""
    try:
        if "\0" in str(name):
            raise InputError("that is no file name")
        yield Path(os.path.expanduser(name))
    except OSError as error:
        raise InputError(one_line(f"{setting} {name}: {error.strerror or error}")) from None
    except InputError as error:
        raise InputError(one_line(f"{setting} {name}: {error}")) from None


@contextlib.contextmanager
def open_text(path: Path, max_bytes: int) -> Iterator[TextIO]:
    """Open a text file, past any byte order mark. Every kind of line ending reads as a newline."""
    from bs4 import UnicodeDammit  # slow to load, and `--help` reads no file

    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # a device or a pipe might never end
        raise InputError("it is not a regular file")
    if status.st_size > max_bytes:
        raise InputError(f"it is larger than the limit of {max_bytes // MEGABYTE} MB")
    with path.open("rb") as binary:
        sample = binary.read(SAMPLE_BYTES)
    if status.st_size > len(sample) and not sample.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        sample = sample.rstrip(bytes(range(128, 256)))  # half a character would rule out UTF-8
    encoding = UnicodeDammit(sample, user_encodings=ENCODINGS).original_encoding if sample else None
    with path.open(encoding=encoding or "utf-8", errors="replace") as stream:
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        yield stream


def read_yaml(path: Path, max_bytes: int = MAX_YAML_BYTES) -> Any:
    """The file's content, as `parse_yaml` gives it."""
    with open_text(path, max_bytes) as stream:
        text = stream.read()
    try:
        return parse_yaml(text)
    except yaml.YAMLError as error:
        raise InputError(describe_error(error, text)) from None


def notify(*notes: str) -> None:
    """Tell the user, in a line each, what in a file is not used as it stands."""
    for note in notes:
        print(f"arm_learning: {one_line(note)}", file=sys.stderr)
