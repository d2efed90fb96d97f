"""Checks that no two C++ types share a name. usage: type_names.py FILE...

Compilers accept that in different files, and the linker then mixes up their inline functions.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

DEFINITION = re.compile(r"(?:struct|class|enum class) (\w+)(?: final)?(?: : | \{|$)")


def shared_types(path: Path) -> Iterator[str]:
    """The types outside unnamed namespaces. It relies on the layout that clang-format gives."""
    namespaces: list[str] = []
    for line in path.read_text().splitlines():
        if opened := re.fullmatch(r"namespace ?([\w:]*)", line):
            namespaces.append(opened[1])
        elif line.startswith("} // namespace"):
            namespaces.pop()
        elif namespaces and "" not in namespaces and (defined := DEFINITION.match(line)):
            yield "::".join([*namespaces, defined[1]])


if __name__ == "__main__":
    places = defaultdict(list)
    for file in sys.argv[1:]:
        for name in shared_types(Path(file)):
            places[name].append(file)
    twice = [f"{name} is in {' and '.join(at)}" for name, at in places.items() if len(at) > 1]
    sys.exit("\n".join(twice) or None)
