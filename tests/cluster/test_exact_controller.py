# SPDX-License-Identifier: GPL-2.0-or-later
"""The wrapper through all that happens to a slurmctld and its configuration."""
import re

import pytest

from exact import (CONF, NODE, amounts, end_of, estimate, in_use, is_busy, jobs_in, must, policy_with, queued,
                   started, still_wait, wait_for_backfill, wait_to_run)
from sites import RELEASE, needs_plugin
from throwaway import WITH_BACKUP, wait_until

pytestmark = needs_plugin


def reconfigure(cluster):
    must(cluster, "scontrol reconfigure")
    cluster.wait_for_nodes()


def take_over(cluster):
    cluster.start_backup()
    must(cluster, "scontrol takeover")
    assert wait_until(lambda: cluster.log.count("Running as primary") == 2, 40)
    cluster.wait_for_nodes()


@pytest.mark.parametrize("event", [reconfigure, lambda cluster: cluster.restart_controller(), take_over],
                         ids=["reconfigure", "restart", "takeover"])
def test_the_ledger_outlives(start_exact, event):
    cluster = start_exact(CONF + WITH_BACKUP * (event is take_over), policy_with({"gpus": 2}))
    first = started(cluster, "-w n1 -c16 --mem=30000 --gres=gpu:2")
    waiting = queued(cluster, "-p debug -w n1 -c10")
    event(cluster)
    assert still_wait(cluster, waiting)
    must(cluster, f"scontrol hold {waiting}")
    for options in ("-c10", "--mem=10001", "--gres=gpu:1"):
        assert is_busy(cluster, f"-w n1 {options}"), options
    started(cluster, "-w n1 -c8 --mem=10000")
    must(cluster, f"scontrol release {waiting}")
    cluster.cancel(first)
    wait_to_run(cluster, waiting)


def test_a_new_share_holds_at_once_and_counts_the_jobs_that_run(split):
    first = started(split, "-w n1 -c16")
    split.write_policy(policy_with({"cpus": 12}))
    assert is_busy(split, "-w n1 -c2") and split.state(first) == "RUNNING"
    waiting = queued(split, "-w n1 -c12")
    split.write_policy("{broken")
    assert still_wait(split, waiting)
    split.write_policy(policy_with({"cpus": 28}))
    wait_to_run(split, waiting)
    assert is_busy(split, "-w n1 -c2")


def test_partitions_and_nodes_that_come_later_have_their_share(start_exact):
    cluster = start_exact(f"MaxNodeCount=8\nTreeWidth=65533\nSlurmdPort=9999\n{CONF}",
                          policy_with({"cpus": "75%"}, partitions={"late": {"shares_with": "cpu"}}))
    started(cluster, "-w n2 -c20")
    must(cluster, "scontrol create PartitionName=late Nodes=ALL")
    assert is_busy(cluster, "-p late -w n2 -c6")
    for cores in (4, 16):
        cluster.start_node("d1", "-Z", "--conf", f"CPUs={cores * 2} Sockets=1 CoresPerSocket={cores} "
                           "ThreadsPerCore=2 RealMemory=64000")
        assert wait_until(lambda: cluster.allocate(f"-w d1 -c{cores * 3 // 2}").job)
        assert is_busy(cluster, "-w d1 -c2") and is_busy(cluster, "-w n2 -c6")
        started(cluster, "-p stock -w d1 -c2")
        must(cluster, "scancel -w d1")
        assert wait_until(lambda: not must(cluster, "squeue -h -w d1"))
        cluster.daemons[-1].terminate()
        cluster.daemons[-1].wait(20)
        must(cluster, "scontrol delete NodeName=d1")
    assert is_busy(cluster, "-w n2 -c6") and started(cluster, "-w n2 -c4")


TOPOLOGIES = {
    "tree": "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b\n",
    "block": "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockSizes=2,4\n",
}


@pytest.mark.parametrize("plugin", ["tree", "block"][:1 + (RELEASE >= 2311)])
def test_a_topology_plugin_places_jobs_within_the_share(start_exact, plugin):
    cluster = start_exact(f"TopologyPlugin=topology/{plugin}\n" + CONF.replace("n[1-2]", "n[1-4]"),
                          files={"topology.conf": TOPOLOGIES[plugin]})
    started(cluster, "-w n1 -c20")
    job = started(cluster, "-N2 -n44")
    assert cluster.job(job)["NodeList"] == "n[3-4]" and max(in_use(cluster).values()) <= 24
    cluster.cancel(job)
    assert still_wait(cluster, job := queued(cluster, "-N4 -n78"))
    cluster.cancel(job)
    started(cluster, "-N4 -n76")
    assert in_use(cluster) == dict.fromkeys(cluster.nodes, 24)


def lasting_fields(cluster):
    """What masks would change in the records of nodes and partitions."""
    return re.findall(r"\b(?:CPUEfctv|CoreSpecCount|CPUSpecList|MemSpecLimit|RealMemory|Gres|CfgTRES"
                      r"|MaxCPUsPerNode|TRES)=\S+",
                      must(cluster, "scontrol -d show node") + must(cluster, "scontrol show partition"))


