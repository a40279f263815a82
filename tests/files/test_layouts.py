"""Text files in the layouts of other programs, and what is said when a file leaves room for doubt."""

import bz2
import datetime as dt
import json
from pathlib import Path

import pytest

import id3rs
from id3rs._input import as_table

pytestmark = pytest.mark.filterwarnings("error::id3rs.FileWarning")

TREE = id3rs.fit({"x": [1, 2], "y": ["low", "high"]}, "y", algorithm="cart")
ROUTES = {
    "fit": lambda path: id3rs.fit(path, "y", algorithm="cart"),
    "predict": TREE.predict,
    "evaluate": lambda path: TREE.evaluate(path, "y"),
    "predict_file": lambda path: TREE.predict_file(path, "out.csv"),
    "predict_batches": lambda path: list(TREE.predict_batches(path)),
}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(contents, name="t.txt"):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def columns(path, **options):
    table = as_table(id3rs.File(path, **options))
    return {name: table.column(name).to_list() for name in table.names}


@pytest.mark.parametrize(
    "text",
    [
        'n size name\n1 2.5 "a b"\n10 3.5 c\n',
        '  n   size  name \n  1    2.5  "a b"\n 10    3.5  c  \n\n',
        'n  size\tname\n1  2.5\t"a b"\n10  3.5\tc\n',
        'n\tsize\tname\n1\t\t2.5\t"a b"\n10\t3.5\tc\n',
        'n size name\n1 2,5 "a b"\n10 3,5 c\n',
        "n size name\n1 2.5 'a b'\n10 3.5 'c'\n",
    ],
)
def test_runs_of_spaces_set_columns_apart(text):
    assert columns(saved(text)) == {"n": [1, 10], "size": [2.5, 3.5], "name": ["a b", "c"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("full name\nAnn Lee\nBo Wu\n", {"full name": ["Ann Lee", "Bo Wu"]}),
        ("home town\tn\nNew York\t1\nSan Jose\t2\n", {"home town": ["New York", "San Jose"], "n": [1, 2]}),
        ("Sales today\nshop, n\na, 1\nb, 2\n", {"shop": ["a", "b"], "n": [1, 2]}),
        ("era,n\n'90s,1\n'80s,2\n", {"era": ["'90s", "'80s"], "n": [1, 2]}),
        ("word,n\n'hi',1\nho,2\n", {"word": ["'hi'", "ho"], "n": [1, 2]}),
        ("a\tb\nd\tc\nm\ti\nd\td\n", {"a": list("dmd"), "b": list("cid")}),
    ],
)
def test_spaces_apostrophes_and_letters_may_be_mere_text(text, expected):
    assert columns(saved(text, "t.tab")) == expected


@pytest.mark.parametrize(
    "head",
    ["Report\n\na y\n", "Made by hand, last week\nDraft\na y\n", "# Made by NumPy today\n# a y\n", "# a y\n"],
)
def test_names_among_spaces_may_lie_below_a_title_or_in_a_comment(head):
    tree = id3rs.fit(saved(head + "1.0 5\n2.0 6\n"), "y", algorithm="cart")
    assert (tree.features, tree.root.rows, tree.root.threshold) == (["a"], 2, 1.5)


@pytest.mark.parametrize(
    "text",
    [
        "wind speed  air temp  y\n1 20.5 p\n12 3.5 q\n",
        "wind speed air temp y\n         1     20.5 p\n        12      3.5 q\n",
        "Made today\nwind speed air temp y\n1          20.5     p\n12         3.5      q\n",
        "wind speed\xa0\xa0air temp\xa0 y\n1\xa0 \xa0 20.5 p\n\xa0 12 3.5 q\n",
        "\x1b[1;32mwind speed\x1b[0m  air temp  \x1b[1my\x1b[m\n1 20.5 p\n12 3.5 q\n",
    ],
)
def test_names_of_several_words_are_told_apart_by_the_layout(text):
    assert columns(saved(text)) == {"wind speed": [1, 12], "air temp": [20.5, 3.5], "y": ["p", "q"]}


