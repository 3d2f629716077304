# SPDX-License-Identifier: GPL-2.0-or-later
"""Under exact totals no mix of jobs exceeds a share, and a job that fits gets what stock Slurm gives it."""
import collections
import re

import pytest

from exact import CONF, NODE, amounts, in_use, is_busy, policy_with, started
from requests_at_random import SCALE, random_options, seeded
from sites import RELEASE, breaches, load_cases, load_site, needs_plugin, shares_of
from sites_at_random import random_site
from test_made_up import options_for
from test_promise import play
from throwaway import Holding

pytestmark = needs_plugin


def as_exact(conf, policy):
    """The site as it is after a switch from ratio."""
    for rules in policy["partitions"].values():
        if "share" in rules:
            rules["totals"] = "exact"
    return re.sub(r"MaxCPUsPerNode=\d+", "", conf), policy


@pytest.mark.parametrize("site,least", [("split", 30), ("nomax", 30)])
def test_the_wrapper_alone_stops_every_known_escape(start_exact, site, least):
    cluster, broken, ran = start_exact(*as_exact(*load_site(site)), route=None), {}, 0
    for case in load_cases("escapes.jsonl", site):
        play(cluster, case["steps"])
        holdings = cluster.holdings()
        ran += len({held.job for held in holdings if held.partition == "cpu"})
        if over := breaches(holdings, shares_of(site)):
            broken[" ; ".join(case["steps"])] = over
        cluster.cancel()
    assert not broken and ran >= least


def tried(cluster, partition, options):
    """What salloc said, and what the job held, as if in partition cpu. It has ended."""
    done = cluster.allocate(f"-p {partition} {options}")
    if not done.job:
        return done, []
    holdings = cluster.holdings(done.job)
    cluster.cancel(done.job)
    return done, [Holding("", "cpu", held.node, held.cpus, held.memory_mb, held.gpus, "")
                  for held in holdings]


def sizes(holdings):
    return sorted((held.cpus, held.memory_mb, held.gpus) for held in holdings)


def faults_beside(cluster, share, requests, seen):
    """Tries each request in partition cpu and in its twin, beside the jobs that run."""
    running = cluster.holdings()
    for options in requests:
        stock, (done, got) = tried(cluster, "stock", options)[1], tried(cluster, "cpu", options)
        fits = stock and not breaches(running + stock, {"cpu": share})
        seen.update(starts=bool(got), fitting=bool(fits), held_back=bool(stock and not fits))
        if over := breaches(running + got, {"cpu": share}):
            yield f"{options}: {over} beside {running}"
        # With no memory option and no default, a job is given some before stock gives it the whole node's.
        elif fits and sizes(got) != sizes(stock) and "names no memory" not in done.text:
            yield f"{options}: {sizes(stock)} became {sizes(got)} beside {running}: {done.text}"


def fill(cluster, share, rng):
    for node in cluster.nodes:
        if cpus := int(share["cpus"] * rng.choice([0, .3, .5, .7])) // 4 * 4:
            cluster.allocate(f"-w {node} -n1 -c{cpus} --mem={int(share['memory_mb'] * rng.uniform(.01, .6))}")


@pytest.mark.parametrize("number", range(2 * SCALE))
def test_random_requests_on_a_made_up_site(start_exact, number):
    rng, faults, seen = seeded("exact", number), [], collections.Counter()
    site = random_site(rng, "ratio")
    cluster = start_exact(*as_exact(site.conf, site.policy), files=site.files)
    for turn in range(3):
        if turn:
            fill(cluster, site.share, rng)
        faults += faults_beside(cluster, site.share, [options_for(site, rng) for _ in range(15)], seen)
        cluster.cancel()
    started(cluster, "-w n1 --mem=1000")
    faults += faults_beside(cluster, site.share, [f"-w n1 --mem={site.share['memory_mb'] - 999}"], seen)
    assert not faults, "\n".join([site.conf, str(site.share), *faults])
    assert seen["starts"] >= 10 and seen["held_back"], seen