@pytest.mark.parametrize("scheduler", ["backfill", "builtin"])
def test_no_reader_or_state_file_sees_a_mask(start_exact, scheduler):
    cluster = start_exact(f"SchedulerType=sched/{scheduler}\n"
                          "SchedulerParameters=bf_interval=1,interval=1,sched_min_interval=0\n"
                          + CONF.replace(NODE, f"{NODE} CoreSpecCount=1 MemSpecLimit=1000"),
                          policy_with({"gpus": 2}))
    before = lasting_fields(cluster)
    started(cluster, "-N2 -n40 -t10 --mem=30000 --gres=gpu:1")
    other = started(cluster, "-p gpu -w n1 -t5 --mem=20000 --gres=gpu:1")
    waiting = queued(cluster, "--array=1-20 -t10 -c12 --mem=20000 --gres=gpu:2")
    cluster.spawn("sh", "-ec",
                  "for i in $(seq 30); do sbatch --test-only -c12 --gres=gpu:2 --wrap true; done")
    while cluster.daemons[-1].poll() is None:
        assert lasting_fields(cluster) == before and amounts(cluster, other) == [(2, 20000, 1)]
    assert cluster.daemons[-1].returncode == 0
    assert f"{waiting}_1" in jobs_in(cluster, "PD")
    must(cluster, f"scancel {waiting}")
    cluster.restart_controller()
    # Stock Slurm 22.05 lacks CPUSpecList, and miscounts GPUs in use, until the node registers again.
    assert wait_until(lambda: "SlurmdStartTime=None" not in must(cluster, "scontrol show node"), 40)
    assert lasting_fields(cluster) == before and amounts(cluster, other) == [(2, 20000, 1)]
    cluster.cancel()
    assert amounts(cluster, started(cluster, "-p stock -c30 --mem=63000 --gres=gpu:4")) == [(30, 63000, 4)]


def test_under_the_builtin_scheduler_the_share_holds_and_jobs_spread(start_exact):
    cluster = start_exact(f"SchedulerType=sched/builtin\n{CONF}")
    first = started(cluster, "-n32")
    assert max(in_use(cluster).values()) <= 24
    waiting = queued(cluster, "-n18")
    assert wait_until(lambda: "share of CPUs" in cluster.job(waiting).get("SystemComment", ""))
    cluster.cancel(first)
    wait_to_run(cluster, waiting)


def test_the_lua_route_works_with_the_wrapper(start_exact):
    cluster = start_exact(route="lua")
    assert amounts(cluster, started(cluster, "-w n1 -c2 --mem=39000")) == [(2, 39000, 0)]
    assert is_busy(cluster, "-w n1 --mem=1001")
    assert "[memory-over-share]" in cluster.allocate("--mem=40001").text


def starts_logged(cluster, job):
    return [(entry["mode"], entry["totals"], entry["node"], entry["resource"], entry["held"])
            for entry in cluster.decisions() if entry["event"] == "start" and entry["job"] == int(job)]


@pytest.mark.parametrize("mode", ["dry-run", "warn"])
def test_a_milder_mode_holds_nothing_back_and_logs_each_start_past_the_share(split, mode):
    split.write_policy(policy_with(mode=mode))
    within, past = started(split, "-w n1 -c20"), started(split, "-p debug -w n1 -c6")
    assert not starts_logged(split, within)
    assert starts_logged(split, past) == [(mode, "exact", "n1", "cpus", 26)]
    assert f"job={past} totals=exact" in split.log
    assert amounts(split, started(split, "-x n1 -n32")) == [(32, 3200, 0)]


def test_a_start_past_a_share_under_ratio_is_logged(split):
    """Ratio does not hold here, since the partition lacks MaxCPUsPerNode."""
    split.write_policy(policy_with(totals="ratio"))
    within, past = started(split, "-w n1 -c20"), started(split, "-w n1 -c6")
    assert not starts_logged(split, within)
    assert starts_logged(split, past) == [("enforce", "ratio", "n1", "cpus", 26)]


CAPPED = CONF.replace("Default=YES", "Default=YES MaxCPUsPerNode=24")


def load_select(cluster, conf, wrapper):
    """Up to 23.02 a reconfigure loads no other select plugin."""
    cluster.wrapper = wrapper
    cluster.configure(conf)
    if RELEASE < 2311:
        cluster.restart_controller()
    else:
        reconfigure(cluster)


def test_a_live_cluster_switches_from_ratio_to_exact_and_back(start_exact):
    cluster = start_exact(CAPPED, policy_with(totals="ratio"), wrapper=False)
    old, gpu_job = queued(cluster, "-w n1 -t10 --mem=30000"), queued(cluster, "-p gpu -w n1 --gres=gpu:1")
    wait_to_run(cluster, old, gpu_job)
    raised = queued(cluster, "-w n1 -t10 --mem=20000")
    load_select(cluster, CAPPED, wrapper=True)
    cluster.write_policy(policy_with())
    cluster.configure(CONF)
    reconfigure(cluster)
    assert still_wait(cluster, raised) and estimate(cluster, raised) == end_of(cluster, old)
    cluster.cancel(old)
    wait_to_run(cluster, raised, gpu_job)
    assert amounts(cluster, raised) == [(12, 20000, 0)]
    plain, waiting = queued(cluster, "-w n2 -t10 --mem=30000"), queued(cluster, "-w n2 -t10 --mem=20000")
    wait_to_run(cluster, plain)
    assert amounts(cluster, plain) == [(2, 30000, 0)]

    cluster.configure(CAPPED)
    reconfigure(cluster)
    assert still_wait(cluster, waiting)
    cluster.write_policy(policy_with(totals="ratio"))
    # These two came under exact, and pay no CPUs for their memory.
    wait_for_backfill(cluster)
    wait_to_run(cluster, waiting)
    assert starts_logged(cluster, waiting) == [("enforce", "ratio", "n2", "memory_mb", 50000)]
    last = queued(cluster, "-w n1 --mem=30000")
    load_select(cluster, CAPPED, wrapper=False)
    assert still_wait(cluster, last) and jobs_in(cluster, "R") == {raised, gpu_job, plain, waiting}
    cluster.cancel(raised)
    wait_to_run(cluster, last)
    assert amounts(cluster, last) == [(18, 30000, 0)] and "SystemComment" not in cluster.job(last)
