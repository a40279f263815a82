"""Training and scoring on a real Dask cluster of two worker processes, on loopback."""

import os
import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest

import id3rs
from support import all_nodes, module
from support.random_tables import mixed_frame

FINE, LABELS, VALUES = mixed_frame(6000)
FINE = FINE.assign(y=LABELS, value=VALUES)
COARSE = FINE.assign(
    price=FINE["price"].clip(upper=100).round(), level=FINE["level"].round(1), bit=LABELS % 2 * (VALUES > 3),
    day=pd.Timestamp("2024-01-01") + pd.to_timedelta(VALUES.round() % 5, "D"), copies=np.arange(6000) % 3, void=np.nan,
).drop(columns="value")  # fmt: skip
# Only the first partition has this category and this class.
COARSE.loc[:9, ["few", "y"]] = "rare", 7


@pytest.fixture(scope="module")
def client():
    distributed = module("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def on_dask(client):
    return module("id3rs.dask")


def divided(frame, cuts):
    parts = [frame[start:end] for start, end in zip([0, *cuts], [*cuts, len(frame)], strict=True)]
    return module("dask.dataframe").from_map(lambda part: part, parts, meta=frame[:0])


@pytest.mark.parametrize("cuts", [[], [0, 10, 10, 11, 2500, 6000]])
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "id3", "ignore": "many"},
        {"algorithm": "cart", "max_depth": 7, "categorical": "count"},
        {"algorithm": "cart", "criterion": "gain_ratio", "min_samples_leaf": 40, "ccp_alpha": 0.003},
        {"algorithm": "cart", "max_depth": 5, "sample_weight": "copies"},
        {"algorithm": "auto", "pruning": "none", "max_depth": 5, "features": ["level", "many", "few"]},
    ],
)
def test_the_model_is_the_in_memory_one_however_rows_are_divided(on_dask, cuts, options):
    assert on_dask.fit(divided(COARSE, cuts), "y", **options).to_json() == id3rs.fit(COARSE, "y", **options).to_json()


@pytest.mark.parametrize(
    ("target", "options"),
    [("value", {"task": "regression"}), ("value", {"task": "regression", "sample_weight": "weight"}),
     ("y", {"sample_weight": "weight", "class_weight": "balanced"})],
)  # fmt: skip
def test_sums_of_floats_differ_only_by_rounding(on_dask, target, options):
    frame = COARSE.assign(value=VALUES + 1e6, weight=np.linspace(0, 2, 6000)).drop(
        columns={"y": "value", "value": "y"}[target]
    )
    options = {"algorithm": "cart", "max_depth": 6, "min_samples_leaf": 5, **options}
    tree, expected = (
        on_dask.fit(divided(frame, [700, 700, 4000]), target, **options),
        id3rs.fit(frame, target, **options),
    )
    assert tree.to_text() == expected.to_text()
    for node, twin in zip(all_nodes(tree), all_nodes(expected), strict=True):
        assert (node.gain or 0, node.prediction, *node.counts) == pytest.approx(
            (twin.gain or 0, twin.prediction, *twin.counts), rel=1e-8
        )


