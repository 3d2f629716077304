# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap init, where it proposes gpu_nodes."""
import os
import random

import pytest

from examples import HOSTILE, NODES, snapshot
from past import job, sacct

MAIN = {"name": "main", "max_cpus_per_node": None, "max_mem_per_cpu": None}
T4 = {**NODES, "names": "t1", "gres": "gpu:t4:2"}


def one_partition(nodes=(NODES,), main=None, **more):
    cluster = snapshot(nodes, cpu={**MAIN, **(main or {})}, **more)
    del cluster["partitions"][1]
    return cluster


@pytest.fixture
def site(site):
    return site.set(cluster=one_partition())


def gpu_job(node, hours, cpus, gigabytes, gpus=1):
    return job(node, hours, cpus, gigabytes, gpus, "main")


def propose(site, *jobs, words=()):
    result = site.json("init", *words, *["-"] * bool(jobs), stdin=sacct(*jobs), status=0)
    result["prose"] = " ".join(result["text"].replace("//", " ").split())
    return result


def test_the_keep_of_each_type_is_what_its_jobs_held(site):
    site.set(cluster=one_partition([NODES, T4, {**NODES, "names": "v1", "gres": "gpu:v100:2"}]))
    result = propose(site, gpu_job("n1", (0, 100), 48, 400, 4), gpu_job("t1", (0, 10), 4, 16),
                     *[gpu_job("n2", (0, .1), 2, 8)] * 50, job("n2", (0, 900), 100, 900, partition="main"))
    assert result["policy"] == {
        "version": 1, "mode": "dry-run", "decision_log": "/var/log/slurm/partcap.jsonl",
        "gpu_nodes": {"keep_per_gpu": {"cpus": 12, "memory": "100G"}, "ready": "10%",
                      "overrides": [{"gpu_type": "t4", "keep_per_gpu": {"cpus": 4, "memory": "16G"}}]}}
    assert [(row["gpu_type"], row["gpu_hours"], row["cpus"]["p50"]) for row in result["held_per_gpu"]] == [
        (None, 415, 12), ("h100", 405, 12), ("t4", 10, 4)]
    assert "t4: 1 job, 10.0 GPU-hours CPUs 4.0 4.0 4.0 4.0 4.0 4.0 memory 16.0G" in result["prose"]
    assert "144 CPUs, 607.35G on 2 nodes like n1" in result["prose"]


def test_a_history_needs_neither_nodes_nor_times(site):
    text = "JobID|Partition|Elapsed|AllocTRES\n1|main|02:00:00|cpu=20,gres/gpu=2,mem=60G,node=1\n"
    assert site.json("init", "-", stdin=text)["policy"]["gpu_nodes"]["keep_per_gpu"] == {
        "cpus": 10, "memory": "30G"}


@pytest.mark.parametrize("node, main, words, keep, source", [
    ({}, {}, [], (16, "83G"), "a guess"),
    ({"gres": "gpu:16"}, {}, [], (8, "41G"), "a guess"),
    ({}, {"def_cpu_per_gpu": 6, "def_mem_per_gpu": 51200}, [], (6, "50G"), "DefCpuPerGPU"),
    ({"restricted_cores_per_gpu": 10}, {}, [], (20, "104G"), "RestrictedCoresPerGPU"),
    ({}, {"max_cpus_per_node": 152, "max_mem_per_cpu": 4096}, [], (10, "102234M"), "present limit"),
    ({}, {"max_cpus_per_node": 152, "max_mem_per_cpu": 6700}, [], (10, "52G"), "the same part of the node"),
    ({}, {"max_cpus_per_node": 152}, ["--keep-cpus", "3", "--keep-memory", "1G"], (3, "1G"), "--keep-cpus")])
def test_without_a_history_it_says_where_the_numbers_come_from(site, node, main, words, keep, source):
    result = propose(site.set(cluster=one_partition([{**NODES, **node}], main)), words=words)
    assert tuple(result["policy"]["gpu_nodes"]["keep_per_gpu"].values()) == keep
    assert source in result["prose"].split("A GPU keeps")[1] and "no history" in result["prose"]


