"""Conversions of rare Python and NumPy types. The extension handles the common ones and calls here."""

from __future__ import annotations

import datetime as dt
import enum
import functools
import json
import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

empty = np.empty

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
# Matched by name, so that none of their modules has to be imported.
_MISSING_TYPES = {"NAType", "NaTType", "MaskedConstant"}
_NAMED_BY_TEXT = {"Interval", "Period", "UUID"}


def simplify(value: Any) -> bool | int | float | str | tuple[str, int] | None:
    """Return a cell as a built-in value, or a time as its scale and microseconds."""
    kind = type(value).__name__
    if kind in _MISSING_TYPES:
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        scale, unit = ("timestamp", "M8[us]") if isinstance(value, np.datetime64) else ("duration", "m8[us]")
        return None if np.isnat(value) else (scale, int(value.astype(unit).astype(np.int64)))
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, str):
        return str.__str__(value)
    if kind == "Decimal" and value.is_finite():
        # A float could round a large whole number onto its neighbour.
        is_integer = value.as_tuple().exponent == 0 or (abs(value) >= 2**53 and value == value.to_integral_value())
        return int(value) if is_integer and abs(value) < 2**127 else float(value)
    if isinstance(value, numbers.Real) or kind == "Decimal":
        return float(value)
    if isinstance(value, dt.datetime):
        since_epoch = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())
        return "timestamp", since_epoch // _MICROSECOND
    if isinstance(value, dt.date):
        return "timestamp", (value - _EPOCH.date()) // _MICROSECOND
    if isinstance(value, dt.time):
        since_midnight = dt.datetime.combine(_EPOCH, value, None) - _EPOCH - (value.utcoffset() or dt.timedelta())
        return "time", since_midnight % dt.timedelta(days=1) // _MICROSECOND
    if isinstance(value, dt.timedelta):
        return "duration", value // _MICROSECOND
    if isinstance(value, bytes | bytearray | memoryview):
        # As the extension spells Arrow's bytes.
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, enum.Enum):
        return value.name
    if kind in _NAMED_BY_TEXT:
        return str(value)
    raise TypeError(f"a tree cannot test a value of type {kind}; convert it to text or a number, or ignore the column")


def pandas_cells(details: str, *parts: list[Any]) -> list[str | None]:
    """Return periods or intervals as pandas writes them, from the details and the storage of their Arrow type."""
    try:
        import pandas as pd
    except ImportError:
        raise TypeError("its periods or intervals can be read only with pandas; install it") from None
    declared = json.loads(details)
    zone = declared.get("subtype", "").partition("tz=")[2].removesuffix("]")

    def end(value: Any) -> Any:
        if isinstance(value, dt.datetime):
            return pd.Timestamp(value, tz="UTC").tz_convert(zone or None)
        return pd.Timedelta(value) if isinstance(value, dt.timedelta) else value

    @functools.cache
    def spell(*stored: Any) -> str | None:
        if None in stored:
            return None
        if "freq" in declared:
            return str(pd.Period(ordinal=stored[0], freq=declared["freq"]))
        return str(pd.Interval(*map(end, stored), declared["closed"]))

    return list(map(spell, *parts))


def time_of(scale: str, micros: int) -> object:
    """Return microseconds on a scale as a Python time, or as a NumPy one if Python has none."""
    if scale == "duration":
        return np.timedelta64(micros, "us").item()
    moment = np.datetime64(micros, "us")
    if not isinstance(moment.item(), dt.datetime):
        return moment
    return moment.item().time() if scale == "time" else moment.item()


def readable(array: NDArray[Any]) -> NDArray[Any]:
    """Return a copy of an array in a type and layout that the extension reads in place."""
    if array.dtype.kind == "b":
        return np.not_equal(array.view(np.uint8), 0, order="C")
    native = array.dtype.newbyteorder("=") if array.dtype.kind in "biuU" and array.dtype.itemsize else np.dtype(object)
    return array.astype({"f": "f8", "M": "M8[us]", "m": "m8[us]"}.get(array.dtype.kind, native), order="C")


def plain_row(row: Any) -> dict[Any, Any] | tuple[Any, ...]:
    """Return one row as a dict or a tuple."""
    if isinstance(row, np.ndarray | np.void) and row.dtype.names is not None and row.ndim == 0:
        return {name: row[name] for name in row.dtype.names}
    if isinstance(row, np.ndarray) and row.ndim == 1:
        return tuple(row if row.dtype.kind in "Mm" else row.tolist())
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if isinstance(row, Mapping) or (hasattr(row, "keys") and getattr(row, "ndim", 1) == 1):
        return dict(row.items()) if hasattr(row, "items") else dict(row)
    if isinstance(row, Sequence) and not isinstance(row, str | bytes):
        return tuple(row)
    raise TypeError(f"a row must be a dict, a tuple or a 1-D array, not {type(row).__name__}; predict takes tables")


def label_array(labels: list[Any]) -> NDArray[Any]:
    """Return labels as a read-only array of their own type."""
    kinds = {type(label) for label in labels}
    types: dict[type, Any] = {bool: "?", int: "i8", float: "f8", dt.datetime: "M8[us]", dt.timedelta: "m8[us]"}
    dtype = types.get(kinds.pop(), object) if len(kinds) == 1 else object
    if dtype == "i8" and max(labels) >= 2**63:
        dtype = np.uint64 if min(labels) >= 0 else object
    array = np.array(labels, dtype)
    array.flags.writeable = False
    return array


def caller_level() -> int:
    """Return the stack level at which the caller's warning names the user's own line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith(("id3rs.", "contextlib")):
        frame, level = frame.f_back, level + 1
    return level