@pytest.mark.parametrize(
    ("options", "table_bytes", "tables_per_pass", "tables"),
    [
        # Whole counts subtract, so only the smaller child is counted, and leaves not at all.
        ({}, lambda classes: 4 * classes, 99, [1, 1, 2, 4]),
        ({}, lambda classes: 4 * classes, 3, [1, 1, 2, 3, 1]),
        # Only two parents' tables are kept, so both children of the other two are counted.
        ({}, lambda classes: 4 * classes, 1, [1] * 10),
        ({"class_weight": "balanced"}, lambda classes: 8 * (classes + 1), 3, [1, 2, 3, 3, 3, 3, 0]),
    ],
)
def test_a_wide_level_is_taken_in_several_passes(on_dask, monkeypatch, options, table_bytes, tables_per_pass, tables):
    sizes, total = [], on_dask._total
    monkeypatch.setattr(
        on_dask, "_total", lambda parts: (result := total(parts), sizes.append(len(pickle.dumps(result))))[0]
    )
    frame, options = COARSE[["level", "count", "y"]][10:], {"algorithm": "cart", "max_depth": 4, **options}
    size = table_bytes(frame["y"].nunique()) * (frame["level"].nunique(dropna=False) + frame["count"].nunique())
    tree = on_dask.fit(divided(frame, [3000]), "y", pass_bytes=tables_per_pass * size, **options)
    assert tree.to_text() == id3rs.fit(frame, "y", **options).to_text()
    assert [sent // size for sent in sizes[2:]] == tables


def assert_nodes_hold_the_rows_that_reach_them(tree, frame):
    reached = np.bincount(tree.apply(frame), minlength=tree.n_nodes)
    assert all(reached[node.id] == node.rows for node in all_nodes(tree) if not node.children)


@pytest.mark.parametrize(("order", "reads"), [("shuffled", 1), ("sorted", 2), ("constant at first", 2)])
def test_rows_are_read_again_only_if_the_first_partitions_are_unlike_the_rest(on_dask, tmp_path, order, reads):
    x = np.random.default_rng(0).random(20_000)
    x = {"shuffled": x, "sorted": np.sort(x), "constant at first": np.where(np.arange(len(x)) < 8000, 0, x)}[order]
    # The last partition has so few distinct numbers that it lists them.
    frame, starts = pd.DataFrame({"x": x, "y": x > 0.8}), [0, 4000, 8000, 14_000, 19_900, 20_000]

    def read(number):
        with open(tmp_path / str(number), "a") as log:
            log.write(".")
        return frame[starts[number] : starts[number + 1]]

    tree = on_dask.fit(module("dask.dataframe").from_map(read, range(5), meta=frame[:0]), "y", algorithm="cart")
    assert [len((tmp_path / str(number)).read_text()) for number in range(5)] == [reads + 1] * 2 + [reads] * 3
    assert tree.root.threshold == pytest.approx(0.8, abs=0.01)
    assert_nodes_hold_the_rows_that_reach_them(tree, frame)


def test_a_plain_folder_of_parquet_is_read_directly_and_any_other_frame_by_dask(on_dask, tmp_path):
    frames, files = module("dask.dataframe"), module("id3rs._files.dask_frames").parquet_files
    frames.from_pandas(COARSE, npartitions=12).to_parquet(tmp_path)
    plain, some = frames.read_parquet(tmp_path), ["y", "few", "level", "copies"]
    assert files(plain) == [str(tmp_path / f"part.{number}.parquet") for number in range(12)]
    options = {"algorithm": "cart", "max_depth": 5, "sample_weight": "copies"}
    for frame, rows, is_direct in [
        (plain, COARSE, True),
        (frames.read_parquet(tmp_path, columns=some), COARSE[some], True),
        (frames.read_parquet(tmp_path, filters=[("copies", ">", 1)]), COARSE[COARSE["copies"] > 1], False),
        (plain.assign(level=-plain["level"]), COARSE.assign(level=-COARSE["level"]), False),
        (plain.shuffle("count"), COARSE, False),
    ]:
        assert (files(frame) is not None) == is_direct
        assert on_dask.fit(frame, "y", **options).to_json() == id3rs.fit(rows, "y", **options).to_json()


def test_the_threaded_scheduler_gives_the_same_tree(on_dask):
    with module("dask").config.set(scheduler="threads"):
        tree = on_dask.fit(divided(COARSE, [10, 3000]), "y", algorithm="cart", max_depth=6)
    assert tree.to_json() == id3rs.fit(COARSE, "y", algorithm="cart", max_depth=6).to_json()


def test_continuous_numbers_are_cut_at_stated_quantiles(on_dask):
    frame = FINE.drop(columns=["value", "many"])
    tree, exact = (
        fit(data, "y", algorithm="cart", max_depth=5)
        for fit, data in [(on_dask.fit, divided(frame, [2000])), (id3rs.fit, frame)]
    )
    assert "quantiles 1/255 to 254/255" in tree.summary()
    assert tree.summary().endswith("price, level")
    assert tree.evaluate(frame, "y").error == pytest.approx(exact.evaluate(frame, "y").error, abs=0.01)
    assert_nodes_hold_the_rows_that_reach_them(tree, frame)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_auto_is_sized_on_held_back_rows(on_dask, task):
    frame, labels, values = mixed_frame(40_000)
    frame = frame.assign(y=values if task == "regression" else labels, id=[f"r{row}" for row in range(40_000)])
    train, test = frame[:20_000], frame[20_000:]
    tree = on_dask.fit(divided(train, [9000]), "y", task=task, max_depth=10)
    assert "on held-back rows" in tree.summary()
    assert "id (nearly every value is distinct)" in tree.summary()
    assert tree.evaluate(test, "y").error < 1.06 * id3rs.fit(train, "y", task=task).evaluate(test, "y").error


@pytest.mark.parametrize("moment", [2, 5], ids=["reading", "counting"])
def test_a_killed_worker_changes_nothing(on_dask, client, monkeypatch, moment):
    calls, total = [], on_dask._total

    def total_and_kill(parts):
        calls.append(len(parts))
        if len(calls) == moment:
            busiest = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
            os.kill(client.run(os.getpid)[busiest], signal.SIGKILL)
        return total(parts)

    monkeypatch.setattr(on_dask, "_total", total_and_kill)
    before = set(client.run(os.getpid).values())
    tree = on_dask.fit(divided(COARSE, [1000, 2000, 3000, 4000]), "y", algorithm="cart", max_depth=6)
    assert tree.to_json() == id3rs.fit(COARSE, "y", algorithm="cart", max_depth=6).to_json()
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before


@pytest.mark.parametrize("moment", [2, 5], ids=["reading", "counting"])
def test_ctrl_c_leaves_nothing_on_the_workers(on_dask, client, monkeypatch, moment):
    calls, total, distributed = [], on_dask._total, module("distributed")
    started, let_go = distributed.Event(), distributed.Event()

    def stall(*_):
        started.set()
        let_go.wait()

    def press():
        started.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def total_or_stall(parts):
        calls.append(len(parts))
        return total([on_dask._call(stall, *parts)] if len(calls) == moment else parts)

    monkeypatch.setattr(on_dask, "_total", total_or_stall)
    threading.Thread(target=press, daemon=True).start()
    # The traceback lives on, as it does in a notebook.
    with pytest.raises(KeyboardInterrupt) as caught:
        on_dask.fit(divided(COARSE, [1000, 2000, 3000, 4000]), "y", algorithm="cart", max_depth=6)
    let_go.set()
    for _ in range(600):
        if not (left := sum(client.run(lambda dask_worker: len(dask_worker.data)).values())):
            break
        time.sleep(0.05)
    assert not left, caught


def test_an_encoded_partition_survives_being_moved():
    cluster, table = id3rs._core.cluster, id3rs._input.as_table(FINE.drop(columns="value"))
    options = {"algorithm": "cart"}
    cuts = cluster.Cuts.of(sketch := cluster.Draft.of(table, "y", options, None, 0).sketch())
    plan, draft = cluster.Plan.of(sketch, cuts, options), cluster.Draft.of(table, "y", options, cuts, 0)
    moved = pickle.loads(pickle.dumps(cluster.Shard.of(plan, pickle.loads(pickle.dumps(draft)))))
    request = cluster.Coordinator(plan, options, 2**20).request()
    assert pickle.dumps(moved.count(request)) == pickle.dumps(cluster.Shard.of(plan, draft).count(request))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "c45"}, "c45"),
        ({"missing": "blend"}, "blend"),
        ({"max_leaves": 5}, "max_leaves"),
        ({"criterion": sum}, "function"),
        ({"pruning": "error_based"}, "error_based"),
        ({"n_jobs": 2}, "n_jobs"),
        ({"ignore": "nope"}, 'column "nope"'),
    ],
)
def test_what_cannot_work_is_refused_by_name(on_dask, options, message):
    with pytest.raises(id3rs.Error, match=message):
        on_dask.fit(divided(COARSE, []), "y", **options)


def test_bad_data_names_its_partition(on_dask):
    with pytest.raises(id3rs.Error, match=r"partition 1: .*row 5: a weight must be"):
        on_dask.fit(divided(COARSE.assign(w=np.where(COARSE.index == 105, -1, 1)), [100]), "y", sample_weight="w")


@pytest.mark.parametrize("labels", [LABELS, LABELS.astype(str), LABELS > 0])
def test_scoring_is_lazy_and_equals_predict(on_dask, labels):
    tree, frame = id3rs.fit(FINE, labels, ignore=["y", "value"]), divided(FINE, [0, 2000])
    lazy = on_dask.predict(tree, frame)
    assert (lazy.npartitions, lazy.dtype) == (3, lazy.compute().dtype)
    assert lazy.compute().to_dict() == dict(enumerate(tree.predict(FINE)))
    np.testing.assert_array_equal(on_dask.predict(tree, frame, probabilities=True).compute(), tree.predict_proba(FINE))
