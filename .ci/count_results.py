"""Prints how many tests passed and failed in a build folder. Skipped tests are in neither."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def outcomes(folder: Path) -> list[bool]:
    found = []
    for automake in folder.rglob("*.trs"):
        for line in automake.read_text(errors="replace").splitlines():
            words = line.split()
            if words[:1] == [":test-result:"] and words[1] not in ("SKIP", "XFAIL"):
                found.append(words[1] == "PASS")
    for pytest in folder.glob("pytest*.xml"):
        for case in ElementTree.parse(pytest).iter("testcase"):
            tags = {child.tag for child in case}
            if tags & {"failure", "error"}:
                found.append(False)
            elif "skipped" not in tags:
                found.append(True)
    return found


if __name__ == "__main__":
    results = outcomes(Path(sys.argv[1]))
    print(results.count(True), results.count(False))
