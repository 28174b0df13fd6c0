"""The installed manual stands on its own, without the source tree."""

import re
from collections import Counter
from urllib.parse import unquote

import pytest

from installed import install_and_move
from tree import SOURCE_DIR

LINK = re.compile(r"\]\(([^)\s]*)[^)]*\)|^ *\[[^\]]+\]: +(\S+)|\b(?:href|src)=\"([^\"]*)\"", re.M)


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("manual"), ["runtime"]) / "share/doc/tenon"


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Those that do not lead to the web."""
    targets = ("".join(groups) for groups in LINK.findall(re.sub(r"`[^`]*`", "", prose(page))))
    return [unquote(target) for target in targets if not target.startswith("https://")]


def anchors(page):
    """Markdown viewers make one from each heading, and number those that repeat."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def dead_links(page, root):
    dead = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        is_there = target.exists() and target.is_relative_to(root)
        if not is_there or (anchor and anchor not in anchors(target)):
            dead.append(f"{page.name}: {link}")
    return dead


def test_each_kind_of_dead_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `C++` way\n```sh\n# comment\n```\n`x[0](y)` [web](https://example.org)\n"
        "[a](#the-c-way) [b](page.md#comment) ![c](gone.svg) [d](..)\n\n[e]: gone.md\n"
    )
    dead = ["page.md#comment", "gone.svg", "..", "gone.md"]
    assert dead_links(page, tmp_path) == [f"page.md: {link}" for link in dead]


def test_the_index_lists_every_page(manual):
    pages = {page.name for page in manual.glob("*.md")}
    assert pages == {page.name for page in SOURCE_DIR.glob("docs/*.md")}
    assert pages - set(links(manual / "README.md")) == {"README.md"}


def test_every_link_leads_to_something_installed(manual):
    assert [link for page in manual.rglob("*.md") for link in dead_links(page, manual)] == []


def test_nothing_names_the_source_trees_script(manual):
    files = [file for file in manual.parents[1].rglob("*") if file.is_file()]
    assert manual / "README.md" in files
    assert [file.name for file in files if re.search(rb"\./dev\b", file.read_bytes())] == []


def test_the_pages_outside_the_manual_have_no_dead_link():
    pages = SOURCE_DIR.glob("*.md")
    assert [link for page in pages for link in dead_links(page, SOURCE_DIR)] == []
