"""Every link in the manual, and every page that another file names, leads somewhere."""

import os
import re
from pathlib import Path

from support import SOURCE

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
FRAGMENTS = [*SOURCE.glob("*/fragment.am"), *SOURCE.glob("*/*/fragment.am")]
FOLDERS = sorted({".ci", *(path.relative_to(SOURCE).parts[0] for path in FRAGMENTS)})


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page: Path) -> list[str]:
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose_of(page)) if "://" not in link]


def resolves(link: str, origin: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = origin.parent / path if path else origin
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_links_and_anchors_resolve():
    links = [(page, link) for page in PAGES for link in links_of(page)]
    assert len(links) > len(PAGES)
    assert [f"{page.name}: {link}" for page, link in links if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    linked = {SOURCE / link.partition("#")[0] for link in links_of(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in linked] == []


def test_source_files_that_the_manual_names_exist():
    pattern = rf"`((?:{'|'.join(map(re.escape, FOLDERS))})/[\w./-]*)[` ]"
    named = [(page, path) for page in PAGES for path in re.findall(pattern, prose_of(page))]
    # The manual also names files that the build makes, and a pattern for new ones.
    files = [
        (page, path) for page, path in named if not re.search("NAME|unit_tests|generated", path)
    ]
    assert files
    assert [f"{page.name}: {path}" for page, path in files if not (SOURCE / path).exists()] == []


def test_pages_that_other_files_name_exist():
    files = [SOURCE / "Makefile.am", SOURCE / "configure.ac"]
    for folder in FOLDERS:
        for parent, _, names in os.walk(SOURCE / folder):
            files += [Path(parent, name) for name in names if not name.endswith((".pyc", ".o"))]
    named = [
        (file, link.decode())
        for file in files
        if file.is_file()
        for link in re.findall(rb"\bdocs/[\w/-]+\.\w+(?:#[\w-]+)?", file.read_bytes())
    ]
    assert named
    assert [f"{file}: {link}" for file, link in named if not resolves(link, PAGES[0])] == []
