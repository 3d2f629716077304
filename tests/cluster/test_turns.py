# SPDX-License-Identifier: GPL-2.0-or-later
"""Backfill plans each side in turn, and the main scheduler goes on with the other side."""
import re
import time

import pytest

from exact import (CONF, NODE, SCHEDULER, end_of, estimate, faults_logged, jobs_in, must, policy_with, queued,
                   started, wait_for_backfill, wait_to_run)
from sites import RELEASE, needs_plugin
from throwaway import Cluster, wait_until

pytestmark = needs_plugin
MINUTE = 60
# The same split of 24 and 8 CPUs, by partition and by what a job asks for.
LAYOUTS = {"two partitions": (policy_with(), "-p gpu --gres=gpu"),
           "one partition": ({"gpu_nodes": {"keep_per_gpu": {"cpus": 2, "memory": "6000M"}}}, "--gres=gpu")}
GPU = LAYOUTS["two partitions"][1]
SITE = "GresTypes=gpu,scratch\n" + CONF.replace(
    f"n[1-2] {NODE}", f"n1 {NODE},scratch:100 Features=a\nNodeName=n2 {NODE},scratch:100 Features=b")
each_layout = pytest.mark.parametrize("site", LAYOUTS)
from_2302 = pytest.mark.skipif(RELEASE < 2302, reason="no answer lets this main scheduler go on")


@pytest.fixture(scope="module")
def turns_for_module():
    with Cluster(f"{SCHEDULER},bf_max_job_test=12\n{SITE}", policy_with()) as cluster:
        yield cluster


@pytest.fixture
def turns(turns_for_module):
    cluster, logged = turns_for_module, len(turns_for_module.log)
    cluster.write_policy(policy_with())
    yield cluster
    cluster.cancel()
    cluster.run("scontrol delete ReservationName=cores", "root")
    assert not faults_logged(cluster.log[logged:])


def wait_for_round(cluster):
    """Each side has had a turn with the jobs that are there now, and one after the other's."""
    for _ in range(3):
        wait_for_backfill(cluster)


def wait_for_good(cluster, *jobs):
    wait_for_round(cluster)
    return jobs_in(cluster, "PD") >= set(jobs)


def with_backlog(cluster, gpu=GPU):
    """On n1 each side has a job that runs, and one that waits for all of the side."""
    running = [started(cluster, "-w n1 -t10 -c16"), started(cluster, f"-w n1 -t20 {gpu}:3")]
    return running, [queued(cluster, "-w n1 -t30 -c24"), queued(cluster, f"-w n1 -t30 {gpu}:4")]


def samples(look):
    """Over two cycles or more."""
    return [look() for _ in range(12) if not time.sleep(0.2)]


def shown(cluster, fields):
    return {line.split()[0]: line.split()[1:] for line in must(cluster, f"squeue -h -tPD -o'%i {fields}'")
            .splitlines()}


@each_layout
def test_a_deep_queue_does_not_hide_the_other_side(turns, site):
    policy, gpu = LAYOUTS[site]
    turns.write_policy(policy)
    started(turns, "-N2 -t60 --ntasks-per-node=24")
    started(turns, f"-N2 -t60 {gpu}:3")
    for _ in range(15):
        queued(turns, "-t60 -c8")
    # Behind a waiting job of its own side, only backfill can start the last one.
    queued(turns, f"-N2 -t60 {gpu}:4")
    wait_to_run(turns, queued(turns, f"-t30 {gpu}:1"))


@each_layout
def test_both_sides_keep_their_estimates_and_true_reasons(turns, site):
    policy, gpu = LAYOUTS[site]
    turns.write_policy(policy)
    running, waiting = with_backlog(turns, gpu)
    waiting.append(queued(turns, "-w n1 -t30 -c24"))
    wait_for_round(turns)
    seen = {(job, *fields) for look in samples(lambda: shown(turns, "%Y %r")) for job, fields in look.items()}
    assert {fields[:2] for fields in seen} == {(job, "n1") for job in waiting}
    assert not any("Licenses" in fields for fields in seen)
    expected = [end_of(turns, running[0]), end_of(turns, running[1]), end_of(turns, running[0]) + 30 * MINUTE]
    for _ in range(2):
        assert [estimate(turns, job) for job in waiting] == pytest.approx(expected, abs=MINUTE)
        wait_for_backfill(turns)


def test_a_node_is_planned_in_every_turn_and_no_longer_than_its_job_waits(turns):
    def is_planned():
        return "PLANNED" in must(turns, "scontrol show node n2")

    started(turns, "-w n1 -t10 -c16")
    started(turns, f"-w n1 -t20 {GPU}:3")
    queued(turns, "-N2 -t30 --ntasks-per-node=24")
    queued(turns, f"-w n1 -t30 {GPU}:4")
    wait_for_round(turns)
    assert all(samples(is_planned))
    # End on the turn of GPU jobs, in which the mark is the wrapper's: it has the fewer jobs.
    for _ in range(2):
        queued(turns, "-w n1 -t30 -c24")
    for depth in 3, 2:
        assert wait_until(lambda: f"Last depth cycle: {depth}" in must(turns, "sdiag"))
    must(turns, "scancel -tPD")
    assert wait_until(lambda: not is_planned(), 30)


