# SPDX-License-Identifier: GPL-2.0-or-later
"""Draws nodes and jobs from Alibaba's production trace cluster-trace-gpu-v2023, "openb".

The trace belongs to Weng et al., "Beware of Fragmentation", USENIX ATC 2023. Its files are in
cluster-trace-gpu-v2023/csv of https://github.com/alibaba/clusterdata.
"""
from __future__ import annotations

import csv
import random
from pathlib import Path
from typing import Callable, NamedTuple, TypeVar

HOUR, DAY = 3600, 86400
WHOLE_GPU = 100
NODE_FILE = "openb_node_list_gpu_node.csv"
# Of the tasks that were created before this, the trace lists only those that still ran.
COMPLETE_FROM = 116 * DAY
# The trace has no time limits. A job gets the first of these that is twice its run, or else the last.
LIMITS = [HOUR, 4 * HOUR, 12 * HOUR, DAY, 3 * DAY]
Row = TypeVar("Row")


class TraceError(Exception):
    """A file of the trace is missing, or is not what the benchmark needs."""


class Node(NamedTuple):
    cpus: int
    memory_mb: int
    gpus: int


class Job(NamedTuple):
    """Times are in seconds."""

    submit: int
    run: int
    limit: int
    cpus: int
    memory_mb: int
    gpu_parts: int  # WHOLE_GPU for each GPU

    def fits(self, node: Node) -> bool:
        return (self.cpus <= node.cpus and self.memory_mb <= node.memory_mb
                and self.gpu_parts <= WHOLE_GPU * node.gpus)


def task_file(mix: str) -> str:
    return f"openb_pod_list_{mix}.csv"


def read(file: Path, convert: Callable[[dict[str, str]], Row | None]) -> list[Row]:
    """Leaves out the rows that `convert` makes None of."""
    try:
        reader = csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines(), restval="")
    except (OSError, UnicodeError) as fault:
        raise TraceError(f"cannot read {file.name} of the openb trace: {fault}") from fault
    try:
        rows = [row for row in map(convert, reader) if row]
    except KeyError as fault:
        raise TraceError(f"{file.name} has no column {fault}; give the file as it is published") from fault
    except (ValueError, csv.Error) as fault:
        raise TraceError(f"{file.name}, line {reader.line_num}: {fault}") from fault
    if not rows:
        raise TraceError(f"{file.name} has no row that the benchmark can use")
    return rows


def read_nodes(trace: Path, one_in: int) -> list[Node]:
    """They are sorted first, so that each kind of node keeps its part of the whole."""
    nodes = read(trace / NODE_FILE,
                 lambda row: Node(int(row["cpu_milli"]) // 1000, int(row["memory_mib"]), int(row["gpu"])))
    if len(nodes) < one_in:
        raise TraceError(f"{NODE_FILE} has {len(nodes)} nodes, too few to take one in {one_in}")
    return sorted(nodes)[one_in // 2::one_in]


def endless_job(row: dict[str, str]) -> Job:
    """A part of a GPU stays a part."""
    return Job(0, DAY, DAY, max(1, round(int(row["cpu_milli"]) / 1000)), max(1, int(row["memory_mib"])),
               int(row["num_gpu"]) * (int(row["gpu_milli"]) * WHOLE_GPU // 1000))


def timed_job(row: dict[str, str]) -> Job | None:
    """A part of a GPU becomes a whole one, as at a site without shards."""
    if not row["scheduled_time"] or int(row["creation_time"]) < COMPLETE_FROM:
        return None
    run = max(1, min(int(row["deletion_time"]) - int(row["scheduled_time"]), LIMITS[-1]))
    return endless_job(row)._replace(submit=int(row["creation_time"]), run=run,
                                     limit=next((each for each in LIMITS if each >= 2 * run), LIMITS[-1]),
                                     gpu_parts=int(row["num_gpu"]) * WHOLE_GPU)


def read_tasks(file: Path, convert: Callable[[dict[str, str]], Job | None], nodes: list[Node]) -> list[Job]:
    tasks = read(file, convert)
    if {bool(task.gpu_parts) for task in tasks if any(map(task.fits, set(nodes)))} != {False, True}:
        raise TraceError(f"{file.name} must have tasks with GPUs and without that fit the nodes")
    return tasks


def draw_fill(file: Path, nodes: list[Node], seed: int) -> list[Job]:
    """Tasks at random until they ask for 130% of the GPUs, which is the experiment of the trace's paper."""
    rng, tasks = random.Random(seed), read_tasks(file, endless_job, nodes)
    drawn, left = [], 1.3 * WHOLE_GPU * sum(node.gpus for node in nodes)
    while left > 0:
        drawn.append(rng.choice(tasks))
        left -= drawn[-1].gpu_parts
    return drawn


def overlay(rng: random.Random, tasks: list[Job], size: Callable[[Job], float], wanted: float,
            days: int) -> list[Job]:
    """Lays whole hours of the trace over one another, so that bursts stay bursts.

    On each day the jobs ask for as much work as `wanted` CPUs or GPUs can do.
    """
    by_hour: dict[int, list[Job]] = {}
    for task in tasks:
        by_hour.setdefault(task.submit // HOUR, []).append(task)
    hours = list(by_hour.values())
    drawn, work = [], 0.0
    for day in range(days):
        enough = wanted * (day + 1) * DAY
        while work < enough:
            start = day * DAY + rng.randrange(24) * HOUR
            for task in rng.choice(hours):
                if work < enough:
                    drawn.append(task._replace(submit=start + task.submit % HOUR))
                    work += size(task) * task.run
    return drawn


def draw_queue(file: Path, nodes: list[Node], seed: int, load: tuple[float, float], days: int) -> list[Job]:
    """`load` is the part of all GPUs that GPU jobs ask for, and of all CPUs that CPU jobs do."""
    rng, kinds = random.Random(seed), set(nodes)
    tasks = [task for task in read_tasks(file, timed_job, nodes) if any(map(task.fits, kinds))]
    return sorted(overlay(rng, [task for task in tasks if task.gpu_parts],
                          lambda job: job.gpu_parts / WHOLE_GPU,
                          load[0] * sum(node.gpus for node in nodes), days)
                  + overlay(rng, [task for task in tasks if not task.gpu_parts], lambda job: job.cpus,
                            load[1] * sum(node.cpus for node in nodes), days))
