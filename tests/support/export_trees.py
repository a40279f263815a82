"""Trees to export, each with rows that probe it."""

import datetime as dt
import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

import id3rs
from support import PRESETS, model_reference

EPOCH, MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)
AWKWARD = [
    "order", "O'Brien", "a,b", '<b>&"\\', "line\nbreak", "\N{PILE OF POO}", "*/", "</script>", "'; --", "ends\\",
    "\\u000a", "??/", "\r\u2028\u202e\x7f", "$name$ {0} %s ${x}", "é漢", '"""', "__proto__", "int", "label", "source",
]  # fmt: skip
STRANGE = {
    str: ["never seen"],
    int: [-7],
    float: [math.nan, math.inf, -math.inf, -0.0, 0.5],
    dt.date: [dt.date(1960, 1, 1)],
}


@dataclass
class Case:
    tree: id3rs.Tree
    columns: dict

    @property
    def tested(self):
        return {name: self.columns[name] for name in self.tree.used_features}

    @property
    def n_rows(self):
        return len(next(iter(self.columns.values())))

    @property
    def rows(self):
        return [{name: cells[row] for name, cells in self.tested.items()} for row in range(self.n_rows)]

    def expected(self):
        """The labels as text (none in regression), and the probabilities or values as rows."""
        predictions = self.tree.predict(self.columns, on_unseen="ignore")
        if self.tree.classes is None:
            return None, predictions[:, None]
        return list(map(str, predictions.tolist())), self.tree.predict_proba(self.columns, on_unseen="ignore")


def kind_of(cells):
    return type(next(cell for cell in cells if cell is not None))


def microseconds(cell):
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(EPOCH, cell)
    elif type(cell) is dt.date:
        cell = dt.datetime.combine(cell, dt.time())
    return (cell - EPOCH if isinstance(cell, dt.datetime) else cell) // MICROSECOND


def around(threshold, kind):
    """The values of a column's type that lie nearest a threshold, on both sides."""
    if kind is float:
        return [math.nextafter(threshold, -math.inf), threshold, math.nextafter(threshold, math.inf)]
    wholes = [math.floor(threshold) + step for step in (-1, 0, 1)]
    if kind is dt.date:
        return [(EPOCH + wholes[1] * MICROSECOND + dt.timedelta(days)).date() for days in (-1, 0, 1)]
    return {
        int: lambda: wholes,
        dt.timedelta: lambda: [whole * MICROSECOND for whole in wholes],
        dt.datetime: lambda: [EPOCH + whole * MICROSECOND for whole in wholes],
        dt.time: lambda: [(EPOCH + whole * MICROSECOND).time() for whole in wholes],
    }[kind]()


