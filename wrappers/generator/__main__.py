"""Usage: python -m wrappers.generator PREPROCESSED-HEADER SYMBOLS OUTPUT-FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

from . import emit
from .api import wrapped_functions
from .prototypes import parse_exports, parse_prototypes


def main(header: Path, symbols: Path, output: Path) -> None:
    prototypes = parse_prototypes(header.read_text(errors="replace"))
    exports = parse_exports(symbols.read_text(errors="replace"))
    functions = wrapped_functions(prototypes, exports)
    if not any(function.name == "MPI_Init" for function in functions):
        sys.exit(f"found no PMPI_Init in both {header} and {symbols}")
    (output / "wrappers.c").write_text(emit.wrappers_source(functions))
    (output / "entries.inc").write_text(emit.entry_list(functions))
    (output / "features.h").write_text(emit.features_header(exports & set(prototypes)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
