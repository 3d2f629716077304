# SPDX-License-Identifier: GPL-2.0-or-later
"""gpu_nodes in the wrapper: the share of CPU jobs, steering and loans."""
import pytest

from exact import amounts, faults_logged, is_busy, must, queued, started, wait_to_run
from sites import needs_plugin
from throwaway import Cluster, wait_until

pytestmark = needs_plugin

NODE = "Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000"
CONF = f"""DefMemPerCPU=100
GresTypes=gpu,shard
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=n[1-3] {NODE} Gres=gpu:a100:4,shard:16 Features=old
NodeName=n4 Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:a100:4
NodeName=plain {NODE}
PartitionName=all Default=YES Nodes=n[1-4] PriorityTier=2 PreemptMode=OFF
PartitionName=other Nodes=ALL PriorityTier=2 PreemptMode=OFF
PartitionName=class Nodes=n1 PriorityTier=2 PreemptMode=OFF
PartitionName=spread Nodes=n[1-4] LLN=YES PriorityTier=2 PreemptMode=OFF
PartitionName=spare Nodes=n1
"""


def policy(top=None, **keys):
    """The share is 16 CPUs of n[1-3], and 48 of n4."""
    return {"gpu_nodes": {"keep_per_gpu": {"cpus": 4, "memory": "10000M"}, **keys},
            "partitions": {"spare": {"borrows": True}, "class": {"totals": "exact", "share": {"cpus": 8}}},
            **(top or {})}


@pytest.fixture(scope="module")
def site_for_module():
    with Cluster(CONF, policy()) as cluster:
        yield cluster


@pytest.fixture
def site(site_for_module):
    cluster = site_for_module
    logged = len(cluster.log)
    cluster.write_policy(policy())
    yield cluster
    cluster.cancel()
    assert not faults_logged(cluster.log[logged:])


def node_of(cluster, options):
    return cluster.job(started(cluster, options))["NodeList"]


def comes_to_say(cluster, job, more=""):
    said = f"partcap: waits for the share of CPUs for jobs without a GPU{more}"
    assert wait_until(lambda: cluster.job(job).get("SystemComment") == said), cluster.job(job)


def test_the_cpu_jobs_of_all_partitions_have_one_share_and_gpu_jobs_the_rest(site):
    first = started(site, "-w n1 -c8 --mem=20000")
    started(site, "-p other -w n1 -c6 --mem=3000")
    assert is_busy(site, "-w n1 -c4") and is_busy(site, "-p other -w n1 --mem=1001")
    started(site, "-w n1 --gres=shard:2 -c4")
    started(site, "-w n1 --gres=gpu:3 -c10 --mem=30000")
    waiting = queued(site, "-w n1 -c4")
    comes_to_say(site, waiting)
    site.cancel(first)
    wait_to_run(site, waiting)


def test_a_cpu_job_spreads_and_takes_whole_nodes_only_without_gpus(site):
    assert amounts(site, started(site, "-w n[1-2] -N2 -n32")) == [(16, 1600, 0)] * 2
    assert amounts(site, started(site, "-w n3 --mem=0")) == [(2, 24000, 0)]
    for option in ("--exclusive", "--exclusive=user"):
        assert node_of(site, f"-p other {option}") == "plain"
        assert is_busy(site, f"-p other {option}", "bob")
        must(site, "scancel -w plain")
        assert wait_until(lambda: not must(site, "squeue -h -w plain"))
    assert amounts(site, started(site, "-w n4 --exclusive --gres=gpu:1"))[0][::2] == (64, 4)


def test_a_partition_has_its_own_share_on_top(site):
    started(site, "-p class --gres=gpu:1 -c4")
    other = started(site, "-w n1 -c14")
    assert is_busy(site, "-p class -c4")
    site.cancel(other)
    assert is_busy(site, "-p class -c6") and started(site, "-p class -c4")
    assert is_busy(site, "-w n1 -c14") and started(site, "-w n1 -c12")


def test_an_exempt_job_counts_and_a_borrower_does_not(site):
    site.write_policy(policy({"exemptions": [{"users": 4002, "reason": "a deadline"}]}))
    exempt = started(site, "-w n2 -c20", "bob")
    assert is_busy(site, "-w n2 -c2")
    assert f"job={exempt} totals=exact message=\"With this exempt job, jobs without a GPU hold" in site.log
    borrower = started(site, "-p spare -c16")
    started(site, "-w n1 -c16")
    assert site.state(borrower) == "RUNNING"
    wait_to_run(site, queued(site, "-w n1 --gres=gpu:4 -c16"))


@pytest.mark.parametrize("mode", ["dry-run", "warn"])
def test_a_milder_mode_only_logs_what_enforce_would_stop(site, mode):
    def logged():
        return [(entry["mode"], entry["node"], entry["held"]) for entry in site.decisions()[before:]
                if entry["event"] == "start"]

    before = len(site.decisions())
    site.write_policy(policy({"mode": mode}, ready="75%"))
    assert node_of(site, "--gres=gpu:1 -c24") != "n4"
    site.cancel()
    # The first would be a loan, which leaves the floor of 12 GPUs.
    started(site, "-w n1 -c32")
    started(site, "-w n2 -c16")
    assert not logged()
    started(site, "-w n2 -c2")
    assert logged() == [(mode, "n2", 18)]


