# SPDX-License-Identifier: GPL-2.0-or-later
"""Each kind of job, and each thing that can happen to one, under exact totals."""
import datetime
import re
import time

import pytest

from exact import (CONF, amounts, end_of, estimate, in_use, is_busy, must, policy_with, queued, seconds,
                   started, still_wait, wait_for_backfill, wait_to_run)
from sites import RELEASE, needs_plugin
from test_meaning import launch
from throwaway import wait_until

pytestmark = needs_plugin


@pytest.mark.parametrize("options,key,total,most", [
    ("-n40", "cpus", 40, 24), ("-n20 -c2", "cpus", 40, 24), ("-n20 --hint=nomultithread", "cpus", 40, 24),
    ("-n16 --mem-per-cpu=4000", "memory_mb", 64000, 40000), ("--gpus=4", "gpus", 4, 2),
    ("-n3 --gpus-per-task=1", "gpus", 3, 2)])
def test_a_job_that_is_free_to_spread_does_so_within_the_share(split, options, key, total, most):
    if key == "gpus":
        split.write_policy(policy_with({"gpus": 2}))
    started(split, options)
    held = in_use(split, key=key).values()
    assert sum(held) == total and max(held) <= most


def test_a_job_spreads_into_what_others_have_left(split):
    started(split, "-w n1 -c20")
    started(split, "-w n2 -c14")
    assert is_busy(split, "-n15")
    assert amounts(split, started(split, "-n14")) == [(10, 1000, 0), (4, 400, 0)]


def test_all_memory_means_the_share(split):
    assert amounts(split, started(split, "-w n1 --mem=0")) == [(2, 40000, 0)]
    started(split, "-p gpu -w n1 --gres=gpu:4 -c8 --mem=24000")


def test_a_job_that_wants_all_memory_waits_only_for_its_share(split):
    started(split, "-p gpu -w n1 -t90 --gres=gpu:1 --mem=24000")
    blocker = started(split, "-w n1 -t10 --mem=1")
    job = queued(split, "-w n1 -t10 --mem=0")
    assert estimate(split, job) == end_of(split, blocker)
    split.cancel(blocker)
    wait_to_run(split, job)
    assert amounts(split, job) == [(2, 40000, 0)]


def test_all_memory_is_each_nodes_own_share(split):
    rules = policy_with()["partitions"]["cpu"]
    rules["overrides"] = [{"nodes": "n2", "share": {"memory": "50000M"}}]
    split.write_policy(policy_with(partitions={"cpu": rules}))
    first = started(split, "-p gpu -w n2 --gres=gpu:1 --mem=14001")
    assert is_busy(split, "-N2 --mem=0")
    split.cancel(first)
    started(split, "-p gpu -w n2 --gres=gpu:1 --mem=14000")
    assert amounts(split, started(split, "-N2 --mem=0")) == [(2, 50000, 0), (2, 40000, 0)]
    split.cancel()
    assert launch(split, "srun", "-N2 -n2 --mem=0").splitlines().count("task") == 2


@pytest.mark.parametrize("client", ["srun", "salloc", "sbatch"])
def test_steps_start_the_tasks_that_were_asked_for(split, client):
    for options, tasks in {"-n1 -c2 --mem=39000": 1, "-n7 -c4": 7, "-n3 -c2 --mem-per-cpu=8000": 3}.items():
        text = launch(split, client, options)
        assert text.splitlines().count("task") == tasks, f"{options}: {text}"


@pytest.mark.parametrize("running,asked,resource", [
    ("-c20", "-c6", "CPUs"), ("--mem=30000", "--mem=20000", "memory"),
    ("--gres=gpu:2", "--gres=gpu:1", "GPUs")])
def test_a_waiting_job_has_a_true_estimate_and_names_its_share(split, running, asked, resource):
    if resource == "GPUs":
        split.write_policy(policy_with({"gpus": 2}))
    # Their ends make no room in the share, or too little.
    started(split, "-p gpu -w n1 -t5 --gres=gpu:1 --mem=10000 -c2")
    started(split, "-w n1 -t10 -c2")
    blocker = started(split, f"-w n1 -t90 {running}")
    told = must(split, f"sbatch --test-only -w n1 -t10 {asked} --wrap true", "alice")
    assert seconds(re.search(r"to start at (\S+)", told)[1]) == end_of(split, blocker)
    job = queued(split, f"-p debug -w n1 -t10 {asked}")
    assert estimate(split, job) == end_of(split, blocker)
    assert split.job(job)["SystemComment"] == f"partcap: waits for partition cpu's share of {resource}"
    split.cancel(blocker)
    wait_to_run(split, job)
    assert "SystemComment" not in split.job(job)