@pytest.mark.parametrize("node, main, held, cpus", [
    ({"restricted_cores_per_gpu": 10}, {}, 2, 20), ({}, {"def_cpu_per_gpu": 6}, 2, 6), ({}, {}, 190, 48)])
def test_the_keep_suits_slurms_settings_and_the_nodes(site, node, main, held, cpus):
    site.set(cluster=one_partition([{**NODES, **node}], main))
    result = propose(site, gpu_job("n1", (0, 1), held, 32))
    assert result["policy"]["gpu_nodes"]["keep_per_gpu"]["cpus"] == cpus


@pytest.mark.parametrize("cluster, lends", [
    (snapshot(), False), (snapshot(cpu={"def_cpu_per_gpu": 4}), False),
    (snapshot(cpu={"max_cpus_per_node": 192}), True),
    (snapshot(cpu=MAIN, gpu={"max_cpus_per_node": 40}, slurm_release=2205), True),
    (snapshot(cpu=MAIN, more=[{"name": "test", "nodes": "n1", "max_cpus_per_node": 10}]), True),
    (one_partition([{**NODES, "restricted_cores_per_gpu": 4}]), False)])
def test_ready_is_proposed_unless_the_site_caps_its_cpu_jobs(site, cluster, lends):
    result = propose(site.set(cluster=cluster))
    assert ("ready" in result["policy"]["gpu_nodes"]) == lends
    assert "UNLIMITED" not in str(result["slurm_conf"])


def test_per_gpu_is_enforced_only_where_gpu_jobs_cost_much(site):
    greedy = [gpu_job(node, (0, 10), 190, 8) for node in ("n1", "n2")]
    part = {"cpus": 48, "memory": "257882M"}
    logs = {"main": {"per_gpu": part, "modes": {"per_gpu": "dry-run"}}}
    assert propose(site)["policy"]["partitions"] == propose(site, *greedy)["policy"]["partitions"] == logs
    result = propose(site, *greedy, gpu_job("n1", (0, 10, 11), 8, 8))
    assert result["policy"]["partitions"] == {"main": {"per_gpu": part}}
    site.set(result["text"])
    assert [site.json("explain", "--", "--mem=8G", *options)["verdict"]
            for options in (["-c190", "--gres=gpu:1"], ["-c48", "--gres=gpu:1"], ["-c190"])] == [
                "reject", "accept", "accept"]
    site.set(cluster=one_partition([{**NODES, "gres": "gpu:1"}]))
    assert "partitions" not in propose(site)["policy"]


@pytest.mark.parametrize("tier, borrows", [(1, True), (2, False)])
def test_a_partition_that_is_preempted_borrows_and_keeps_its_gpus(site, tier, borrows):
    spare = {"name": "spare", "nodes": "n[1-2]", "priority_tier": tier, "preempt_mode": "requeue"}
    result = propose(site.set(cluster=one_partition(main={"priority_tier": 2}, more=[spare],
                                                    preempt_type="partition_prio", backfills=True)))
    assert result["policy"]["partitions"]["spare"].get("borrows", False) == borrows
    assert site.set(result["text"]).json("explain", "--", "-pspare", "--gres=gpu:4")["verdict"] == "accept"


def test_without_a_default_a_gpu_job_gets_the_memory_limit(site):
    site.set(cluster=one_partition(main={"max_mem_per_cpu": 3000}, def_mem_per_cpu=None))
    result = propose(site, gpu_job("n1", (0, 1), 2, 1))
    assert result["policy"]["gpu_nodes"]["keep_per_gpu"]["memory"] == "6000M"


def test_no_memory_is_kept_where_slurm_knows_none(site):
    site.set(cluster=one_partition([{**NODES, "memory_mb": 1}], memory_untracked=True, def_mem_per_cpu=None))
    result = propose(site)
    assert result["policy"]["gpu_nodes"]["keep_per_gpu"] == {"cpus": 16} and "RealMemory" in result["prose"]
    assert "RealMemory" in site.refusal("init", "--keep-memory", "1G")


