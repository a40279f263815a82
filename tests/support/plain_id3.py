"""A slow, plain ID3 written from the documented rules, as an oracle for the real one."""

import math
from collections import Counter
from itertools import pairwise

TIE = 1e-12


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def gini(labels):
    return 1 - sum((n / len(labels)) ** 2 for n in Counter(labels).values())


def is_categorical(column):
    known = {value for value in column if value is not None}
    return any(isinstance(value, str) for value in known) or (len(known) <= 3 and all(v % 1 == 0 for v in known))


def splits(column, rows, categorical):
    """Yield each way to divide `rows`, in the order that settles ties, as (threshold, groups)."""
    values = sorted({column[row] for row in rows} - {None})
    missing = [row for row in rows if column[row] is None]
    if categorical:
        yield None, [[row for row in rows if column[row] == value] for value in values] + [missing] * bool(missing)
        return
    known = [row for row in rows if column[row] is not None]
    for low, high in pairwise(values):
        left, right = [r for r in known if column[r] <= low], [r for r in known if column[r] > low]
        yield (low + high) / 2, [left, right + missing]
        if missing:
            yield (low + high) / 2, [left + missing, right]
    if known and missing:
        yield None, [known, missing]


def grow(columns, labels, impurity=entropy, max_depth=math.inf, min_samples_split=2, min_samples_leaf=1, min_gain=None):
    """Return each node, parents first, as (feature, threshold, gain, class counts)."""
    categorical = {name: is_categorical(column) for name, column in columns.items()}
    order = sorted(columns, key=lambda name: len(set(columns[name])) if categorical[name] else 2)
    classes = sorted(set(labels))
    nodes, pending = [], [(range(len(labels)), 0)]
    while pending:
        rows, depth = pending.pop()
        here = [labels[row] for row in rows]
        options = []
        if len(set(here)) > 1 and depth < max_depth and len(rows) >= min_samples_split:
            for name in order:
                for threshold, groups in splits(columns[name], rows, categorical[name]):
                    if len(groups) > 1 and min(map(len, groups)) >= min_samples_leaf:
                        left = sum(len(g) * impurity([labels[row] for row in g]) for g in groups) / len(rows)
                        options.append((name, threshold, impurity(here) - left, groups))
        options = [option for option in options if min_gain is None or option[2] > min_gain + TIE]
        best = max((option[2] for option in options), default=0)
        name, threshold, gain, groups = next((o for o in options if o[2] >= best - TIE), (None, None, None, []))
        nodes.append((name, threshold, gain, [here.count(label) for label in classes]))
        pending.extend((group, depth + 1) for group in reversed(groups))
    return nodes