def test_an_array_a_constraint_and_a_least_time_are_planned_as_backfill_plans_them(turns):
    first = started(turns, "-w n1 -t60 -c16")
    started(turns, "-w n2 -t600 -c16")
    started(turns, f"-N2 -t600 {GPU}:4")
    queued(turns, f"-t30 {GPU}:4")
    either = queued(turns, "-t60 -c24 -C [a|b]")
    queued(turns, "-w n1 -t60 -c24 --array=1")
    long, elastic = queued(turns, "-w n1 -t900 -c4"), queued(turns, "-w n1 -t900 --time-min=10 -c4")
    wait_to_run(turns, elastic, queued(turns, "-w n2 -t900 -c4"))
    assert estimate(turns, either) == end_of(turns, first) >= end_of(turns, elastic)
    assert turns.state(long) == "PENDING"


def test_jobs_that_end_together_on_two_nodes_make_no_plan_late(turns):
    first = started(turns, "-w n1 -t60 -c16")
    started(turns, f"-w n2 -t60 {GPU}:1")
    started(turns, f"-w n1 -t600 {GPU}:1")
    started(turns, "-w n2 -t900 -c16")
    assert estimate(turns, queued(turns, "-t60 -c24")) == pytest.approx(end_of(turns, first), abs=MINUTE)


WIDE = {"cpus": ("-c8", f"{GPU}:1 -c28"), "exclusive": ("-c8", f"{GPU}:1 --exclusive"),
        "other GRES": ("-c2 --gres=scratch:30", f"{GPU}:1,scratch:80"),
        "reserved cores": ("-c8", f"{GPU}:1 -c8")}


@pytest.mark.parametrize("site", WIDE)
def test_a_wide_job_keeps_its_place_against_the_other_side(turns, site):
    small, large = WIDE[site]
    if site == "reserved cores":
        must(turns, "scontrol create reservation ReservationName=cores StartTime=now Duration=6000 "
                    "Users=bob Nodes=n1 CoreCnt=4 PartitionName=gpu")
    first = [started(turns, f"-w n1 -t10 {small}") for _ in range(3)]
    wide = queued(turns, f"-w n1 -t30 {large}")
    later = [queued(turns, f"-w n1 -t600 {small}") for _ in range(3)]
    wait_for_round(turns)
    for job in first:
        if wide not in jobs_in(turns, "R"):
            turns.cancel(job)
            wait_for_round(turns)
    assert wide in jobs_in(turns, "R") and set(later) & jobs_in(turns, "PD")


def test_a_layout_is_planned_on_other_cores_than_its_share_holds_now(turns):
    first, second = (started(turns, f"-w n1 -t{minutes} -n12 --ntasks-per-socket=6") for minutes in (10, 20))
    waiting = queued(turns, "-w n1 -t30 -n14 --cores-per-socket=7")
    assert estimate(turns, waiting) == end_of(turns, second)
    turns.cancel(first)
    later = queued(turns, "-w n1 -t600 -c4")
    assert wait_for_good(turns, later)
    turns.cancel(second)
    wait_to_run(turns, waiting)


@pytest.mark.parametrize("layout, is_wide", [
    ("--cores-per-socket=4", False), ("--sockets-per-node=2", False), ("--ntasks-per-socket=4", False),
    ("--cores-per-socket=7", True), ("--cores-per-socket=6 --ntasks-per-core=1", True)])
def test_a_layout_holds_gpu_jobs_back_only_if_they_could_prevent_it(turns, layout, is_wide):
    started(turns, "-w n1 -t10 -c24")
    queued(turns, f"-w n1 -t30 -n8 {layout}")
    gpu_job = queued(turns, f"-w n1 -t600 {GPU}:1 -c2")
    if is_wide:
        assert wait_for_good(turns, gpu_job)
    else:
        wait_to_run(turns, gpu_job)


def test_a_wide_job_starts_only_if_it_ends_before_the_other_side_s_plan(turns):
    running = started(turns, "-w n1 -t60 -c24")
    started(turns, f"-w n1 -t90 {GPU}:4")
    queued(turns, "-N2 -t60 --ntasks-per-node=24")
    queued(turns, f"-w n1 -t60 {GPU}:4")
    long = [queued(turns, f"-t600 {GPU}:1 {options}") for options in ("--exclusive", "-c20")]
    assert wait_for_good(turns, *long)
    must(turns, f"scancel {' '.join(long)}")
    # Backfill lengthens this one, but not past the plan that only the other turn has.
    for _ in range(2):
        elastic = queued(turns, f"-t600 --time-min=10 {GPU}:1 -c20")
        wait_to_run(turns, elastic)
        assert end_of(turns, elastic) <= end_of(turns, running)
        turns.cancel(elastic)


