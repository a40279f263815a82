"""The default tree, tuning included, beside scikit-learn's search for a size; and what its checks cost."""

from __future__ import annotations

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import id3rs
import workloads
from harness import DATA, Bench, best_time, show_time


def time_search(bench: Bench) -> None:
    """scikit-learn tries ten values of `ccp_alpha` on five folds, with a process for each core."""
    # Its processes start at the first search, which is not to be timed.
    GridSearchCV(DecisionTreeClassifier(), {"ccp_alpha": [0, 0.1]}, n_jobs=-1).fit(np.eye(10), np.arange(10) % 2)
    for path in sorted(DATA.glob("wide/*/*.csv.gz")):
        if not bench.wants(job := f"auto, {path.name.split('.')[0]}"):
            continue
        frame, task = pd.read_csv(path), path.parent.name
        x, y = pd.get_dummies(frame.drop(columns="y")).to_numpy(np.float32), frame["y"].to_numpy()
        tree, unit = (DecisionTreeRegressor(), y.var()) if task == "regression" else (DecisionTreeClassifier(), 1)
        search = GridSearchCV(tree, {"ccp_alpha": unit * np.geomspace(1e-4, 3e-2, 10)}, n_jobs=-1)
        ours = partial(id3rs.fit, frame, "y", task=task)
        bench.compare(job, ours, {"scikit-learn": partial(search.fit, x, y)}, f"{len(frame):,} rows")


def time_checks(bench: Bench) -> None:
    """A fit of no depth does all that comes before growing. Naming the features and the repeats skips the checks."""
    for make in (workloads.numeric, workloads.mixed, workloads.categorical):
        if not bench.wants(job := f"auto's checks, {make.__name__}(1,000,000)"):
            continue
        x, y = make(1_000_000)
        prepare = partial(id3rs.fit, x, y, max_depth=0, pruning="none")
        unchecked = partial(prepare, features=prepare().features, repeats="separate")
        checks, whole = best_time(prepare) - best_time(unchecked), best_time(partial(id3rs.fit, x, y))
        print(f"{job}: {show_time(max(checks, 0))} of {show_time(whole)}, or {checks / whole:.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    time_search(Bench())
    time_checks(Bench())
