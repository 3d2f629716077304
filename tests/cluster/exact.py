# SPDX-License-Identifier: GPL-2.0-or-later
"""A small site under exact totals, and how its tests look at jobs."""
import datetime
import re

from sites import RELEASE, totals
from throwaway import wait_until

NODE = "Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:a100:4"
# Partition debug shares with cpu, and the policy does not name partition stock.
CONF = f"""DefMemPerCPU=100
NodeName=n[1-2] {NODE}
PartitionName=cpu Default=YES Nodes=ALL
PartitionName=debug Nodes=ALL
PartitionName=gpu Nodes=ALL
PartitionName=stock Nodes=ALL
"""
SHARE = {"cpus": 24, "memory": "40000M", "gpus": 0}
SCHEDULER = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1"


def policy_with(share=None, totals="exact", partitions=None, **top):
    """`share` changes some of SHARE, and `partitions` adds or replaces entries."""
    entries = {"cpu": {"totals": totals, "share": {**SHARE, **(share or {})}}, "gpu": {"require_gpu": True}}
    if totals == "exact":
        entries["debug"] = {"shares_with": "cpu"}
    return {"partitions": {**entries, **(partitions or {})}, **top}


def faults_logged(log):
    """The wrapper's own alarms, and those of cons_tres about its counts."""
    if RELEASE == 2205:
        # With no partcap too, this release can miscount a type of GPU for the jobs that it recovers.
        before, restart, after = log.partition("to be started on its saved state")
        log = before + restart + re.sub(r"dealloc node \S+ type \S+ gres count underflow", "", after)
    return re.findall(r"(?m)^.*(?:please report this|exact totals do not hold|underflow|under-?allocated"
                      r"|overallocated|fatal:|mode=enforce event=start .*totals=exact .*With this job).*$",
                      log)


def must(cluster, command, user="root"):
    done = cluster.run(command, user)
    assert done.ok, f"{command}: {done.text}"
    return done.text


def started(cluster, options, user="alice"):
    """A job that must start at once."""
    done = cluster.allocate(options, user)
    assert done.job, f"{options}: {done.text}"
    return done.job


def is_busy(cluster, options, user="alice"):
    """Whether the job cannot start now, though it is not refused."""
    done = cluster.allocate(options, user)
    return not done.job and "busy" in done.text


def queued(cluster, options, user="alice"):
    done = cluster.sbatch(f"-o /dev/null {options}", user=user)
    assert done.job, f"{options}: {done.text}"
    return done.job


def amounts(cluster, job):
    """(CPUs, memory, GPUs) for each of the job's nodes, the largest first."""
    return sorted(((held.cpus, held.memory_mb, held.gpus) for held in cluster.holdings(job)), reverse=True)


def in_use(cluster, partition="cpu", key="cpus"):
    """{node: amount} over a partition's running jobs."""
    return {node: total[key] for (name, node), total in totals(cluster.holdings()).items()
            if name == partition}


def jobs_in(cluster, states):
    return set(must(cluster, f"squeue -ahr -t{states} -o%i").split())


def wait_to_run(cluster, *jobs):
    assert wait_until(lambda: jobs_in(cluster, "R") >= set(jobs), 40), must(cluster,
                                                                            "squeue -o'%i %P %T %r %S'")


def wait_for_backfill(cluster):
    """Returns once a whole cycle has seen the jobs that are there now."""
    def cycles():
        return int(re.search(r"(?s)Backfilling stats.*?Total cycles: *(\d+)", must(cluster, "sdiag"))[1])

    before = cycles()
    # Backfill skips its turn where nothing has changed.
    must(cluster, f"scontrol update NodeName={cluster.nodes[0]} Comment=cycle{before}")
    assert wait_until(lambda: cycles() > before or not jobs_in(cluster, "PD"), 40)


def still_wait(cluster, *jobs):
    wait_for_backfill(cluster)
    return jobs_in(cluster, "PD") >= set(jobs)


def seconds(text):
    return datetime.datetime.fromisoformat(text).timestamp()


def end_of(cluster, job):
    return seconds(cluster.job(job)["EndTime"])


def estimate(cluster, job):
    """The start time that `squeue --start` shows, once there is one."""
    shown = []
    assert wait_until(lambda: shown.append(must(cluster, f"squeue --start -h -o%S -j{job}"))
                      or shown[-1][:1].isdigit(), 40), cluster.job(job)
    return seconds(shown[-1].split()[0])
