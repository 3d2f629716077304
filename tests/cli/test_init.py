# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap init, where it proposes shares by partition."""
import pytest

from examples import NODES, SHARE, set_lines, snapshot
from test_doctor import CPU2

RATIO = ("--totals", "ratio")
UNCAPPED = {"max_cpus_per_node": None, "max_mem_per_cpu": None}
PLAIN = {**NODES, "names": "big1", "gres": "", "memory_mb": 2000000}


def rules_of(site, *words):
    return site.json("init", *words)["policy"]["partitions"]


def verdict(site, options):
    return site.json("explain", "--", *options.split())["verdict"]


def test_init_keeps_the_limits_that_a_site_has(site):
    result = site.json("init", *RATIO, status=0)
    assert result["policy"]["mode"] == "dry-run"
    assert result["policy"]["partitions"]["cpu"]["share"] == {**SHARE, "gpus": 0}
    assert result["policy"]["partitions"]["gpu"]["require_gpu"] is True
    assert result["slurm_conf"] == ["JobSubmitPlugins=partcap"]
    assert site.run("init", *RATIO).stdout == result["text"]


def test_init_keeps_what_is_asked_for_each_gpu(site):
    result = site.json("init", *RATIO, "--keep-cpus", "12", "--keep-memory", "100G")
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
    assert "nothing is left for partition cpu" in site.refusal("init", *RATIO, "--keep-cpus", "48")
    assert '"batch"' in site.refusal("init", "--cpu-partitions", "batch")
    site.set(cluster=snapshot([{**NODES, "gres": ""}]))
    assert "nothing to split" in site.refusal("init", *RATIO)


def test_the_only_way_to_the_gpus_stays_open(site):
    cluster = snapshot([NODES, PLAIN], cpu={"name": "main", **UNCAPPED}, gpu={"name": "lowprio"})
    result = site.set(cluster=cluster).json("init", *RATIO)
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
    result = site.set(cluster=cluster).json("init", *RATIO)
    set_lines(cluster, result["slurm_conf"])
    site.set(result["text"], cluster)
    assert site.json("explain", "--", "-n8", "--mem-per-cpu=9627")["verdict"] == "accept"


@pytest.mark.parametrize("words, cpu, share", [
    (["--keep-cpus", "2", "--keep-memory", "10G"], {}, {"cpus": 184, "memory": "967G"}),
    ([], {}, SHARE),
    ([], UNCAPPED, {"cpus": 160, "memory": "807G"})])
def test_the_sources_of_a_share_count_in_the_manuals_order(site, words, cpu, share):
    site.set(cluster=snapshot(cpu=cpu, gpu={"def_cpu_per_gpu": 8, "def_mem_per_gpu": 51200}))
    assert rules_of(site, *RATIO, *words)["cpu"]["share"] == {**share, "gpus": 0}


def test_a_mig_slice_keeps_its_fraction(site):
    site.set(cluster=snapshot([{**NODES, "gres": "gpu:3g.40gb:4,gpu:1g.10gb:2"}], cpu=UNCAPPED))
    assert rules_of(site, *RATIO, "--keep-cpus", "14")["cpu"]["share"]["cpus"] == 164


def test_cpu_partitions_on_the_same_nodes_get_one_share(site):
    site.set(cluster=snapshot(more=[CPU2]))
    rules = site.json("init", "--cpu-partitions", "cpu,cpu2")["policy"]["partitions"]
    assert rules["cpu2"] == {"shares_with": "cpu"}
    assert (rules["cpu"]["totals"], rules["cpu"]["share"]["cpus"]) == ("exact", 152)


def test_a_preemptible_partition_borrows(site):
    spare = {"name": "spare", "nodes": "n[1-2]", "priority_tier": 2, "preempt_mode": "requeue"}
    tier = {"priority_tier": 2}
    result = site.set(cluster=snapshot(cpu=tier, gpu=tier, more=[spare], preempt_type="partition_prio",
                                       backfills=True, scheduler_parameters="")).json("init", *RATIO)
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
    site.set(cluster=snapshot(cpu=UNCAPPED, gpu={"def_mem_per_gpu": 257000}))
    result = site.json("init", *RATIO)
    assert result["policy"]["partitions"]["cpu"]["share"] == {"cpus": 144, "memory": "755G", "gpus": 0}
    assert "PartitionName=gpu DefMemPerGPU=64602" in result["slurm_conf"]


def test_a_cap_that_limits_nothing_does_not_mark_a_cpu_partition(site):
    quad = {"name": "quad", "default": None, "max_cpus_per_node": 192}
    assert "(quad, gpu) is for CPU jobs" in site.set(cluster=snapshot(cpu=quad)).refusal("init", *RATIO)