def test_a_job_that_waits_for_a_full_node_does_not_blame_its_share(split):
    blocker = started(split, "-p stock -w n1 -t20 -c30")
    job = queued(split, "-w n1 -t10 -c4")
    assert estimate(split, job) == end_of(split, blocker) and "SystemComment" not in split.job(job)


def test_an_array_fills_the_share_and_goes_on_as_tasks_end(split):
    array = queued(split, "--array=1-6 -c2 --mem=15000")
    wait_to_run(split, *(f"{array}_{task}" for task in (1, 2, 3, 4)))
    assert still_wait(split, f"{array}_5", f"{array}_6")
    must(split, f"scancel {array}_2")
    wait_to_run(split, f"{array}_5")
    assert in_use(split, key="memory_mb") == {"n1": 30000, "n2": 30000}


def test_each_component_of_a_het_job_counts_in_its_own_share(split):
    blocker = started(split, "-w n1 -t10 -c10")
    job = queued(split, "-t5 -c16 : -t5 -c16 -p debug")
    assert still_wait(split, f"{job}+0", f"{job}+1")
    split.cancel(blocker)
    wait_to_run(split, f"{job}+0", f"{job}+1")
    assert is_busy(split, "-c10")
    assert sorted((held.node, held.cpus) for held in split.holdings()) == [("n1", 16), ("n2", 16)]


def test_a_job_with_a_list_of_partitions_counts_where_it_runs(split):
    started(split, "-w n1 -c20")
    assert split.job(started(split, "-p cpu,stock -w n1 -c6"))["Partition"] == "stock"
    assert split.job(started(split, "-p cpu,stock -w n2 --mem=50000"))["Partition"] == "stock"
    assert split.job(started(split, "-p cpu,debug -w n1 -c4"))["Partition"] in ("cpu", "debug")
    assert is_busy(split, "-p cpu,debug -w n1 -c2")


def reserve(cluster, options):
    must(cluster,
         f"scontrol create reservation ReservationName=talk StartTime=now Duration=60 Users=bob {options}")


def test_a_job_in_a_reservation_keeps_to_the_share(split):
    reserve(split, "NodeCnt=1 PartitionName=cpu")
    first = started(split, "--reservation=talk -t10 -c20", "bob")
    job = queued(split, "--reservation=talk -t10 -c6", "bob")
    assert estimate(split, job) == end_of(split, first)
    split.cancel(first)
    wait_to_run(split, job)
    assert split.job(job)["Reservation"] == "talk"


@pytest.mark.parametrize("partition,left", [("gpu", 24), ("debug", 16)])
def test_reserved_cores_count_in_the_share_that_they_are_reserved_for(split, partition, left):
    reserve(split, f"Nodes=n1 CoreCnt=4 PartitionName={partition}")
    assert not split.allocate(f"-t10 -n{left + 25}").job
    assert amounts(split, started(split, f"-t10 -n{left + 24}")) == [(24, 2400, 0), (left, left * 100, 0)]
    gpus = "--gres=gpu:1" * (partition == "gpu")
    started(split, f"-p {partition} --reservation=talk -t10 -c8 {gpus}", "bob")


def test_reserved_cores_in_use_count_once(split):
    reserve(split, "Nodes=n1 CoreCnt=4 PartitionName=cpu")
    started(split, "--reservation=talk -t10 -c4", "bob")
    assert is_busy(split, "-w n1 -t10 -c18") and started(split, "-w n1 -t10 -c16")


def test_a_queued_job_outlasts_a_share_that_is_too_low_for_it(split):
    first = started(split, "-w n1 --mem=30000")
    job = queued(split, "-w n1 --mem=30000")
    split.write_policy(policy_with({"memory": "20000M"}))
    split.cancel(first)
    said = "partcap: waits, since it needs more than partition cpu's share of memory"
    assert wait_until(lambda: split.job(job).get("SystemComment") == said), split.job(job)
    assert still_wait(split, job) and split.job(job)["Priority"] != "0"
    wait_to_run(split, queued(split, "-w n1 --mem=1000"))
    split.write_policy(policy_with())
    wait_for_backfill(split)
    wait_to_run(split, job)


def test_a_queued_job_keeps_an_exemption_that_expires(split):
    def expiring(moment):
        when = datetime.datetime.fromtimestamp(moment, datetime.timezone.utc).strftime("%FT%TZ")
        split.write_policy(policy_with(exemptions=[{"users": 4002, "reason": "a deadline", "expires": when}]))

    expiring(time.time() + 3600)
    job = queued(split, "-H --mem=50000", "bob")
    expiring(seconds(split.job(job)["SubmitTime"]) + 1)
    assert wait_until(lambda: not split.run("sbatch --test-only --mem=50000 --wrap true", "bob").ok)
    must(split, f"scontrol release {job}")
    wait_to_run(split, job)


