# SPDX-License-Identifier: GPL-2.0-or-later
"""Jobs that really start and end under exact totals, while much else happens. Run with `make stress`."""
import collections
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from exact import CONF, NODE, SCHEDULER, faults_logged, policy_with
from keeps import EPSILON, Keeps, by_node, of_cpu_jobs
from requests_at_random import SCALE, random_options, seeded
from sites import RELEASE, RESOURCES
from throwaway import Cluster, wait_until

SECONDS = 90 * SCALE
SHARE = {"cpus": 24, "memory_mb": 40000, "gpus": 2}
NODE_HAS = {"cpus": 32, "memory_mb": 64000, "gpus": 4}
FLOOR = 8
# Backfill yields its locks after each job, so that clients and the main scheduler come in between.
SITE = (f"{SCHEDULER},bf_continue,bf_yield_interval=1,bf_yield_sleep=5000\n"
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nMessageTimeout=60\nMinJobAge=5\n"
        + CONF.replace(f"n[1-2] {NODE}", f"n[1-4] {NODE} # GPUs by socket")
        .replace("Default=YES", "Default=YES PriorityTier=2").replace("=debug", "=debug PriorityTier=3")
        .replace("=gpu Nodes", "=gpu PriorityTier=2 Nodes"))
CHANGES = ["scancel {}", "scontrol requeue {}", "scontrol suspend {}", "scontrol hold {}",
           "scontrol update JobId={} NumNodes=1", "scontrol update JobId={} Partition=cpu",
           "scontrol update JobId={} MinMemoryNode=30000", "scontrol update JobId={} TimeLimit=99"]


class UnderValgrind(Cluster):
    def start_controller(self):
        self.spawn("valgrind", "--leak-check=full", "--show-leak-kinds=definite", "--keep-debuginfo=yes",
                   "--fullpath-after=", "--num-callers=30", f"--log-file={self.dir}/valgrind.%p",
                   "slurmctld", "-D", "-i")
        assert wait_until(lambda: " is UP" in self.run("scontrol ping", "root", 90).text, 90), self.log


def jobs(cluster, states):
    return cluster.run(f"squeue -ah -t{states} -o%A", "root", 90).text.split()


class PartitionShare:
    """What a run submits and changes, and what must hold whenever it looks."""
    changes = CHANGES

    def policy(self, rng):
        return policy_with({"gpus": 2}, plan_by_share=rng.random() < .8)

    def options(self, rng, partition):
        options = random_options(rng, SHARE, 1 if partition == "gpu" else .2).replace("--spread-job", "")
        # With both options, stock Slurm 22.05 can allocate more memory than a node has.
        return options.replace("--ntasks-per-gpu=2", "--gpus=2") if "--mem-per-gpu" in options else options

    def is_at_limit(self, holdings):
        sums = by_node(held for held in holdings if held.partition in ("cpu", "debug")).values()
        assert not [held for held in sums if any(held[key] > SHARE[key] for key in RESOURCES)], holdings
        return any(held["cpus"] == SHARE["cpus"] for held in sums)


class CpuJobsShare(PartitionShare):
    keeps = Keeps({f"n{number}": NODE_HAS for number in range(1, 5)}, {"cpus": 2, "memory_mb": 6000})

    def policy(self, rng):
        return {**self.keeps.policy(steer=rng.random() < .8), "plan_by_share": rng.random() < .8}

    def options(self, rng, partition):
        """Plain jobs on one node fill its share to the last CPU."""
        return rng.choice([super().options(rng, partition), f"-w n1 -c{rng.choice([4, 8, 12])}"])

    def is_at_limit(self, holdings):
        assert not self.keeps.past_share(holdings), holdings
        return any(held["cpus"] == SHARE["cpus"] for held in by_node(of_cpu_jobs(holdings)).values())


class Floor(CpuJobsShare):
    """GPU jobs hold just their keep, so only loans lower the sum of busy and ready GPUs.

    Each CPU job fits a share, so none is released from it.
    """
    changes = [change for change in CHANGES if "Memory" not in change]
    keeps = Keeps(CpuJobsShare.keeps.nodes, {"cpus": 6, "memory_mb": 10000})

    def policy(self, rng):
        return self.keeps.policy(steer=rng.random() < .8, ready="10%")

    def options(self, rng, partition):
        if partition == "gpu":
            gpus = rng.choice([1, 1, 2])
            return f"--gres=gpu:{gpus} -c{6 * gpus} --mem={10000 * gpus}"
        return f"-N{rng.choice([1, 1, 2])} -c{rng.choice([2, 4, 8])} --mem={rng.choice([100, 9000, 24000])}"

    def is_at_limit(self, holdings):
        left = self.keeps.ready(holdings) + sum(held.gpus for held in holdings)
        assert left > FLOOR - EPSILON, holdings
        return left < FLOOR + 2


