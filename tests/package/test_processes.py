"""Threads, forks, Ctrl-C, failed saves and progress bars."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import id3rs
from support import PRESETS
from support.random_tables import mixed_frame

FRAME, LABELS, VALUES = mixed_frame(30_000)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX processes")
SET_UP = """
import os, signal, sys, threading
import numpy as np
import id3rs
x = np.random.default_rng(0).normal(size=(40_000, 4))
y = x[:, 0] * x[:, 1] > x[:, 2]
"""


def output_of(script, *arguments):
    """Run a script in a new process. The time limit only turns a hang into a failure."""
    result = subprocess.run(
        [sys.executable, "-c", SET_UP + script, *arguments], capture_output=True, text=True, timeout=300
    )
    return result.stdout.strip() or result.stderr


@pytest.mark.parametrize("options", [*({"algorithm": name} for name in PRESETS), {"task": "regression"}])
def test_saving_changes_nothing(options, tmp_path):
    tree = id3rs.fit(FRAME[:3000], (VALUES if "task" in options else LABELS)[:3000], **options)
    tree.save(tmp_path / "model.json")
    for twin in (
        id3rs.load(tmp_path / "model.json"),
        id3rs.Tree.from_json(tree.to_json()),
        pickle.loads(pickle.dumps(tree)),
    ):
        assert (twin.to_json(), twin.to_text(), twin.summary()) == (tree.to_json(), tree.to_text(), tree.summary())
        np.testing.assert_array_equal(twin.predict(FRAME[:3000]), tree.predict(FRAME[:3000]))
    with pytest.raises(FileNotFoundError):
        tree.save(tmp_path / "absent" / "model.json")


@posix_only
@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize(
    ("call", "name"), [("save(", "model.json"), ("predict_file(rows, ", "out.csv"), ("predict_file(rows, ", "out.pq")]
)
def test_a_full_disk_or_a_kill_leaves_the_old_file_whole(tmp_path, call, name, is_killed):
    (tmp_path / name).write_text("old")
    script = f"""
import resource
tree, rows = id3rs.fit(x, y, algorithm="cart"), sys.argv[2]
np.savetxt(rows, x[:9000], "%.2f", ",", header="x0,x1,x2,x3", comments="")
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {is_killed} else signal.SIG_IGN)
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
try:
    tree.{call}sys.argv[1])
except OSError as error:
    print(error.strerror)
"""
    assert output_of(script, tmp_path / name, tmp_path / "rows.csv") == ("" if is_killed else "File too large")
    assert (tmp_path / name).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2 + is_killed


@posix_only
def test_a_save_keeps_links_and_permissions(tmp_path):
    tree, real, link = id3rs.fit({"x": [1]}, [1]), tmp_path / "real.json", tmp_path / "link.json"
    real.touch(0o600)
    link.symlink_to(real)
    tree.save(link)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, tree.to_json(), 0o600)


def test_sixteen_threads_share_one_tree():
    tree = id3rs.fit(FRAME, LABELS, algorithm="c45")
    expected, shared = tree.predict_proba(FRAME), id3rs.Tree.from_json(tree.to_json())
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda start: shared.predict_proba(FRAME[start:]), range(0, 30_000, 500)))
    for start, result in zip(range(0, 30_000, 500), results, strict=True):
        np.testing.assert_array_equal(result, expected[start:])


def test_numbers_that_change_during_a_fit_stop_it():
    script = """
x, rng = x[:600, :1].copy(), np.random.default_rng(0)
def gini(weights):
    x[:] = rng.normal(size=x.shape)
    return 1 - ((weights / weights.sum()) ** 2).sum()
try:
    id3rs.fit(x, y[:600], algorithm="cart", criterion=gini)
except id3rs.Error as error:
    print(error)
"""
    assert output_of(script).startswith('column "x0": it changed during the fit')


@posix_only
def test_a_forked_child_can_fit():
    script = """
expected = id3rs.fit(x, y).to_json()
if os.fork() == 0:
    os._exit(7 if id3rs.fit(x, y).to_json() == expected else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert output_of(script) == "7"


def test_joblib_workers_can_fit():
    trees = joblib.Parallel(2)(joblib.delayed(id3rs.fit)(FRAME, LABELS, max_depth=depth) for depth in (2, 3))
    assert [tree.to_json() for tree in trees] == [
        id3rs.fit(FRAME, LABELS, max_depth=depth).to_json() for depth in (2, 3)
    ]


@posix_only
@pytest.mark.parametrize("call", ["fit", "cross_validate", "learning_curve"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_that_would_take_hours(call, n_jobs):
    script = f"""
rows = np.arange(2_000_000)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    folds = {{}} if "{call}" == "fit" else {{"folds": rows // 2 % 2}}
    id3rs.{call}(rows[:, None], rows % 2, algorithm="cart", n_jobs={n_jobs}, **folds)
except KeyboardInterrupt:
    print("stopped", id3rs.fit(x, y, algorithm="cart", max_depth=1).n_nodes)
"""
    assert output_of(script) == "stopped 3"


def test_a_progress_bar_appears_only_when_wanted(capsys):
    id3rs.fit(FRAME, LABELS)
    assert capsys.readouterr() == ("", "")
    id3rs.fit(FRAME, LABELS, progress=True)
    out, err = capsys.readouterr()
    assert (out, err.startswith("\rFitting ["), err.split("\r")[-2].strip()) == ("", True, "")
