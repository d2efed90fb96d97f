"""Checks the includes against the tables of layers. usage: layers.py PAGE FILE..."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# For each part that has layers, what it may include from elsewhere.
OUTSIDE = {
    "analysis": ("libtrace/format/", "libtrace/convert/", "config.h"),
    "viewer": ("analysis/", "config.h"),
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


if __name__ == "__main__":
    tables = {part: read_layers(Path(sys.argv[1]), part) for part in OUTSIDE}
    found = [fault for path in sys.argv[2:] for fault in faults(path, tables)]
    sys.exit("\n".join(found) or None)
