# SPDX-License-Identifier: GPL-2.0-or-later
"""Exact totals and planning by share with a real slurmdbd: preemption by QOS, limits and fair-share."""
import pytest

from accounting import Accounting
from exact import (CONF, end_of, estimate, faults_logged, in_use, is_busy, jobs_in, must, policy_with, queued,
                   started, still_wait, wait_to_run)
from sites import needs_plugin
from throwaway import Cluster, wait_until

pytestmark = needs_plugin
SETTINGS = """AccountingStorageEnforce=limits,qos
PreemptType=preempt/qos
PreemptMode=CANCEL
PriorityType=priority/multifactor
PriorityWeightFairshare=100000
"""


@pytest.fixture(scope="module")
def accounting():
    """A cluster on which bob has the larger fair share."""
    with Accounting() as database, Cluster(database.settings + SETTINGS + CONF, policy_with()) as cluster:
        for command in ("add qos low", "add qos rush Preempt=low", "add qos few MaxTRESPerUser=cpu=24",
                        "add account poor cluster=lab fairshare=1",
                        "add account rich cluster=lab fairshare=99",
                        "add user alice account=poor cluster=lab qos=normal,low,rush,few defaultqos=normal",
                        "add user bob account=rich cluster=lab"):
            must(cluster, f"sacctmgr -i {command}")
        assert wait_until(lambda: cluster.sbatch("-H", user="bob").ok)
        assert cluster.run("srun -N2 -c8 sleep 2").ok
        # Fair shares are otherwise worked out only every few minutes.
        cluster.restart_controller()
        yield cluster


@pytest.fixture
def cluster(accounting):
    accounting.cancel()
    yield accounting
    assert not faults_logged(accounting.log)


def test_preemption_by_qos_makes_room_in_the_share(cluster):
    outside = started(cluster, "-q low -p stock -w n1 -c2")
    kept, low = started(cluster, "-w n1 -c12"), {started(cluster, "-q low -w n1 -c4") for _ in range(3)}
    rush = queued(cluster, "-q rush -w n1 -c8")
    wait_to_run(cluster, rush, outside, kept)
    assert len(jobs_in(cluster, "R") & low) == 1 and in_use(cluster) == {"n1": 24}
    # The last of them would make too little room.
    assert still_wait(cluster, queued(cluster, "-q rush -w n1 -c6"))
    assert len(jobs_in(cluster, "R") & (low | {outside})) == 2


def test_a_limit_counts_what_the_job_asked_for(cluster):
    started(cluster, "-q few -w n1 -c2 --mem=39000")
    started(cluster, "-q few -w n2 -c22")
    assert not cluster.allocate("-q few -w n1 -c2").job and not is_busy(cluster, "-w n1 -c2")


def test_a_job_that_a_limit_holds_back_keeps_no_place(cluster):
    started(cluster, "-q few -w n1 -t10 -c16")
    started(cluster, "-q few -w n2 -t600 -c4")
    limited = queued(cluster, "-q few -w n1 -t10 -c24")
    must(cluster, f"scontrol update JobId={limited} Priority=1000000")
    wait_to_run(cluster, queued(cluster, "-w n1 -t60 -c8"))
    assert cluster.job(limited)["Reason"] == "QOSMaxCpuPerUserLimit"


def test_plans_follow_fair_share(cluster):
    first = started(cluster, "-w n1 -t10 -c16")
    poor = queued(cluster, "-w n1 -t30 -c24")
    assert estimate(cluster, poor) == end_of(cluster, first)
    rich = queued(cluster, "-w n1 -t30 -c24", "bob")
    assert int(cluster.job(rich)["Priority"]) > int(cluster.job(poor)["Priority"])
    wait_to_run(cluster, queued(cluster, "-p gpu -w n1 -t120 --gres=gpu:1"))
    assert estimate(cluster, rich) == end_of(cluster, first)
    assert estimate(cluster, poor) >= end_of(cluster, first) + 29 * 60
    cluster.cancel(first)
    wait_to_run(cluster, rich)
