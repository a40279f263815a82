"""Scoring on a local Spark, on loopback."""

import sys

import numpy as np
import pyarrow as pa
import pytest

import id3rs
from support import module, program
from support.random_tables import mixed_frame

FRAME, LABELS, VALUES = mixed_frame(3000)
pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet")


@pytest.fixture(scope="module")
def frame():
    program("java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = module("pyspark.sql").SparkSession.builder.master("local[2]")
        with builder.config(map={"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}).getOrCreate() as spark:
            yield spark.createDataFrame(pa.Table.from_pandas(FRAME.assign(row=range(3000)))).repartition(3)


@pytest.mark.parametrize("labels", [LABELS, np.array(["low", "mid", "high"])[LABELS]])
def test_labels_and_probabilities_equal_predict(frame, labels):
    tree = id3rs.fit(FRAME, labels, algorithm="c45")
    scored = module("id3rs.spark").predict(tree, frame, probabilities=True).toArrow().sort_by("row")
    assert scored["prediction"].to_pylist() == tree.predict(FRAME).tolist()
    np.testing.assert_array_equal(
        np.column_stack([scored[f"probability_{label}"] for label in tree.classes]), tree.predict_proba(FRAME)
    )


def test_values_equal_predict_and_a_missing_column_fails_at_once(frame):
    tree, on_spark = id3rs.fit(FRAME, VALUES, task="regression"), module("id3rs.spark")
    assert (
        on_spark.predict(tree, frame).toArrow().sort_by("row")["prediction"].to_pylist() == tree.predict(FRAME).tolist()
    )
    with pytest.raises(id3rs.Error, match='column "level"'):
        on_spark.predict(tree, frame.drop("level"))
    with pytest.raises(id3rs.Error, match="has it already"):
        on_spark.predict(tree, on_spark.predict(tree, frame))


def test_times_dotted_names_and_labels_of_mixed_types(frame):
    times = pa.array([0, 10**15], pa.timestamp("us", "UTC"))
    rows = pa.table({"order.time": times, "row": [0, 1]})
    tree = id3rs.fit(rows, [1, "a"], algorithm="cart", ignore="row")
    scored = module("id3rs.spark").predict(tree, frame.sparkSession.createDataFrame(rows)).toArrow().sort_by("row")
    assert scored.to_pydict() == {**rows.to_pydict(), "prediction": ["1", "a"]}


@pytest.mark.parametrize("fetch", ["toPandas", "toArrow"])
def test_a_tree_of_a_fetched_frame_scores_that_frame_in_any_session_zone(frame, fetch):
    spark, hours = frame.sparkSession, pa.array([hour * 3600 * 10**6 for hour in range(24)], pa.timestamp("us", "UTC"))
    rows = pa.table({"at": hours, "y": [hour // 6 for hour in range(24)]})
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        timed = spark.createDataFrame(rows)
        tree = id3rs.fit(getattr(timed, fetch)(), "y", algorithm="cart")
        scored = module("id3rs.spark").predict(tree, timed).toArrow().sort_by("at")
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert scored.to_pydict() == {**rows.to_pydict(), "prediction": rows["y"].to_pylist()}
