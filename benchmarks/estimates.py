"""Whether the default tree's estimate of its error is honest, by simulation over many kinds of table.

Usage: python estimates.py [WORDS]

Each kind of table is drawn many times. The true error is measured on 20,000 new rows from the same source.
In regression both errors are shares of the target's standard deviation. A kind passes if the mean estimate is
no more than a point below the mean true error, and from 5,000 rows on no more than a point above it. Twice the
standard error of the simulation itself is allowed besides.
"""

import sys
import warnings

import numpy as np

import id3rs

NEW_ROWS = 20_000
DRAWS = {30: 400, 100: 300, 300: 150, 1000: 80, 5000: 30, 20_000: 12, 100_000: 4}
LARGE = 5000


def two_classes(strength, shift=0.0):
    def draw(rng, rows):
        x = rng.normal(size=(rows, 5))
        return x, strength * (x[:, 0] + (x[:, 1] > 0.5) - 0.3) + shift + rng.logistic(size=rows) > 0

    return draw


def five_classes(rng, rows):
    x = rng.normal(size=(rows, 5))
    return x, (2 * x + rng.gumbel(size=x.shape)).argmax(axis=1)


def exclusive_or(rng, rows):
    x = rng.uniform(size=(rows, 8))
    return x, (x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)


def values(strength):
    def draw(rng, rows):
        x = rng.normal(size=(rows, 5))
        return x, strength * (x[:, 0] + 2 * (x[:, 1] > 0.5)) + rng.normal(size=rows)

    return draw


def plain(draw, **options):
    """Each kind returns the table, its options, and new rows with their weights."""
    return lambda rng, rows: (*draw(rng, rows), options, *draw(rng, NEW_ROWS), None)


def copied(choose):
    def kind(rng, rows):
        x, y, _, *new = plain(two_classes(1.5))(rng, rows)
        chosen = choose(rng, rows)
        return x[chosen], y[chosen], {}, *new

    return kind


def survey_weights(rng, rows):
    x, y, _, new_x, new_y, _ = plain(two_classes(1.5))(rng, rows)
    weights, new_weights = (np.ceil(500 * np.exp(0.7 * table[:, 2])) for table in (x, new_x))
    return x, y, {"sample_weight": weights}, new_x, new_y, new_weights


def balanced_classes(rng, rows):
    x, y, _, new_x, new_y, _ = plain(two_classes(1.5, -2.5))(rng, rows)
    return x, y, {"class_weight": "balanced"}, new_x, new_y, np.where(new_y, 1 / new_y.mean(), 1 / (~new_y).mean())


def counted(rng, rows):
    x, y, _, new_x, new_y, _ = plain(two_classes(1.5))(rng, rows)
    cells, counts = np.unique(np.c_[x.round(), y], axis=0, return_counts=True)
    return cells[:, :-1], cells[:, -1] == 1, {"counts": counts}, new_x.round(), new_y, None


def visits_of_people(rng, rows):
    def draw(rows):
        person = np.arange(rows) // 5
        x, y = two_classes(1.5)(rng, person[-1] + 1)
        return x[person] + rng.normal(size=(rows, 5)) / 50, y[person], person

    (x, y, person), (new_x, new_y, _) = draw(rows), draw(NEW_ROWS)
    return x, y, {"groups": person}, new_x, new_y, None


def drift(rng, rows):
    """The boundary turns steadily. New rows come from the span that follows, as long as one fold's."""

    def draw(time):
        x = np.c_[rng.normal(size=(len(time), 4)), time]
        return x, 2 * (x[:, 0] * np.cos(time) + x[:, 1] * np.sin(time)) + rng.logistic(size=len(time)) > 0

    x, y = draw(np.linspace(0, 1, rows))
    return x, y, {"order_by": x[:, -1]}, *draw(np.linspace(1, 7 / 6, NEW_ROWS)), None


KINDS = {
    "noise": plain(two_classes(0)),
    "weak signal": plain(two_classes(0.5)),
    "strong signal": plain(two_classes(4)),
    "rare class": plain(two_classes(2, -6)),
    "five classes": plain(five_classes),
    "exclusive or": plain(exclusive_or),
    "survey weights": survey_weights,
    "balanced classes": balanced_classes,
    "counts": counted,
    "tripled": copied(lambda rng, rows: np.arange(rows).repeat(3)),
    "bootstrap": copied(lambda rng, rows: rng.integers(rows, size=2 * rows)),
    "groups": visits_of_people,
    "drift": drift,
    "values, noise": plain(values(0), task="regression"),
    "values, weak": plain(values(0.25), task="regression"),
    "values, strong": plain(values(2), task="regression"),
}


def trial(kind, rng, rows):
    """Return the estimate, the true error and the leaves of one tree; None if it has no estimate."""
    x, y, options, new_x, new_y, weights = kind(rng, rows)
    tree = id3rs.fit(x, y, **options)
    if tree.estimate is None:
        return None
    if tree.classes is not None:
        return tree.estimate.error, np.average(tree.predict(new_x) != new_y, weights=weights), tree.n_leaves
    return tree.estimate.error / new_y.std(), tree.evaluate(new_x, new_y).rmse / new_y.std(), tree.n_leaves


def main(words):
    warnings.simplefilter("ignore")
    print(f"{'kind':18}{'rows':>8}{'estimate':>10}{'true':>8}{'gap':>7}{'+-':>6}{'leaves':>8}{'one leaf':>10}")
    failed = []
    for name, kind in KINDS.items():
        for rows, draws in DRAWS.items():
            if words and not any(word in f"{name} {rows}" for word in words):
                continue
            rng = np.random.default_rng(rows)
            trials = [result for _ in range(draws) if (result := trial(kind, rng, rows)) is not None]
            if len(trials) < draws / 2:
                continue
            estimates, errors, leaves = np.transpose(trials)
            gaps = 100 * (estimates - errors)
            margin = 2 * gaps.std(ddof=1) / np.sqrt(len(gaps))
            fails = gaps.mean() < -1 - margin or (rows >= LARGE and gaps.mean() > 1 + margin)
            failed += [f"{name} at {rows}"] * int(fails)
            print(
                f"{name:18}{rows:8}{estimates.mean():10.1%}{errors.mean():8.1%}{gaps.mean():+7.1f}{margin:6.1f}"
                f"{leaves.mean():8.1f}{np.mean(leaves == 1):10.0%}{'  fails' if fails else ''}"
            )
    sys.exit(f"Not honest: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
