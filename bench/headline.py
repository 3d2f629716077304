# SPDX-License-Identifier: GPL-2.0-or-later
"""Repeats the headline of docs/performance.md on Alibaba's openb trace. Run `make headline TRACE=FOLDER`.

In `fill`, tasks arrive until they ask for 130% of the GPUs; each starts at once or is dropped, and none
ends. In `queue`, jobs wait, start and end, and the trace's clock moves on a tick whenever backfill has
settled.
"""
from __future__ import annotations

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import openb
from throwaway import release
from trace_figures import Figures, fill_figures, queue_figures
from trace_report import Result, chart, table
from trace_run import SETUPS, run

CREDIT = "Trace: Alibaba cluster-trace-gpu-v2023 (Weng et al., USENIX ATC 2023)."


class Experiment(NamedTuple):
    title: str
    mix: str
    one_in: int  # of the trace's nodes
    seeds: int
    load: tuple[float, float] | None = None  # None for a fill


EXPERIMENTS = {
    "fill": Experiment("Filling the nodes; 13% of tasks have no GPU", "default", 5, 3),
    "fill-cpu250": Experiment("Filling the nodes; 25% of tasks have no GPU", "cpu250", 5, 3),
    "queue": Experiment("A queue; jobs ask for 80% of GPUs and 40% of CPUs", "default", 60, 6, (0.8, 0.4)),
    "queue-high": Experiment("A queue; jobs ask for 110% of GPUs and 80% of CPUs", "default", 60, 6,
                             (1.1, 0.8)),
}


def measure(name: str, options: argparse.Namespace) -> Result:
    experiment, end = EXPERIMENTS[name], options.days * openb.DAY
    nodes = openb.read_nodes(options.trace, options.one_in or experiment.one_in)
    file = options.trace / openb.task_file(experiment.mix)
    jobs = {seed: openb.draw_queue(file, nodes, seed, experiment.load, options.days) if experiment.load
            else openb.draw_fill(file, nodes, seed)
            for seed in range(1, (options.seeds or experiment.seeds) + 1)}

    def figures_of(seed: int, setup: str) -> Figures:
        outcomes = run(SETUPS[setup], nodes, jobs[seed], (options.tick, end) if experiment.load else None)
        figures = queue_figures(nodes, outcomes, end) if experiment.load else fill_figures(nodes, outcomes)
        shown = "; ".join(f"{key} {each:.1f}" for key, each in figures.items())
        # In one write, since other threads print too.
        sys.stderr.write(f"{name}, seed {seed}, {setup}: {shown}\n")
        return figures

    # The set-ups of one seed run side by side, so that they meet the same noise.
    with ThreadPoolExecutor(options.at_once * len(options.setups)) as pool:
        runs = {(seed, setup): pool.submit(figures_of, seed, setup)
                for seed in jobs for setup in options.setups}
    seeds = f"seeds 1 to {len(jobs)}" if len(jobs) > 1 else "seed 1"
    return Result(f"{experiment.title} ({len(nodes)} nodes, {seeds}, Slurm {release() / 100:.2f})",
                  {SETUPS[setup].label: [runs[seed, setup].result() for seed in jobs]
                   for setup in options.setups})


def report(out: Path, names: list[str]) -> None:
    """Of the last run of each experiment, so that they can be run one at a time."""
    results = {name: Result(**json.loads((out / f"{name}.json").read_text()))
               for name in EXPERIMENTS if (out / f"{name}.json").exists()}
    for name, result in results.items():
        (out / f"{name}.svg").write_text(chart([result], CREDIT))
    (out / "headline.svg").write_text(chart(list(results.values()), CREDIT))
    (out / "headline.md").write_text("\n".join(map(table, results.values())))
    print("\n".join(table(results[name]) for name in names))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def read_options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="the folder with the trace's CSV files")
    parser.add_argument("out", type=Path, help="the folder for the figures, the tables and the drawings")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=["stock", "tier", "partcap"])
    parser.add_argument("--seeds", type=positive, help="how many; 3 for a fill and 6 for a queue")
    parser.add_argument("--at-once", type=positive, default=1, help="seeds that run side by side")
    parser.add_argument("--one-in", type=positive, help="of the nodes; 5 for a fill and 60 for a queue")
    parser.add_argument("--days", type=positive, default=3, help="of a queue")
    parser.add_argument("--tick", type=positive, default=1800, help="of a queue's clock, in seconds")
    return parser.parse_args(words)


def main(words: list[str]) -> None:
    options = read_options(words)
    # With nodes that never boot, Slurm 22.05 hands out a GPU both whole and in shards.
    if release() < 2411:
        sys.exit("headline: it needs Slurm 24.11 or later; leave SUITE at trixie")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        try:
            result = measure(name, options)
        except openb.TraceError as fault:
            sys.exit(f"headline: {fault}")
        (options.out / f"{name}.json").write_text(json.dumps(result._asdict(), indent=1))
    report(options.out, options.only)


if __name__ == "__main__":
    main(sys.argv[1:])
