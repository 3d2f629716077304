# SPDX-License-Identifier: GPL-2.0-or-later
"""The way back of docs/troubleshooting.md, on a site that had caps of its own."""
import pytest

from exact import CONF, amounts, jobs_in, must, policy_with, queued, still_wait, wait_to_run
from sites import needs_plugin
from throwaway import wait_until

pytestmark = needs_plugin
OWN_CAPS = CONF.replace("Default=YES", "Default=YES MaxCPUsPerNode=24 MaxMemPerCPU=1500")
# Each leaves CPU jobs 20 CPUs and 36000M of a node.
POLICIES = {"gpu_nodes": {"gpu_nodes": {"keep_per_gpu": {"cpus": 3, "memory": "7000M"}}},
            "partition": policy_with({"cpus": 20, "memory": "36000M"})}
# conftest.py deals a parameter of this name out among the releases.
each_policy = pytest.mark.parametrize("site", POLICIES)


def running(cluster, options):
    job = queued(cluster, f"-t10 {options}")
    wait_to_run(cluster, job)
    return job


def reconfigure(cluster, conf):
    cluster.configure(conf)
    must(cluster, "scontrol reconfigure")
    cluster.wait_for_nodes()


@each_policy
def test_from_each_mode_and_out_of_slurm_conf(start_exact, site):
    policy = POLICIES[site]
    cluster = start_exact(OWN_CAPS, {**policy, "mode": "dry-run"})
    first, over_the_cap = running(cluster, "-w n1 -c16"), queued(cluster, "-t10 -w n1 -c12")
    for mode in ("dry-run", "warn"):
        cluster.write_policy({**policy, "mode": mode})
        cluster.write_policy({**policy, "mode": "off"})
        assert still_wait(cluster, over_the_cap)
    cluster.write_policy(policy)
    second, over_the_share = running(cluster, "-w n2 -c8"), queued(cluster, "-t10 -w n2 -c14")
    assert still_wait(cluster, over_the_cap, over_the_share)
    cluster.write_policy({**policy, "mode": "off"})
    assert still_wait(cluster, over_the_cap)
    wait_to_run(cluster, over_the_share)

    cluster.route = None
    cluster.configure(OWN_CAPS)
    cluster.restart_controller()
    assert "partcap" not in cluster.log.rpartition(" started on ")[2]
    assert still_wait(cluster, over_the_cap) and jobs_in(cluster, "R") == {first, second, over_the_share}
    cluster.cancel(first)
    wait_to_run(cluster, over_the_cap)


@each_policy
@pytest.mark.parametrize("in_a_hurry", [False, True])
def test_after_the_sites_own_caps_were_removed(start_exact, site, in_a_hurry):
    cluster = start_exact(CONF, POLICIES[site])
    off = {**POLICIES[site], "mode": "off"}
    unpaid, for_memory = running(cluster, "-w n1 -c2 --mem=30000"), queued(cluster, "-t10 -w n1 --mem=15000")
    paid, for_cpus = running(cluster, "-w n2 -c16"), queued(cluster, "-t10 -w n2 -c12")

    reconfigure(cluster, OWN_CAPS.replace("=1500", "=1500 State=DOWN") if in_a_hurry else OWN_CAPS)
    if in_a_hurry:
        cluster.write_policy(off)
        assert wait_until(lambda: cluster.job(for_memory)["Reason"] == "PartitionDown")
    else:
        assert still_wait(cluster, for_memory, for_cpus)
    gpu_job = running(cluster, "-p gpu --gres=gpu:1")
    assert jobs_in(cluster, "R") == {unpaid, paid, gpu_job}
    cluster.cancel(unpaid)
    if in_a_hurry:
        reconfigure(cluster, OWN_CAPS)
    else:
        cluster.write_policy(off)

    wait_to_run(cluster, for_memory)
    assert amounts(cluster, for_memory) == [(10, 15000, 0)], "it pays for its memory, as before partcap"
    assert still_wait(cluster, for_cpus)
    cluster.cancel(paid)
    wait_to_run(cluster, for_cpus)