def test_a_job_goes_where_it_strands_the_fewest_gpus(site):
    assert node_of(site, "--gres=gpu:1 -c24") == "n4"
    site.cancel()
    started(site, "-w n3 --gres=gpu:2 -c8")
    assert node_of(site, "--gres=gpu:1 -c4") == node_of(site, "--gres=shard:1 -c2") == "n3"
    assert node_of(site, "-p other -c4") == "plain"
    site.cancel()
    site.write_policy(policy(steer=False))
    assert node_of(site, "--gres=gpu:1 -c24") != "n4"


def test_steering_yields_and_makes_no_job_wait(site):
    for options in ("-C old", "-w n2", "-x n4"):
        assert node_of(site, f"{options} --gres=gpu:1 -c24") != "n4", options
    site.cancel()
    started(site, "-w n3 --gres=gpu:2 -c8")
    assert node_of(site, "-p spread --gres=gpu:1 -c4") != "n3"
    site.cancel()
    must(site, "scontrol update NodeName=n4 Weight=50")
    try:
        assert node_of(site, "--gres=gpu:1 -c24") != "n4"
    finally:
        must(site, "scontrol update NodeName=n4 Weight=1")
    started(site, "-w n4 --gres=gpu:4")
    started(site, "--gres=gpu:1 -c24")


def test_steering_stays_under_the_switch_that_slurm_chose(start_exact):
    conf = (f"DefMemPerCPU=100\nTopologyPlugin=topology/tree\nNodeName=n[1-4] {NODE} Gres=gpu:4\n"
            "PartitionName=all Default=YES Nodes=ALL")
    topology = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b\n"
    cluster = start_exact(conf, {"gpu_nodes": {"keep_per_gpu": {"cpus": 4}, "steer": False}},
                          files={"topology.conf": topology})
    for node, options in (("n1", "-c8"), ("n2", "--gres=gpu:1 -c4"), ("n4", "--gres=gpu:2 -c2")):
        started(cluster, f"-w {node} {options}")
    job = started(cluster, "--gres=gpu:1 -c4")
    chosen = cluster.job(job)["NodeList"]
    cluster.cancel(job)
    cluster.write_policy({"gpu_nodes": {"keep_per_gpu": {"cpus": 4}}})
    assert (chosen, node_of(cluster, "--gres=gpu:1 -c4")) == ("n1", "n2")


def test_loans_stop_at_the_floor(site):
    site.write_policy(policy(ready="10%"))
    assert len(amounts(site, started(site, "-C old -n32"))) == 2, "a loan, where shares have room"
    site.cancel()
    started(site, "-w n1 -c32")
    started(site, "-w n2 -c28")
    started(site, "-w n3 -c16")
    # Either of its two loans would leave eight GPUs ready, but not both.
    assert is_busy(site, "-w n[2-3] -N2 --ntasks-per-node=4")
    started(site, "-w n3 -c4")
    assert is_busy(site, "-w n3 -c2")
    waiting = queued(site, "-w n3 -c2")
    comes_to_say(site, waiting, "; a loan would leave too few GPUs ready")
    site.cancel(waiting)
    # Frugal GPU jobs leave more than their keep, and that is lent whatever the floor.
    started(site, "-w n4 --gres=gpu:4 -c4")
    started(site, "-w n4 -c60")


def test_loans_leave_the_gpus_that_waiting_jobs_ask_for(site):
    site.write_policy(policy(ready="10%"))
    started(site, "-w n4 --gres=gpu:4")
    started(site, "-w n1 -c16")
    for stopped in ("--hold", "--begin=now+1hour"):
        queued(site, f"{stopped} -w n4 --gres=gpu:4")
    site.cancel(started(site, "-w n1 -c16"))
    queued(site, "--array=1-3 -w n4 --gres=gpu:1")
    refused = queued(site, "-p other -w n1 -c8")
    comes_to_say(site, refused, "; waiting GPU jobs need what it could borrow")
    site.cancel(refused)
    wait_to_run(site, queued(site, "-p other -w n1 -c4"))


def test_an_exclusive_partition_is_named_in_the_refusal_and_by_doctor(start_exact):
    cluster = start_exact(f"DefMemPerCPU=100\nNodeName=n1 {NODE} Gres=gpu:4\n"
                          "PartitionName=all Default=YES Nodes=ALL ExclusiveUser=YES",
                          {"gpu_nodes": {"keep_per_gpu": {"cpus": 4}}})
    assert "With the partition's ExclusiveUser=YES" in cluster.sbatch("-c2").text
    assert "ExclusiveUser=NO" in cluster.run("/build/partcap doctor", "root").text
    started(cluster, "--gres=gpu:1")
    must(cluster, "scontrol update PartitionName=all ExclusiveUser=NO")
    assert wait_until(lambda: cluster.sbatch("-c2").job)
