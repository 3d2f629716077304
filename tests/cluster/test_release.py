# SPDX-License-Identifier: GPL-2.0-or-later
"""Under "ready": loans keep clear of plans, and one oversized job at a time is released from the share."""
from controller import NEVER_BOOT, Controller
from exact import is_busy, jobs_in, must, queued, started, wait_to_run
from sites import needs_plugin
from test_turns import wait_for_good
from throwaway import wait_until
from trace_run import power_up

pytestmark = needs_plugin
# The share is 16 CPUs of each node. The floor is all 8 GPUs, so only busy GPUs' CPUs are lent.
CONF = """DefMemPerCPU=100
PriorityType=priority/basic
NodeName=n[1-2] Sockets=1 CoresPerSocket=32 RealMemory=64000 Gres=gpu:4
PartitionName=all Default=YES Nodes=ALL
"""
POLICY = {"gpu_nodes": {"keep_per_gpu": {"cpus": 4}, "ready": "10%"}}
RELEASED = "partcap: is released from the share for jobs without a GPU"
AWAITS = "partcap: waits for a loan, or to be released from the share for jobs without a GPU"


def test_a_loan_must_end_before_a_gpu_job_is_planned(start_exact):
    cluster = start_exact(CONF, POLICY)
    started(cluster, "-w n1 -t600 -c16")
    started(cluster, "-w n1 -t60 --gres=gpu:4 -c4")
    must(cluster, "scontrol update PartitionName=all State=DOWN")
    later = queued(cluster, "-w n1 -t60 --gres=gpu:4 -c16")
    must(cluster, "scontrol update PartitionName=all State=UP")
    assert wait_for_good(cluster, later)
    long, short = queued(cluster, "-w n1 -t120 -c4"), queued(cluster, "-w n1 -t30 -c4")
    wait_to_run(cluster, short)
    assert wait_for_good(cluster, long)
    must(cluster, f"scancel {later}")
    wait_to_run(cluster, long)


def test_oversized_jobs_are_released_in_order_one_at_a_time_across_a_restart(start_exact):
    cluster = start_exact(CONF, POLICY)
    busy = started(cluster, "-N2 -t60 --gres=gpu:1 --ntasks-per-node=16")
    low, array = queued(cluster, "-t60 -c24 --nice=100"), queued(cluster, "-t60 -c24 --array=1-2")
    assert wait_until(lambda: cluster.job(low).get("SystemComment") == AWAITS)
    assert cluster.job(array)["SystemComment"] == RELEASED
    cluster.cancel(busy)
    wait_to_run(cluster, f"{array}_1")
    assert wait_for_good(cluster, f"{array}_2", low)
    cluster.restart_controller()
    assert wait_for_good(cluster, f"{array}_2", low)
    for done, following in (f"{array}_1", f"{array}_2"), (f"{array}_2", low):
        cluster.cancel(done)
        wait_to_run(cluster, following)
        assert jobs_in(cluster, "R") == {following}


def test_a_released_job_keeps_its_place_against_gpu_jobs(start_exact):
    cluster = start_exact(CONF, POLICY)
    first = [started(cluster, "-w n1 -t10 --gres=gpu:1 -c8") for _ in range(2)]
    large = queued(cluster, "-w n1 -t60 -c30")
    later = [queued(cluster, "-w n1 -t600 --gres=gpu:1 -c4") for _ in range(2)]
    assert wait_for_good(cluster, large, *later)
    must(cluster, f"scancel {' '.join(first)}")
    wait_to_run(cluster, large)


def test_the_gpus_of_nodes_that_power_up_are_ready():
    conf = CONF.replace("n[1-2]", "n[0-2] State=CLOUD")
    cluster = Controller(f"{NEVER_BOOT}SlurmctldParameters=power_save_interval=1\n{conf}", POLICY)
    cluster.nodes = []
    with cluster:
        power_up(cluster, 3)
        # Of 12 GPUs, the two loans strand 2 each, and the floor is 8.
        jobs = {queued(cluster, f"-w n{node} -t60 -c{cpus}") for node in (0, 1) for cpus in (16, 8)}
        assert wait_until(lambda: jobs_in(cluster, "CF") == jobs)
        assert is_busy(cluster, "-w n0 -t60 -c4")
