# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap doctor and partcap init."""
import pytest

from examples import NODES, SHARE, activity, set_lines, snapshot

CPU2 = {"name": "cpu2", "nodes": "n[1-2]", "max_cpus_per_node": 152}


def codes(result, breaks):
    return [finding["code"] for finding in result["findings"] if finding["breaks"] == breaks]


@pytest.mark.parametrize("cluster, code, has_mix", [
    (snapshot(cpu={"max_cpus_per_node": None}), "cpu-cap-missing", True),
    (snapshot(cpu={"max_cpus_per_node": 160}), "cpu-cap-too-high", True),
    (snapshot(cpu={"oversubscribe": "force"}), "oversubscribed", True),
    (snapshot(cpu={"oversubscribe": "yes"}), "oversubscribe-allowed", False),
    (snapshot(cpu={"oversubscribe": "exclusive"}), "whole-nodes", False),
    (snapshot(cpu={"suspends": True}), "suspension", True),
    (snapshot(unit="socket"), "allocation-unit", True),
    (snapshot(memory_untracked=True), "memory-not-consumable", False),
    (snapshot(cpu={"def_mem_per_node": 700 * 1024}), "default-over-share", False),
    (snapshot(cpu={"def_mem_per_gpu": 700 * 1024}), "default-over-share", False),
])
def test_what_breaks_the_promise(site, cluster, code, has_mix):
    result = site.set(cluster=cluster).json("doctor", status=1)
    assert codes(result, True) == [code]
    assert [shape["holds"] for shape in result["shapes"]] == [False]
    finding = next(finding for finding in result["findings"] if finding["breaks"])
    assert ("mix" in finding) == has_mix
    assert " ".join(finding["fix"].split()) in " ".join(site.run("doctor").stdout.split())


def test_shares_that_add_up_past_a_node(site):
    site.set({"partitions": {"cpu": {"share": SHARE}, "cpu2": {"share": SHARE}}}, snapshot(more=[CPU2]))
    finding = site.json("doctor", status=1)["findings"][0]
    assert finding["cause"] == "the shares of cpu and cpu2 add up to 304 CPUs, and a node has 192 CPUs"
    assert finding["nodes"] == "n[1-2]" and len(finding["mix"]["jobs"]) == 2


def test_only_the_shape_that_leaks_fails(site):
    small = {**NODES, "names": "s1", "cores": 16, "cpus": 64}
    site.set(cluster=snapshot([NODES, small], cpu={"max_cpus_per_node": 160}))
    assert {shape["nodes"]: shape["holds"] for shape in site.json("doctor")["shapes"]} == {
        "n[1-2]": False, "s1": True}


def test_advice_alone_exits_0(site):
    site.set({"mode": "warn", "partitions": {"cpu": {"share": SHARE}}},
             snapshot(def_mem_per_cpu=None, gpu={"def_mem_per_cpu": 4096}))
    result = site.json("doctor", "--jobs", site.write("jobs", activity(submit_plugins="")), status=0)
    assert set(codes(result, False)) == {"memory-default-missing", "uncapped-partition", "not-enforced",
                                         "plugin-not-loaded"}


def test_a_lost_gpu_and_nodes_drained_for_their_gres(site):
    flat = {"names": "g[1-4]", "sockets": 80, "cores": 1, "threads": 1, "cpus": 80, "memory_mb": 512000,
            "gres": "gpu:v100:8"}
    site.set({"partitions": {"cpu": {"share": {"cpus": 48, "memory": "192G"}}}},
             snapshot([flat, {**flat, "names": "g5", "gres": "gpu:v100:7"}], cpu={"max_cpus_per_node": 48}))
    reason = "gres/gpu count reported lower than configured (7 < 8)"
    nodes = [{"name": "g1", "out_of_service": True, "reason": "new fans"},
             *({"name": name, "out_of_service": True, "reason": reason} for name in ("g2", "g3"))]
    site.write("jobs", activity(nodes=nodes, select_type="select/cons_res"))
    result = site.json("doctor", "--jobs", "jobs", status=1)
    found = {finding["code"]: finding for finding in result["findings"]}
    assert {one["nodes"]: one["node"]["gpus"] for one in result["shapes"]} == {"g[1-4]": 8, "g5": 7}
    assert found["fewer-gpus"]["nodes"] == "g5"
    assert found["gres-mismatch"]["nodes"] == "g[2-3]" and reason in found["gres-mismatch"]["cause"]
    assert "select-cons-res" in found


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
