# SPDX-License-Identifier: GPL-2.0-or-later
"""No mix of jobs exceeds a share, by what Slurm really allocates."""
import collections
import re

import pytest

from requests_at_random import SCALE, random_options, seeded
from sites import breaches, load_cases, load_site, outside, shares_of
from test_meaning import suggestions
from throwaway import wait_until

SITES = ["split", "nomax", "nosmt", "onetask", "crcpu", "gpudef", "gpumax", "twoofeight", "smt4", "mixed"]


def play(cluster, steps):
    """A step is salloc's options, B and sbatch's, U or R and a command of the owner or root, or W.

    Where salloc is refused, the first request that it is offered takes its place. Returns those jobs.
    """
    jobs, offered = [], set()
    for step in steps:
        kind, _, rest = re.sub(r"\{(\d)\}", lambda found: str(jobs[int(found[1])]), step).partition(" ")
        if kind == "B":
            jobs.append(cluster.sbatch(f"-o /dev/null {rest}").job)
        elif kind in ("U", "R"):
            cluster.run(rest, "root" if kind == "R" else "alice")
        elif kind == "W":
            wait_until(lambda: not cluster.run("squeue -h -tPD").text, 2.3)
        else:
            done = cluster.allocate(step)
            if offers := suggestions(done.text):
                done = cluster.allocate(offers[0])
                offered.add(done.job)
            jobs.append(done.job)
    return offered


# Refusing every job would keep the share too. So many start in partition cpu: as submitted, and as offered.
ESCAPES_STARTING = {"split": (30, 17), "nomax": (26, 24), "nosmt": (0, 14), "onetask": (2, 1),
                    "crcpu": (2, 0)}


@pytest.mark.every_release
@pytest.mark.parametrize("site", ESCAPES_STARTING)
def test_no_known_escape_exceeds_a_share(start, route, site):
    cluster, broken, ran = start(site, route), {}, collections.Counter()
    for case in load_cases("escapes.jsonl", site):
        offered = play(cluster, case["steps"])
        holdings = cluster.holdings()
        jobs = {held.job for held in holdings if held.partition == "cpu"}
        ran.update(submitted=len(jobs - offered), offered=len(jobs & offered))
        if over := breaches(holdings, shares_of(site)):
            broken[" ; ".join(case["steps"])] = over
        cluster.cancel()
    assert not broken
    submitted, offered = ESCAPES_STARTING[site]
    assert ran["submitted"] >= submitted and ran["offered"] >= offered, ran


def test_the_escapes_do_exceed_it_without_partcap(start):
    cluster = start("nomax", None)
    play(cluster, ["-w n1 -c100", "-w n1 --mincpus=80"])
    assert breaches(cluster.holdings(), shares_of("nomax"))["cpu", "n1"]["cpus"] == 180


def test_an_overcommitted_job_pays_for_its_gpus_memory(start, route):
    """Older releases give it one core, whatever CPUs its GPUs should bring."""
    cluster = start("gpudef", route)
    jobs = [cluster.allocate("-p gpu -w n1 -O --gres=gpu:2 --cpus-per-gpu=11").job for _ in range(2)]
    assert jobs[0] and not breaches(cluster.holdings(), shares_of("gpudef"))


@pytest.mark.parametrize("options", ["-c4", "-n1 -c4", "-n2 -c2"])
def test_the_cpus_that_memory_for_each_cpu_brings_are_counted(start, route, options):
    cluster = start("split", route)
    assert cluster.allocate("-w n1 -c144").job
    cluster.allocate(f"-x n2 {options} --mem-per-cpu=12G")
    assert not breaches(cluster.holdings(), shares_of("split"))
    cluster.cancel()
    assert cluster.allocate(f"-x n2 {options} --mem-per-cpu=12G").job


@pytest.mark.parametrize("options", ["-O", "-O -N1", "-O -c3", "-N1"])
def test_mincpus_pays_for_memory_only_where_slurm_gives_them(start, route, options):
    cluster = start("nomax", route)
    held, = cluster.holdings(cluster.allocate(f"{options} --mincpus=26 --mem=100G").job)
    assert held.cpus * 4096 >= held.memory_mb == 102400


def fill(cluster, rng, partition, share, needs_gpu):
    """Leaves a random part of the share free on each node."""
    for node in cluster.nodes:
        cpus = int(share["cpus"] * rng.choice([0, .3, .5, .65, .8, .9])) // 4 * 4
        memory = min(cpus * (share["memory_mb"] // share["cpus"]), 90000 if node == "n3" else 1 << 30)
        if cpus:
            gpu = "--gres=gpu:1" if needs_gpu or (share.get("gpus") and rng.random() < .4) else ""
            cluster.allocate(f"-p {partition} -w {node} -n1 -c{cpus} --mem={memory} {gpu}")


def random_rounds(cluster, site, rounds):
    """Yields (partition, options, job) for random requests that start on partly full nodes."""
    rng, shares, rules = seeded(site), shares_of(site), load_site(site)[1]["partitions"]
    for _ in range(rounds * SCALE):
        partition = rng.choice(list(shares))
        share, needs_gpu = shares[partition], rules[partition].get("require_gpu")
        fill(cluster, rng, partition, share, needs_gpu)
        for _ in range(15):
            options = f"-p {partition} " + random_options(rng, share, 1 if needs_gpu else .35)
            if job := cluster.allocate(options).job:
                yield partition, options, job
                cluster.cancel(job)
        cluster.cancel()


@pytest.mark.parametrize("site", SITES)
def test_random_requests_stay_within_share_and_footprint(start, route, site):
    cluster, faults, ran = start(site, route), [], 0
    for _, options, job in random_rounds(cluster, site, 8):
        ran += 1
        holdings, decision = cluster.holdings(), cluster.decisions()[-1]
        if wrong := (breaches(holdings, shares_of(site))
                     or outside(decision["footprint"], [held for held in holdings if held.job == job])):
            faults.append(f"{options}: {wrong} after {decision['edits']}")
    assert not faults, "\n".join(faults)
    assert ran >= 12 * SCALE


@pytest.mark.parametrize("options", ["-n5 --ntasks-per-node=4", "-n9 --ntasks-per-node=8 -x n1"])
def test_the_footprint_allows_for_nodes_with_wider_cores_taking_more_tasks(start, route, options):
    cluster = start("mixed", route, {"partitions": {"cpu": {"share": {}}}})
    holdings = cluster.holdings(cluster.allocate(f"{options} --mem=5000").job)
    assert len(holdings) == 2 and not outside(cluster.decisions()[-1]["footprint"], holdings)


@pytest.mark.parametrize("site", ["split", "onetask", "crcpu", "gpudef", "smt4", "mixed"])
def test_the_footprint_contains_what_stock_slurm_allocates(start, route, site):
    cluster = start(site, route, {"partitions": {"cpu": {"share": {}}, "gpu": {"share": {}}}})
    faults, ran = [], 0
    for _, options, job in random_rounds(cluster, site, 6):
        ran += 1
        if wrong := outside(cluster.decisions()[-1]["footprint"], cluster.holdings(job)):
            faults.append(f"{options}: {wrong}")
    assert not faults, "\n".join(faults)
    assert ran >= 9 * SCALE