def test_names_of_several_words_are_not_guessed_at():
    with pytest.raises(id3rs.Error, match="names="):
        columns(saved("wind speed air temp y\n1 20.5 p\n12 3.5 q\n"))


def test_a_title_that_lines_up_with_the_names_stays_a_title():
    assert columns(saved("My own  table\nsize    y\n1.5     p\n2.5     q\n")) == {"size": [1.5, 2.5], "y": ["p", "q"]}


def test_json_may_have_a_comma_before_a_closing_bracket():
    path = saved('{"a": 1, "b": ",}"}\n{"a": NaN, "b": [2,], \n}\n{"a": 3, "b": "c",}\n', "t.jsonl")
    assert columns(path) == {"a": [1, None, 3], "b": [",}", "[2]", "c"]}
    with pytest.raises(id3rs.Error, match="line 3: the JSON is not valid"):
        columns(saved('{"a": 1,\n}\n{"a": 2,,}\n', "t.jsonl"))


def test_r_leaves_its_row_names_unnamed():
    tree = id3rs.fit(saved('"a" "y"\n"7" 1 "p, q"\n"8" 2 "r"\n'), "y", algorithm="cart", features="a")
    assert (tree.root.threshold, list(tree.classes)) == (1.5, ["p, q", "r"])


def test_a_name_may_come_twice_unless_it_is_needed():
    path = saved("n,x,n\n1,2,3\n")
    assert TREE.predict(path).tolist() == ["high"]
    for call in (lambda: TREE.predict_file(path, "out.csv", keep="n"), lambda: TREE.predict(saved("x,x\n1,2\n"))):
        with pytest.raises(id3rs.Error, match="used twice"):
            call()


def test_single_quotes_as_weka_and_openml_write_them():
    path = saved('"who","n"\n' + r"'O\'Hara, J',1" + "\n'it''s',2\n'D'Arcy','3'\n" + r"'C:\x',4" + "\nplain,5\n")
    assert columns(path) == {"who": ["O'Hara, J", "it's", "D'Arcy", r"C:\x", "plain"], "n": [1, 2, 3, 4, 5]}


def test_quote_overrules_the_guess_and_a_model_may_know_the_quotes():
    table = {"x": ["'a'", "'b'"], "y": ["p", "q"]}
    path = saved("x,y\n'a',p\n'b',q\n")
    assert columns(path, quote='"') == table
    assert id3rs.fit(table, "y", algorithm="id3").predict(path).tolist() == table["y"]


@pytest.mark.parametrize("types", ["string\tdiscrete\tcontinuous\tno yes", "s\td\tc\td"])
def test_an_orange_file_declares_its_columns(types):
    path = saved(f"id\tdeck\tage\ty\n{types}\nmeta\t\t\tclass\nr1\t1\t30\tno\nr2\t2\t?\tyes\nr3\t3\t9\tno\n", "t.tab")
    assert columns(path) == {"deck": [1, 2, 3], "age": [30, None, 9], "y": ["no", "yes", "no"]}
    tree = id3rs.fit(path, "y", algorithm="cart", features="deck")
    assert (tree.root.threshold, tree.n_leaves) == (None, 2)
    assert next(tree.predict_batches(path, keep="id"))["id"] == ["r1", "r2", "r3"]


def test_orange_rows_may_be_blank_or_set_apart():
    for head in ("d\td\n\t\n", "\nd\td\n\n\tclass\n"):
        assert columns(saved(f"x\ty\n{head}a\tp\n", "t.tab")) == {"x": ["a"], "y": ["p"]}
    with pytest.raises(id3rs.Error, match="case="):
        columns(saved("x\ty\nd\td\n\tclass\na\tp\nA\tq\n", "t.tab"))


def test_a_row_of_units_is_passed_over_with_a_warning():
    with pytest.warns(id3rs.FileWarning, match="line 2 looks like a row of units"):
        assert columns(saved("who,mass,speed\n,kg,m/s\nann,60,2\n")) == {"who": ["ann"], "mass": [60], "speed": [2]}
    assert columns(saved("a,b\n-,x\n1,2\n"), missing_values=["-", "x"]) == {"a": [None, 1], "b": [None, 2]}


