# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives the jobs of a trace to a real slurmctld, whose nodes are cloud nodes that never boot."""
from __future__ import annotations

import itertools
import json
import re
import subprocess
from typing import NamedTuple

from controller import NEVER_BOOT, Controller
from openb import WHOLE_GPU, Job, Node
from throwaway import BUILD, Cluster, wait_until
from trace_figures import Outcome, overfull_node

# Only backfill starts queued jobs, so that the client can tell when a tick has settled.
CONF = NEVER_BOOT + """
GresTypes=gpu,shard
DefMemPerCPU=2048
MaxJobCount=100000
MinJobAge=2
MessageTimeout=60
SlurmctldParameters=power_save_interval=1
PartitionName=cpu Nodes=ALL Default=YES
SchedulerParameters=bf_interval=1,sched_interval=-1,bf_window=4320,bf_resolution=60,bf_max_time=600,\
bf_yield_interval=10000000,"""
ONE_PARTITION = "bf_max_job_test=1000"
KEEP = {"keep_per_gpu": {"cpus": 11, "memory": "40G"}}


class Setup(NamedTuple):
    label: str
    conf: str  # goes on from CONF
    gpu_partition: str = "cpu"
    gpu_nodes: dict[str, object] | None = None


SETUPS = {
    "stock": Setup("stock Slurm", ONE_PARTITION),
    "tier": Setup("stock, GPU tier first", "bf_max_job_part=30\nPartitionName=gpu Nodes=ALL PriorityTier=2",
                  gpu_partition="gpu"),
    "partcap": Setup("partcap", ONE_PARTITION, gpu_nodes={**KEEP, "ready": "10%"}),
    "no-loans": Setup("partcap, no loans", ONE_PARTITION, gpu_nodes={**KEEP}),
}


def node_lines(nodes: list[Node], shards: bool) -> tuple[str, str]:
    """For slurm.conf and gres.conf. In lower case, Cluster starts no slurmd for a node."""
    conf, gres, first = "", "", 0
    for node, alike in itertools.groupby(nodes):
        count = len(list(alike))
        names = f"n[{first}-{first + count - 1}]"
        first += count
        conf += (f"nodename={names} Sockets=1 CoresPerSocket={node.cpus} RealMemory={node.memory_mb} "
                 f"State=CLOUD Gres=gpu:{node.gpus}" + f",shard:{WHOLE_GPU * node.gpus}" * shards + "\n")
        gres += (f"NodeName={names} Name=gpu File={{dir}}/dev/gpu[0-{node.gpus - 1}]\n"
                 + f"NodeName={names} Name=shard Count={WHOLE_GPU * node.gpus}\n" * shards)
    return conf, gres


def power_up(cluster: Cluster, count: int) -> None:
    """Slurm prefers a node that is powering up to one that is off, which would pack the jobs."""
    assert cluster.run(f"scontrol update NodeName=n[0-{count - 1}] State=POWER_UP", "root").ok
    assert wait_until(lambda: len(set(cluster.run("sinfo -hN -t powering_up -o %N").text.split())) == count,
                      120, pause=0.5), "the nodes did not begin to power up"


def outcome_of(job: Job, line: str) -> Outcome:
    if line in ("waits", "refused"):
        return Outcome(job, None, refused=line == "refused")
    start, node = map(int, line.split())
    return Outcome(job, start, node=node)


def run(setup: Setup, nodes: list[Node], jobs: list[Job], clock: tuple[int, int] | None) -> list[Outcome]:
    """`clock` is the tick and the end, in seconds. Without it, each job starts at once or is dropped."""
    conf, gres = node_lines(nodes, shards=not clock)
    policy = setup.gpu_nodes and json.dumps({"version": 1, "gpu_nodes": setup.gpu_nodes})
    with Controller(conf + CONF + setup.conf, policy, "plugin" if policy else None,
                    files={"gres.conf": gres}) as cluster:
        power_up(cluster, len(nodes))
        command = [str(BUILD / "trace-client"), "cpu", setup.gpu_partition, *map(str, clock or ())]
        said = subprocess.run(command, input="".join(" ".join(map(str, job)) + "\n" for job in jobs),
                              env=cluster.env, stdout=subprocess.PIPE, text=True, check=True).stdout
        faults = re.findall(r"partcap: .*(?:bad policy|please report|do not hold).*", cluster.log)
    outcomes = list(map(outcome_of, jobs, said.splitlines()))
    assert not faults and len(outcomes) == len(jobs), faults
    overfull = overfull_node(nodes, outcomes)
    assert overfull is None, f"Slurm gave the jobs on node n{overfull} more than it has"
    return outcomes