@pytest.mark.parametrize("words, gpus", [(RATIO, None), (("--cpu-partitions", "general"), 0)])
def test_a_guess_takes_no_gpu_from_a_partition(site, words, gpus):
    site.set(cluster=snapshot(cpu={"name": "general"}))
    assert rules_of(site, *words)["general"]["share"].get("gpus") == gpus


def test_a_limit_is_lifted_only_for_an_equal_one(site):
    test = {"name": "test", "nodes": "n[1-2]", "max_cpus_per_node": 100}
    site.set(cluster=snapshot([NODES, PLAIN], cpu={"max_cpus_per_node": 152}, gpu={"max_cpus_per_node": 40},
                              more=[test], max_mem_per_cpu=8000))
    result = site.json("init", "--totals", "exact")
    assert sorted(result["slurm_conf_once_enforced"]) == [
        f"PartitionName={name} MaxCPUsPerNode=UNLIMITED" for name in ("cpu", "gpu")]
    assert "MaxCPUsPerNode of partition test" in result["limits_kept"]
    assert "UNLIMITED" not in str(result["slurm_conf"]) and "MaxMemPerCPU=0" not in result["text"]
    site.set(result["text"], snapshot([NODES, PLAIN], cpu=UNCAPPED))
    assert [verdict(site, f"{job} -N1 --mem=8G") for job in (
        "-pgpu -G1 -c40", "-pgpu -G1 -c42", "-w big1 -c152", "-w big1 -c154")] == ["accept", "reject"] * 2


def test_under_ratio_per_gpu_takes_the_place_of_a_gpu_partitions_cap(site):
    result = site.set(cluster=snapshot(gpu={"max_cpus_per_node": 40})).json("init", *RATIO)
    assert result["policy"]["partitions"]["gpu"] == {"require_gpu": True, "per_gpu": {"cpus": 10}}
    assert result["slurm_conf_once_enforced"] == ["PartitionName=gpu MaxCPUsPerNode=UNLIMITED"]


@pytest.mark.parametrize("cpu, shares", [(UNCAPPED, [96, 96]), ({}, [152, 40])])
def test_a_moved_cap_and_the_cpu_share_fit_the_node(site, cpu, shares):
    rules = rules_of(site.set(cluster=snapshot(cpu=cpu, gpu={"max_cpus_per_node": 96})), "--totals", "exact")
    assert [rules[name]["share"]["cpus"] for name in ("cpu", "gpu")] == shares


def test_restricted_cores_are_not_in_the_share(site):
    site.set(cluster=snapshot([{**NODES, "restricted_cores_per_gpu": 20}], cpu=UNCAPPED))
    assert rules_of(site, "--totals", "exact")["cpu"]["share"]["cpus"] == 32


@pytest.mark.parametrize("totals", ["ratio", "exact"])
def test_a_node_with_nothing_to_spare_gets_no_cpu_job(site, totals):
    nodes = [NODES, {**NODES, "names": "dense", "gres": "gpu:h100:16"}]
    site.set(cluster=snapshot(nodes, cpu=UNCAPPED))
    site.set(site.json("init", "--totals", totals, "--keep-cpus", "12")["text"])
    assert (verdict(site, "-w n1 -c100 --mem=8G"), verdict(site, "-w dense")) == ("accept", "reject")


def test_ratio_names_the_nodes_that_a_small_one_holds_back(site):
    nodes = [{**NODES, "names": "tiny", "cores": 4, "cpus": 16, "gres": "gpu:1"}, NODES]
    text = site.set(cluster=snapshot(nodes, cpu=UNCAPPED)).json("init", *RATIO)["text"]
    assert "WARNING: nodes like n1 could spare 144 CPUs" in text


def test_memory_that_slurm_does_not_know_is_not_capped(site):
    site.set(cluster=snapshot([{**NODES, "memory_mb": 1}], cpu=UNCAPPED, memory_untracked=True))
    assert rules_of(site, *RATIO)["cpu"]["share"] == {"cpus": 144, "gpus": 0}


def test_exact_totals_get_no_advice_for_a_site_without_them(site):
    site.set(cluster=snapshot(cpu=UNCAPPED, backfills=True, wrapper="absent"))
    result = site.json("init", "--totals", "exact")
    assert "bf_job_part_count_reserve" not in result["text"] and result["other_changes"] == []


def test_exact_totals_on_one_partition_are_gpu_nodes(site):
    site.set(cluster=snapshot(cpu={"name": "main", **UNCAPPED}, gpu={"name": "lowprio"}))
    assert "gpu_nodes" in site.json("init", "--totals", "exact")["policy"]
