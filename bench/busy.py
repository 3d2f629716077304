# SPDX-License-Identifier: GPL-2.0-or-later
"""How busy each side of four split nodes is while jobs wait on both."""
from __future__ import annotations

import itertools
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Iterator

from throwaway import Cluster

NODES, SHARE, GPUS = 4, 152, 4
KEEP = {"cpus": 10, "memory": 102234}  # leaves the same share
SECONDS, UNCOUNTED, SEEDS = 85, 10, (1, 2, 3)
CONF = f"""
NodeName=n[1-{NODES}] Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:{GPUS}
PartitionName=cpu Nodes=ALL Default=YES CAP
PartitionName=gpu Nodes=ALL
DefMemPerCPU=2048
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=INTERVAL
"""
# 30 is Slurm's default. Beside jobs of a few seconds, 1 is what 30 is beside jobs of a few minutes.
INTERVALS = 1, 30
# How the share is kept, and the sides that have jobs.
SETUPS = {"each side alone": (None, ["cpu"]), "": (None, ["gpu"]),
          "stock, MaxCPUsPerNode": (None, ["cpu", "gpu"]),
          "ratio": ("ratio", ["cpu", "gpu"]), "exact": ("exact", ["cpu", "gpu"]),
          "gpu_nodes, one partition": ("gpu_nodes", ["cpu", "gpu"])}
# How many jobs are kept waiting on each side, and their time limits in minutes.
LOADS = {"12 and 12 wait, equal time limits": ({"cpu": 12, "gpu": 12}, [60]),
         "48 and 8 wait, mixed time limits": ({"cpu": 48, "gpu": 8}, [10, 30, 60, 120, 240, 480])}
SIZES = {"cpu": [8, 8, 8, 16, 16, 16, 32, 32, 32, 64, 64, SHARE], "gpu": [1] * 7 + [2, 2, 2, GPUS, GPUS]}


def rounds(rng: random.Random, values: list[int]) -> Iterator[int]:
    """Every value once in each round, so that short runs have the same mix."""
    return itertools.chain.from_iterable(rng.sample(values, len(values)) for _ in itertools.count())


def jobs_of(side: str, seed: int, limits: list[int]) -> Iterator[tuple[int, str, str]]:
    """Size, options and script. A side gets the same jobs whatever the other side does."""
    rng = random.Random(f"{side}{seed}")
    for size, limit, length in zip(rounds(rng, SIZES[side]), rounds(rng, limits),
                                   rounds(rng, list(range(3, 16, 2)))):
        wants = (f"-c{size} --mem={size * rng.choice([1, 2, 4])}G" if side == "cpu" else
                 f"--gres=gpu:{size} -c{size * rng.choice([4, 8, 10])} "
                 f"--mem={size * rng.choice([32, 64, 96])}G")
        yield size, f"-N1 -t{limit} -o/dev/null {wants}", f"exec sleep {length}"


@dataclass
class Side:
    """Counts what jobs asked for, so that CPUs which a rewrite adds are no gain."""

    name: str
    partition: str
    jobs: Iterator[tuple[int, str, str]]
    backlog: int
    sizes: dict[str, int] = field(default_factory=dict)
    held: list[int] = field(default_factory=list)
    waits: dict[str, float] = field(default_factory=dict)

    def look(self, states: dict[str, str], span: float, counts: bool) -> None:
        if counts:
            self.held.append(sum(size for job, size in self.sizes.items() if states.get(job) == "R"))
        for job in self.waits:
            self.waits[job] += span * (states.get(job) == "PD")

    def is_short(self, states: dict[str, str]) -> bool:
        """The largest jobs are not counted: if they starve, small ones keep coming."""
        return sum(states.get(job) == "PD" for job in self.sizes if job not in self.waits) < self.backlog

    def submit(self, cluster: Cluster, states: dict[str, str]) -> None:
        size, options, script = next(self.jobs)
        said = cluster.sbatch(f"-p{self.partition} {options}", script)
        assert said.job, said.text
        self.sizes[said.job], states[said.job] = size, "PD"
        if size == max(SIZES[self.name]):
            self.waits[said.job] = 0

    def figures(self) -> tuple[float, float]:
        return (100 * statistics.mean(self.held) / (NODES * max(SIZES[self.name])),
                statistics.mean(self.waits.values()))


def cluster_for(method: str | None, interval: int) -> Cluster:
    conf = CONF.replace("INTERVAL", str(interval))
    conf = conf.replace("CAP", "" if method in ("exact", "gpu_nodes") else f"MaxCPUsPerNode={SHARE}")
    if method == "gpu_nodes":
        return Cluster(conf, {"gpu_nodes": {"keep_per_gpu": KEEP}})
    rules = {"totals": method, "share": {"cpus": SHARE, "memory": "608G", "gpus": 0}}
    return Cluster(conf, {"partitions": {"cpu": rules}}) if method else Cluster(conf, None, None)


def run(setup: str, load: str, interval: int, seed: int) -> dict[str, tuple[float, float]]:
    (method, names), (backlog, limits) = SETUPS[setup], LOADS[load]
    sides = [Side(name, "cpu" if method == "gpu_nodes" else name, jobs_of(name, seed, limits), backlog[name])
             for name in names]
    with cluster_for(method, interval) as cluster:
        began = last = time.monotonic()
        while last - began < SECONDS:
            states = dict(line.split() for line in cluster.run("squeue -h -o '%i %t'").text.splitlines())
            now = time.monotonic()
            for side in sides:
                side.look(states, now - last, now - began > UNCOUNTED)
            while short := [side for side in sides if side.is_short(states)]:
                for side in short:
                    side.submit(cluster, states)
            last = now
            time.sleep(max(0, now + 0.5 - time.monotonic()))
    return {side.name: side.figures() for side in sides}


def busy() -> None:
    print("\n| Load | bf_interval | Set-up | GPUs in use, % | CPU share in use, % |",
          "Largest GPU jobs wait, s | Largest CPU jobs wait, s |")
    for load, interval in itertools.product(LOADS, INTERVALS):
        rows: dict[str, list[dict[str, tuple[float, float]]]] = {}
        for seed in SEEDS:
            # Side by side, so that all set-ups meet the same noise.
            with ThreadPoolExecutor(len(SETUPS)) as pool:
                runs = {setup: pool.submit(run, setup, load, interval, seed) for setup in SETUPS}
            for setup, done in runs.items():
                rows.setdefault(setup or "each side alone", []).append(done.result())
        for setup, results in rows.items():
            print(f"| {load} | {interval} | {setup} |",
                  *(f"{statistics.mean(each[side][column] for each in results if side in each):.0f} |"
                    for column in (0, 1) for side in ("gpu", "cpu")))
