"""Joins the recipes with the prototypes."""

from __future__ import annotations

from dataclasses import dataclass

from . import collectives, communicators, files, one_sided, point_to_point
from .prototypes import Parameter, prototypes
from .recipe import Recipe


@dataclass(frozen=True)
class Function:
    name: str
    recipe: Recipe
    parameters: list[Parameter]

    def parameter_names(self) -> list[str]:
        named = self.recipe.parameters.split()
        if len(named) > len(self.parameters):
            raise ValueError(f"{self.name} has fewer parameters than its recipe names")
        named += ["_"] * (len(self.parameters) - len(named))
        return [f"other{index}" if name == "_" else name for index, name in enumerate(named)]


def all_recipes() -> dict[str, Recipe]:
    """Every function that could be wrapped, each with its large-count form."""
    return {
        f"MPI_{name}{suffix}": recipe
        for family in (collectives, communicators, files, one_sided, point_to_point)
        for name, recipe in family.recipes().items()
        for suffix in ("", "_c")
    }


def wrapped_functions() -> list[Function]:
    """Sorted by name, for a binary search."""
    recipes = all_recipes()
    return [Function(name, recipes[name], types) for name, types in sorted(prototypes().items())]
