"""Pictures, as Chromium and Graphviz draw them."""

import itertools
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import id3rs
from support import module, program, read_table

AWKWARD = ["O'Brien", "a,b", '<b>&"\\', "two\nlines", "🌳", "</script><img src=x>", "&lt;", "\\N", "東京都"]
# Every visible label and card, with the node that it belongs to.
BOXES = """selector => [...document.querySelectorAll(selector)].map(element => {
    const {left, top, right, bottom} = element.getBoundingClientRect();
    return {left, top, right, bottom, text: element.textContent, node: element.closest(".node, .notes")?.dataset.id};
}).filter(box => box.right > box.left)"""


@pytest.fixture(scope="module")
def browser():
    with module("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a picture from a file. It may cause no script error, and fetch nothing."""
    page, events = browser.new_page(), []
    page.on("pageerror", events.append)
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))

    def show(picture, suffix):
        picture.save(tmp_path / f"tree{suffix}")
        page.goto((tmp_path / f"tree{suffix}").as_uri())
        return page

    yield show
    page.close()
    assert events == []


def awkward_tree():
    return id3rs.fit({"<i>order": AWKWARD}, AWKWARD[::-1], algorithm="id3")


def long_tree():
    names = [f"Category number {number}" for number in range(300)] + ["W" * 500, "Щ" * 90]
    return id3rs.fit({"a very long name " * 20: names}, [0, 1] * 150 + ["M" * 200] * 2, algorithm="cart")


def car_tree():
    return id3rs.fit(read_table("car.csv"), "Acceptable", algorithm="id3")


def titanic_picture():
    table = read_table("titanic.csv").drop(columns=["PassengerId", "Name", "Ticket", "Cabin"])
    return id3rs.fit(table, "Survived", algorithm="c45", class_weight="balanced").draw(highlight=table.iloc[5])


PICTURES = {
    "titanic": titanic_picture,
    "car": lambda: car_tree().draw(max_nodes=120),
    "soybean": lambda: id3rs.fit(read_table("soybean.csv"), "class").draw(max_nodes=None),
    "housing": lambda: id3rs.fit(
        read_table("california-housing.csv.gz"), "median_house_value", task="regression", algorithm="cart", max_depth=6
    ).draw(),
    "awkward": lambda: awkward_tree().draw(),
    "long": lambda: long_tree().draw(highlight=["W" * 500]),
    "leaf": lambda: id3rs.fit({"x": [1]}, [""]).draw(),
}


def overlap(a, b):
    return all(
        min(a[end], b[end]) - max(a[start], b[start]) > 1 for start, end in [("left", "right"), ("top", "bottom")]
    )


def holds(outer, inner):
    return all(outer[side] <= inner[side] + 1 for side in ("left", "top")) and all(
        outer[side] >= inner[side] - 1 for side in ("right", "bottom")
    )


def places(page):
    script = """[...document.querySelectorAll(".node, .edge")]
        .map(e => e.getAttribute("transform") ?? e.getAttribute("d"))"""
    return sorted(page.evaluate(script))


def shown_ids(page, selector=".card"):
    return {int(box["node"]) for box in page.evaluate(BOXES, selector)}


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.mark.parametrize("name", PICTURES)
def test_no_label_overlaps_or_is_clipped_and_the_page_starts_as_the_svg(show, name):
    picture = PICTURES[name]()
    page = show(picture, ".svg")
    labels, backs, (canvas,) = (page.evaluate(BOXES, selector) for selector in ("text", "rect", "svg"))
    assert len(labels) >= 5
    assert [(a["text"], b["text"]) for a, b in itertools.combinations(labels, 2) if overlap(a, b)] == []
    assert [a for a, b in itertools.combinations(backs, 2) if a.get("node") != b.get("node") and overlap(a, b)] == []
    assert [label for label in labels if not any(holds(back, label) for back in backs)] == []
    assert all(holds(canvas, back) for back in backs)
    assert places(page) == places(show(picture, ".html"))


def test_a_card_has_the_question_and_counts_and_an_edge_has_the_answer_and_its_rows():
    table = {"wind": [1] * 30 + [4] * 10}
    svg = id3rs.fit(table, ["go"] * 30 + ["stay"] * 10, algorithm="cart", class_weight="balanced").draw().to_svg()
    assert texts(svg)[:14] == [
        *("wind?", "40 rows", "go", "30", "75%", "stay", "10", "25%"),
        *("≤ 2.5", "go", "30 rows", "go", "30", "100%"),
    ]
    wide, narrow = map(int, re.findall(r'class="edge"[^>]* stroke-width="(\d+)"', svg))
    assert wide / narrow == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("suffix", [".svg", ".html"])
def test_markup_in_the_data_stays_text(show, suffix):
    page = show(awkward_tree().draw(highlight=[AWKWARD[5]]), suffix)
    shown = {box["text"] for box in page.evaluate(BOXES, "text")}
    assert shown >= {"<i>order?", *"\n".join(AWKWARD).split("\n")}
    assert page.evaluate("document.querySelectorAll('b, i, img, script').length") == (suffix == ".html")


def test_characters_that_xml_forbids_are_spelled_out():
    assert r"a\u{0}b" in texts(id3rs.fit({"k": ["x", "y"]}, ["a\0b", "\uffff"], algorithm="id3").draw().to_svg())


