"""Every container gives the same model and the same predictions."""

import datetime as dt
import decimal
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import id3rs
from support import PRESETS
from support.random_tables import mixed_frame

FRAME, LABELS, VALUES = mixed_frame(1500)
FRAME["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(VALUES.argsort().argsort() // 9 % 60, "D")
FRAME["empty"] = np.nan
TEXT = ["few", "some", "many"]


def chunked(table):
    """Return a table of sliced chunks, each with dictionaries of its own."""
    parts = [table.slice(start, 401) for start in range(0, len(table), 401)]
    return pa.concat_tables(
        pa.table(
            {n: c.dictionary_encode() if n in TEXT[:2] else c for n, c in zip(p.column_names, p.columns, strict=True)}
        )
        for p in parts
    )


def as_lists(frame):
    return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


CONTAINERS = {
    "pandas categories": lambda f: f.astype(
        {n: pd.CategoricalDtype(["unused", *f[n].dropna().unique()]) for n in TEXT}
    ),
    "pandas objects": lambda f: f.astype(object),
    "pandas python strings": lambda f: f.astype(dict.fromkeys(TEXT, "string[python]")),
    "pandas nullable": lambda f: f.astype({"count": "Int16", "price": "Float64", "flag": "boolean", "day": "M8[ns]"}),
    "pandas arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "pandas zoned": lambda f: f.assign(day=f["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "polars": pl.from_pandas,
    "polars lazy": lambda f: pl.from_pandas(f).lazy(),
    "polars categories": lambda f: (
        pl.from_pandas(f)
        .cast({"few": pl.Enum(list(f["few"].unique())), "many": pl.Categorical, "day": pl.Date})
        .with_columns(empty=None)
    ),
    "polars series": lambda f: pl.from_pandas(f).to_dict(),
    "arrow": pa.Table.from_pandas,
    "arrow chunks": lambda f: chunked(pa.Table.from_pandas(f)),
    "arrow reader": lambda f: pa.Table.from_pandas(f).to_reader(100),
    "arrow batch": lambda f: pa.Table.from_pandas(pd.concat([f, f])).combine_chunks().to_batches()[0].slice(len(f)),
    "duckdb": lambda f: duckdb.from_arrow(pa.Table.from_pandas(f)).project("* replace (price::decimal(9, 2) as price)"),
    "dict of lists": as_lists,
    "dict of arrays": lambda f: {name: f[name].to_numpy("U9" if name == "few" else None) for name in f},
    "list of dicts": lambda f: [
        {k: v for k, v in row.items() if i == 0 or not pd.isna(v)} for i, row in enumerate(f.to_dict("records"))
    ],
    "named tuples": lambda f: list(f.itertuples(index=False)),
    "record array": lambda f: f.to_records(index=False),
}


@pytest.mark.parametrize("algorithm", PRESETS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_named_containers_agree(container, algorithm):
    expected = id3rs.fit(FRAME, LABELS, algorithm=algorithm)
    found = id3rs.fit(CONTAINERS[container](FRAME), LABELS, algorithm=algorithm).to_json()
    assert (found.replace(',"zoned":true', "") if "zoned" in container else found) == expected.to_json()
    np.testing.assert_array_equal(expected.predict_proba(CONTAINERS[container](FRAME)), expected.predict_proba(FRAME))


def unaligned(x):
    copy = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), 1)
    copy[:] = x
    return copy


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray, unaligned, np.ma.masked_invalid, np.ndarray.tolist,
        lambda x: x.astype("f4"), lambda x: x.astype("f2"), lambda x: x.astype(">f8"), lambda x: x.astype(object),
        lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3], lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: [tuple(row) for row in x], lambda x: list(x), lambda x: pd.DataFrame(x).add_prefix("x"),
    ],
)  # fmt: skip
def test_arrays_agree(convert):
    x = (FRAME[["count", "price", "level"]].to_numpy().clip(-60, 60) * 16).round() / 16
    expected = id3rs.fit(x, LABELS, algorithm="cart")
    assert expected.features == ["x0", "x1", "x2"]
    assert id3rs.fit(convert(x), LABELS, algorithm="cart").to_json() == expected.to_json()
    np.testing.assert_array_equal(expected.apply(convert(x)), expected.apply(x))


