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

from controller import NEVER_BOOT, Controller
from throwaway import Cluster, wait_until

NODES, STARTS, TURNS = 1000, 100, 7
QUEUES = 100, 2000
CONF = NEVER_BOOT + f"""
nodename=n[1-{NODES}] Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:4 State=CLOUD
PartitionName=cpu Nodes=ALL Default=YES CAP
PartitionName=gpu Nodes=ALL
DefMemPerCPU=2048
SchedulerParameters=default_queue_depth=3000,bf_continue,bf_max_time=3600,bf_max_job_test=3000,INTERVALS
"""
# A start costs more in backfill, so each is measured with the other off: its thread, and its intervals.
SCHEDULERS = {"the main scheduler": ("sched_agent", "bf_interval=-1,sched_interval=1"),
              "backfill": ("bckfl", "bf_interval=1,sched_interval=-1")}
SHARE = {"cpu": {"totals": "exact", "share": {"cpus": 152, "memory": "608G", "gpus": 0}}}
POLICIES: dict[str, dict[str, object] | None] = {
    "stock, MaxCPUsPerNode": None,
    "exact, `plan_by_share` off": {"plan_by_share": False, "partitions": SHARE},
    "exact": {"partitions": SHARE},
    "gpu_nodes": {"gpu_nodes": {"keep_per_gpu": {"cpus": 10, "memory": 102234}}}}  # the same share
# Backfill plans one side in each cycle under these, and the whole queue under the others.
PLANS_BY_SIDE = {"exact", "gpu_nodes"}
CPU_JOB = "-c8 --mem=16G"
# A second one on a node would strand a GPU, so steering moves it from the node that Slurm picks.
STEERED_JOB = "-pgpu --gres=gpu:1 -c24 --mem=16G"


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


def fill_with_cpu_jobs(cluster: Cluster) -> None:
    """Two on each node leave 24 CPUs of the share."""
    for tenth in range(10):
        for turn in range(2):
            submit(cluster, f"--array=1-{NODES // 10} -t{60 + 45 * tenth + 15 * turn} -c64 --mem=200G")
    wait_for(lambda: count(cluster, "R,CF") == 2 * NODES, 600)


def fill_with_gpu_jobs(cluster: Cluster) -> None:
    """One on each node takes the place of those whose starts were timed, and leaves no GPU."""
    assert cluster.run("scancel -pgpu", "root", 600).ok
    for tenth in range(10):
        submit(cluster, f"--array=1-{NODES // 10} -t{90 + 45 * tenth} -pgpu --gres=gpu:4 -c32 --mem=300G")
    wait_for(lambda: count(cluster, "R,CF") == 3 * NODES and not count(cluster, "PD"), 600)


def figure(cluster: Cluster, name: str) -> int:
    """The last of that name in sdiag, where backfill follows the main scheduler."""
    return int(re.findall(rf"{name}: *(\d+)", cluster.run("sdiag", "root", 120).text)[-1])


def time_start(cluster: Cluster, thread: str, options: str) -> float:
    """For each task of an array that is released and starts at once."""
    array = submit(cluster, f"--hold --array=1-{STARTS} -t30 {options}")
    started, before = figure(cluster, "Jobs started"), cpu_seconds(cluster, thread)
    assert cluster.run(f"scontrol release {array}", "root").ok
    wait_for(lambda: figure(cluster, "Jobs started") == started + STARTS, 120)
    return (cpu_seconds(cluster, thread) - before) / STARTS


def time_round(cluster: Cluster, waiting: list[str], sides: int) -> tuple[float, int]:
    """The cycles that plan the whole queue once, and the jobs that they tried."""
    def end_of_cycle() -> tuple[int, float, int]:
        cycles = figure(cluster, "Total cycles")
        # Backfill runs only after a change.
        assert cluster.run(f"scontrol update job {waiting[-1]} comment={cycles}", "root", 120).ok
        wait_for(lambda: figure(cluster, "Total cycles") > cycles, 900)
        spent = cpu_seconds(cluster, "bckfl")
        return figure(cluster, "Total cycles"), spent, figure(cluster, r"Last depth cycle \(try sched\)")
    assert cluster.run(f"scontrol release {','.join(waiting)}", "root", 600).ok
    # The first round is left out, since it can begin during the release.
    ends = [end_of_cycle() for _ in range(2 * sides)]
    # A short cycle can pass unseen, and its time would then count too.
    while ends[-1][0] - ends[-1 - sides][0] != sides:
        assert len(ends) < 50, "the cycles follow one another too fast to be timed"
        ends.append(end_of_cycle())
    assert count(cluster, "PD") == len(waiting)
    assert cluster.run(f"scontrol hold {','.join(waiting)}", "root", 600).ok
    return ends[-1][1] - ends[-1 - sides][1], sum(tried for _, _, tried in ends[-sides:])


def waiting_job(rng: random.Random) -> str:
    gpus, cpus = rng.choice([1, 1, 2, 4]), rng.choice([32, 64, 152])
    size = rng.choice([f"-c{cpus} --mem={2 * cpus}G",
                       f"-pgpu --gres=gpu:{gpus} -c{8 * gpus} --mem={64 * gpus}G"])
    return f"--hold -N{rng.choice([1, 1, 1, 4])} -t{rng.choice([30, 60, 240, 480])} {size}"


def controller(policy: object, intervals: str) -> Controller:
    conf = CONF.replace("CAP", "" if policy else "MaxCPUsPerNode=152").replace("INTERVALS", intervals)
    return Controller(conf, policy, "plugin" if policy else None)


def backfill_rounds(clusters: Sequence[Cluster], pool: ThreadPoolExecutor) -> None:
    rng = random.Random(1)
    waiting: list[list[str]] = [[] for _ in clusters]
    sides = [2 if name in PLANS_BY_SIDE else 1 for name in POLICIES]
    for length in QUEUES:
        while len(waiting[0]) < length:
            options = waiting_job(rng)
            for cluster, jobs in zip(clusters, waiting):
                jobs.append(submit(cluster, options))
        print(f"| A round of backfill, {length} waiting |",
              *(f"{spent:.2f} s ({tried} tried) |"
                for spent, tried in pool.map(time_round, clusters, waiting, sides)))


def starts(clusters: Sequence[Cluster], title: str, thread: str, options: str) -> None:
    times = zip(*([time_start(cluster, thread, options) for cluster in clusters] for _ in range(TURNS)))
    print(f"| {title} |", *(f"{statistics.median(each) * 1e3:.2f} ms |" for each in times))


def scheduler() -> None:
    """The set-ups take turns, or run side by side, so that all meet the same noise."""
    print("\n| CPU time |", *(f"{name} |" for name in POLICIES))
    for name, (thread, intervals) in SCHEDULERS.items():
        with ExitStack() as stack, ThreadPoolExecutor(len(POLICIES)) as pool:
            clusters = [stack.enter_context(controller(policy, intervals)) for policy in POLICIES.values()]
            list(pool.map(fill_with_cpu_jobs, clusters))
            starts(clusters, f"A GPU job's start by {name}", thread, STEERED_JOB)
            list(pool.map(fill_with_gpu_jobs, clusters))
            starts(clusters, f"A CPU job's start by {name}", thread, CPU_JOB)
            if name == "backfill":
                backfill_rounds(clusters, pool)
