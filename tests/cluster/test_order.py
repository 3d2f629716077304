# SPDX-License-Identifier: GPL-2.0-or-later
"""Random queues on a real controller, judged by arithmetic alone. SEED and SCALE vary a run.

Each group of three nodes has its own jobs. Whenever nothing more starts, two rules must hold:
no later job has delayed the first waiting job of a side, and no job waits that fits now and would
end before any job could start that it has to respect.
"""
import re
import time
from dataclasses import dataclass, field

import pytest

from controller import NEVER_BOOT, Controller
from exact import faults_logged, must, queued
from requests_at_random import SCALE, seeded
from sites import needs_plugin
from throwaway import expand, wait_until
from trace_run import power_up

pytestmark = needs_plugin
GROUPS = 12
# CPUs, G of memory, GPUs, and units of a GRES that both sides use.
NODE, SHARE, KEEP = (32, 256, 4, 100), (20, 160, 0, 100), (3, 24)
# In seconds: more than backfill's rounding, and less than the step between time limits.
SLACK = 600
KINDS = "plain plain pinned spread either array time-min all-memory scratch large exclusive".split()
KEPT = {"keep_per_gpu": {"cpus": KEEP[0], "memory": f"{KEEP[1]}G"}}
LAYOUTS = {"two partitions": {"partitions": {"cpu": {"totals": "exact", "share": {**KEPT, "gpus": 0}}}},
           "one partition": {"gpu_nodes": KEPT}}
CONF = NEVER_BOOT + """PriorityType=priority/basic
GresTypes=gpu,scratch
SlurmctldParameters=power_save_interval=1
SchedulerParameters=bf_interval=1,bf_window=14400,bf_window_linear=1,bf_max_time=600,bf_yield_interval=10000000
PartitionName=cpu Nodes=ALL Default=YES
PartitionName=gpu Nodes=ALL
"""


@dataclass
class Job:
    group: int
    need: list
    choice: list  # the nodes that it may have
    seconds: int
    count: int = 1
    is_wide: bool = False
    options: list = field(default_factory=list)

    @property
    def side(self):
        return "gpu" if self.need[2] else "cpu"


@dataclass(order=True)
class Task:
    rank: tuple
    job: Job = field(compare=False)
    nodes: list = field(compare=False)
    end: int = field(compare=False)


def draw(rng, group, gpu_partition, first_on=None):
    """With `first_on`, a job that runs on that node before the queue arrives."""
    gpus = rng.choice([0, 0, 0, 1, 2, 4])
    most = (KEEP[0] * gpus, KEEP[1] * gpus) if gpus else SHARE
    # cons_tres takes jobs that end together for one step, and then plans too late.
    minutes = 4 * group + rng.choice([180, 540, 1260, 3060] if first_on is None else range(360, 2200, 360))
    job = Job(group, [rng.randint(1, most[0]), rng.randint(1, most[1]), gpus, 0],
              list(range(3 * group, 3 * group + 3)), 60 * minutes)
    kind = rng.choice(KINDS) if first_on is None else "pinned"
    if kind == "pinned":
        job.choice = [rng.choice(job.choice) if first_on is None else first_on]
        job.options.append(f"-wn{job.choice[0]}")
    job.count = rng.randint(2, 3) if kind == "spread" else 1
    if kind == "time-min":
        job.seconds = 60 * (4 * group + 20)
    if kind == "scratch" or (first_on is not None and rng.random() < .2):
        job.need[3], job.is_wide = rng.choice([40, 70]), kind == "scratch"
    if kind == "large" and gpus:
        job.need[0], job.is_wide = rng.randint(NODE[0] - SHARE[0] + 1, NODE[0]), True
    gres = [f"gpu:{gpus}"] * bool(gpus) + [f"scratch:{job.need[3]}"] * bool(job.need[3])
    job.options += [f"-t{minutes} -N{job.count} -n{job.count} -c{job.need[0]}",
                    f"-C [g{group}a|g{group}b]" if kind == "either" else f"-C g{group}",
                    "--mem=0" if kind == "all-memory" and not gpus else f"--mem={job.need[1]}G",
                    f"--gres={','.join(gres)}" * bool(gres), f"-p {gpu_partition}" * bool(gpus),
                    {"array": "--array=1-2", "time-min": f"--time-min={job.seconds // 60}"}.get(kind, "")]
    if kind == "all-memory" and not gpus:
        job.need[1] = SHARE[1]
    if kind == "exclusive" and gpus:
        job.need, job.is_wide = [NODE[0], job.need[1], *NODE[2:]], True
        job.options.append("--exclusive")
    return job


def has_room(job, node, running):
    def within(limits, tasks):
        return all(job.need[r] + sum(task.job.need[r] for task in tasks if node in task.nodes) <= limit
                   for r, limit in enumerate(limits))
    return within(NODE, running) and (job.side == "gpu" or
                                      within(SHARE, [task for task in running if task.job.side == "cpu"]))


