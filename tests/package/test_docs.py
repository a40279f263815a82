"""The code in the docs runs, and their links and the API page are complete."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

import id3rs
from support import ROOT, module

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_runs(page, folder):
    script = "\n".join(blocks(page, "python"))
    for name in re.findall(r"^(?:import|from) (\w+)", script, re.MULTILINE):
        module(name)
    result = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_commands_on_the_bundled_example_run(folder):
    first, *_ = blocks(ROOT / "docs" / "command-line.md", "sh")
    readme = re.search(r"python3 run\.py (id3rs fit [^#\n]*)", PAGES[0].read_text("utf-8"))[1]
    for line in [*first.splitlines(), readme]:
        result = subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
    assert blocks(PAGES[0], "text")[0] in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        text = (page.parent / path if path else page).read_text("utf-8")
        headings = [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings


def test_the_api_page_names_everything_public():
    words = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text("utf-8")))
    names = [*id3rs.__all__, *dir(id3rs.Tree), *id3rs.fit.__kwdefaults__]
    assert [name for name in names if not name.startswith("_") and name not in words] == []
