# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes the figures of a trace's experiments as tables, and draws them."""
from __future__ import annotations

import statistics
from html import escape
from typing import Iterator, NamedTuple

from trace_figures import Figures

ONLY_IN_TABLES = {"the same by GPU-hours, min", "CPU work refused, %"}
WIDTH, MARGIN, LABELS, ROW = 880, 20, 170, 24
VALUE = 46  # the room for the number after a bar


class Result(NamedTuple):
    """Of one experiment. `runs` has, by set-up, the figures of each seed."""

    title: str
    runs: dict[str, list[Figures]]

    def names(self) -> list[str]:
        return list(next(iter(self.runs.values()))[0])

    def values(self, setup: str, name: str) -> list[float]:
        return [figures[name] for figures in self.runs[setup]]


def rounded(name: str, value: float) -> str:
    return f"{value:.1f}" if name.endswith("%") else f"{value:,.0f}"


def cell(name: str, values: list[float]) -> str:
    mean, least, most = (rounded(name, each) for each in (statistics.mean(values), min(values), max(values)))
    return mean if least == most else f"{mean} ({least} to {most})"


def table(result: Result) -> str:
    names = result.names()
    rows = [["Set-up", *names], ["---"] * (len(names) + 1),
            *([setup, *(cell(name, result.values(setup, name)) for name in names)] for setup in result.runs)]
    return f"**{result.title}**\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{more}>{escape(words)}</text>'


def bars(result: Result, name: str, left: float, top: float, width: float) -> Iterator[str]:
    """Each starts at 0, and the whole width of a percentage is 100."""
    largest = max(value for setup in result.runs for value in result.values(setup, name))
    scale = (width - VALUE) / (100 if name.endswith("%") else largest or 1)
    yield text(left, top - 8, name, ' fill="#59636e"')
    for row, setup in enumerate(result.runs):
        values, y = result.values(setup, name), top + ROW * row
        mean, least, most = statistics.mean(values), left + scale * min(values), left + scale * max(values)
        colour = "#5b9be0" if setup.startswith("partcap") else "#c4cbd3"
        yield f'<rect x="{left:.0f}" y="{y:.0f}" width="{scale * mean:.1f}" height="18" fill="{colour}"/>'
        yield f'<path d="M{least:.1f} {y + 5:.0f}v8m0 -4H{most:.1f}m0 -4v8" stroke="#1f2328" fill="none"/>'
        yield text(most + 5, y + 14, rounded(name, mean))


def chart(results: list[Result], credit: str) -> str:
    parts, top = [], 30
    for result in results:
        names = [name for name in result.names() if name not in ONLY_IN_TABLES]
        width = (WIDTH - 2 * MARGIN - LABELS) / len(names)
        parts.append(text(MARGIN, top, result.title, ' font-weight="bold"'))
        top += 32
        parts += [text(MARGIN, top + ROW * row + 14, setup) for row, setup in enumerate(result.runs)]
        for column, name in enumerate(names):
            parts += bars(result, name, MARGIN + LABELS + width * column, top, width)
        top += ROW * len(result.runs) + 28
    note = "A bar is the mean, and its line goes from the lowest seed to the highest."
    parts += [text(MARGIN, top + 16 * row, line, ' fill="#59636e" font-size="11"')
              for row, line in enumerate([note, credit])]
    height = top + 32
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        f'height="{height}" role="img" font-family="DejaVu Sans, Verdana, sans-serif" font-size="13" '
        'fill="#1f2328">',
        "<title>partcap beside stock Slurm on a production trace</title>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="8" fill="#fff" '
        'stroke="#d0d7de"/>',
        *parts, "</svg>\n"])
