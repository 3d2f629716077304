# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap init."""
import pytest

from examples import NODES, SHARE, set_lines, snapshot
from test_doctor import CPU2

UNCAPPED = {"max_cpus_per_node": None, "max_mem_per_cpu": None}
PLAIN = {**NODES, "names": "big1", "gres": "", "memory_mb": 2000000}


def test_init_keeps_the_limits_that_a_site_has(site):
    result = site.json("init", status=0)
    assert result["policy"]["mode"] == "dry-run"
    assert result["policy"]["partitions"]["cpu"]["share"] == {**SHARE, "gpus": 0}
    assert result["policy"]["partitions"]["gpu"]["require_gpu"] is True
    assert result["slurm_conf"] == ["JobSubmitPlugins=partcap"]
    assert site.run("init").stdout == result["text"]


def test_init_keeps_what_is_asked_for_each_gpu(site):
    result = site.json("init", "--keep-cpus", "12", "--keep-memory", "100G")
    assert result["policy"]["partitions"]["cpu"]["share"] == {"cpus": 144, "memory": "607G", "gpus": 0}
    assert "PartitionName=cpu MaxCPUsPerNode=144" in result["slurm_conf"]


@pytest.mark.parametrize("nodes, more", [
    ([NODES], []), ([NODES], [CPU2]),
    ([NODES, {**NODES, "names": "s1", "cores": 9, "threads": 4, "cpus": 72, "memory_mb": 250000}], [])])
def test_proposal_holds_once_its_lines_are_set(site, nodes, more):
    cluster = snapshot(nodes, cpu={"max_cpus_per_node": None, "max_mem_per_cpu": None}, more=more)
    result = site.set(cluster=cluster).json("init", "--totals", "ratio")
    site.set(result["text"]).json("doctor", status=1)
    set_lines(cluster, result["slurm_conf"])
    site.set(cluster=cluster).json("doctor", status=0)


def test_init_says_why_it_has_no_proposal(site):
    assert "nothing is left for partition cpu" in site.refusal("init", "--keep-cpus", "48")
    assert '"batch"' in site.refusal("init", "--cpu-partitions", "batch")
    assert "nothing to split" in site.set(cluster=snapshot([{**NODES, "gres": ""}])).refusal("init")


def test_the_only_way_to_the_gpus_stays_open(site):
    cluster = snapshot([NODES, PLAIN], cpu={"name": "main", **UNCAPPED}, gpu={"name": "lowprio"})
    result = site.set(cluster=cluster).json("init")
    prose = " ".join(result["text"].replace("//", "").split())
    assert "no partition for GPU jobs" in prose and "PartitionName=gpu Nodes=n[1-2]" in prose
    site.set(result["text"])
    assert site.json("explain", "--", "--gres=gpu:4", "-c8", "--mem=8G")["verdict"] != "reject"


@pytest.mark.parametrize("totals", ["ratio", "exact"])
def test_nodes_without_gpus_keep_their_memory(site, totals):
    text = site.set(cluster=snapshot([NODES, PLAIN], cpu=UNCAPPED)).json("init", "--totals", totals)["text"]
    assert ("WARNING: its nodes without GPUs" in text) == (totals == "ratio")
    site.set(text, snapshot([NODES, PLAIN], cpu={**UNCAPPED, "max_cpus_per_node": 144}))
    assert site.json("explain", "--", "-w", "big1", "-c8", "--mem=1900G")["verdict"] != "reject"


def test_a_job_at_the_sites_own_memory_for_a_cpu_is_not_rewritten(site):
    node = {**NODES, "cores": 20, "threads": 1, "cpus": 40, "memory_mb": 385100}
    cpu = {"max_cpus_per_node": None, "def_mem_per_cpu": 9627, "max_mem_per_cpu": 9627}
    cluster = snapshot([node], cpu=cpu)
    result = site.set(cluster=cluster).json("init")
    set_lines(cluster, result["slurm_conf"])
    site.set(result["text"], cluster)
    assert site.json("explain", "--", "-n8", "--mem-per-cpu=9627")["verdict"] == "accept"


@pytest.mark.parametrize("words, cpu, share", [
    (["--keep-cpus", "2", "--keep-memory", "10G"], {}, {"cpus": 184, "memory": "967G"}),
    ([], {}, SHARE),
    ([], UNCAPPED, {"cpus": 160, "memory": "807G"})])
def test_the_sources_of_a_share_count_in_the_manuals_order(site, words, cpu, share):
    site.set(cluster=snapshot(cpu=cpu, gpu={"def_cpu_per_gpu": 8, "def_mem_per_gpu": 51200}))
    assert site.json("init", *words)["policy"]["partitions"]["cpu"]["share"] == {**share, "gpus": 0}


def test_a_mig_slice_keeps_its_fraction(site):
    site.set(cluster=snapshot([{**NODES, "gres": "gpu:3g.40gb:4,gpu:1g.10gb:2"}], cpu=UNCAPPED))
    assert site.json("init", "--keep-cpus", "14")["policy"]["partitions"]["cpu"]["share"]["cpus"] == 164


def test_cpu_partitions_on_the_same_nodes_get_one_share(site):
    rules = site.set(cluster=snapshot(more=[CPU2])).json("init")["policy"]["partitions"]
    assert rules["cpu2"] == {"shares_with": "cpu"}
    assert (rules["cpu"]["totals"], rules["cpu"]["share"]["cpus"]) == ("exact", 152)


def test_a_preemptible_partition_borrows(site):
    spare = {"name": "spare", "nodes": "n[1-2]", "priority_tier": 2, "preempt_mode": "requeue"}
    tier = {"priority_tier": 2}
    result = site.set(cluster=snapshot(cpu=tier, gpu=tier, more=[spare], preempt_type="partition_prio",
                                       backfills=True, scheduler_parameters="")).json("init")
    assert result["policy"]["partitions"]["spare"] == {"borrows": True}
    assert result["policy"]["partitions"]["cpu"]["share"]["cpus"] == 152
    assert "PartitionName=spare PriorityTier=1" in result["slurm_conf"]


def test_token_names_with_one_gres_id_get_no_lines(site):
    site.set({"partitions": {name: {"totals": "gres", "share": {"cpus": 32, "gpus": 2}}
                             for name in ("cpu", "gpu")}})
    text = site.run("init", "--policy", "policy.json").stdout
    assert "GresTypes" not in text and "partcap_cpu_gpu" in text and "partcap_gpu_cpu" in text
    assert "token-ids-collide" in site.run("doctor").stdout


def test_a_default_that_gives_the_gpus_all_memory_is_lowered(site):
    result = site.set(cluster=snapshot(cpu=UNCAPPED, gpu={"def_mem_per_gpu": 257000})).json("init")
    assert result["policy"]["partitions"]["cpu"]["share"] == {"cpus": 144, "memory": "755G", "gpus": 0}
    assert "PartitionName=gpu DefMemPerGPU=64602" in result["slurm_conf"]
