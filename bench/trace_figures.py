# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns what became of a trace's jobs into figures."""
from __future__ import annotations

import statistics
from typing import Callable, NamedTuple

from openb import WHOLE_GPU, Job, Node

Figures = dict[str, float]


class Outcome(NamedTuple):
    job: Job
    start: int | None
    refused: bool = False
    node: int = 0


def overfull_node(nodes: list[Node], outcomes: list[Outcome]) -> int | None:
    """The number of a node whose jobs at some time had more than it has, which voids the figures."""
    started = [(each.start, each.node, each.job) for each in outcomes if each.start is not None]
    changes = sorted([(start, 1, node, job) for start, node, job in started]
                     + [(start + job.run, -1, node, job) for start, node, job in started])
    held = [Job(0, 0, 0, 0, 0, 0)] * len(nodes)
    for _, sign, node, job in changes:
        held[node] = Job(*(total + sign * amount for total, amount in zip(held[node], job)))
        if not held[node].fits(nodes[node]):
            return node
    return None


def part_of_cpu_work(outcomes: list[Outcome], chosen: Callable[[Outcome], bool]) -> float:
    work = [(each.job.cpus * each.job.run, chosen(each)) for each in outcomes if not each.job.gpu_parts]
    return 100 * sum(amount for amount, counts in work if counts) / max(sum(amount for amount, _ in work), 1)


def fill_figures(nodes: list[Node], outcomes: list[Outcome]) -> Figures:
    allocated = sum(each.job.gpu_parts for each in outcomes if each.start is not None) / WHOLE_GPU
    return {"GPUs allocated, %": 100 * allocated / sum(node.gpus for node in nodes),
            "CPU work started, %": part_of_cpu_work(outcomes, lambda each: each.start is not None),
            "CPU work refused, %": part_of_cpu_work(outcomes, lambda each: each.refused)}


def queue_figures(nodes: list[Node], outcomes: list[Outcome], end: int) -> Figures:
    """The first third only fills the empty cluster. A job that never starts has waited until the end."""
    begin = end // 3
    gpu_jobs = [each for each in outcomes if each.job.gpu_parts and not each.refused]
    cpu_jobs = [each for each in outcomes if not each.job.gpu_parts and not each.refused]

    def part_of_time(each: Outcome) -> float:
        if each.start is None:
            return 0
        return max(0, min(each.start + each.job.run, end) - max(each.start, begin)) / (end - begin)

    def minutes_waited(each: Outcome) -> float:
        return ((end if each.start is None else each.start) - each.job.submit) / 60

    def mean_wait(jobs: list[Outcome]) -> float:
        return statistics.mean([minutes_waited(each) for each in jobs if each.job.submit >= begin] or [0])

    gpus = sum(each.job.gpu_parts * part_of_time(each) for each in gpu_jobs) / WHOLE_GPU
    cpus = sum(each.job.cpus * part_of_time(each) for each in cpu_jobs)
    # A mean over jobs would hide a few large ones that starve. This one is over the whole run.
    weights = [each.job.gpu_parts * each.job.run for each in gpu_jobs]
    weighted = sum(weight * minutes_waited(each) for weight, each in zip(weights, gpu_jobs)) / sum(weights)
    return {"GPUs in use, %": 100 * gpus / sum(node.gpus for node in nodes),
            "GPU jobs wait, min": mean_wait(gpu_jobs),
            "the same by GPU-hours, min": weighted,
            "CPUs in CPU jobs, %": 100 * cpus / sum(node.cpus for node in nodes),
            "CPU jobs wait, min": mean_wait(cpu_jobs),
            "CPU work refused, %": part_of_cpu_work(outcomes, lambda each: each.refused)}
