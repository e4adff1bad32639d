"""Run folders and the model format.

A model is one `.npz` file: named arrays, and a JSON header with the format version, the kind of
model and its metadata. Nothing is pickled, and a reader never sees a half-written file.
"""

import contextlib
import dataclasses
import io
import itertools
import json
import os
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import yaml

from arm_learning.settings import InputError, Settings, one_line

FORMAT_VERSION = 1
MODEL_FILE = "model.npz"
MAX_MODEL_BYTES = 2**30  # unpacked: a small archive must not be able to exhaust memory
_HEADER = "__header__"


class WriteError(OSError):
    """A file could not be written, and is as it was. The message is one line that names it."""


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """What a model file holds. `kind` says which learner reads it."""

    kind: str
    arrays: dict[str, np.ndarray]
    metadata: dict[str, Any]


def bundled_config() -> Path:
    """The folder `config/`: beside the package in a checkout, under `share/` once installed."""
    package = Path(__file__).resolve().parent
    places = [package.parent, *(prefix / "share" / package.name for prefix in package.parents)]
    return next(place / "config" for place in places if (place / "config" / "robots").is_dir())


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for writing so that it is replaced whole or not at all. Raises WriteError."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    """Replace `path` by `text` in UTF-8, whole or not at all."""
    with atomic_file(path) as stream:
        stream.write(text.encode())


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write strict JSON. NumPy values become plain ones; NaN and infinity become null."""
    plain = json.loads(_to_json(content), parse_constant=lambda _: None)
    write_text(path, json.dumps(plain, indent=2) + "\n")


def _to_json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, default=lambda value: value.tolist())


def write_settings(folder: Path, settings: Settings) -> None:
    """Write `settings.yaml`. It leaves out `out`, so that repeating a run makes a new folder."""
    values = {name: value for name, value in settings.to_values().items() if name != "out"}
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_text(folder / "settings.yaml", text)


def make_run_folder(out: str, label: str) -> Path:
    """Create the folder `out`, or if that is empty a new one under `runs/`."""
    try:
        if not out:
            return _new_folder(f"{label}-{time.strftime('%Y%m%d-%H%M%S')}")
        folder = Path(os.path.expanduser(out)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(f"{folder} is not writable")
        return folder
    except OSError as error:
        raise InputError(f"out: cannot make the run folder: {error}") from None


def _new_folder(stem: str) -> Path:
    """`runs/STEM`, or with the first number after it that no other run has taken."""
    runs = Path("runs").absolute()
    runs.mkdir(exist_ok=True)
    for count in itertools.count(1):
        folder = runs / (stem if count == 1 else f"{stem}-{count}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def require_no_other_model(out: str, resumed: str = "") -> None:
    """Refuse to write a run over what an earlier one learned, unless it goes on from that."""
    model = Path(os.path.expanduser(out), MODEL_FILE).resolve()
    goes_on = resumed and Path(os.path.expanduser(resumed)).resolve() in (model, model.parent)
    if out and model.exists() and not goes_on:
        raise InputError(
            f"out: {out} holds a learned model; name another folder, or go on learning from it"
        )


def save_model(path: Path, model: SavedModel) -> None:
    """Write a model file, whole or not at all. Its metadata must be plain or NumPy values."""
    header = {"format_version": FORMAT_VERSION, "kind": model.kind, "metadata": model.metadata}
    contents: dict[str, Any] = {_HEADER: np.frombuffer(_to_json(header).encode(), np.uint8)}
    contents.update(model.arrays)
    archive = io.BytesIO()  # a zip file that fails on disk tries again as it is collected
    np.savez(archive, **contents)
    with atomic_file(path) as stream:
        stream.write(archive.getbuffer())


def load_model(path: str | Path, kind: str | None = None) -> SavedModel:
    """Read a model file, or the one in a run folder. With `kind`, refuse any other kind."""
    file = Path(os.path.expanduser(path))
    if file.is_dir():
        file /= MODEL_FILE
    if not file.is_file():
        raise InputError(f"no model at {file}; give a run folder that holds {MODEL_FILE}")
    try:
        model = _read_model(file)
    except InputError:
        raise
    except (
        *(OSError, ValueError, KeyError, TypeError, EOFError, MemoryError, RuntimeError),
        *(zipfile.BadZipFile, zlib.error),
    ) as error:
        raise InputError(f"{file} is damaged or is not a model: {one_line(error)}") from None
    if kind is not None and model.kind != kind:
        raise InputError(f"{file} holds a {model.kind} model, but a {kind} model is needed")
    return model


def _read_model(file: Path) -> SavedModel:
    with zipfile.ZipFile(file) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
    if size > MAX_MODEL_BYTES:
        raise InputError(f"{file} unpacks to {size} bytes; the limit is {MAX_MODEL_BYTES}")
    with np.load(file, allow_pickle=False) as contents:
        header = json.loads(contents[_HEADER].tobytes())
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{file} has format version {header['format_version']}, but this release reads "
                f"up to {FORMAT_VERSION}; upgrade arm_learning"
            )
        arrays = {name: contents[name] for name in contents.files if name != _HEADER}
    return SavedModel(header["kind"], arrays, header["metadata"])


def nested(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Rename each array to "prefix.name", so that several objects can share a model file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays that `nested` put under `prefix`, by their own names."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


@contextlib.contextmanager
def intact(path: str | Path) -> Iterator[None]:
    """Report a missing or misshapen entry, met within the block, as damage to the file `path`."""
    try:
        yield
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)
        raise InputError(f"the model in {path} is damaged: {cause}") from None