def test_c45_names_describe_the_data_and_test_files():
    names = "| Made up\nplay, stay.\n\nsky: sun,\n  rain. | two\nday: ignore.\ncode: 1, 2.\nwind: continuous.\n"
    saved(names, "golf.names")
    saved("sun, 1, 1, 2.5, play\nrain, 2, 2, ?, stay\n", "golf.data")
    saved("|1x3 validator\nrain, 3, 2, 7, stay.\nsun, 4, 1, 8, play. | late\n", "golf.test")
    expected = {"sky": ["sun", "rain"], "code": [1, 2], "wind": [2.5, None], "class": ["play", "stay"]}
    assert columns("golf.data") == columns("golf.names") == expected
    tree = id3rs.fit("golf.data", "class", algorithm="cart", features="code")
    assert (tree.root.threshold, tree.evaluate("golf.test", "class").error) == (None, 0)


def test_names_that_are_prose_are_not_used():
    saved("1. Title: Some plants\n2. Sources: a field guide\n", "plants.names")
    with pytest.raises(id3rs.Error, match="looks like data"):
        id3rs.fit(saved("1.5,2,a\n2.5,3,b\n", "plants.data"), -1)


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("1.5,oak\n2.5,oak\n3.5,elm\n", "oak"),
        ("1,a\n2,b\n" * 3, "a"),
        ("ann,york,uk,34,yes\nbo,rome,it,51,yes\n", "yes"),
        ("ann,york,2024-01-02\nbo,rome,2024-03-04\n", -1),
        ("ann,york,yes\nbo,rome,yes\n", -1),
        ("0,1\n1,0\n0,1\n", -1),
    ],
)
def test_a_first_row_of_data_is_not_taken_for_names(text, target):
    with pytest.raises(id3rs.Error, match=r"line 1: .*looks like data"):
        id3rs.fit(saved(text), target)


@pytest.mark.parametrize(
    ("text", "target"),
    [("text,spam\nhi,ham\nbuy,spam\n", "spam"), ("2023,2024,land\n1,2,a\n3,4,b\n", "land"), ("0,1\n5,a\n6,b\n", "1")],
)
def test_names_may_be_numbers_or_labels(text, target):
    assert id3rs.fit(saved(text), target, algorithm="cart").n_leaves == 2


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("n_rows", "last"), [(3, "Total:,6,9,low"), (3, "GRAND TOTAL,,9,low"), (20_000, "Sum,40000,9,low")]
)
def test_a_row_of_totals_is_refused_on_every_route(route, n_rows, last):
    path = saved("shop,x,z,y\n" + "north,2,9,high\n" * n_rows + last + "\n\n")
    with pytest.raises(id3rs.Error, match=f"line {n_rows + 2}: the last row looks like totals"):
        ROUTES[route](path)


def test_a_firm_called_total_is_scored():
    assert TREE.predict(saved("firm,x\nShell,2\nEni,2\nTotal,1\n")).tolist() == ["high", "high", "low"]


@pytest.mark.parametrize("cells", [("Dock 3", "dock 3"), ("01/02/2024", "03/04/2024"), ('"1,234"', '"5,678"')])
def test_a_doubt_refuses_a_file_only_if_the_tree_depends_on_it(cells):
    path = saved("x,odd,y,z\n" + "1,{0},p,p\n1,{1},p,q\n2,{0},q,p\n2,{1},q,q\n".format(*cells) * 5)
    for call in (id3rs.fit, id3rs.cross_validate):
        with pytest.warns(id3rs.FileWarning, match='"odd", which the tree does not test, line'):
            call(path, "y", algorithm="cart")
    for call, target in ((id3rs.fit, "z"), (id3rs.fit, "odd"), (id3rs.gain_table, "y")):
        with pytest.raises(id3rs.Error, match='column "odd": line'):
            call(path, target, algorithm="cart")


