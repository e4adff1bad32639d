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
    """Saves a `LearnedModel` into the run folder `out`, from a thread of its own."""

    def __init__(self, model: LearnedModel, out: str):
        self._model, self._out = model, out
        self._writer = concurrent.futures.ThreadPoolExecutor(1)
        self._writing: concurrent.futures.Future[Path | None] | None = None
        self._saved = time.monotonic()

    def save_if_due(self) -> BaseException | None:
        """Returns the error of the last attempt, once, if that failed."""
        if time.monotonic() - self._saved < SAVE_PERIOD:
            return None
        if self._writing is not None and not self._writing.done():
            return None
        error = self._writing.exception() if self._writing else None
        self.save()
        return error

    def save(self) -> "concurrent.futures.Future[Path | None]":
        """Start writing now. The result is the file, or None if nothing has been learned."""
        self._saved = time.monotonic()
        self._writing = self._writer.submit(self._write, self._model.to_save())
        return self._writing

    def forget(self) -> None:
        """Start learning anew. What was saved stays beside the model, under another name."""
        self.save()
        self._model.forget()
        self._writer.submit(self._set_aside)

    def _set_aside(self) -> None:
        if self._out and (file := Path(self._out, MODEL_FILE)).exists():
            aside = file.with_name(FORGOTTEN_FILE)
            if aside.exists():  # a second call must not cost what the first has kept
                earlier = (aside.with_stem(f"{aside.stem}-{n}") for n in itertools.count(1))
                aside.replace(next(each for each in earlier if not each.exists()))
            file.replace(aside)

    def close(self) -> None:
        """Wait for the writer, and save one last time."""
        self._writer.shutdown()
        self._write(self._model.to_save())

    def _write(self, model: SavedModel | None) -> Path | None:
        if model is None:
            return None
        self._out = str(make_run_folder(self._out, "controller"))
        save_model(file := Path(self._out, MODEL_FILE), model)
        return file
