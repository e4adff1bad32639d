"""Keeping `model.npz` up to date, without making the control loop wait for the disk."""

import concurrent.futures
import itertools
import time
from pathlib import Path

from arm_learning.control.factory import LearnedModel
from arm_learning.storage import MODEL_FILE, SavedModel, make_run_folder, save_model

SAVE_PERIOD = 10.0  # [s]: at most this much learning is lost if the process is killed
FORGOTTEN_FILE = "forgotten.npz"


class ModelKeeper:
    """Writes a controller's model to the folder `out`, in a thread. A write that fails leaves the
    last good file in place."""

    def __init__(self, model: LearnedModel, out: str):
        self._model, self._out = model, out
        self._writer = concurrent.futures.ThreadPoolExecutor(1)
        self._writing: concurrent.futures.Future[Path | None] | None = None
        self._saved_at = time.monotonic()
        self._is_failing = False

    def save_if_due(self) -> BaseException | None:
        """Start a periodic write. Returns the error of the last, if it is the first to fail since
        one succeeded."""
        if time.monotonic() - self._saved_at < SAVE_PERIOD:
            return None
        if self._writing is not None and not self._writing.done():
            return None
        error = self._writing.exception() if self._writing else None
        was_failing, self._is_failing = self._is_failing, error is not None
        self.save()
        return None if was_failing else error

    def save(self) -> "concurrent.futures.Future[Path | None]":
        """Start writing now. The result is the file, or None if nothing has been learned."""
        self._saved_at = time.monotonic()
        self._writing = self._writer.submit(self._write, self._model.to_save())
        return self._writing

    def forget(self) -> None:
        """Start learning anew. What was saved stays beside the model, under another name."""
        self.save()
        self._model.forget()
        self._writer.submit(self._set_aside)

    def close(self) -> None:
        """Write the model a last time. Raises WriteError."""
        self._writer.shutdown()
        self._write(self._model.to_save())

    def _set_aside(self) -> None:
        file = Path(self._out, MODEL_FILE)
        if not (self._out and file.exists()):
            return
        aside = file.with_name(FORGOTTEN_FILE)
        if aside.exists():  # a second `forget` must not cost what the first has kept
            numbered = (aside.with_stem(f"{aside.stem}-{n}") for n in itertools.count(1))
            aside.replace(next(each for each in numbered if not each.exists()))
        file.replace(aside)

    def _write(self, model: SavedModel | None) -> Path | None:
        if model is None:
            return None
        folder = make_run_folder(self._out, "controller")
        self._out = str(folder)
        save_model(folder / MODEL_FILE, model)
        return folder / MODEL_FILE
