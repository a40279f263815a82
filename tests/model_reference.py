"""Scores a row by the rules of docs/model-file.md, with no code from id3rs. Cells are as the file spells values."""

import math


def number(cell):
    if not isinstance(cell, dict):
        return cell
    return cell["infinity"] * math.inf if "infinity" in cell else float(*cell.values())


def total(numbers):
    """Add in order. The built-in sum corrects for rounding."""
    result = 0.0
    for each in numbers:
        result += each
    return result


def weight(node):
    return node.get("weight") or total(count for _, count in node["counts"])


def output(model, node):
    if "value" in node:
        return [node["value"]]
    counts = dict(node["counts"])
    return node.get("probabilities") or [counts.get(k, 0) / weight(node) for k in range(len(model["classes"]))]


def branch(node, categories, cell):
    """The branch that the node's test gives the cell, if any."""
    if "known" in node:
        return int(cell is None)
    if "threshold" in node:
        return (
            {"left": 0, "right": 1}.get(node.get("missing")) if cell is None else int(number(cell) > node["threshold"])
        )
    code = None if cell is None else categories.index(cell) if cell in categories else "unseen"
    sets = node.get("subsets") or [[listed] for listed in node["branches"]]
    return next((position for position, codes in enumerate(sets) if code in codes), None)


def stops(model, row, node, share):
    """Yield each node where a part of the row stops, with that part."""
    if "feature" not in node:
        yield node, share
        return
    feature = model["features"][node["feature"]]
    children = model["nodes"][node["first_child"] :][: len(node.get("branches", "lr"))]
    cell = row[feature["name"]]
    taken = branch(node, feature.get("categories"), cell)
    if taken is not None:
        yield from stops(model, row, children[taken], share)
    elif cell is None and model["missing"] == "blend":
        for child in children:
            yield from stops(model, row, child, share * (weight(child) / total(map(weight, children))))
    elif "branches" in node:
        yield node, share
    else:
        yield from stops(model, row, children[weight(children[1]) >= weight(children[0])], share)


def score(model, row):
    """Return the position of the label, and the probabilities; or 0 and the value."""
    parts = [
        [share * each for each in output(model, node)] for node, share in stops(model, row, model["nodes"][0], 1.0)
    ]
    outputs, best = [total(column) for column in zip(*parts, strict=True)], 0
    for position, probability in enumerate(outputs):
        best = position if probability > outputs[best] + 1e-12 else best
    return best, outputs
