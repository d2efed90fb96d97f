"""One run of one program."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


def sorted_lines(output: str) -> list[str]:
    """Ranks print in any order."""
    return sorted(output.splitlines())


@dataclass(frozen=True)
class Case:
    name: str  # SUITE/.../TEST
    ranks: int
    prepare: Callable[[], list[str | Path]]  # builds if need be, and gives the command
    passes: str = ""  # a pattern in the output of a good run, which also exits with 0
    results: Callable[[str], list[str]] = sorted_lines  # what must not change in the output
    settings: dict[str, str] = field(default_factory=dict)
    inputs: tuple[Path, ...] = ()  # copied to the working folder
    is_application: bool = False  # it gets more time, and a full check however long its trace

    @property
    def group(self) -> str:
        return "/".join(self.name.split("/")[: 2 if self.name.startswith("mpich/") else 1])


class BuildError(Exception):
    pass