def test_an_estimate_of_now_is_checked_against_the_share(start_exact):
    """Under OverSubscribe a job can run on busy cores, so no mask shows that its share is full."""
    cluster = start_exact(CONF.replace("Default=YES", "Default=YES OverSubscribe=FORCE:2"))
    blocker = started(cluster, "-w n1 -t30 -c22")
    told = must(cluster, "sbatch --test-only -w n1 -t10 -c4 --wrap true", "alice")
    assert seconds(re.search(r"to start at (\S+)", told)[1]) == end_of(cluster, blocker)


def test_a_job_that_is_updated_or_moved_starts_only_within_the_share(split):
    first = started(split, "-w n1 -c2 --mem=30000")
    grown, moved = queued(split, "-H -w n1 --mem=100"), queued(split, "-H -p stock -w n1 --mem=11000")
    must(split, f"scontrol update JobId={grown} MinMemoryNode=11000", "alice")
    must(split, f"scontrol update JobId={moved} Partition=cpu", "alice")
    assert not split.run(f"scontrol update JobId={grown} MinMemoryNode=40001").ok
    must(split, f"scontrol release {grown},{moved}")
    assert still_wait(split, grown, moved)
    split.cancel(first)
    wait_to_run(split, grown, moved)
    assert amounts(split, grown) == amounts(split, moved) == [(2, 11000, 0)]


def test_a_requeued_job_frees_its_part_and_is_counted_again(split):
    job = queued(split, "-w n1 -c20")
    wait_to_run(split, job)
    must(split, f"scontrol requeuehold {job}")
    assert wait_until(lambda: split.state(job) == "PENDING", 40)
    split.cancel(started(split, "-w n1 -c24"))
    must(split, f"scontrol update JobId={job} ReqNodeList=n2 StartTime=now")
    must(split, f"scontrol release {job}")
    wait_to_run(split, job)
    assert is_busy(split, "-w n2 -c6") and started(split, "-w n1 -c24")


def test_a_suspended_job_can_resume_within_the_share(split):
    job = started(split, "-w n1 -c20")
    must(split, f"scontrol suspend {job}")
    assert is_busy(split, "-w n1 -c6") and started(split, "-w n1 -c4")
    must(split, f"scontrol resume {job}")
    assert in_use(split) == {"n1": 24}
    must(split, f"scontrol suspend {job}")
    split.cancel(job)
    started(split, "-w n1 -c20")


def test_a_job_that_shrinks_frees_the_nodes_that_it_leaves(split):
    job = started(split, "-N2 --ntasks-per-node=20")
    must(split, f"scontrol update JobId={job} NodeList=n2", "alice")
    assert wait_until(lambda: split.allocate("-w n1 -c24").job)
    assert is_busy(split, "-w n2 -c6")
    split.cancel(job)
    started(split, "-w n2 -c24")


def test_a_job_that_outlives_a_node_is_counted_on_the_others(split):
    started(split, "--no-kill -N2 --ntasks-per-node=20")
    must(split, "scontrol update NodeName=n1 State=DOWN Reason=test")
    assert is_busy(split, "-w n2 -c6")
    split.run("scontrol update NodeName=n1 State=RESUME", "root")  # It may be back by itself.
    assert wait_until(lambda: split.allocate("-w n1 -c24").job, 40)


@pytest.mark.skipif(RELEASE < 2605, reason="Slurm cannot lower a running job's memory")
def test_a_job_that_gives_memory_back_frees_it(start_exact):
    split = start_exact(f"PrologFlags=Contain\n{CONF}")
    job = queued(split, "-w n1 --mem=30000")
    wait_to_run(split, job)
    must(split, f"scontrol update JobId={job} MinMemoryNode=10000")
    assert wait_until(lambda: split.allocate("-w n1 --mem=30000").job)
    assert is_busy(split, "-w n1 --mem=1")


def test_partitions_that_share_have_one_share_between_them(split):
    started(split, "-w n1 -c14 --mem=100")
    debug = started(split, "-p debug -w n1 -c6 --mem=39000")
    for partition in ("cpu", "debug"):
        assert is_busy(split, f"-p {partition} -w n1 -c6") and is_busy(split,
                                                                       f"-p {partition} -w n1 --mem=901")
    split.cancel(debug)
    started(split, "-w n1 -c10 --mem=39900")


def test_an_exempt_job_starts_regardless_and_counts_for_others(split):
    split.write_policy(policy_with(exemptions=[{"users": 4002, "reason": "a deadline"}]))
    first = started(split, "-w n1 -c20")
    exempt = started(split, "-w n1 -c10 --gres=gpu:1 --mem=50000", "bob")
    assert f"job={exempt} totals=exact message=\"With this exempt job" in split.log
    split.cancel(first)
    assert is_busy(split, "-w n1 -c2") and started(split, "-c2")
    split.cancel(exempt)
    started(split, "-w n1 -c20")
