"""Turns outcomes into the table's lines, and judges them against their targets."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .contest import Outcome
from .limits import Limits, limit_name
from .peers.process import Attempt
from .rows import Faster

LAYOUT = "{:<58} {:<33} {:>9} {:>9} {:>6} {:>9} {:<4} {:>7} {:<22} {}"
HEADER = LAYOUT.format(
    "work", "peer", "peer µs", "ours µs", "ratio", "target", "met", "differs", "of limit", "path"
)


@dataclass(frozen=True)
class Line:
    """Times are microseconds a frame."""

    work: str
    peer: str = ""
    theirs: float | None = None
    ours: float | None = None
    ratio: float | None = None
    target: str = ""
    met: bool | None = None
    difference: float | None = None
    disagrees: bool = False
    share: float | None = None
    limit: str = ""
    path: str = ""

    def __str__(self) -> str:
        return LAYOUT.format(
            self.work,
            self.peer,
            time_text(self.theirs),
            time_text(self.ours),
            "" if self.ratio is None else f"{self.ratio:.2f}x",
            self.target,
            {None: "?" if self.target else "", True: "yes", False: "NO"}[self.met],
            "WRONG" if self.disagrees else "" if self.difference is None else self.error_text(),
            "" if self.share is None else f"{self.share:.0%} {self.limit}",
            self.path,
        ).rstrip()

    def error_text(self) -> str:
        return f"{self.difference:.0e}" if self.difference else "0"


def time_text(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    return f"{microseconds:.{2 if microseconds < 10 else 1 if microseconds < 1000 else 0}f}"


def best_attempt(outcome: Outcome, comparison: Faster) -> Attempt | None:
    """The fastest whose output is ours; if there is none, the fastest."""
    timed = [
        attempt
        for attempt in outcome.attempts
        if attempt.peer in comparison.peers
        and comparison.variant in (None, attempt.variant)
        and not attempt.error
    ]
    return min(timed, key=lambda attempt: (not attempt.agrees, attempt.microseconds), default=None)


def compared(line: Line, outcome: Outcome, comparison: Faster) -> Line:
    if comparison.ratio:
        line = replace(line, target=f"{comparison.ratio:.2g}x", met=None)
    best = best_attempt(outcome, comparison)
    if best is None:
        first = comparison.peers[0]
        return replace(line, peer=f"{first}: {'missing' if first in outcome.missing else 'failed'}")
    line = replace(line, peer=f"{best.peer} {best.variant}".strip(), theirs=best.microseconds)
    if line.ours is None:
        return line
    ratio = best.microseconds / line.ours
    met = ratio >= comparison.ratio if comparison.ratio else line.met
    return replace(
        line,
        ratio=ratio,
        met=False if line.target and not best.agrees else met,
        difference=best.difference if math.isfinite(best.difference) else None,
        disagrees=not best.agrees,
    )


def lines(outcome: Outcome, limits: Limits | None, with_peers: bool) -> list[Line]:
    row, figure = outcome.row, outcome.figure
    line = Line(row.label, path="FAILED")
    if figure:
        line = replace(line, ours=figure.microseconds, path=figure.path)
    has_limit = row.work.backend == "cuda" and row.work.operation != "read"
    if figure and limits and has_limit and (row.comparisons or not row.most_microseconds):
        share = limits.least_microseconds(row.work) / figure.microseconds
        line = replace(line, share=share, limit=limit_name(row.work))
    if row.least_share:
        met = None if line.share is None else line.share >= row.least_share
        line = replace(line, target=f"{row.least_share:.0%}", met=met)
    if row.most_microseconds:
        met = None if line.ours is None else line.ours < row.most_microseconds
        most = row.most_microseconds
        target = f"<{most:g} µs" if most < 1000 else f"<{most / 1000:g} ms"
        line = replace(line, target=target, met=met)
    if row.comparisons and (with_peers or outcome.attempts):
        found = [compared(line, outcome, comparison) for comparison in row.comparisons]
        # The row's own target needs a line, if each peer's shows a ratio's.
        is_hidden = line.target and all(comparison.ratio for comparison in row.comparisons)
        return [*found, line] if is_hidden else found
    return [line]


def notes(outcome: Outcome) -> Iterator[str]:
    if outcome.error:
        yield f"ours failed: {outcome.error}"
    if outcome.figure:
        yield from outcome.figure.notes
    for peer, reason in outcome.failed.items():
        yield f"{peer} failed: {reason}"
    variants_by_problem: dict[tuple[str, str], list[str]] = {}
    for attempt in outcome.attempts:
        if attempt.error or (outcome.figure and not attempt.agrees):
            problem = attempt.error or f"differs from ours by {attempt.difference:.0e}"
            variants_by_problem.setdefault((attempt.peer, problem), []).append(attempt.variant)
    for (peer, problem), variants in variants_by_problem.items():
        yield f"{peer} ({'; '.join(variants)}): {problem}"
