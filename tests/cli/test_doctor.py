# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap doctor."""
import json
import re
from pathlib import Path

import pytest

from examples import NODES, SHARE, activity, snapshot

FOR_GPUS = {"require_gpu": True, "per_gpu": {"cpus": 10, "memory": "99G"}}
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


def test_a_share_that_only_limits_gpu_jobs_is_no_worse_than_none(site):
    site.set({"partitions": {"cpu": {"share": SHARE},
                             "gpu": {"require_gpu": True, "totals": "exact", "share": {"cpus": 96}}}})
    assert "shares-exceed-node" in codes(site.json("doctor", status=0), False)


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
                                         "plugin-not-loaded", "gpu-job-strands-gpus"}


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


def test_a_job_of_the_mix_names_its_node_once(site):
    mix = site.set(cluster=snapshot(cpu={"max_cpus_per_node": None})).json("doctor")["findings"][0]["mix"]
    assert [job.count("--nodelist") for job in mix["jobs"]] == [1, 1]


def examined(site, rules=None, gpu=None, parameters="bf_max_job_part=50,bf_interval=15", **settings):
    site.set({"partitions": {"cpu": {"share": SHARE, **(rules or {})}, "gpu": FOR_GPUS}},
             snapshot(cpu={"priority_tier": 1, **settings.pop("cpu", {})},
                      gpu={"priority_tier": 1, **(gpu or {})},
                      **{"backfills": True, "scheduler_parameters": parameters, **settings}))
    return site.json("doctor")


@pytest.mark.parametrize("given, advice", [
    ({}, ["backfill-plans-whole-nodes"]),
    ({"parameters": "bf_job_part_count_reserve=1"}, ["backfill-depth"]),
    ({"gpu": {"priority_tier": 2}}, ["backfill-plans-whole-nodes", "tiers-unequal"]),
    ({"backfills": None, "kill_wait": 30}, ["backfill-missing"])])
def test_advice_where_one_side_can_keep_the_other_waiting(site, given, advice):
    result = examined(site, **given)
    assert (codes(result, True), codes(result, False)) == ([], advice)
    assert [result["promises"][key]["answer"] for key in ("share", "busy")] == ["holds", "at-risk"]


def test_exact_totals_keep_all_three_promises_only_with_the_wrapper(site):
    exact = {"rules": {"totals": "exact"}, "cpu": {"max_cpus_per_node": None, "max_mem_per_cpu": None}}
    for wrapper, answers in ("works", ["holds"] * 3), ("absent", ["fails", "fails", "at-risk"]):
        promises = examined(site, **exact, wrapper=wrapper)["promises"]
        assert [promise["answer"] for promise in promises.values()] == answers
    assert examined(site, **exact)["promises"]["share"]["answer"] == "unknown"


def test_limits_that_exact_totals_no_longer_need_are_named(site):
    result = examined(site, {"totals": "exact"}, wrapper="works")
    assert codes(result, False) == ["cpu-cap-leftover", "memory-limit-leftover"]


def test_a_socket_cap_below_the_share_is_named(site):
    assert "share-unreachable" in codes(examined(site, cpu={"max_cpus_per_socket": 40}), False)


def test_turns_need_a_shorter_interval_and_no_bf_max_job_part(site):
    exact = {"rules": {"totals": "exact"}, "cpu": {"max_cpus_per_node": None, "max_mem_per_cpu": None},
             "wrapper": "works"}
    result = examined(site, **{**exact, "cpu": dict(exact["cpu"])}, parameters=None)
    assert [(one["code"], one["fix"]) for one in result["findings"]] == [
        ("backfill-interval", "give SchedulerParameters bf_interval=15")]
    assert result["promises"]["busy"]["answer"] == "holds"
    result = examined(site, **exact, parameters="bf_interval=60", slurm_release=2205)
    assert not result["findings"]
    assert re.search("each every 120 s .* in its side's turn", result["promises"]["busy"]["message"])


def test_one_gpu_job_can_strand_the_other_gpus_until_the_fix_is_made(site):
    policy = {"partitions": {"cpu": {"share": {**SHARE, "gpus": 0}}, "gpu": {"require_gpu": True}}}
    finding, = site.set(policy).json("doctor")["findings"]
    assert finding["code"] == "gpu-job-strands-gpus"
    policy["partitions"]["gpu"]["per_gpu"] = json.loads(finding["fix"].partition("such as ")[2])
    assert policy["partitions"]["gpu"] == FOR_GPUS and not site.set(policy).json("doctor")["findings"]


