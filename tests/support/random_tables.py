"""Seeded tables with every kind of column, ties and missing cells."""

import numpy as np
import pandas as pd


def small_table(seed):
    """Return a dict of lists, with None for missing, and its labels."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([2, 5, 12, 40, 120]))
    makers = [
        lambda: [f"v{code}" for code in rng.integers(0, rng.integers(1, 7), n)],
        lambda: rng.integers(0, rng.integers(2, 9), n).tolist(),
        lambda: rng.normal(size=n).round(1).tolist(),
        lambda: rng.normal(size=n).tolist(),
    ]
    columns = {}
    for position in range(rng.integers(1, 6)):
        holes = rng.random(n) < rng.choice([0, 0, 0.25])
        cells = makers[rng.integers(len(makers))]()
        columns[f"c{position}"] = [None if hole else cell for cell, hole in zip(cells, holes, strict=True)]
    return columns, rng.integers(0, rng.integers(2, 6), n).tolist()


def mixed_frame(rows, seed=0, classes=3, holes=0.1):
    """Return a frame of categories and numbers, noisy labels, and the noisy value behind them."""
    rng = np.random.default_rng(seed)
    codes = {"few": rng.integers(0, 3, rows), "some": rng.integers(0, 9, rows), "many": rng.integers(0, 300, rows)}
    frame = pd.DataFrame({name: [f"{name}-{code}" for code in column] for name, column in codes.items()})
    frame["count"] = rng.poisson(6, rows)
    frame["price"] = rng.lognormal(2, 1, rows).round(2)
    frame["level"] = rng.normal(size=rows)
    frame["flag"] = rng.random(rows) < 0.4
    value = (
        frame["level"] * frame["flag"] + np.log(frame["price"]) / 2 + (frame["count"] > 6) + rng.normal(0, 0.6, rows)
    )
    value = (value + sum(rng.normal(0, 0.6, 300)[column] for column in codes.values())).to_numpy()
    for name in ("some", "price", "level"):
        frame[name] = frame[name].mask(rng.random(rows) < holes)
    return frame, np.searchsorted(np.quantile(value, np.linspace(0, 1, classes + 1)[1:-1]), value), value
