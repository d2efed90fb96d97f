"""Usage: python -m wrappers.generator OUTPUT-FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

from . import emit
from .api import wrapped_functions


def main(output: Path) -> None:
    functions = wrapped_functions()
    (output / "wrappers.c").write_text(emit.wrappers_source(functions))
    (output / "entries.h").write_text(emit.entry_list(functions))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