@pytest.mark.parametrize("plugins, fix, share", [
    ("partcap,lua", "lua,partcap", "at-risk"),
    ("job_submit/partcap,throttle,job_submit/partition", "throttle,job_submit/partition,partcap", "at-risk"),
    ("lua,all_partitions", "all_partitions,lua", "at-risk"),
    ("lua,partcap,require_timelimit", None, "holds")])
def test_a_later_submit_plugin_can_undo_the_verdict(site, plugins, fix, share):
    result = site.json("doctor", "--jobs", site.write("jobs", activity(submit_plugins=plugins)))
    assert [one["fix"] for one in result["findings"] if one["code"] == "plugin-not-last"] == (
        [f"in slurm.conf set JobSubmitPlugins={fix}"] if fix else [])
    assert result["promises"]["share"]["answer"] == share


@pytest.mark.parametrize("plugins", ["partcap", "lua", ""])
def test_plugindir_is_advised_only_on_the_lua_route(site, plugins):
    site.set({"partitions": {"cpu": {"share": SHARE, "totals": "exact"}}}, snapshot(wrapper="absent"))
    said = site.run("doctor", "--jobs", site.write("jobs", activity(submit_plugins=plugins))).stdout
    assert "[wrapper-missing]" in said and ("PluginDir" in said) == (plugins == "lua")


def test_mode_off_is_no_trial(site):
    result = site.set({"mode": "off", "partitions": {"cpu": {"share": SHARE}}}).json("doctor", status=0)
    assert [promise["answer"] for promise in result["promises"].values()] == ["off"] * 3
    assert not result["findings"] and "Not yet" not in site.run("doctor").stdout


def test_a_trial_is_one_finding_and_a_partition_without_a_share_is_not_named(site):
    site.set({"mode": "dry-run", "partitions": {"cpu": {"share": {**SHARE, "gpus": 0}}, "gpu": FOR_GPUS}})
    said = site.run("doctor").stdout
    assert said.startswith("Does the share hold?\n  Not yet") and said.count("[not-enforced]") == 1
    assert not re.search(r"\bgpu\b", said)


def test_reserved_cores_are_outside_a_share_without_the_wrapper(site):
    site.write("jobs", activity(core_reservations=[{"name": "course", "nodes": "n2"}]))
    found = {one["code"]: one for one in site.json("doctor", "--jobs", "jobs")["findings"]}
    assert found["cores-reserved"]["nodes"] == "n2" and "course" in found["cores-reserved"]["cause"]


@pytest.mark.parametrize("command, words", [("doctor", []), ("explain", []), ("status", ["--jobs", "jobs"])])
def test_a_newer_slurm_gets_a_note(site, command, words):
    site.write("jobs", activity())
    for release, count in (2605, 0), (2711, 1):
        notes = site.set(cluster=snapshot(slurm_release=release)).json(command, *words)["notes"]
        assert sum("is newer than" in note for note in notes) == count


def test_each_code_has_one_row_in_the_table_of_promises():
    files = [*Path("lib/limits/site").glob("audit*.c"), *Path("cli/doctor").glob("*.c")]
    source = "".join(file.read_text() for file in files if file.name != "promises.c")
    calls = re.findall(r"(?s)\b(?:audit_found|checkup_add)\((.*?);", source)
    used = {code for call in calls for code in re.findall(r'[,?:]\s+"([a-z]+(?:-[a-z]+)+)"', call)}
    used |= {code for call in calls for code in re.findall(r'^[^"]*, "([a-z]+)",', call)}
    used |= set(re.findall(r'"(tokens-[a-z-]+)"', source))
    rows = re.findall(r'\{"([a-z-]+)", [A-Z_]+\}', Path("cli/doctor/codes.h").read_text())
    assert sorted(rows) == sorted(used)


@pytest.mark.parametrize("setting, key", [("ExclusiveUser", "exclusive_user"),
                                          ("ExclusiveTopo", "exclusive_topo")])
def test_an_exclusive_partition_is_named(site, setting, key):
    result = examined(site, cpu={key: True})
    assert "exclusive-partition" in codes(result, False) and not codes(result, True)
    result = examined(site, rules={"totals": "exact"}, wrapper="works", cpu={key: True})
    assert codes(result, True) == ["whole-nodes"]
    verdict = site.json("explain", "--", "-c2", status=1)
    assert f"the partition's {setting}=YES" in json.dumps(verdict)