def test_a_controller_that_cannot_have_the_wrapper_gets_shares_by_partition(site):
    result = propose(site.set(cluster=snapshot(uses_cons_res=True)), gpu_job("n1", (0, 1), 12, 100))
    assert result["policy"]["partitions"]["cpu"]["share"] == {"cpus": 144, "memory": "607G", "gpus": 0}
    assert "gpu_nodes" not in result["policy"] and "another SelectType" in result["prose"]


def test_bad_input_is_named(site):
    assert "no node has more than 48 CPUs for each GPU" in site.refusal("init", "--keep-cpus", "49")
    assert "gone.txt: cannot read" in site.refusal("init", "gone.txt")
    assert "partcap init > FILE" in site.refusal("init", "partcap.json")
    assert "AccountingStorageTRES" in propose(site, job("n1", (0, 1), 2, 8))["prose"]
    assert "WARNING: 1 row" in propose(site, *(gpu_job("n1", (0, 1), cpus, 8) for cpus in "2x"))["prose"]
    assert "nothing to split" in site.set(cluster=one_partition([{**NODES, "gres": ""}])).refusal("init")


def test_names_stay_text(site):
    name = HOSTILE.replace("\x1b", "").replace("\u009b", "") + "*/"
    result = propose(site.set(cluster=one_partition(main={"name": name})))
    assert list(result["policy"]["partitions"]) == [name]


def random_cluster(rng):
    nodes = []
    for number in range(rng.randint(1, 4)):
        cores, threads = rng.choice([4, 7, 16, 48]), rng.choice([1, 2])
        gres = rng.choice(["gpu:1", "gpu:4", "gpu:a100:8", "gpu:a100:2,gpu:t4:2", "gpu:t4:3,shard:30",
                           "gpu:3g.40gb:2,gpu:1g.10gb:2", *[""] * number])
        nodes.append({"names": f"n{number}", "sockets": 2, "cores": cores, "threads": threads, "gres": gres,
                      "cpus": 2 * cores * threads, "memory_mb": rng.choice([64000, 191000, 1031530])})
    tiers = [{"priority_tier": 1, "preempt_mode": "requeue"}, {"priority_tier": 2}, {"priority_tier": 2}]
    settings = [{}, {}, {"max_cpus_per_node": 8}, {"def_cpu_per_gpu": 1}, {"def_mem_per_gpu": 6000},
                {"max_mem_per_cpu": 4000}, {"oversubscribe": "yes"}]
    names = rng.sample(["cpu", "gpu", "short", "lab"], rng.randint(1, 4))
    partitions = [{"name": name, "default": name == names[0], **rng.choice(tiers), **rng.choice(settings),
                   "nodes": ",".join(node["names"] for node in nodes[:rng.randint(1, 4)])} for name in names]
    return {**snapshot(nodes, def_mem_per_cpu=1000, backfills=True, slurm_release=rng.choice([2205, 2411]),
                       preempt_type="partition_prio", wrapper="works"), "partitions": partitions}


@pytest.mark.parametrize("number", range(20 * int(os.environ.get("SCALE", "1"))))
def test_doctor_passes_the_proposal(site, number):
    rng = random.Random(f"{os.environ.get('SEED', '1')} {number}")
    cluster = random_cluster(rng)
    jobs = [job("n0", (0, 1), rng.randint(1, 8), rng.randint(1, 60), 1, cluster["partitions"][0]["name"])]
    result = propose(site.set(cluster=cluster), *jobs * (number % 2))
    assert (result["slurm_conf"], result["other_changes"]) == (["JobSubmitPlugins=partcap"], [])
    for partition in cluster["partitions"]:
        if f"PartitionName={partition['name']} MaxCPUsPerNode=UNLIMITED" in result["text"]:
            assert result["policy"]["partitions"][partition["name"]]["share"] == {"cpus": 8}
            del partition["max_cpus_per_node"]
    site.set(result["text"].replace('"mode": "dry-run"', '"mode": "enforce"'), cluster)
    site.json("doctor", status=0)
