"""The prices that `auto` puts on thresholds and subsets, against a plain search written from docs/algorithms.md."""

import math
import statistics

import numpy as np
import pytest

import id3rs
from support import all_nodes
from support.plain_id3 import entropy

KINDS = ["two classes", "three classes", "regression"]


def thresholds(cells):
    """The left side of each cut, as a set of values, and the bits that the choice costs."""
    values = sorted(set(cells) - {None})
    lefts = [set(values[:end]) for end in range(1, len(values))]
    if None in cells and values:
        lefts += [*(left | {None} for left in lefts), set(values)]
    return lefts, 0.5 * math.log2(max(len(lefts), 1))


def subsets(cells, rankings):
    """Likewise for categories, of which missing is one. Each of `rankings` has a number for each row."""
    sizes, lefts = {cell: cells.count(cell) for cell in cells}, []
    for numbers in rankings:
        sums = dict.fromkeys(sizes, 2 * statistics.fmean(numbers))
        for cell, number in zip(cells, numbers, strict=True):
            sums[cell] += number
        ranks = {cell: round(sums[cell] / (sizes[cell] + 2), 12) for cell in sizes}
        order = sorted(sizes, key=lambda cell: (ranks[cell], cell is None, cell))
        lefts += [set(order[:end]) for end in range(1, len(order))]
    return lefts, statistics.fmean(0.5 + 1 / size for size in sizes.values()) * max(len(sizes) - 2, 0)


def best_split(name, cells, y):
    """A column's best gain and its price, both for each row."""
    is_regression = isinstance(y[0], float)
    impurity = np.var if is_regression else entropy
    rankings = [y] if is_regression else [[label == one for label in y] for one in sorted(set(y))]
    lefts, bits = subsets(cells, rankings) if name.startswith("kind") else thresholds(cells)

    def gain(left):
        sides = ([value for cell, value in zip(cells, y, strict=True) if (cell in left) == side] for side in (0, 1))
        return impurity(y) - sum(len(side) / len(y) * impurity(side) for side in sides)

    # Under normal noise, a bit of likelihood is worth this much squared error.
    bit = 2 * math.log(2) * np.var(y) if is_regression else 1
    return max(map(gain, lefts), default=-math.inf), bits * bit / len(y)


def noise(kind, seed):
    rng, n = np.random.default_rng(seed), 60
    table = {f"number{k}": rng.integers(k, size=n).tolist() for k in (2, 5, 25)}
    table |= {f"kind{k}": [f"k{code:02}" for code in rng.integers(k, size=n)] for k in (3, 6, 12)}
    for name in ("number5", "kind6"):
        table[name] = [None if rng.random() < 0.15 else cell for cell in table[name]]
    y = rng.normal(size=n) if kind == "regression" else rng.integers(2 + KINDS.index(kind), size=n)
    return table, y.tolist()


@pytest.fixture(scope="module", params=KINDS)
def choices(request):
    """For the top nodes of trees on noise: the column chosen, its gain, and every column's best split."""
    found, task = [], "regression" if request.param == "regression" else "classification"
    for seed in range(40):
        table, y = noise(request.param, seed)
        tree = id3rs.fit(table, y, task=task, pruning="none", max_depth=3, repeats="separate")
        stops = tree.apply(table).tolist()
        for node in (node for node in all_nodes(tree) if node.children):
            below = [node]
            for other in below:
                below.extend(other.children)
            rows = [row for row, stop in enumerate(stops) if stop in {other.id for other in below}]
            targets = [y[row] for row in rows]
            splits = {name: best_split(name, [cells[row] for row in rows], targets) for name, cells in table.items()}
            found.append((node.feature, node.gain, splits))
    return found


def n_beaten(choices, factors):
    """The number of nodes at which another column would win, with these factors on the prices of each type."""

    def merit(name, splits):
        return splits[name][0] - splits[name][1] * factors.get(name.rstrip("0123456789"), 1)

    return sum(
        any(merit(name, splits) > merit(chosen, splits) + 1e-9 for name in splits) for chosen, _, splits in choices
    )


def test_each_split_has_the_best_gain_less_its_price(choices):
    assert n_beaten(choices, {}) == 0
    assert [gain for _, gain, _ in choices] == pytest.approx([splits[chosen][0] for chosen, _, splits in choices])


@pytest.mark.parametrize("factors", [{"number": 0.8}, {"number": 1.2}, {"kind": 0.8}, {"kind": 1.2}], ids=str)
def test_other_prices_would_choose_other_columns(choices, factors):
    assert n_beaten(choices, factors) > 0