def earliest(job, running, now):
    return next(at for at in sorted([now] + [task.end for task in running])
                if sum(has_room(job, node, [task for task in running if task.end > at])
                       for node in job.choice) >= job.count)


def faults_of(tasks, started_before, now):
    running = [task for task in tasks if task.nodes]
    waiting = sorted(task for task in tasks if not task.nodes)
    # A wide job that runs makes one side smaller, and then any job may need the other.
    is_tied = any(task.job.is_wide for task in running)
    for place, task in enumerate(waiting):
        job = task.job
        ahead = [other.job for other in waiting[:place]
                 if is_tied or job.is_wide or other.job.is_wide or other.job.side == job.side]
        earlier = [other for other in running if other.rank < task.rank or other.rank in started_before]
        start = earliest(job, running, now)
        if not ahead and start > earliest(job, earlier, now) + SLACK:
            yield f"job {task.rank[0]} was overtaken"
        if start == now and all(earliest(other, running, now) > now + job.seconds + SLACK for other in ahead):
            yield f"job {task.rank[0]} waits for nothing"


def settled_tasks(cluster, jobs):
    """Once five cycles have started nothing, or backfill has had nothing to do for as long."""
    def look():
        text = must(cluster, "env SLURM_TIME_FORMAT=%s squeue -hr -tPD,R,CF -o %F|%K|%N|%e")
        return sorted(line.split("|") for line in text.splitlines())

    def cycles():
        must(cluster, f"scontrol update NodeName=n0 Comment={time.time()}")
        return int(re.search(r"(?s)Backfilling stats.*?Total cycles: *(\d+)", must(cluster, "sdiag"))[1])

    before, rows = None, look()
    while before != [row[:3] for row in rows] and any(not row[2] for row in rows):
        before, last = [row[:3] for row in rows], cycles() + 5
        assert wait_until(lambda: cycles() >= last or all(row[2] for row in look()), 120, pause=0.5)
        rows = look()
    return [Task((int(job), task), jobs[job], [int(name[1:]) for name in expand(nodes)],
                 int(end) if nodes else 0)
            for job, task, nodes, end in rows]


def judge(cluster, jobs, started_before):
    tasks, now = settled_tasks(cluster, jobs), int(time.time())
    for group in range(GROUPS):
        own = sorted(task for task in tasks if task.job.group == group)
        faults = list(faults_of(own, started_before, now))
        assert not faults, "\n".join(faults + [
            f"{task.rank} {' '.join(task.job.options)}: "
            + (f"on {task.nodes} for {(task.end - now) // 60} minutes" if task.nodes else "waits")
            for task in own])
    return tasks


def site_lines():
    nodes = "".join(f"NodeName=n{n} Sockets=1 CoresPerSocket={NODE[0]} RealMemory={NODE[1] * 1024} "
                    f"State=CLOUD Gres=gpu:{NODE[2]},scratch:{NODE[3]} "
                    f"Features=g{n // 3},g{n // 3}{'aab'[n % 3]}\n"
                    for n in range(3 * GROUPS))
    return nodes + CONF


@pytest.mark.parametrize("site", [f"{layout} {number}" for number in range(SCALE) for layout in LAYOUTS])
def test_no_job_is_overtaken_and_none_waits_for_nothing(site):
    rng, layout, jobs = seeded(site), site.rsplit(" ", 1)[0], {}
    gpu_partition = "cpu" if layout == "one partition" else "gpu"

    def submit(job):
        jobs[queued(cluster, " ".join(job.options))] = job

    cluster = Controller(site_lines(), LAYOUTS[layout])
    cluster.nodes = []
    with cluster:
        power_up(cluster, 3 * GROUPS)
        for node in range(3 * GROUPS):
            placed = []
            for job in (draw(rng, node // 3, gpu_partition, node) for _ in range(4)):
                if has_room(job, node, placed):
                    placed.append(Task((), job, [node], 0))
                    submit(job)
        tasks = judge(cluster, jobs, set())
        for job in [draw(rng, group, gpu_partition) for _ in range(5) for group in range(GROUPS)]:
            submit(job)
        waited = 0
        for _ in range(3):
            tasks = judge(cluster, jobs, {task.rank for task in tasks if task.nodes})
            waited += sum(not task.nodes for task in tasks)
            # One in each group: a cycle between two ends would act on a state that is never judged.
            ending = {task.job.group: str(task.rank[0]) for task in rng.sample(tasks, len(tasks))
                      if task.nodes and task.rank[1] == "N/A"}
            must(cluster, f"scancel {' '.join(ending.values())}")
        judge(cluster, jobs, {task.rank for task in tasks if task.nodes})
        assert waited > GROUPS and not faults_logged(cluster.log)