def test_a_long_list_wraps_and_says_how_many_it_leaves_out():
    svg = id3rs.fit({"k": [f"c{n:03}" for n in range(200)]}, [0, 1] * 100, algorithm="cart").draw().to_svg()
    text = " ".join(texts(svg))
    assert len(re.findall(r"c\d{3}", text)) + sum(map(int, re.findall(r"and (\d+) more", text))) == 200
    assert max(map(len, texts(svg))) < 40
    assert "c199" in "".join(title.text for title in ElementTree.fromstring(svg).iterfind(".//{*}title"))


@pytest.mark.parametrize(
    ("make", "options", "most"),
    [
        (car_tree, {}, 25),
        (car_tree, {"max_depth": 3}, 26),
        (car_tree, {"max_nodes": 100}, 100),
        (lambda: id3rs.fit({"k": list(map(str, range(3000)))}, np.arange(3000) % 3, algorithm="id3"), {}, 14),
        (lambda: id3rs.fit({"x": np.arange(5000)}, np.arange(5000) % 2, algorithm="cart"), {}, 9),
    ],
)
def test_a_large_tree_shows_its_top_and_accounts_for_the_rest(make, options, most):
    tree = make()
    svg = tree.draw(**options).to_svg()
    n_shown, text = svg.count('class="card"'), " ".join(texts(svg)).replace(",", "")
    assert most / 2 < n_shown <= most
    assert n_shown + sum(map(int, re.findall(r"\+(\d+) folded", text))) == tree.n_nodes
    assert f"top {n_shown} of {tree.n_nodes} nodes" in text


def test_a_tree_5000_deep_is_drawn_whole_on_request():
    tree = id3rs.fit({"x": np.arange(5000)}, np.arange(5000) % 2, algorithm="cart")
    assert tree.draw(max_nodes=None).to_svg().count('class="card"') == tree.to_dot().count(" -> ") + 1 == 9999


def test_a_highlighted_path_is_marked_and_unfolded_to_its_leaf(show):
    table, tree = read_table("car.csv"), car_tree()
    row = table.iloc[1700]
    node, path = tree.root, {0}
    while node.children:
        node = next(child for child in node.children if child.condition == row[node.feature])
        path.add(node.id)
    assert len(path) > 4
    assert shown_ids(show(tree.draw(highlight=row, max_nodes=5), ".svg"), ".marked .card") == path


def test_the_page_folds_unfolds_pans_and_zooms(show):
    tree = car_tree()
    page, high = show(tree.draw(max_depth=1), ".html"), tree.root.children[0]
    card, top = page.locator(f'[data-id="{high.id}"]'), {0, 1, 2, 3}
    assert shown_ids(page) == top
    card.click()
    assert shown_ids(page) == top | {child.id for child in high.children}
    card.press("Enter")
    assert shown_ids(page) == top
    assert "folded" in card.text_content()

    before = card.bounding_box()
    page.mouse.move(before["x"] + 50, before["y"] + 50)
    page.mouse.down()
    page.mouse.move(before["x"] + 80, before["y"] + 90)
    page.mouse.up()
    assert (card.bounding_box()["y"], shown_ids(page)) == (pytest.approx(before["y"] + 40), top)
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => view.scale > 1.5")
    assert card.bounding_box()["width"] > 1.2 * before["width"]

    page.get_by_text("Unfold all").click()
    assert len(shown_ids(page)) == tree.n_nodes
    assert places(page) == places(show(tree.draw(max_nodes=None), ".svg"))


def test_a_page_holds_the_top_of_a_huge_tree_and_lays_out_only_what_shows(show):
    page = show(id3rs.fit({"x": np.arange(3000)}, np.arange(3000) % 2, algorithm="cart").draw(), ".html")
    assert page.locator(".node").count() == 9
    assert "Showing 9 of 5,999 nodes. This page holds the top 4,999" in page.inner_text("footer")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_its_card_in_both_colour_schemes(show, scheme):
    page = show(awkward_tree().draw(), ".svg")
    page.emulate_media(color_scheme=scheme)
    fills = (
        page.evaluate(f"getComputedStyle(document.querySelector('{s}')).fill") for s in ("text", ".card", ".answer")
    )
    text, *backs = (np.mean([int(part) for part in re.findall(r"\d+", fill)]) for fill in fills)
    assert all((text - back if scheme == "dark" else back - text) > 150 for back in backs)


def test_graphviz_shows_the_text_of_the_dot_graph_unchanged():
    def render(tree):
        return texts(subprocess.check_output([program("dot"), "-Tsvg"], input=tree.to_dot().encode()))

    assert set(render(awkward_tree())) >= {"<i>order?", *"\n".join(AWKWARD).split("\n")}
    assert set(re.findall(r"number (\d+)", " ".join(render(long_tree())))) == set(map(str, range(300)))


def test_a_tree_and_its_picture_show_themselves_in_a_notebook():
    tree = awkward_tree()
    assert "O'Brien" in texts(tree._repr_svg_())
    assert len(texts(tree.draw(max_depth=0)._repr_svg_())) < len(texts(tree._repr_svg_()))


def test_bad_requests_name_the_remedy_and_write_nothing(tmp_path):
    tree = awkward_tree()
    with pytest.raises(id3rs.Error, match=r"end it in \.svg, \.html or \.dot"):
        tree.draw(tmp_path / "tree.png")
    with pytest.raises(id3rs.Error, match="max_nodes must be at least 1"):
        tree.draw(tmp_path / "tree.svg", max_nodes=0)
    with pytest.raises(FileNotFoundError):
        tree.draw(tmp_path / "absent" / "tree.svg")
    assert list(tmp_path.iterdir()) == []
