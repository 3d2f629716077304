# SPDX-License-Identifier: GPL-2.0-or-later
"""The wrapper's safety nets, each made to fire by a fault of tests/faults/wrapper.c."""
import contextlib

import pytest

from exact import CONF, is_busy, policy_with, queued, started, still_wait, wait_to_run
from sites import needs_plugin
from throwaway import BUILD, Cluster, wait_until

pytestmark = needs_plugin

GPU_NODES = {"gpu_nodes": {"keep_per_gpu": {"cpus": 2}}}
POLICIES = {"partition": policy_with(), "gpu_nodes": GPU_NODES,
            "ready": {"gpu_nodes": {**GPU_NODES["gpu_nodes"], "ready": "10%"}}}


def faulty_cluster():
    return Cluster(CONF, policy_with(), None, plugins=BUILD / "faulty", wrapper=True)


@pytest.fixture(scope="module")
def faulty_for_module():
    with faulty_cluster() as cluster:
        yield cluster


@pytest.fixture
def faulty(faulty_for_module):
    """Under each policy, jobs without a GPU have 24 CPUs of a node."""
    yield faulty_for_module
    faulty_for_module.cancel()


@contextlib.contextmanager
def fault(cluster, name):
    (cluster.dir / "state" / name).touch()
    try:
        yield
    finally:
        (cluster.dir / "state" / name).unlink()


@pytest.mark.parametrize("policy", POLICIES)
def test_the_last_check_stops_a_start_past_the_share(faulty, policy):
    faulty.write_policy(POLICIES[policy])
    started(faulty, "-w n1 -c20")
    alarms = faulty.log.count("was about to exceed its share")
    with fault(faulty, "placed-unchecked"):
        assert not faulty.allocate("-w n1 -c6").job
        assert faulty.log.count("was about to exceed its share") == alarms + 1
        started(faulty, "-w n1 -c4")
    started(faulty, "-p gpu -w n1 --gres=gpu:4 -c8")


def test_a_recount_corrects_a_ledger_that_missed_the_end_of_a_job(faulty):
    faulty.write_policy(policy_with())
    job = started(faulty, "-w n1 -c24")
    with fault(faulty, "end-missed"):
        faulty.cancel(job)
    assert wait_until(lambda: faulty.allocate("-w n1 -c24").job)
    assert "the ledger differed from a recount on node n1" in faulty.log


@pytest.mark.parametrize("policy", ["partition", "gpu_nodes"])
def test_without_a_ledger_only_the_jobs_of_a_share_wait(faulty, policy):
    with fault(faulty, "no-ledger"):
        # A new policy has the ledger counted anew.
        faulty.write_policy({**POLICIES[policy], "on_error": "reject"})
        started(faulty, "-p gpu -w n2 --gres=gpu:1")
        job = queued(faulty, "-w n1 -c2")
        assert wait_until(lambda: "cannot count the share" in faulty.job(job).get("SystemComment", ""))
        assert still_wait(faulty, job)
        faulty.write_policy({**POLICIES[policy], "on_error": "accept"})
        wait_to_run(faulty, job, queued(faulty, "-w n2 -c26"))


def test_records_of_another_layout_are_not_read():
    with faulty_cluster() as cluster:
        started(cluster, "-w n1 -c24")
        assert is_busy(cluster, "-w n1 -c2")
        with fault(cluster, "other-layout"):
            started(cluster, "-w n1 -c2")
            assert "lays out its job records differently" in cluster.log
            assert "exact totals do not hold" in cluster.log
            # At its next start slurmctld has jobs to look at, and stops before it starts any.
            with pytest.raises(RuntimeError, match="fatal: partcap: .*lays out"):
                cluster.restart_controller()
            cluster.write_policy(policy_with(on_error="accept"))
            cluster.start_controller()
