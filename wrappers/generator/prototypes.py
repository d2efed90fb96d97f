"""Reads an MPI's function prototypes from its preprocessed header."""

from __future__ import annotations

import re
from dataclasses import dataclass

ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
PROTOTYPE = re.compile(r"\bint\s+P(MPI_\w+)\s*\(([^()]*)\)\s*;")
PARAMETER = re.compile(r"(.*?[\s*])(\w+)\s*((?:\[\w*\])*)")


@dataclass(frozen=True)
class Parameter:
    before_name: str
    after_name: str

    def declare(self, name: str) -> str:
        return f"{self.before_name}{name}{self.after_name}"


def parse_parameter(text: str) -> Parameter:
    found = PARAMETER.fullmatch(text)
    return Parameter(found[1], found[3]) if found else Parameter(f"{text} ", "")


def parse_prototypes(header: str) -> dict[str, list[Parameter]]:
    """The parameters of each function that has a PMPI form, without a variadic tail."""
    prototypes = {}
    for name, parameters in PROTOTYPE.findall(ATTRIBUTE.sub("", header)):
        texts = (" ".join(text.split()) for text in parameters.split(","))
        prototypes[name] = [parse_parameter(t) for t in texts if t not in ("", "void", "...")]
    return prototypes


def parse_exports(symbols: str) -> set[str]:
    """The functions with a PMPI form in the output of `nm -D --defined-only`."""
    return set(re.findall(r"\bP(MPI_\w+)", symbols))
