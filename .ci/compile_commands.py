"""Prints a compilation database for clang-tidy.

usage: compile_commands.py BUILD-FOLDER OUTPUT-OF-MAKE-N LIST-OF-SOURCES
"""

import json
import re
import shlex
import sys
from pathlib import Path

SOURCE_WORD = re.compile(r"[\w./+-]+\.(?:c|cpp)\b")


def parsing_flags(command: str) -> list[str]:
    """The flags that change how a file is read; the others may be GCC's alone.

    The precompiled headers are left out, so that a missing #include shows.
    """
    flags = []
    words = iter(shlex.split(command.partition(" -c -o ")[0]))
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-I", "-D", "-U", "-std=", "-fPIC", "-pthread")):
            flags.append(word)
    return flags


def compilations(build: Path, dry_run: str) -> dict[Path, list[str]]:
    found = {}
    for line in dry_run.splitlines():
        if " -c -o " in line:
            source = SOURCE_WORD.findall(line.partition(" -c -o ")[2])[-1]
            path = source if source.startswith(("/", "../")) else f"../../{source}"
            found[(build / path).resolve()] = parsing_flags(line)
    return found


def main(build: Path, dry_run: Path, sources: Path) -> None:
    known = compilations(build, dry_run.read_text())
    top = build.resolve().parents[1]
    # The programs that tests build for themselves need MPI and tlog.h, as the examples do.
    program_flags = [flag for flag in known[top / "examples/jacobi.c"] if "-std=" not in flag]
    program_flags += [f"-I{header.parent}" for header in top.glob("[lw]*/**/tlog.h")]
    program_flags += ["-U_GNU_SOURCE", "-D_GNU_SOURCE=", "-w"]
    database = []
    for name in sources.read_text().splitlines():
        path = top / name
        compiler = "cc" if path.suffix == ".c" else "c++"
        arguments = [compiler, *known.get(path, program_flags), "-c", str(path)]
        database.append({"directory": str(build), "file": str(path), "arguments": arguments})
    json.dump(database, sys.stdout, indent=1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
