"""Checks the includes against the tables of layers. usage: layers.py PAGE FILE..."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# For each part that has layers, what it may include from elsewhere.
OUTSIDE = {
    "analysis": ("libtrace/format/", "libtrace/convert/", "config.h"),
    "viewer": ("analysis/", "libtrace/format/files.h", "config.h"),
}


def read_layers(page: Path, part: str) -> dict[str, int]:
    section = page.read_text().partition(f"## Layers of the {part}")[2].partition("\n## ")[0]
    cells = re.findall(r"^\|([^|]*)\|", section, re.MULTILINE)
    return {
        folder: layer
        for layer, cell in enumerate(cells)
        for folder in re.findall(r"`([^`]+/)`", cell)
    }


def folder_of(path: str) -> str:
    parts = Path(path).parts
    return f"{parts[1]}/" if len(parts) > 2 else "./"


def faults(path: str, tables: dict[str, dict[str, int]]) -> Iterator[str]:
    part = Path(path).parts[0]
    layers = tables[part]
    own = folder_of(path)
    if own not in layers:
        yield f"{path}: {own} is in no layer"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = re.match(r'\s*#\s*include\s*"([^"]+)"', line)
        if not include or include[1].startswith(OUTSIDE[part]):
            continue
        other = folder_of(include[1])
        is_below = other == own or layers.get(other, layers[own]) < layers[own]
        if not include[1].startswith(f"{part}/") or not is_below:
            yield f"{path}:{number}: {own} may not include {include[1]}"


def read_tracer_table(page: Path) -> dict[str, tuple[str, ...]]:
    """For each folder in a row's first cell, the folders and files in its last."""
    section = page.read_text().partition("## Folders of the tracer")[2].partition("\n## ")[0]
    rows = [line.strip("| ").split("|") for line in section.splitlines() if line.startswith("|")]
    return {
        folder: tuple(re.findall(r"`([^`]+)`", cells[-1]))
        for cells in rows
        for folder in re.findall(r"`([^`]+/)`", cells[0])
    }


def tracer_faults(path: str, table: dict[str, tuple[str, ...]]) -> Iterator[str]:
    def row_of(file: str) -> str:
        return max((folder for folder in table if file.startswith(folder)), key=len, default="")

    own = row_of(path)
    if not own:
        yield f"{path} is in no folder of the tracer's table"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = re.match(r'\s*#\s*include\s*(?:"([^"]+)"|<(mpi\.h)>)', line)
        if not include or (include[1] and "/" not in include[1]):
            continue
        name = include[1] or include[2]
        if not {name, row_of(name)} & {own, *table[own]}:
            yield f"{path}:{number}: {own} may not include {name}"


if __name__ == "__main__":
    page = Path(sys.argv[1])
    tables = {part: read_layers(page, part) for part in OUTSIDE}
    tracer = read_tracer_table(page)
    found = [
        fault
        for path in sys.argv[2:]
        for fault in (
            faults(path, tables) if Path(path).parts[0] in OUTSIDE else tracer_faults(path, tracer)
        )
    ]
    sys.exit("\n".join(found) or None)
