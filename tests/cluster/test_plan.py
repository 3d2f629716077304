# SPDX-License-Identifier: GPL-2.0-or-later
"""A waiting job keeps its place on its own side of a node, and does not hold the other side back."""
import pytest

from exact import (CONF, NODE, SCHEDULER, amounts, end_of, estimate, in_use, jobs_in, must, policy_with,
                   queued, started, still_wait, wait_for_backfill, wait_to_run)
from requests_at_random import SCALE, random_options, seeded
from sites import RELEASE, needs_plugin
from test_meaning import launch
from throwaway import wait_until

pytestmark = needs_plugin
GPU_JOB = "-p gpu -w n1 -t120 --gres=gpu:1"
MINUTE = 60


def made_up_node(rng, sockets):
    """Its line, its GPUs, what each GPU is left, and the share."""
    threads, cores, gpus = rng.choice([1, 2]), rng.choice([8, 10, 12]), sockets * rng.choice([1, 2])
    cpus = rng.choice([1, 2, 3]) * threads
    line = (f"Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads} RealMemory=90000 "
            f"Gres=gpu:a100:{gpus} # GPUs by socket")
    return line, gpus, cpus, {"cpus": sockets * cores * threads - gpus * cpus,
                              "memory_mb": 90000 - gpus * 5000}


def start_made_up(start_exact, line, share):
    conf = "\n".join(f"NodeName=n[1-2] {line}" if "NodeName" in old else old for old in CONF.splitlines())
    return start_exact(conf, policy_with({"cpus": share["cpus"], "memory": share["memory_mb"]}))


@pytest.mark.parametrize("site", [f"{sockets} sockets {number}" for number in range(SCALE)
                                  for sockets in (1, 2, 3, 4)])
def test_every_gpu_starts_beside_a_full_share_with_a_backlog(start_exact, site):
    rng = seeded(site)
    line, gpus, cpus, share = made_up_node(rng, int(site[0]))
    cluster = start_made_up(start_exact, line, share)
    for _ in range(8):
        cluster.allocate(f"-t60 {random_options(rng, share, 0)}")
    for size in (8, 4, 1):
        while cluster.allocate(f"-t60 -n1 -c{size} --mem=1").job:
            pass
    assert in_use(cluster) == dict.fromkeys(cluster.nodes, share["cpus"])
    whole = queued(cluster, f"-t30 -N2 --ntasks-per-node={share['cpus']} --mem={share['memory_mb']}")
    backlog = queued(cluster, "-t30 -c4 --array=1-30")
    array = queued(cluster, f"-p gpu -t120 --gres=gpu:1 --gres-flags=enforce-binding -n1 -c{cpus} --mem=5000 "
                            f"--array=1-{2 * gpus}")
    wait_to_run(cluster, *(f"{array}_{task + 1}" for task in range(2 * gpus)))
    must(cluster, f"scancel {backlog}")
    must(cluster, "scancel -p cpu -t RUNNING")
    wait_to_run(cluster, whole)
    assert amounts(cluster, whole) == [(share["cpus"], share["memory_mb"], 0)] * 2


@pytest.mark.parametrize("site", [f"{sockets} sockets {number}" for number in range(SCALE)
                                  for sockets in (2, 3)])
def test_each_job_that_starts_on_idle_nodes_is_planned_behind_a_full_share(start_exact, site):
    rng = seeded("planned", site)
    line, _, _, share = made_up_node(rng, int(site[0]))
    cluster = start_made_up(start_exact, line, share)
    requests = []
    while len(requests) < 20:
        layout = rng.choice(["", f"--cores-per-socket={rng.randint(2, 12)}"])
        options = f"-t10 {random_options(rng, share, 0)} {layout}"
        if cluster.allocate(options).job:
            requests.append(options)
            cluster.cancel()
    for size in (8, 4, 1):
        while cluster.allocate(f"-t60 -n{size} -mblock:cyclic --mem=1").job:
            pass
    waiting = {queued(cluster, options): options for options in requests}
    wait_for_backfill(cluster)

    def unplanned():
        shown = map(str.split, must(cluster, "squeue -h -tPD -o'%i %S'").splitlines())
        return [waiting[job] for job, start in shown if start == "N/A"]
    assert wait_until(lambda: not unplanned(), 20), unplanned()