def submit(cluster, rules, rng, counts):
    if len(jobs(cluster, "PD")) > 40:
        # Slurm takes some requests that it can never start, and a requeued job waits two minutes.
        cluster.run(["scancel", "-tPD", *jobs(cluster, "PD")[:10]], "root", 90)
    for _ in range(5):
        partition = rng.choice(["cpu", "cpu", "cpu", "debug", "cpu,stock", "stock", "gpu"])
        options = rules.options(rng, partition)
        options += rng.choice(["", "", "", "", " --array=1-3"]) + f" -t{rng.choice([1, 5, 60])}"
        done = cluster.sbatch(f"-o /dev/null -p {partition} {options}", f"sleep {rng.random():.1f}")
        counts["submitted"] += done.ok
        with open(cluster.dir / "slurmctld.log", "a") as log:
            log.write(f"[test] job {done.job} is -p {partition} {options}\n")


def change(cluster, rules, rng, counts):
    if job := rng.choice(jobs(cluster, rng.choice(["R", "PD"])) or [None]):
        counts["changed"] += cluster.run(rng.choice(rules.changes).format(job), "root", 90).ok
        time.sleep(0.2)
        for undo in "resume", "release":
            cluster.run(f"scontrol {undo} {job}", "root", 90)


def reload(cluster, rules, rng, counts):
    cluster.write_policy(rng.choice(["{broken", rules.policy(rng)]))
    counts["policies"] += 1
    if rng.random() < .2:
        counts["reconfigures"] += cluster.run("scontrol reconfigure", "root", 90).ok
    # The wrapper compares its ledger with a recount once a second, if the site has stayed the same.
    time.sleep(3)


def look(cluster, rules, _, counts):
    try:
        holdings = cluster.holdings()
    except AssertionError:  # Slurm 22.05 drops connections while it reconfigures.
        return
    shown = cluster.run("sh -c 'squeue -h -o%r; scontrol show node'", "root", 90).text
    assert not re.search("Licenses|MemSpecLimit|CPUSpecList", shown), shown
    counts["looks"] += 1
    counts["looks at the limit"] += rules.is_at_limit(holdings)
    time.sleep(0.1)


def story_of_faults(cluster):
    """The log just before each."""
    return "\n...\n".join(cluster.log[:cluster.log.index(fault)][-2000:] + fault
                          for fault in faults_logged(cluster.log)[:3])


@pytest.mark.parametrize("kind", [Cluster, UnderValgrind], ids=["plain", "valgrind"])
@pytest.mark.parametrize("rules", [PartitionShare(), CpuJobsShare(), Floor()],
                         ids=["partition", "gpu_nodes", "ready"])
def test_the_share_holds_and_the_ledger_agrees_with_a_recount(kind, rules):
    if kind is UnderValgrind and RELEASE != 2205:
        pytest.skip("slurmctld cannot start slurmscriptd under valgrind; use SUITE=bookworm")
    counts = collections.Counter()
    with kind(SITE, rules.policy(seeded()), wrapper=True) as cluster:
        assert cluster.allocate("-c2 -t1").ok
        controller, end = cluster.daemons[0], time.monotonic() + SECONDS

        def repeat(action):
            rng = seeded(action.__name__)
            while time.monotonic() < end:
                action(cluster, rules, rng, counts)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(repeat, [submit, change, reload, look]))
        assert cluster.run("scontrol shutdown slurmctld", "root", 90).ok
        assert wait_until(lambda: controller.poll() is not None, 120)
    counts["started"] = len(re.findall(r"(?:Allocate|Started) JobId", cluster.log))
    print(json.dumps(counts))
    assert not faults_logged(cluster.log), story_of_faults(cluster)
    assert counts["started"] > 100 and counts["changed"] > 20 and counts["looks at the limit"]
    if kind is UnderValgrind:
        said = (cluster.dir / f"valgrind.{controller.pid}").read_text()
        assert "ERROR SUMMARY" in said
        assert not [record for record in re.split(r"(?m)^==\d+== $", said) if "(/src/" in record]