@pytest.mark.parametrize("route", ROUTES)
def test_a_guessed_encoding_is_said_once_with_its_first_cell(route):
    path = saved("x,note,y\n1,tea,low\n2,café crème,high\n2,déjà,high\n".encode("cp1252"))
    with pytest.warns(id3rs.FileWarning, match='windows-1252.*line 3 has "café crème".*encoding=') as caught:
        ROUTES[route](path)
    assert len(caught) == 1
    ROUTES[route](id3rs.File(path, encoding="cp1252"))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *[(name, "café") for name in ("cp437", "cp850", "mac_roman", "latin_1", "iso8859_15", "utf_8_sig", "UTF-16")],
        *[(name, "да") for name in ("cp866", "cp1251", "koi8_r", "mac_cyrillic")],
        *[(name, "男") for name in ("cp932", "cp936", "cp949", "cp950", "euc_jp", "gb18030", "iso2022_jp")],
        ("cp874", "ก"),
    ],
)
def test_encodings_go_by_pythons_names(encoding, word):
    assert columns(saved(f"x\n{word}\n".encode(encoding)), encoding=encoding) == {"x": [word]}


def test_another_packing_than_gzip_is_named():
    with pytest.raises(id3rs.Error, match="bzip2"):
        columns(saved(bz2.compress(b"x\n1\n")))


def arff(declaration, *cells):
    return saved(f"% Made up\n@RELATION r\n@attribute x {declaration}\n@data\n" + "\n".join(cells))


@pytest.mark.parametrize(
    ("pattern", "cell", "value"),
    [
        ("yy/MM/dd", "01/02/03", dt.datetime(2001, 2, 3)),
        ("yyyyMMdd", "20240131", dt.datetime(2024, 1, 31)),
        ("yyyy-dd-MM", "2024-01-02", dt.datetime(2024, 2, 1)),
        ("MMM yyyy", "Mar 2024", dt.datetime(2024, 3, 1)),
        ("yyyy", "1999", dt.datetime(1999, 1, 1)),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2024-01-02T03:04:05.006+0100", dt.datetime(2024, 1, 2, 2, 4, 5, 6000)),
        ("d.M.yyyy h a", "2.1.2024 3 PM", dt.datetime(2024, 1, 2, 15)),
        ("HHmm", "0930", dt.time(9, 30)),
    ],
)
def test_arff_dates_follow_their_pattern(pattern, cell, value):
    assert columns(arff(f'date "{pattern}"', f'"{cell}"', "?")) == {"x": [value, None]}


def test_a_date_that_breaks_its_pattern_is_not_read_another_way():
    with pytest.raises(id3rs.Error, match='line 5: "24/02/31" is not a date'):
        columns(arff('date "yy/MM/dd"', "24/02/31"))


@pytest.mark.parametrize("declaration", ["\n {a,\n '?'}", "% wrapped\n\n string"])
def test_a_quoted_question_mark_is_a_value(declaration):
    path = arff(declaration, "a", "'?'", "?")
    assert columns(path) == {"x": ["a", "?", None]}
    assert id3rs.fit(path, [1, 2, 3], algorithm="cart").predict(path).tolist() == [1, 2, 3]


@pytest.mark.parametrize(("texts", "values"), [(["1.10", "1.1"], ["1.10", "1.1"]), (["1.10", "2"], [1.1, 2])])
def test_declared_text_is_numbers_only_if_no_two_spellings_merge(texts, values):
    assert columns(arff("string", *texts)) == {"x": values}
    rows = [{"x": text, "n": number} for text, number in zip(texts, [1, 1.0], strict=True)]
    assert columns(saved(json.dumps(rows))) == {"x": values, "n": [1, 1]}


def test_rows_that_leave_out_nearly_every_column_are_refused():
    keys = saved("".join(f'{{"k{row}": 1}}\n' for row in range(5000)))
    sparse = saved("".join(f"@attribute a{n} real\n" for n in range(5000)) + "@data\n" + "{}\n" * 9000, "t.arff")
    for path in (keys, sparse):
        with pytest.raises(id3rs.Error, match="leave out nearly all columns"):
            columns(path)


def test_a_name_of_two_words_among_spaces_is_not_taken_for_a_title():
    with pytest.raises(id3rs.Error, match=r"line 2: .* has 2 cells, but the table has 3 columns"):
        id3rs.fit(saved("top speed y\n1 a\n2 b\n"), "y")
