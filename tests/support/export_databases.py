"""The three databases that SQL is written for, behind one small interface."""

import contextlib
import datetime as dt
import os
import shutil
import socket
import sqlite3
import tempfile
from pathlib import Path

from support import module, require
from support.export_runners import results, run
from support.export_trees import kind_of

TABLE = 'my "table"; --'
TYPES = {
    float: "float8", int: "bigint", bool: "boolean", str: "text", dt.date: "date", dt.datetime: "timestamp",
    dt.time: "time", dt.timedelta: "interval",
}  # fmt: skip


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@contextlib.contextmanager
def postgres_server():
    """Yield the address of a new server on loopback, and stop it afterwards."""
    found = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)]
    pg_ctl = Path(require(next(filter(None, found), None), "a PostgreSQL server"))
    with tempfile.TemporaryDirectory() as folder:
        # The server refuses to run as root.
        account = {"cwd": folder, "user": "postgres"} if os.geteuid() == 0 else {"cwd": folder}
        if "user" in account:
            shutil.chown(folder, "postgres")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -c jit=off -c fsync=off"
        run(pg_ctl, "init", "-D", "data", "-o", "-A trust -U tester -E UTF8 --no-locale --no-sync", **account)
        try:
            run(pg_ctl, "start", "-D", "data", "-l", "log", "-o", settings, **account)
            yield f"host=127.0.0.1 port={port} user=tester dbname=postgres"
        finally:
            run(pg_ctl, "stop", "-D", "data", "-m", "immediate", **account)


@contextlib.contextmanager
def connect(dialect):
    if dialect == "postgres":
        psycopg = module("psycopg")
        with postgres_server() as address, psycopg.connect(address, autocommit=True) as connection:
            yield connection
    else:
        with contextlib.closing(
            (sqlite3 if dialect == "sqlite" else module(dialect)).connect(":memory:")
        ) as connection:
            yield connection


def load(connection, dialect, columns):
    """Fill TABLE with a column `row` that numbers the rows, and then these columns."""
    columns = {"row": list(range(len(next(iter(columns.values()))))), **columns}
    fields = ", ".join(f"{quoted(name)} {TYPES[kind_of(cells)]}" for name, cells in columns.items())
    connection.execute(f"DROP TABLE IF EXISTS {quoted(TABLE)}")
    connection.execute(f"CREATE TABLE {quoted(TABLE)} ({fields})")
    rows = list(zip(*columns.values(), strict=True))
    if dialect == "postgres":
        with connection.cursor().copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    elif dialect == "duckdb":
        connection.register("staged", module("pyarrow").table(columns))
        connection.execute(f"INSERT INTO {quoted(TABLE)} SELECT * FROM staged")
    else:
        rows = [[str(cell) if isinstance(cell, dt.date | dt.time) else cell for cell in row] for row in rows]
        connection.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join('?' * len(columns))})", rows)


def run_sql(case, connection, dialect):
    classes = case.tree.classes
    query = case.tree.to_sql(TABLE, dialect, probabilities=classes is not None)
    load(connection, dialect, case.columns)
    cursor = connection.execute(query)
    added = ["prediction", *(f"probability_{label}" for label in ([] if classes is None else classes.tolist()))]
    assert [column[0] for column in cursor.description] == ["row", *case.columns, *added]
    rows = [row[-len(added) :] for row in sorted(cursor.fetchall(), key=lambda row: row[0])]
    if classes is None:
        return results(case, None, rows)
    # SQLite's booleans are integers.
    labels = [bool(row[0]) if dialect == "sqlite" and classes.dtype == bool else row[0] for row in rows]
    return results(case, labels, [row[1:] for row in rows])