def test_a_wide_job_that_the_other_turn_never_reaches_is_planned_after_that_turn_s_jobs(turns):
    started(turns, "-N2 -t60 --ntasks-per-node=24")
    started(turns, f"-N2 -t30 {GPU}:1")
    for _ in range(15):
        queued(turns, "-t60 -c24")
    wide = queued(turns, f"-w n1 -t600 {GPU}:4 --exclusive")
    queued(turns, f"-w n2 -t600 {GPU}:4")
    wait_for_round(turns)
    wait_to_run(turns, queued(turns, f"-w n1 -t300 {GPU}:1"))
    assert estimate(turns, wide) > time.time() + 300 * MINUTE


def test_a_job_that_is_wide_only_beside_others_is_planned_within_its_side(turns):
    started(turns, "-w n1 -t10 -c8")
    beside = started(turns, f"-w n1 -t60 {GPU}:1 -c6")
    queued(turns, "-w n1 -t600 -c24")
    wait_for_round(turns)
    crossing = queued(turns, f"-w n1 -t60 {GPU}:1 -c4")
    wait_to_run(turns, queued(turns, f"-w n1 -t30 {GPU}:1 -c2"))
    wait_for_round(turns)
    assert estimate(turns, crossing) == end_of(turns, beside)


def test_a_job_in_two_partitions_shows_its_earlier_estimate_in_every_turn(turns):
    running, waiting = with_backlog(turns)
    must(turns, f"scancel {waiting[0]}")
    # In partition stock it would have to wait for the GPU job too.
    listed = queued(turns, "-p cpu,stock -w n1 -t30 -c24")
    wait_for_round(turns)
    for _ in range(3):
        assert shown(turns, "%Y")[listed] == ["n1"] and estimate(turns, listed) == end_of(turns, running[0])
        wait_for_backfill(turns)


def test_with_one_side_waiting_every_cycle_plans_all_its_jobs(turns):
    running = started(turns, "-N2 -t60 --ntasks-per-node=24")
    for _ in range(3):
        queued(turns, "-t60 -c24")
    for options in ("-H", f"-d afterok:{running}", "-b now+1hour"):
        queued(turns, f"{GPU}:1 {options}")
    for _ in range(3):
        wait_for_backfill(turns)
        assert re.search(r"Last depth cycle: 3\b", must(turns, "sdiag"))


@from_2302
@pytest.mark.every_release
@each_layout
def test_the_main_scheduler_goes_on_with_the_other_side(start_exact, site):
    policy, gpu = LAYOUTS[site]
    cluster = start_exact(SCHEDULER.replace("bf_interval=1", "bf_interval=3000,default_queue_depth=5")
                          + f"\n{SITE}", policy)
    running = started(cluster, "-w n1 -t60 -c16")
    first = queued(cluster, "-N2 -t60 --ntasks-per-node=24")
    behind = [queued(cluster, "-t600 -c2") for _ in range(10)]
    wait_to_run(cluster, queued(cluster, f"-t600 {gpu}:1"))
    assert shown(cluster, "%r") == {first: ["Resources"], **{job: ["Priority"] for job in behind}}
    wide = queued(cluster, f"-t600 {gpu}:1 -c10")
    assert wait_until(lambda: shown(cluster, "%r")[wide] != ["None"])
    must(cluster, f"scancel {wide}")
    # The third of these would take what the first job waits for, though its request does not say so.
    beside = [queued(cluster, f"-t600 {gpu}:1 -c6") for _ in range(3)]
    wait_to_run(cluster, *beside[:2])
    assert wait_until(lambda: shown(cluster, "%r")[beside[2]] != ["None"])
    assert not any("Licenses" in reason for reason in shown(cluster, "%r").values())
    cluster.cancel(running)
    wait_to_run(cluster, first)


def test_nothing_outlasts_a_yield_a_reconfigure_or_a_restart(start_exact):
    yields = "bf_continue,bf_max_time=30,bf_yield_interval=1,bf_yield_sleep=100000,sched_interval=1"
    cluster = start_exact(f"{SCHEDULER},{yields}\n{SITE}")
    running, waiting = with_backlog(cluster)
    later = [queued(cluster, "-w n1 -t600 -c4"), queued(cluster, f"-w n1 -t600 {GPU}:1")]
    reasons = set()
    for step in range(20):
        # Each makes the main scheduler run, which clears the flags of the jobs that are set aside.
        must(cluster, f"scancel {queued(cluster, '-H')}")
        must(cluster, f"scontrol update NodeName=n2 AvailableFeatures=b,f{step} ActiveFeatures=b")
        reasons |= {reason[0] for reason in shown(cluster, "%r").values()}
        time.sleep(0.2)
    assert jobs_in(cluster, "PD") >= {*waiting, *later} and "Licenses" not in reasons
    must(cluster, "scontrol reconfigure")
    wait_to_run(cluster, queued(cluster, "-w n1 -t2 -c4"), queued(cluster, f"-w n1 -t2 {GPU}:1"))
    # Stock Slurm with no backfill now starts from the state that the wrapper's controller saved.
    cluster.route = None
    cluster.configure(SCHEDULER.replace("bf_interval=1", "bf_interval=-1") + f"\n{SITE}")
    cluster.restart_controller()
    must(cluster, "scancel -tR")
    wait_to_run(cluster, *waiting)
