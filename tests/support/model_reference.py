"""Reads a model file and scores a row by docs/model-file.md, with no code from id3rs.

Cells are as the file spells values.
"""

import json
import math
import re
from collections import defaultdict
from itertools import islice

MISSING_SIDES = [None, "left", "right"]
KNOWN, SUBSETS, BRANCHES = 3, 4, 5


def read(text):
    """Return the model in a file's text, with a dict for each node in place of its tree's lists."""
    model = {"classes": None, **json.loads(text)}
    (lists,) = [model["nodes"]] if model["format_version"] == 1 else model.pop("trees")
    unread = defaultdict(lambda: iter(()), {name: iter(entries) for name, entries in lists.items()})
    width = len(model["classes"] or [None])

    def take(name, count):
        return list(islice(unread[name], count))

    def codes():
        return [None if code == -1 else code for code in take("code", next(unread["n_codes"]))]

    def node(first_child):
        classes = take("class", next(unread["n_classes"], 0)) or range(width)
        counts = [pair for pair in zip(classes, take("weight", len(classes)), strict=True) if pair[1]]
        record = {"rows": next(unread["rows"], total(count for _, count in counts))}
        if model["classes"] is None:
            record |= {"weight": counts[0][1], "value": next(unread["value"])}
        else:
            record |= {"counts": counts, "probabilities": take("probability", width) or None}
        if first_child:
            record |= {"first_child": first_child, "feature": next(unread["feature"]), "gain": next(unread["gain"])}
            test = next(unread["test"])
            if test < KNOWN:
                record |= {"threshold": next(unread["threshold"]), "missing": MISSING_SIDES[test]}
            elif test == KNOWN:
                record["known"] = True
            elif test == SUBSETS:
                record["subsets"] = [codes(), codes()]
            else:
                record["branches"] = codes()
        return {key: value for key, value in record.items() if value is not None}

    nodes = [node(first_child) for first_child in unread["first_child"]]
    if shares := list(unread["inherited"]):
        inherit(nodes, shares, width)
    return {**model, "nodes": nodes}


def inherit(nodes, shares, width):
    """Give each node the probabilities that it has by taking a share from its parent."""
    parents = {}
    for position, node in enumerate(nodes):
        if "first_child" in node:
            parents |= {node["first_child"] + child: position for child in range(len(node.get("branches", "ab")))}
        node["probabilities"], above, rest = [0.0] * width, position, 1.0
        while rest:
            for label, count in nodes[above]["counts"]:
                node["probabilities"][label] += rest * (1 - shares[above]) * (count / weight(nodes[above]))
            above, rest = parents.get(above), rest * shares[above]


def write(model):
    """Return the text of a file for a model that `read` gave."""
    lists = defaultdict(list)
    for node in model["nodes"]:
        counts = dict(node.get("counts") or [(0, node["weight"])])
        lists["weight"] += [counts.get(position, 0) for position in range(len(model["classes"] or [None]))]
        lists["probability"] += node.get("probabilities", [])
        lists["first_child"].append(node.get("first_child", 0))
        for name in node.keys() & {"rows", "value", "feature", "gain", "threshold"}:
            lists[name].append(node[name])
        if "feature" in node:
            kinds = {"threshold": MISSING_SIDES.index(node.get("missing")), "known": KNOWN}
            lists["test"] += [v for k, v in {**kinds, "subsets": SUBSETS, "branches": BRANCHES}.items() if k in node]
        for codes in [node["branches"]] if "branches" in node else node.get("subsets", []):
            lists["n_codes"].append(len(codes))
            lists["code"] += [-1 if code is None else code for code in codes]
    facts = {key: value for key, value in model.items() if key != "nodes" and value is not None}
    return json.dumps({**facts, "trees": [lists]})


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


def rewritten(text, cleaning):
    for old, new in cleaning.get("replace", []):
        text = text.replace(old, new)
    if cleaning.get("fold"):
        text = "".join(letter.lower() if letter.isascii() else letter for letter in text)
        text = text.removesuffix(".") if text[-2:-1].isalpha() else text
    return "-" + text[:-1] if cleaning.get("trailing_minus") and text.endswith("-") else text


def cleaned(feature, cell):
    """The cell after the column's rules. Times are taken only as the file spells them."""
    cleaning, markers = feature.get("cleaning", {}), feature.get("markers", [])
    categories = feature.get("categories", [])
    texts = [category for category in categories if isinstance(category, str)]
    if cell in categories:
        return cell
    if isinstance(cell, str):
        cell = cell.strip(cleaning.get("trim", "") + ("" if categories else " \t\r\n"))
        if cell in markers:
            return None
        cell = rewritten(cell, cleaning)
        if feature["type"] == "number":
            return cleaned(feature, float(cell))
        cell = next((text for text in texts if rewritten(text, cleaning) == cell), cell)
    elif cell in [float(marker) for marker in markers if re.fullmatch(r"-?\d+\.?\d*", marker)]:
        return None
    padded = [text for text in texts if text.isdigit() and str(cell) in (f"{int(text)}", f"{int(text)}.0")]
    return padded[0] if cleaning.get("padded") and len(padded) == 1 else cell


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
    cell = cleaned(feature, row[feature["name"]])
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
