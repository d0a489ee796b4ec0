"""Lets the sides of a comparison take turns, so that the machine's noise falls on all alike."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from trial import Trial, new_trial

Figures = dict[str, float]
# One early request is a fault, which a median would hide.
TOO_EARLY = "requests too early"


@dataclass(frozen=True)
class Settings:
    binaries: list[Path]
    rounds: int
    hosts: int


@dataclass
class Side:
    """One program with its flags. Its figures are compared with those of `beside`."""

    workload: str
    program: str
    measure: Callable[[Trial], Figures]
    beside: Side | None = None
    is_shown: bool = True
    turns: list[Figures] = field(default_factory=list)

    def figures(self) -> Figures:
        values = {name: [turn[name] for turn in self.turns] for name in self.turns[0]}
        return {name: max(v) if name == TOO_EARLY else statistics.median(v) for name, v in values.items()}


def take_turns(sides: list[Side], rounds: int) -> Iterator[Side]:
    for number in range(1, rounds + 1):
        for side in sides:
            print(f"turn {number} of {rounds}: {side.workload}, {side.program}", file=sys.stderr)
            with new_trial() as trial:
                side.turns.append(side.measure(trial))
    return (side for side in sides if side.is_shown)
