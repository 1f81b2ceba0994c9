#!/usr/bin/env python3
"""Draws the README's chart from the figures of `bench/run --json`: chart.py FIGURES.json OUT.svg"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SERIES = {"CuPy, at its best": "#9aa0a6", "VkFFT": "#5b8db8", "gst-gpufft": "#e8710a"}
LEFT, TOP, BAR, GAP, PLOT_WIDTH = 110, 62, 13, 12, 520


def speeds(rows: list[dict[str, Any]]) -> Iterator[tuple[str, list[float]]]:
    """For each size of periodic Fresnel, frames a second as a multiple of the first series'."""
    for row in rows:
        work, lines = row["work"], row["lines"]
        times = [line["theirs"] for line in lines[:2]] + [lines[0]["ours"]]
        is_charted = lines[0]["work"].startswith("Fresnel, periodic ")
        if is_charted and len(times) == len(SERIES) and all(times):
            yield f"{work['width']}x{work['height']}", [times[0] / time for time in times]


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{words}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.0f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(groups: list[tuple[str, list[float]]]) -> Iterator[str]:
    group_height = len(SERIES) * BAR + GAP
    scale = PLOT_WIDTH / max(max(values) for _, values in groups)
    size = f'width="{LEFT + PLOT_WIDTH + 50}" height="{TOP + len(groups) * group_height}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    yield f'<rect {size} fill="white"/>'
    yield text(LEFT, 22, "Periodic Fresnel propagation: relative frames a second", 'font-size="15"')
    for index, (name, colour) in enumerate(SERIES.items()):
        x = LEFT + (0, 200, 290)[index]
        yield bar(x, 34, BAR, colour) + text(x + BAR + 5, 44, name)
    for row, (label, values) in enumerate(groups):
        top = TOP + row * group_height
        yield text(LEFT - 8, top + 1.8 * BAR, label, 'text-anchor="end"')
        for index, (value, colour) in enumerate(zip(values, SERIES.values(), strict=True)):
            y = top + index * BAR
            yield bar(LEFT, y, value * scale, colour)
            yield text(LEFT + value * scale + 5, y + BAR - 3, f"{value:.1f}")
    yield "</svg>"


def main(figures: str, output: str) -> None:
    groups = list(speeds(json.loads(Path(figures).read_text())["rows"]))
    if not groups:
        sys.exit(f"{figures} has no Fresnel rows with both peers: run bench/run on a GPU")
    Path(output).write_text("\n".join(draw(groups)) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
