"""Formats the results as a Markdown table."""

from __future__ import annotations

from turns import Side


def markdown(sides: list[Side], name_binaries: bool) -> str:
    lines = ["| Workload | Measure | scrapekit | Beside | Ratio |", "|---|---|--:|--:|--:|"]
    for side in sides:
        label = f"{side.workload}, {side.program}" if name_binaries else side.workload
        others = side.beside.figures() if side.beside else {}
        for measure, value in side.figures().items():
            other = others.get(measure)
            beside = f"{side.beside.program}: {_number(other)}" if side.beside and other is not None else ""
            ratio = f"{value / other:.2f}" if other else ""
            cells = [label, measure, _number(value), beside, ratio]
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
            label = ""
    return "\n".join(lines)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
