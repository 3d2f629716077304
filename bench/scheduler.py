# SPDX-License-Identifier: GPL-2.0-or-later
"""What the wrapper costs slurmctld, in CPU time, beside stock Slurm with MaxCPUsPerNode."""
from __future__ import annotations

import random
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, Sequence

from controller import Controller
from throwaway import Cluster, wait_until

NODES, STARTS, TURNS = 1000, 100, 7
QUEUES = 100, 2000
# Jobs on cloud nodes that never boot hold their allocations, and need no slurmd.
CONF = f"""
nodename=n[1-{NODES}] Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:4 State=CLOUD
PartitionName=cpu Nodes=ALL Default=YES CAP
PartitionName=gpu Nodes=ALL
DefMemPerCPU=2048
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=30000
ResumeTimeout=30000
ResumeRate=0
SchedulerParameters=default_queue_depth=3000,bf_continue,bf_max_time=3600,bf_max_job_test=3000,INTERVALS
"""
# A start costs more in backfill, so each is measured with the other off: its thread, and its intervals.
SCHEDULERS = {"the main scheduler": ("sched_agent", "bf_interval=-1,sched_interval=1"),
              "backfill": ("bckfl", "bf_interval=1,sched_interval=-1")}
SHARE = {"cpu": {"totals": "exact", "share": {"cpus": 152, "memory": "608G", "gpus": 0}}}
POLICIES: dict[str, dict[str, object] | None] = {
    "stock, MaxCPUsPerNode": None,
    "exact, `plan_by_share` off": {"plan_by_share": False, "partitions": SHARE},
    "exact": {"partitions": SHARE}}


def wait_for(condition: Callable[[], bool], seconds: float) -> None:
    """Asks seldom, since each question costs slurmctld time too."""
    assert wait_until(condition, seconds, pause=0.5), "slurmctld took too long"


def cpu_seconds(cluster: Cluster, thread: str) -> float:
    """Of slurmctld's threads of one name."""
    pid = int((cluster.dir / "slurmctld.pid").read_text())
    return sum(int((task / "schedstat").read_text().split()[0]) / 1e9 for task in threads(pid, thread))


def threads(pid: int, name: str) -> list[Path]:
    def is_named(task: Path) -> bool:
        try:
            return (task / "comm").read_text().strip() == name
        except OSError:  # It has just ended.
            return False
    found = list(filter(is_named, Path(f"/proc/{pid}/task").iterdir()))
    assert found, f"slurmctld has no thread {name}"
    return found


def count(cluster: Cluster, states: str) -> int:
    return len(cluster.run(f"squeue -hr -t{states} -o%i", seconds=120).text.split())


def submit(cluster: Cluster, options: str) -> str:
    said = cluster.run(f"sbatch {options} --wrap true", seconds=120)
    assert said.job, said.text
    return said.job


def fill(cluster: Cluster) -> None:
    """Three jobs on each node leave no GPU, and 24 CPUs of the share."""
    for tenth in range(10):
        for turn, options in enumerate(["-c64 --mem=200G"] * 2 + ["-pgpu --gres=gpu:4 -c32 --mem=300G"]):
            submit(cluster, f"--array=1-{NODES // 10} -t{60 + 45 * tenth + 15 * turn} {options}")
    wait_for(lambda: count(cluster, "R,CF") == 3 * NODES, 600)


def figure(cluster: Cluster, name: str) -> int:
    """The last of that name in sdiag, where backfill follows the main scheduler."""
    return int(re.findall(rf"{name}: *(\d+)", cluster.run("sdiag", "root", 120).text)[-1])


def time_start(cluster: Cluster, thread: str) -> float:
    """For each task of an array that is released and starts at once."""
    array = submit(cluster, f"--hold --array=1-{STARTS} -t30 -c8 --mem=16G")
    started, before = figure(cluster, "Jobs started"), cpu_seconds(cluster, thread)
    assert cluster.run(f"scontrol release {array}", "root").ok
    wait_for(lambda: figure(cluster, "Jobs started") == started + STARTS, 120)
    return (cpu_seconds(cluster, thread) - before) / STARTS


def time_backfill(cluster: Cluster, waiting: list[str]) -> tuple[float, int]:
    """One whole cycle after the jobs' release, and the jobs that it tried."""
    def end_of_cycle() -> float:
        cycles = figure(cluster, "Total cycles")
        # Backfill runs only after a change.
        assert cluster.run(f"scontrol update job {waiting[-1]} comment={cycles}", "root", 120).ok
        wait_for(lambda: figure(cluster, "Total cycles") > cycles, 900)
        return cpu_seconds(cluster, "bckfl")
    assert cluster.run(f"scontrol release {','.join(waiting)}", "root", 600).ok
    before = end_of_cycle()
    spent = end_of_cycle() - before
    assert count(cluster, "PD") == len(waiting)
    tried = figure(cluster, r"Last depth cycle \(try sched\)")
    assert cluster.run(f"scontrol hold {','.join(waiting)}", "root", 600).ok
    return spent, tried


def waiting_job(rng: random.Random) -> str:
    gpus, cpus = rng.choice([1, 1, 2, 4]), rng.choice([32, 64, 152])
    size = rng.choice([f"-c{cpus} --mem={2 * cpus}G",
                       f"-pgpu --gres=gpu:{gpus} -c{8 * gpus} --mem={64 * gpus}G"])
    return f"--hold -N{rng.choice([1, 1, 1, 4])} -t{rng.choice([30, 60, 240, 480])} {size}"


def controller(policy: object, intervals: str) -> Controller:
    conf = CONF.replace("CAP", "" if policy else "MaxCPUsPerNode=152").replace("INTERVALS", intervals)
    return Controller(conf, policy, "plugin" if policy else None, wrapper=bool(policy))


def backfill_cycles(clusters: Sequence[Cluster], pool: ThreadPoolExecutor) -> None:
    rng = random.Random(1)
    waiting: list[list[str]] = [[] for _ in clusters]
    for length in QUEUES:
        while len(waiting[0]) < length:
            options = waiting_job(rng)
            for cluster, jobs in zip(clusters, waiting):
                jobs.append(submit(cluster, options))
        print(f"| A backfill cycle, {length} waiting |",
              *(f"{spent:.2f} s ({tried} tried) |"
                for spent, tried in pool.map(time_backfill, clusters, waiting)))


def scheduler() -> None:
    """The set-ups take turns, or run side by side, so that all meet the same noise."""
    print("\n| CPU time |", *(f"{name} |" for name in POLICIES))
    for name, (thread, intervals) in SCHEDULERS.items():
        with ExitStack() as stack, ThreadPoolExecutor(len(POLICIES)) as pool:
            clusters = [stack.enter_context(controller(policy, intervals)) for policy in POLICIES.values()]
            list(pool.map(fill, clusters))
            starts = zip(*([time_start(cluster, thread) for cluster in clusters] for _ in range(TURNS)))
            print(f"| A start by {name} |", *(f"{statistics.median(each) * 1e3:.2f} ms |" for each in starts))
            if name == "backfill":
                backfill_cycles(clusters, pool)