SMALL_SHARE = {"cpus": 24, "memory_mb": 40000, "gpus": 0}
# Each of these defeats ratio.
SETTINGS = {"force": ("", "OverSubscribe=FORCE:2"), "yes": ("", "OverSubscribe=YES:2"),
            "gang": ("PreemptMode=GANG\n", "OverSubscribe=FORCE:2"),
            "socket": ("SelectTypeParameters=CR_Socket_Memory\n", "")}


@pytest.mark.parametrize("site", SETTINGS)
def test_the_share_holds_with_oversubscription_and_whole_sockets(start_exact, site):
    setting, option = SETTINGS[site]
    cluster = start_exact(setting + CONF.replace("Default=YES", f"Default=YES {option}"))
    rng = seeded(site)
    jobs = [cluster.allocate(f"-s {random_options(rng, SMALL_SHARE, 0)}").job for _ in range(20 * SCALE)]
    jobs += [cluster.allocate("-s -c4").job for _ in range(13)]
    assert not breaches(cluster.holdings(), {"cpu": SMALL_SHARE})
    assert set(in_use(cluster)) == {"n1", "n2"} and not jobs[-1]


def test_each_shape_has_its_own_share(start_exact):
    conf = CONF.replace(f"NodeName=n[1-2] {NODE}", f"""NodeName=big {NODE}
        NodeName=flat Sockets=1 CoresPerSocket=20 ThreadsPerCore=1 RealMemory=30000 Gres=gpu:t4:2
        NodeName=spec Sockets=4 CoresPerSocket=4 ThreadsPerCore=4 RealMemory=50000 CoreSpecCount=2 \
            MemSpecLimit=2000 Gres=gpu:t4:1 Features=old""")
    rules = {"totals": "exact", "share": {"keep_per_gpu": {"cpus": 4, "memory": 5000}, "gpus": 0},
             "overrides": [{"feature": "old", "share": {"cpus": "50%"}}]}
    cluster = start_exact(conf, policy_with(partitions={"cpu": rules}))
    for node, cpus, memory in (("big", 16, 44000), ("flat", 12, 20000), ("spec", 28, 43000)):
        job = started(cluster, f"-w {node} -c{cpus - 4} --mem={memory - 1000}")
        assert is_busy(cluster, f"-w {node} -c5 --mem=1") and is_busy(cluster, f"-w {node} --mem=1001")
        started(cluster, f"-w {node} -c4 --mem=1000")
        assert amounts(cluster, job) == [(cpus - 4, memory - 1000, 0)]
    cluster.cancel()
    assert cluster.job(started(cluster, "-c20"))["NodeList"] == "spec"
    assert cluster.job(started(cluster, "--mem=43500"))["NodeList"] == "big"


def test_the_wrapper_alone_keeps_exclusive_jobs_off_a_split_node(start_exact):
    conf = CONF.replace("PartitionName=debug", "PartitionName=debug ExclusiveUser=YES")
    rules = {"totals": "exact", "share": {"gpus": 2}}
    cluster = start_exact(conf, policy_with(partitions={"cpu": rules}), route=None)
    for options in ("--exclusive", "--exclusive -G1", "--exclusive=user", "--exclusive=mcs", "-p debug"):
        assert "configuration is not available" in cluster.allocate(options).text, options
    started(cluster, "--gres=gpu:2")
    started(cluster, "-p stock --exclusive=user")


