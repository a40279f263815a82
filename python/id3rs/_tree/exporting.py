"""The methods of `Tree` that hand it over to other languages."""

from collections.abc import Iterable
from typing import Literal

from id3rs import _core
from id3rs._files.reading import as_keys
from id3rs._tree.base import TreeBase


class Exporting(TreeBase):
    """Exports. Each predicts what `predict` does on every row, or raises `id3rs.Error` with the reason."""

    __slots__ = ()

    def to_code(self, language: Literal["c", "java", "javascript", "python"], *, name: str | None = None) -> str:
        """Return one source file, with no dependencies, that gives a row's label and probabilities, or its value.

        Parameters
        ----------
        language
            C gives a header, Java a class, and JavaScript an ES module. In all but C, `predict(row)`
            takes a mapping from column names to values, in which null or None is missing.
            `predict_array` or `predictArray` takes the cells in the order of `features`.
        name
            The prefix of every name in C ("model" by default), or the Java class, with its package
            if it has one ("Model").
        """
        return _core.export.to_code(self._model, language, name)

    def to_sql(
        self,
        table: str,
        dialect: Literal["duckdb", "sqlite", "postgres"] = "duckdb",
        *,
        schema: str | None = None,
        keep: str | Iterable[str] | None = None,
        probabilities: bool = False,
    ) -> str:
        """Return a `SELECT` of the table's columns and `prediction`. NULL and NaN are both missing.

        Parameters
        ----------
        table, schema
            The name of a table or a view, and of the schema that holds it. Both are quoted.
        dialect
            The database that will run the query.
        keep
            The table's columns to pass on. By default all are. DuckDB then replaces an old
            `prediction`; the other databases would give both, so name the columns there.
        probabilities
            Whether to add a column `probability_<label>` for each class.
        """
        kept = None if keep is None else as_keys(keep)
        return _core.export.to_sql(self._model, table, dialect, schema, probabilities, kept)

    def to_onnx(self, *, input: Literal["columns", "matrix"] = "columns") -> bytes:
        """Return an ONNX model with the outputs `label` and `probabilities`, or `value`.

        Numbers are doubles, with NaN for missing, and times are microseconds. A tree that blends
        missing values, as `c45` does by default, is refused: fit it with `missing="route"`.

        Parameters
        ----------
        input
            "columns" gives an input of shape [N, 1] for each of `used_features`, with text as
            strings and "" for missing. "matrix" gives one input `X` with a column for each of
            `features`. It is several times as fast, but no tested column may hold categories.
        """
        return _core.export.to_onnx(self._model, input)
