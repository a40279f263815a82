"""Times SHAP values, rules, text and pictures against shap and scikit-learn.

Run `python benchmarks/explain_speed.py`, with any words to pick jobs by name.
"""

from __future__ import annotations

import json

import numpy as np
import shap
from sklearn.tree import DecisionTreeClassifier, export_graphviz, export_text

import id3rs
import workloads
from harness import Bench


def shap_explainer(tree: id3rs.Tree) -> shap.TreeExplainer:
    """Return the shap package's explainer for the very same tree, which must test only thresholds."""
    lists = json.loads(tree.to_json())["trees"][0]
    nodes = [tree.node(id) for id in range(tree.n_nodes)]
    is_inner = np.array(lists["first_child"]) > 0
    left, right = (np.where(is_inner, np.add(lists["first_child"], branch), -1) for branch in (0, 1))

    def by_node(name: str, on_leaves: float) -> np.ndarray:
        entries = np.full(tree.n_nodes, on_leaves)
        entries[is_inner] = lists[name]
        return entries

    arrays = {
        "children_left": left,
        "children_right": right,
        "children_default": np.where(by_node("test", 0) == 1, left, right),
        "features": by_node("feature", -2),
        "thresholds": by_node("threshold", 0.0),
        "values": np.array([[node.prediction] if tree.classes is None else node.probabilities for node in nodes]),
        "node_sample_weight": np.array([node.counts.sum() for node in nodes]),
    }
    return shap.TreeExplainer({"trees": [arrays], "input_dtype": np.float64, "internal_dtype": np.float64})


def time_shap(bench: Bench, classes: int, max_depth: int | None, n_rows: int) -> None:
    job = f"SHAP, {n_rows:,} rows, {classes} classes, {f'depth {max_depth}' if max_depth else 'full tree'}"
    if not bench.wants(job):
        return
    frame, y = workloads.numeric(50_000, classes=classes)
    tree, rows = id3rs.fit(frame, y, algorithm="cart", max_depth=max_depth), frame.to_numpy()[:n_rows]
    explainer = shap_explainer(tree)
    np.testing.assert_allclose(tree.shap_values(rows[:20]).values, explainer.shap_values(rows[:20]), atol=1e-7)
    peers = {"shap": lambda: explainer.shap_values(rows, check_additivity=False)}
    bench.compare(job, lambda: tree.shap_values(rows, n_jobs=1), peers, f"{tree.n_nodes:,} nodes, one thread")


def twin_trees(n_leaves: int, n_rows: int, classes: int) -> tuple[id3rs.Tree, DecisionTreeClassifier]:
    """Return our tree and scikit-learn's, each with this many leaves."""
    frame, y = workloads.numeric(n_rows, columns=10, classes=classes)
    ours = id3rs.fit(frame, y, algorithm="cart", max_leaves=n_leaves)
    theirs = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0).fit(frame, y)
    assert ours.n_leaves == theirs.get_n_leaves() == n_leaves
    return ours, theirs


def time_text(bench: Bench) -> None:
    jobs = {
        "rules as text, 100,000 leaves": lambda: tree.rules().to_text(),
        "rules as a frame, 100,000 leaves": lambda: tree.rules().to_frame(),
        "tree as text, 100,000 leaves": lambda: tree.to_text(),
    }
    if not any(map(bench.wants, jobs)):
        return
    tree, peer = twin_trees(100_000, 300_000, classes=20)
    for job, call in jobs.items():
        bench.compare(job, call, {"export_text": lambda: export_text(peer, max_depth=peer.get_depth())})


def time_pictures(bench: Bench) -> None:
    tree, peer = twin_trees(501, 20_000, classes=2)
    picture, text = tree.draw(max_nodes=None), {"export_text": lambda: export_text(peer, max_depth=peer.get_depth())}
    bench.compare("SVG picture, 1,001 nodes", picture.to_svg, text)
    bench.compare("HTML picture, 1,001 nodes", picture.to_html, text)
    bench.compare("DOT picture, 1,001 nodes", tree.to_dot, {"export_graphviz": lambda: export_graphviz(peer)})


def main(bench: Bench) -> None:
    time_shap(bench, 2, 4, 100_000)
    time_shap(bench, 2, 8, 10_000)
    time_shap(bench, 2, None, 320)
    time_shap(bench, 10, 8, 10_000)
    time_pictures(bench)
    time_text(bench)


if __name__ == "__main__":
    main(Bench())