def with_large_job_waiting(cluster, options=""):
    """On n1, 16 CPUs of the share are in use for ten minutes, and a job waits for all 24."""
    running = started(cluster, "-w n1 -t10 -c16")
    return running, queued(cluster, f"-w n1 -t30 -c24 {options}")


def test_a_waiting_job_keeps_its_place_and_only_on_its_side(split):
    running, large = with_large_job_waiting(split)
    long, short = queued(split, "-p debug -w n1 -t60 -c4"), queued(split, "-w n1 -t2 -c4")
    gpu_job = queued(split, GPU_JOB)
    wait_to_run(split, short, gpu_job)
    assert estimate(split, large) == end_of(split, running) and split.job(large)["SchedNodeList"] == "n1"
    # Backfill rounds the end of a plan to bf_resolution: 22.05 down, and 24.11 up.
    least = -MINUTE if RELEASE == 2205 else 0
    assert least <= estimate(split, long) - end_of(split, running) - 30 * MINUTE <= MINUTE
    must(split, f"scancel {running} {short}")
    wait_to_run(split, large, gpu_job)
    assert split.state(long) == "PENDING"


def test_a_waiting_gpu_job_keeps_its_place_and_lets_cpu_jobs_start(split):
    running = started(split, "-p gpu -w n1 -t10 --gres=gpu:3")
    large, small = queued(split, "-p gpu -w n1 -t30 --gres=gpu:4"), queued(split, GPU_JOB)
    wait_to_run(split, queued(split, "-w n1 -t120 -c24"))
    assert estimate(split, large) == end_of(split, running) and split.state(small) == "PENDING"
    split.cancel(running)
    wait_to_run(split, large)


def test_a_large_job_does_not_starve_behind_small_ones_with_the_same_limit(split):
    running = [started(split, "-w n1 -t10 -c8") for _ in range(3)]
    large = queued(split, "-w n1 -t10 -c24")
    small = queued(split, "-p debug -w n1 -t10 -c8 --array=1-5")
    wait_for_backfill(split)
    for job in running[:2]:
        split.cancel(job)
    assert still_wait(split, large, f"{small}_1")
    split.cancel(running[2])
    wait_to_run(split, large)


@pytest.mark.parametrize("command", ["scancel {large}", "scontrol hold {large}",
                                     "scontrol update JobId={follower} Priority=4294967000",
                                     "scontrol update JobId={large} StartTime=now+1days"])
def test_a_plan_ends_with_its_job_s_claim(split, command):
    large = with_large_job_waiting(split)[1]
    follower = queued(split, "-w n1 -t60 -c4")
    assert still_wait(split, follower)
    must(split, command.format(large=large, follower=follower))
    wait_to_run(split, follower)


def test_a_job_on_several_nodes_keeps_its_side_of_each(split):
    running = started(split, "-w n1 -t10 -c16")
    wide = queued(split, "-N2 -t30 --ntasks-per-node=24")
    follower = queued(split, "-w n2 -t60 -c2")
    wait_to_run(split, queued(split, "-p gpu -N2 -t120 --gres=gpu:4"))
    assert estimate(split, wide) == end_of(split, running) and split.state(follower) == "PENDING"
    split.cancel(running)
    wait_to_run(split, wide)


def test_a_gpu_job_over_its_side_is_planned_on_both(split):
    running = started(split, "-w n1 -t10 -c16")
    greedy = queued(split, "-p gpu -w n1 -t30 --gres=gpu:1 -c28")
    long_jobs = queued(split, "-w n1 -t60 -c6"), queued(split, f"{GPU_JOB} -c6")
    short = queued(split, "-w n1 -t2 -c4")
    wait_to_run(split, short)
    assert estimate(split, greedy) == end_of(split, running) and jobs_in(split, "PD") >= set(long_jobs)
    must(split, f"scancel {running} {short}")
    wait_to_run(split, greedy)