@pytest.mark.skipif(RELEASE < 2405, reason="Slurm has no --exclusive=topo")
def test_a_job_that_takes_a_whole_block_gets_one_without_gpus(start_exact):
    conf = (f"DefMemPerCPU=100\nTopologyPlugin=topology/block\nNodeName=n1 {NODE}\n"
            f"NodeName=n[2-4] {NODE.split(' Gres')[0]}\nPartitionName=all Default=YES Nodes=ALL")
    blocks = "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockSizes=2,4\n"
    cluster = start_exact(conf, {"gpu_nodes": {"keep_per_gpu": {"cpus": 4}}}, files={"topology.conf": blocks})
    assert cluster.job(started(cluster, "--exclusive=topo"))["NodeList"] in ("n3", "n4")
    assert is_busy(cluster, "--exclusive=topo", "bob") and started(cluster, "--gres=gpu:4", "bob")


@pytest.mark.skipif(RELEASE < 2405, reason="Slurm has no RestrictedCoresPerGPU")
def test_a_share_is_made_of_cores_that_are_not_restricted_to_gpu_jobs(start_exact):
    cluster = start_exact(CONF.replace(NODE, f"{NODE} RestrictedCoresPerGPU=1 # GPUs by socket"),
                          policy_with({"cpus": 16}))
    assert amounts(cluster, started(cluster, "-n32")) == [(16, 1600, 0)] * 2


def with_gres(start_exact, types, gres, gpus):
    return start_exact(f"GresTypes={types}\n" + CONF.replace("gpu:a100:4", gres), policy_with({"gpus": gpus}))


def test_a_mig_slice_counts_as_a_gpu_and_any_type_can_be_had(start_exact):
    cluster = with_gres(start_exact, "gpu", "gpu:a100:1,gpu:3g.40gb:2,gpu:1g.10gb:7", 3)
    started(cluster, "-w n1 --gres=gpu:1g.10gb:2")
    assert is_busy(cluster, "-w n1 --gres=gpu:3g.40gb:2")
    started(cluster, "-w n1 --gres=gpu:a100:1")
    assert is_busy(cluster, "-w n1 --gres=gpu:1")
    cluster.cancel()
    started(cluster, "--gpus=1g.10gb:6")
    assert in_use(cluster, key="gpus") == {"n1": 3, "n2": 3}


def test_shards_count_as_the_gpus_that_they_are_on(start_exact):
    cluster = with_gres(start_exact, "gpu,shard", "gpu:a100:4,shard:16", 2)
    started(cluster, "-w n1 --gres=gpu:1")
    for count in (1, 2, 1):
        started(cluster, f"-w n1 --gres=shard:{count}")
    assert is_busy(cluster, "-w n1 --gres=shard:1") and is_busy(cluster, "-w n1 --gres=gpu:1")
    started(cluster, "-p gpu -w n1 --gres=gpu:2")
    for _ in range(8):
        started(cluster, "-w n2 --gres=shard:1")
    assert is_busy(cluster, "-w n2 --gres=shard:1")
    started(cluster, "-p gpu -w n2 --gres=gpu:2")


def test_mps_counts_as_the_gpu_that_it_is_on(start_exact):
    cluster = with_gres(start_exact, "gpu,mps", "gpu:a100:4,mps:400", 2)
    started(cluster, "-w n1 --gres=gpu:1")
    for percent in (30, 70):
        started(cluster, f"-w n1 --gres=mps:{percent}")
    assert is_busy(cluster, "-w n1 --gres=gpu:1")
    started(cluster, "-p gpu -w n1 --gres=gpu:2")
    started(cluster, "-w n2 --gres=gpu:2")
    assert is_busy(cluster, "-w n2 --gres=mps:10")


def test_partitions_under_no_exact_share_get_the_same_cores_as_on_stock(start_exact):
    def placed(cluster):
        rng = seeded("others")
        for _ in range(25 * SCALE):
            cluster.allocate(f"-p stock {random_options(rng, SMALL_SHARE)}")
        return [line.strip() for line in cluster.run("scontrol -d show job").text.splitlines()
                if "CPU_IDs" in line]

    conf = CONF.replace(NODE, f"{NODE} # GPUs by socket")
    on_stock = placed(start_exact(conf, route=None, wrapper=False))
    assert placed(start_exact(conf)) == on_stock and len(on_stock) > 2
