"""Input over a stated limit is refused before it can use up memory."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")

# Each case may take this much more address space than the imports did.
SCRIPT = """
import gzip, os, resource, sys
from pathlib import Path
import numpy as np
import id3rs

def fit(data, target="y", **options):
    id3rs.fit(data, target, n_jobs=2, **options)

def same(*shape):
    return np.broadcast_to(True, shape)

def saved(name, head, repeated=b"", mebibytes=0):
    mebibyte = repeated * (2**20 // max(len(repeated), 1))
    Path(name).write_bytes(gzip.compress(head, 1) + gzip.compress(mebibyte) * mebibytes)
    return name

def sparse(size):
    Path("model.json").touch()
    os.truncate("model.json", size)
    return "model.json"

os.chdir(sys.argv[1])
cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    {}
except id3rs.Error as error:
    print(error)
"""
CASES = {
    "rows": ("fit(same(2 * 10**9 + 1, 3), same(2 * 10**9 + 1))", "limit is 2000000000"),
    "weighted rows": (
        "rows = same(2 * 10**9 + 1); fit(rows[:, None], rows, sample_weight=rows)",
        "limit is 2000000000",
    ),
    "array columns": ("fit(same(2, 10**10), [0, 1])", "limit is 1000000"),
    "list columns": ("fit([[0] * (10**6 + 1)] * 1000, [0] * 1000)", "limit is 1000000"),
    "dict columns": ("fit([dict.fromkeys(range(10**6 + 1))] * 1000, [0] * 1000)", "limit is 1000000"),
    "a key for each row": ("fit([{row: 1} for row in range(50_000)], [0] * 50_000)", "over 99% missing"),
    "keys in one row": ("fit([dict.fromkeys(range(50_000))] + [{}] * 50_000, [0] * 50_001)", "over 99% missing"),
    "classes": ("fit(same(10**5, 1), np.arange(10**5), task='classification')", "limit is 10000"),
    "counts": (
        "x = np.arange(60_000); fit({'x': x}, x % 10_000, task='classification', categorical='x')",
        "limit of 536870912 counts",
    ),
    "blended copies": (
        "x = np.arange(60_000) // 3; "
        "fit({'x': np.ma.masked_less(x, 10_000)}, x % 2, algorithm='id3', categorical='x', missing='blend')",
        "blending would copy 30000 rows",
    ),
    "model file": ("id3rs.load(sparse(2**31 + 1))", "larger than the limit"),
    "file columns": ("fit(saved('a.csv.gz', b'y,', b'x,', 100), delimiter=',')", "limit of 1000000 columns"),
    "file classes": (
        "fit(saved('a.csv.gz', b'x,y\\n' + b''.join(b'1,c%d\\n' % n for n in range(10_001))))",
        "limit is 10000",
    ),
    "cell": ("fit(saved('a.csv.gz', b'x,y\\n1,', b'a', 17))", "line 2: a cell is longer than the limit of 16 MiB"),
    "row": ("fit(saved('a.csv.gz', b'x,y\\n1,', b'a', 4096))", "128 MiB"),
    "JSON row": ("""fit(saved('a.jsonl.gz', b'{"y": "', b'a', 4096))""", "128 MiB"),
    "ARFF row": ("fit(saved('a.arff.gz', b'@relation r\\n@attribute y string\\n@data\\n', b'a', 4096))", "128 MiB"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_limit_is_refused_under_a_cap_on_memory(name, tmp_path):
    call, message = CASES[name]
    command = [sys.executable, "-c", SCRIPT.format(call), tmp_path]
    # The time limit only turns a hang into a failure.
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert message in result.stdout, result.stderr