def probe(tree, columns, limit=400):
    """Add to some training rows: each threshold's neighbours, and missing, unseen and shuffled cells."""
    rng, nodes = np.random.default_rng(0), model_reference.read(tree.to_json())["nodes"]
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    kinds = {name: kind_of(cells) for name, cells in columns.items()}
    row_through = dict(zip(tree.apply(columns).tolist(), rows, strict=True))
    cuts = []
    for position, node in reversed(list(enumerate(nodes))):
        below = [
            row_through[child] for child in range(node.get("first_child", 0), len(nodes))[:2] if child in row_through
        ]
        if "first_child" in node and below:
            row_through[position] = below[0]
            cuts += [(below[0], tree.features[node["feature"]], node["threshold"])] if "threshold" in node else []
    probes = rows[:: -(-len(rows) // limit)]
    for row, name, threshold in cuts[:: -(-len(cuts) // limit) or 1]:
        probes += [{**row, name: value} for value in around(threshold, kinds[name])]
    for _ in range(200):
        row = {name: cells[rng.integers(len(cells))] for name, cells in columns.items()}
        for name in columns:
            options = [None, *STRANGE.get(kinds[name], [])]
            row[name] = options[rng.integers(len(options))] if rng.random() < 0.3 else row[name]
        probes.append(row)
    probes.append(dict.fromkeys(columns))
    return Case(tree, {name: [row[name] for row in probes] for name in columns})


def fitted(columns, labels, **options):
    return probe(id3rs.fit(columns, labels, **options), columns)


def mixed(n_classes=3, n_rows=400, **options):
    """Every common type of column, with missing cells, and a noisy target that depends on them all."""
    rng = np.random.default_rng(1)
    draw = rng.random((8, n_rows))
    columns = {
        "amount": (draw[0] * 100 - 30).tolist(),
        "price": draw[1].round(2).tolist(),
        "colour": [["red", "green", "blue", "grey"][int(x * 4)] for x in draw[2]],
        "town": [f"town {int(x * 30) * 7 % 30}" for x in draw[3]],
        "grade": [int(x * 3) + 1 for x in draw[4]],
        "member": (draw[5] < 0.5).tolist(),
        "born": [dt.date(1965, 1, 1) + dt.timedelta(int(x * 4000)) for x in draw[6]],
        "seen": [dt.datetime(2024, 1, 1) + dt.timedelta(seconds=x * 1e5) for x in draw[7]],
    }
    score = draw.sum(axis=0) + rng.normal(0, 0.1, n_rows)
    for name in ("amount", "colour", "grade", "member", "born"):
        absent = rng.random(n_rows) < 0.1
        score += absent * 0.7
        columns[name] = [None if gone else cell for gone, cell in zip(absent, columns[name], strict=True)]
    if n_classes is None:
        return fitted(columns, score - 4, task="regression", **options)
    return fitted(columns, [f"c{rank * n_classes // n_rows}" for rank in score.argsort().argsort()], **options)


def awkward(**options):
    """Awkward text as names, categories and labels. Each column picks out one label."""
    columns = {name: [name if label == name else "no" for label in [*AWKWARD, "rest"]] for name in AWKWARD}
    return fitted(columns, [*AWKWARD, "rest"], algorithm="id3", **options)


def one_column(cells, labels=None, algorithm="cart", **options):
    """With no labels given, neighbours differ, so that every boundary is tested."""
    labels = labels or [position % 2 for position in range(len(cells))]
    return fitted({"x": cells}, labels, algorithm=algorithm, **options)


def many_categories(n_categories, **options):
    labels = np.random.default_rng(2).integers(0, 3, n_categories).tolist()
    return one_column([f"k{code}" for code in range(n_categories)], labels, **options)


def extremes():
    positive = [5e-324, 1e-323, 1e-300, 1e-7, 0.1, 0.3, 20240131.0, 20240132.0, 2.0**53, 1e22, 1e300, math.inf]
    return one_column(sorted([0.0, *positive, *(-x for x in positive)]))


def labelled(labels):
    return one_column([float(x) for x in range(len(labels))], labels)


GAPS = [None, None, 0.0, 1.0, 2.0, 3.5]
DAYS = [dt.date(2024, 1, day) for day in range(1, 6)] + [dt.date(9999, 12, 31)]
BUILDERS = {
    **{preset: partial(mixed, algorithm=preset) for preset in PRESETS},
    "c45 routed": partial(mixed, algorithm="c45", missing="route"),
    "cart blended, two classes": partial(mixed, 2, algorithm="cart", missing="blend", max_depth=5),
    "regression": partial(mixed, None, algorithm="cart"),
    "regression auto": partial(mixed, None),
    "regression blended": partial(mixed, None, algorithm="cart", missing="blend", max_depth=5),
    "awkward text": awkward,
    "awkward text blended": partial(awkward, missing="blend"),
    "extreme numbers": extremes,
    "missing left": partial(one_column, GAPS, [0, 0, 0, 0, 1, 1]),
    "missing right": partial(one_column, GAPS, [1, 1, 0, 0, 1, 1]),
    "missing alone": partial(one_column, GAPS, [1, 1, 0, 0, 0, 0]),
    "missing category alone": partial(one_column, ["a", "b", None], [0, 0, 1]),
    "missing or one category": partial(one_column, ["a", None], algorithm="id3"),
    "tie blended": partial(one_column, list("abcdef"), list("zyxzyx"), algorithm="id3", missing="blend"),
    "times of day": partial(one_column, [dt.time(8), dt.time(9, 30, 59, 999_900), dt.time(9, 31), dt.time(23)]),
    "durations": partial(one_column, [dt.timedelta(days, 5, 7) for days in (-40, -3, 0, 2, 400)]),
    "dates as categories": partial(one_column, DAYS, algorithm="id3", categorical="x"),
    "numbers as categories": partial(one_column, [-1.5, 0.0, 0.1, 3.0, math.inf], categorical="x"),
    "large integers": partial(one_column, [2**60 + step for step in range(4)], algorithm="id3", categorical="x"),
    "few subsets": partial(one_column, list("abcdefgg"), [0, 1, 0, 1, 2, 1, 2, 2]),
    "wide subsets": partial(many_categories, 3000),
    "wide multiway": partial(many_categories, 300, algorithm="id3"),
    "wide multiway blended": partial(many_categories, 1300, algorithm="id3", missing="blend"),
    "boolean labels": partial(labelled, [True, False]),
    "float labels": partial(one_column, [0.0, 1.0, 2.0], [0.5, 2.25, -1.5], task="classification"),
    "one leaf": partial(labelled, ["only", "only"]),
    "depth 4999": partial(one_column, [float(x) for x in range(5000)]),
}


@cache
def case(name):
    return BUILDERS[name]()
