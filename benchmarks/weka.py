"""Writes frames for Weka, whose J48 is the reference for `c45`."""

from __future__ import annotations

import os
from pathlib import Path

import pandas as pd

WEKA_JAR = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")


def write_arff(path: Path, frame: pd.DataFrame, target: str, train: pd.DataFrame) -> None:
    """Write `frame` with the target last. Categories become their sorted positions in `train`."""
    header, columns = ["@relation table"], {}
    for position, name in enumerate([*frame.columns.drop(target), target]):
        if name != target and pd.api.types.is_numeric_dtype(frame[name]):
            header.append(f"@attribute a{position} numeric")
            columns[name] = frame[name]
        else:
            codes = {value: f"v{code}" for code, value in enumerate(sorted(train[name].dropna().unique()))}
            header.append(f"@attribute a{position} {{{','.join(codes.values())}}}")
            columns[name] = frame[name].astype(object).map(codes)
    path.write_text("\n".join([*header, "@data", pd.DataFrame(columns).to_csv(header=False, index=False, na_rep="?")]))