@pytest.mark.parametrize("dtype", ["U", "S", object, *["T"] * hasattr(np.dtypes, "StringDType")])
def test_text_arrays_agree(dtype):
    text = FRAME[["few", "many"]].to_numpy("U")
    assert id3rs.fit(text.astype(dtype), LABELS).to_json() == id3rs.fit(text.tolist(), LABELS).to_json()


@pytest.mark.parametrize("options", [
    {"algorithm": "id3"}, {"algorithm": "c45"}, {"algorithm": "cart"}, {"algorithm": "auto"},
    {"algorithm": "cart", "task": "regression", "min_samples_leaf": 20}, {"algorithm": "cart", "max_leaves": 50},
    {"algorithm": "cart", "sample_weight": np.linspace(0.1, 2, 80_000)},
])  # fmt: skip
def test_the_thread_count_changes_nothing(options):
    frame, labels, values = mixed_frame(80_000)
    target = values if "task" in options else labels
    assert len({id3rs.fit(frame, target, n_jobs=n_jobs, **options).to_json() for n_jobs in (1, 2, 5)}) == 1


def test_the_target_is_never_a_feature():
    frame = FRAME.assign(y=LABELS)
    expected = id3rs.fit(FRAME, LABELS).to_json()
    for data, target in [
        (frame, "y"),
        (frame, frame["y"]),
        (frame, frame[["y"]]),
        (pl.from_pandas(frame), pl.Series("y", LABELS)),
        (frame, frame["y"].values),
        (table := pa.Table.from_pandas(frame), table["y"]),
        (lists := as_lists(frame), lists["y"]),
    ]:
        assert id3rs.fit(data, target).to_json() == expected
    assert "y" not in id3rs.fit(frame, frame["y"] > 0).features
    assert "y" in id3rs.fit(frame, frame["y"] > 0, features=["y", "few"]).features
    with pytest.raises(id3rs.Error, match="it is the target"):
        id3rs.fit(frame, "y", features=["y", "few"])


def test_a_target_is_traced_to_a_column_whose_name_is_not_text():
    frame = pd.DataFrame([[1, 0], [2, 1], [1, 1]])
    assert id3rs.fit(frame, frame[1] > 0).features == ["0"]
    assert id3rs.fit(frame, pd.DataFrame([5, 6, 6])[0]).features == ["0", "1"]
    frame.columns = pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")])
    for target in (("a", "y"), frame["a", "y"], frame["a", "y"] > 0):
        tree = id3rs.fit(frame, target)
        assert (tree.features, list(tree.classes)) == (["('a', 'x')"], [0, 1])


def test_a_mask_of_columns_is_not_taken_for_positions():
    with pytest.raises(id3rs.Error, match=r'column "False".*no such column'):
        id3rs.fit(np.eye(3), [0, 1, 1], categorical=[False, False, True])


def test_an_array_is_matched_by_position():
    x = np.column_stack([LABELS, FRAME["count"], FRAME["level"]])
    tree = id3rs.fit(x, "x0", algorithm="cart", max_depth=3)
    assert tree.features == ["x1", "x2"]
    np.testing.assert_array_equal(tree.predict(x), tree.predict(x[:, 1:]))
    with pytest.raises(id3rs.Error, match="4 columns with no names"):
        tree.predict(np.ones((2, 4)))


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 3)], "2024-01-02"),
        ([dt.datetime(2024, 1, 1, 8), dt.datetime(2024, 1, 1, 9)], "2024-01-01 08:30:00"),
        ([dt.time(8), dt.time(9)], "08:30:00"),
        ([dt.timedelta(days=2), dt.timedelta(days=3)], "2 days 12:00:00"),
        ([decimal.Decimal("2.3"), decimal.Decimal("2.6")], "2.45"),
        ([1.5, float("inf")], "1.5"),
    ],
)
def test_ordered_values_print_as_themselves(cells, text):
    for column in (cells, pa.array(cells), pl.Series(cells), pd.Series(cells)):
        tree = id3rs.fit({"x": column}, [0, 1], algorithm="cart")
        assert tree.root.children[0].condition == f"<= {text}"
        assert [tree.predict_one({"x": cell}) for cell in [*cells, text]] == [0, 1, 0]