def test_a_het_job_keeps_its_place_on_both_sides(split):
    running = started(split, "-w n1 -t10 -c16")
    job = queued(split, "-w n1 -t30 -c24 : -p gpu -w n2 -t30 --gres=gpu:4")
    wait_for_backfill(split)
    followers = queued(split, "-w n1 -t60 -c4"), queued(split, "-p gpu -w n2 -t60 --gres=gpu:1")
    assert still_wait(split, *followers)
    split.cancel(running)
    wait_to_run(split, f"{job}+0", f"{job}+1")


def test_a_plan_goes_round_an_advance_reservation(split):
    must(split, "scontrol create reservation ReservationName=talk StartTime=now+20minutes Duration=20 "
                "Users=bob Nodes=n1")
    running, large = with_large_job_waiting(split)
    follower = queued(split, "-w n1 -t15 -c4")
    wait_to_run(split, follower, queued(split, "-p gpu -w n1 -t15 --gres=gpu:1"))
    assert abs(estimate(split, large) - end_of(split, running) - 30 * MINUTE) <= 2 * MINUTE
    assert "Reservation" not in split.job(large)


def test_without_planning_by_share_a_waiting_job_holds_the_whole_node(split):
    split.write_policy(policy_with(plan_by_share=False))
    running, large = with_large_job_waiting(split)
    wait_for_backfill(split)
    gpu_job = queued(split, GPU_JOB)
    assert still_wait(split, gpu_job) and estimate(split, large) == end_of(split, running)
    split.write_policy(policy_with())
    wait_for_backfill(split)
    wait_to_run(split, gpu_job)


def test_a_higher_tier_for_gpu_jobs_does_not_stop_cpu_jobs(start_exact):
    cluster = start_exact(CONF.replace("PartitionName=gpu", "PartitionName=gpu PriorityTier=2"))
    started(cluster, "-p gpu -N2 -t10 --gres=gpu:4")
    queued(cluster, "-p gpu -t30 --gres=gpu:4 --array=1-6")
    wait_to_run(cluster, queued(cluster, "-t120 -n48"))


def test_a_borrower_neither_delays_a_plan_nor_is_kept_off_by_one(start_exact):
    conf = (f"PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n{CONF}"
            .replace("Nodes=ALL", "Nodes=ALL PriorityTier=2 PreemptMode=OFF")
            + "PartitionName=spare Nodes=ALL\n")
    cluster = start_exact(conf, policy_with(partitions={"spare": {"borrows": True}}))
    running, large = with_large_job_waiting(cluster)
    borrower = queued(cluster, "-p spare -w n1 -t120 -c16")
    wait_to_run(cluster, borrower)
    assert estimate(cluster, large) == end_of(cluster, running)
    cluster.cancel(running)
    wait_to_run(cluster, large)
    assert cluster.state(borrower) == "PREEMPTED"


def test_no_more_jobs_of_a_partition_are_planned_than_backfill_allows(start_exact):
    cluster = start_exact(f"{SCHEDULER},bf_job_part_count_reserve=1\n{CONF}")
    started(cluster, "-p debug -w n2 -t10 -c16")
    with_large_job_waiting(cluster)
    queued(cluster, "-w n2 -t30 -c24")
    kept_off, let_in = queued(cluster, "-w n1 -t60 -c4"), queued(cluster, "-w n2 -t60 -c4")
    assert wait_until(lambda: let_in in jobs_in(cluster, "R"), 40) and cluster.state(kept_off) == "PENDING"


def test_a_job_with_fewer_tasks_than_it_allows_a_node_keeps_off_the_gpus_cores(start_exact):
    cluster = start_exact(CONF.replace(NODE, f"{NODE} # GPUs by socket"))
    job = started(cluster, "-w n1 -n2 -c8 --ntasks-per-node=4")
    assert amounts(cluster, job) == [(16, 1600, 0)] and cluster.job(job)["NtasksPerN:B:S:C"].startswith("4:")
    for _ in range(4):
        started(cluster, "-p gpu -w n1 -n1 -c2 --gres=gpu:1 --gres-flags=enforce-binding")
    cluster.cancel(job)
    started(cluster, "-w n1 -n2 -c8 --ntasks-per-node=4")
    cluster.cancel()
    for client in "sbatch", "srun":
        assert launch(cluster, client, "-n2 -c8 --ntasks-per-node=4").splitlines().count("task") == 2
