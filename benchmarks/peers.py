"""The other libraries, each set up to grow or score one tree on all cores."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.tree import DecisionTreeClassifier

from harness import Call

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def codes(frame: pd.DataFrame) -> np.ndarray:
    """Return the ready-made float32 matrix that scikit-learn and ONNX Runtime get, outside the timing."""
    columns = [c.cat.codes.where(c.notna()) if c.dtype == "category" else c for _, c in frame.items()]
    return np.column_stack([column.to_numpy(np.float32) for column in columns])


def text_encoder(frame: pd.DataFrame) -> Callable[[pa.Table], np.ndarray]:
    """Return a function to `codes` from an Arrow table with text for the frame's categories.

    Arrow's lookup is several times as fast as scikit-learn's own encoders.
    """
    known = {name: pa.array(column.cat.categories) for name, column in frame.select_dtypes("category").items()}

    def encode(table: pa.Table) -> np.ndarray:
        matrix = np.empty((len(table), frame.shape[1]), np.float32, order="F")
        for position, name in enumerate(frame):
            matrix[:, position] = (pc.index_in(table[name], known[name]) if name in known else table[name]).to_numpy()
        return matrix

    return encode


def xgboost_tree(x: pd.DataFrame, y: np.ndarray, depth: int | None) -> Any:
    import xgboost

    settings = {
        "objective": "binary:logistic",
        "max_depth": depth or 0,
        "min_child_weight": 0,
        "lambda": 0,
        "nthread": CORES,
    }
    return xgboost.train(settings, xgboost.QuantileDMatrix(x, y, enable_categorical=True), 1)


def one_tree(x: pd.DataFrame, y: np.ndarray, depth: int | None) -> dict[str, Call]:
    """Return, for each peer, a call that grows one tree. LightGBM cannot grow a full one."""
    import lightgbm
    import ydf

    ydf.verbose(0)
    text = x.astype(dict.fromkeys(x.select_dtypes("category"), object)).assign(y=y)
    text = text.fillna(dict.fromkeys(x.select_dtypes("category"), ""))
    learner = ydf.CartLearner(
        label="y", max_depth=depth + 1 if depth else -1, min_examples=1, validation_ratio=0.0, num_threads=CORES
    )
    calls = {
        "scikit-learn": partial(DecisionTreeClassifier(max_depth=depth).fit, codes(x), y),
        "YDF": partial(learner.train, text),
        "XGBoost": partial(xgboost_tree, x, y, depth),
    }
    if depth:
        settings = {
            "objective": "binary",
            "max_depth": depth,
            "num_leaves": 2**depth,
            "min_data_in_leaf": 1,
            "verbose": -1,
        }
        calls["LightGBM"] = lambda: lightgbm.train({**settings, "num_threads": CORES}, lightgbm.Dataset(x, y), 1)
    return calls


def onnx_runtime(tree: DecisionTreeClassifier) -> Any:
    """Return a function from a float32 matrix to the labels of a scikit-learn tree."""
    import onnxruntime
    import skl2onnx

    model = skl2onnx.to_onnx(tree, np.zeros((1, tree.n_features_in_), np.float32), options={"zipmap": False})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    label = [session.get_outputs()[0].name]
    return lambda x: session.run(label, {"X": x})