@pytest.mark.parametrize(
    ("data", "target", "kind", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], id3rs.Error, 'column "a": the name is used twice'),
        ({"a": [1, 2], "b": [1]}, [0, 1], id3rs.Error, 'column "b": it has 1 rows'),
        ({"a": [1, 2]}, [0], id3rs.Error, "1 labels for 2 rows"),
        ({"a": [1, 2]}, "b", id3rs.Error, 'column "b".*no such column'),
        ({"a": [1, [2]]}, [0, 1], id3rs.Error, 'column "a": row 1.*type list'),
        ({"a": ["x", "\ud800"]}, [0, 1], id3rs.Error, 'column "a": row 1'),
        (pa.table({"a": [[1], [2]]}), [0, 1], id3rs.Error, 'column "a".*cannot test'),
        ({"a": np.array([1j, 2j])}, [0, 1], id3rs.Error, "complex"),
        ({"a": [2**53, 2**53 + 1]}, [0, 1], id3rs.Error, 'column "a", row 1.*tell apart'),
        ({"a": [1, 2]}, [0.5, 1], id3rs.Error, "fractional.*task"),
        ({"a": range(101)}, range(101), id3rs.Error, "101 distinct.*task"),
        ({"a": range(10_001)}, map(str, range(10_001)), id3rs.Error, "limit is 10000"),
        ([[1, 2], [3]], [0, 1], id3rs.Error, "row 1 has 1 cells"),
        ([1, 2], [0, 1], id3rs.Error, "not a list of cells"),
        ([{"a", "b"}], [0], id3rs.Error, "row 0 is a set"),
        ({"a": [1, 2**127]}, [0, 1], id3rs.Error, 'column "a": row 1.*127 bits'),
        ({"a": pa.array([(0, 1, 0), (1, 0, 0)], pa.month_day_nano_interval())}, [0, 1], id3rs.Error, "1 counts months"),
        (np.arange(2), [0, 1], id3rs.Error, "must be 2-D"),
        (pd.DataFrame({"a": [1, 2]}), pd.Series([0, 1], [1, 0]), id3rs.Error, "indexes differ"),
        ({"a": 1}, [0], TypeError, 'must be a list'),
        (None, [0], TypeError, "data must be"),
    ],
)  # fmt: skip
def test_bad_input_is_named(data, target, kind, message):
    with pytest.raises(kind, match=message):
        id3rs.fit(data, target)


def test_a_bad_column_does_no_harm_when_it_is_not_tested():
    table = {"bad": [[1], [2]], "id": [2**53, 2**53 + 1]}
    for data in (table, pa.table(table), pd.DataFrame(table)):
        tree = id3rs.fit(data, [0, 1], algorithm="id3", ignore="bad", categorical="id")
        assert tree.predict(data).tolist() == [0, 1]


def test_numpy_is_all_that_is_imported_and_pandas_needs_no_pyarrow():
    script = """
import sys
import id3rs
assert not {"pandas", "polars", "pyarrow", "sklearn", "matplotlib"} & set(sys.modules)
sys.modules["pyarrow"] = None
import pandas as pd
frame = pd.DataFrame({"a": ["x", "y", None], "b": pd.Categorical(["p", "p", "p"])})
print(id3rs.fit(frame, [1, 2, 3], algorithm="id3").predict(frame))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[1 2 3]\n"
