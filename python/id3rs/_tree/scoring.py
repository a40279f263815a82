"""The methods of `Tree` that score tables and rows."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from id3rs import _core
from id3rs._core import predict_one, predict_proba_one, score
from id3rs._files.file import as_file, is_path
from id3rs._files.reading import read_to_score
from id3rs._input import Data, Target, as_table, from_array, labelled
from id3rs._results.evaluation import Evaluation, RegressionEvaluation
from id3rs._tree.base import OnUnseen, TreeBase


class Scoring(TreeBase):
    """Scoring in memory."""

    __slots__ = ()

    def _score(self, data: Data, output: Any, n_jobs: int | None, on_unseen: OnUnseen) -> NDArray[Any]:
        # Asking what else an array could be would take a tenth of a small batch's time.
        if type(data) is np.ndarray:
            return score(self._model, from_array(data, self._model), output, n_jobs, on_unseen)
        if not is_path(data):
            return score(self._model, as_table(data, self._model), output, n_jobs, on_unseen)
        with read_to_score(as_file(data), self._model, False) as table:
            return score(self._model, table, output, n_jobs, on_unseen)

    def predict(self, data: Data, *, n_jobs: int | None = None, on_unseen: OnUnseen = "warn") -> NDArray[Any]:
        """Return the label of each row in its original type, or in regression its value.

        Parameters
        ----------
        data
            Any container that `fit` takes. Columns are matched by name, and extra ones are
            ignored. An array is matched by position against `features`.
        n_jobs
            The number of threads; all cores by default.
        on_unseen
            What to do when a row's path tests a category that was not in the training data:
            "warn" once, "ignore" it, or raise an "error".
        """
        output = "values" if self._classes is None else self._classes
        return self._score(data, output, n_jobs, on_unseen)

    def predict_index(
        self, data: Data, *, n_jobs: int | None = None, on_unseen: OnUnseen = "warn"
    ) -> NDArray[np.int64]:
        """Return the position in `classes` of each row's label. The parameters are those of `predict`."""
        return self._score(data, "index", n_jobs, on_unseen)

    def predict_proba(
        self, data: Data, *, n_jobs: int | None = None, on_unseen: OnUnseen = "warn"
    ) -> NDArray[np.float64]:
        """Return probabilities as rows by `classes`. The parameters are those of `predict`."""
        self._require_classes("probabilities")
        return self._score(data, "probabilities", n_jobs, on_unseen)

    def apply(self, data: Data, *, n_jobs: int | None = None, on_unseen: OnUnseen = "warn") -> NDArray[np.int64]:
        """Return the id of the node where each row stops or is first blended."""
        return self._score(data, "nodes", n_jobs, on_unseen)

    def predict_one(self, row: Any, on_unseen: OnUnseen = "warn") -> Any:
        """Return the label or value of one row: a dict, or a tuple or 1-D array in the order of `features`.

        Only the cells that the row's path tests are read. An absent key there is an error; give
        None for a missing value.
        """
        return predict_one(self._model, row, on_unseen)

    def predict_proba_one(self, row: Any, on_unseen: OnUnseen = "warn") -> NDArray[np.float64]:
        """Return the probability of each of `classes` for one row, given as for `predict_one`."""
        self._require_classes("probabilities")
        return predict_proba_one(self._model, row, on_unseen)

    def evaluate(
        self, data: Data, target: Target, *, n_jobs: int | None = None, on_unseen: OnUnseen = "warn"
    ) -> Evaluation | RegressionEvaluation:
        """Compare predictions with the truth: `.error` and `.confusion`, or in regression `.rmse`."""
        with read_to_score(as_file(data), self._model, True, target) if is_path(data) else nullcontext(data) as rows:
            table, truth = labelled(rows, target, self._model)
            results = _core.evaluate(self._model, table, truth, n_jobs, on_unseen)
        if self._classes is None:
            return RegressionEvaluation(*results)
        n_rows, error, labels, confusion = results
        return Evaluation(n_rows, error, labels, confusion.view(np.int64).reshape(len(labels), -1))
