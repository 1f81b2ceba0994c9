"""Runs one row: everyone prepares at once, is timed alone, and then has their output checked."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from . import ours
from .agreement import Sample
from .peers.process import Attempt, PeerError, PeerProcess
from .peers.variant import Missing
from .rows import BASELINES, ON_CUDA, Row
from .timer import PipelineError, Timer


@dataclass
class Outcome:
    row: Row
    figure: ours.Figure | None = None
    error: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    # By peer, why it has no attempts.
    missing: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def call(self, peer: PeerProcess, method: str, *arguments: object) -> Any:
        if peer.name in self.missing or peer.name in self.failed:
            return None
        try:
            return peer.call(method, self.row.work, *arguments)
        except Missing as reason:
            self.missing[peer.name] = str(reason)
        except PeerError as error:
            self.failed[peer.name] = str(error)
        return None


def time_on_cuda(outcome: Outcome, timer: Timer) -> None:
    try:
        figure = ours.throughput(timer, replace(outcome.row.work, backend="cuda"))
        outcome.attempts.append(Attempt(ON_CUDA, "", figure.microseconds, agrees=True))
    except PipelineError as error:
        outcome.missing[ON_CUDA] = str(error)


def run(
    row: Row, timers: dict[str, Timer], peers: dict[str, PeerProcess], sample: Sample
) -> Outcome:
    outcome, timer = Outcome(row), timers[row.work.backend]
    names = {name for comparison in row.comparisons for name in comparison.peers}
    rivals = [peer for name, peer in peers.items() if name in names]

    with ThreadPoolExecutor() as pool:
        for peer in rivals:
            pool.submit(outcome.call, peer, "prepare")
        saving = pool.submit(ours.save_sample, timer, row.work, sample) if rivals else None

    try:
        if saving:
            saving.result()
        outcome.figure = row.measure(timer, row.work)
        for baseline in names & BASELINES.keys():
            work = replace(row.work, **BASELINES[baseline])
            fixed = ours.throughput(timer, work).microseconds
            outcome.attempts.append(Attempt(baseline, "", fixed, agrees=True))
    except PipelineError as error:
        outcome.error = str(error)
    if ON_CUDA in names:
        time_on_cuda(outcome, timers["cuda"])
    for peer in rivals:
        outcome.call(peer, "time")

    with ThreadPoolExecutor() as pool:
        saved = sample if outcome.figure else None
        checks = [pool.submit(outcome.call, peer, "check", saved) for peer in rivals]
    for peer, check in zip(rivals, checks, strict=True):
        attempts = check.result() or []
        outcome.attempts += attempts
        if attempts and all(attempt.error for attempt in attempts):
            peer.close()  # after a device fault, nothing more would run in that process
    return outcome
