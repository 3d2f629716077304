# SPDX-License-Identifier: GPL-2.0-or-later
"""Preemption under exact totals: it makes room in the share, and ends no job in vain."""
from exact import CONF, in_use, is_busy, jobs_in, policy_with, queued, started, still_wait, wait_to_run
from sites import needs_plugin
from throwaway import wait_until

pytestmark = needs_plugin


def tiers(mode):
    """Partition debug preempts cpu, on one share. Both preempt stock, and gpu preempts all."""
    conf = f"PreemptType=preempt/partition_prio\nPreemptMode={mode}\n{CONF}"
    for tier, name in enumerate(("stock", "cpu", "debug", "gpu"), 1):
        conf = conf.replace(f"PartitionName={name}", f"PartitionName={name} PriorityTier={tier}")
    return conf


def left_running(cluster, jobs):
    return len(jobs_in(cluster, "R") & set(jobs))


def test_preemption_by_partition(start_exact):
    cluster = start_exact(tiers("CANCEL"))
    # Only the share is short, and a job outside it would make no room.
    others = [started(cluster, "-p stock -w n1 -c2")]
    own = [started(cluster, "-w n1 -c6") for _ in range(4)]
    wait_to_run(cluster, queued(cluster, "-p debug -w n1 -c6"))
    assert (left_running(cluster, own), left_running(cluster, others)) == (3, 1)
    blocked = queued(cluster, "-w n1 -c2")
    assert still_wait(cluster, blocked) and left_running(cluster, others) == 1
    cluster.cancel()

    # Only the node is short.
    for key, each, asked in (("cpus", "-c8", "-c16"), ("memory_mb", "--mem=16000", "--mem=32000")):
        others = [started(cluster, f"-p stock -w n1 {each}") for _ in range(4)]
        wait_to_run(cluster, queued(cluster, f"-w n1 {asked}"))
        assert left_running(cluster, others) == 2, key
        assert still_wait(cluster, queued(cluster, f"-w n1 {asked}")) and left_running(cluster, others) == 2
        cluster.cancel()

    # Slurm would end the lower tier's jobs first, though only those of the share make room.
    others = [started(cluster, "-p stock -w n1 -c2") for _ in range(2)]
    own = [started(cluster, "-w n1 -c4") for _ in range(6)]
    wait_to_run(cluster, queued(cluster, "-p debug -w n1 -c12"))
    assert (left_running(cluster, own), left_running(cluster, others)) == (3, 2)
    cluster.cancel()

    # The share and the node are short, and one job of each side makes room.
    others = [started(cluster, f"-p stock -w n1 -c2 --mem={memory}") for memory in (100, 50000, 100)]
    own = [started(cluster, "-w n1 -c4") for _ in range(6)]
    wait_to_run(cluster, queued(cluster, "-p debug -w n1 -c12 --mem=20000"))
    assert left_running(cluster, own) == 3 and jobs_in(cluster, "R") & set(others) == set(others[::2])
    cluster.cancel()

    # A victim's part of the share is free again.
    own = [started(cluster, "-w n1 -c12") for _ in range(2)]
    wait_to_run(cluster, queued(cluster, "-p gpu -w n1 --gres=gpu:1 -c12"))
    assert left_running(cluster, own) == 1 and started(cluster, "-w n1 -c8")


def test_a_job_that_suspends_others_keeps_to_its_share(start_exact):
    cluster = start_exact(tiers("SUSPEND,GANG"))
    other = started(cluster, "-p stock -w n1 -c32")
    started(cluster, "-w n1 -c20")
    assert wait_until(lambda: jobs_in(cluster, "S") == {other})
    assert is_busy(cluster, "-w n1 -c6")


def test_no_job_is_ended_for_one_that_could_start_only_by_suspending_its_own_share(start_exact):
    cluster = start_exact(tiers("SUSPEND,GANG").replace("=stock", "=stock PreemptMode=CANCEL"))
    jobs = [started(cluster, "-w n1 -c22"), started(cluster, "-p stock -w n1 -c2 --mem=60000")]
    assert still_wait(cluster, queued(cluster, "-p debug -w n1 -N1 -n8 --mem=30000"))
    assert left_running(cluster, jobs) == 2


def test_gpus_are_freed_by_preemption_within_the_share(start_exact):
    cluster = start_exact(tiers("CANCEL"), policy_with({"gpus": 2}))
    others = [started(cluster, "-p stock -w n1 --gres=gpu:1") for _ in range(3)]
    own = started(cluster, "-w n1 --gres=gpu:1")
    wait_to_run(cluster, queued(cluster, "-p debug -w n1 --gres=gpu:2"))
    assert cluster.state(own) == "PREEMPTED" and left_running(cluster, others) == 2
    assert in_use(cluster, "debug", "gpus") == {"n1": 2}
