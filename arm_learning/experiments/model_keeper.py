"""Keeping `model.npz` up to date, without making the control loop wait for the disk."""

import concurrent.futures
import time
from pathlib import Path

from arm_learning.experiments.learned_model import LearnedModel
from arm_learning.storage import MODEL_FILE, SavedModel, make_run_folder, save_model

SAVE_PERIOD = 10.0  # [s]: at most this much learning is lost if the process is killed


class ModelKeeper:
    def __init__(self, model: LearnedModel, out: str):
        self._model, self._out = model, out
        self._writer = concurrent.futures.ThreadPoolExecutor(1)
        self._writing: concurrent.futures.Future[None] | None = None
        self._saved = time.monotonic()

    def save_if_due(self) -> BaseException | None:
        """Returns the error of the last attempt, once, if that failed."""
        if time.monotonic() - self._saved < SAVE_PERIOD:
            return None
        if self._writing is not None and not self._writing.done():
            return None
        error = self._writing.exception() if self._writing else None
        self._saved = time.monotonic()
        self._writing = self._writer.submit(self._write, self._model.to_save())
        return error

    def close(self) -> None:
        self._writer.shutdown()
        self._write(self._model.to_save())

    def _write(self, model: SavedModel | None) -> None:
        if model is not None:
            self._out = str(make_run_folder(self._out, "controller"))
            save_model(Path(self._out, MODEL_FILE), model)
