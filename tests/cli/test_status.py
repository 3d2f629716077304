# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap status and partcap why, on saved jobs."""
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from examples import HOSTILE, NODES, activity, pending, running, snapshot


def status(site, *jobs, **more):
    return site.json("status", "--jobs", site.write("jobs", activity(*jobs, **more)))


def flags(result):
    return [(flag["code"], flag.get("node", flag.get("job"))) for flag in result["flags"]]


def why(site, job, *jobs, **more):
    return site.json("why", "--jobs", site.write("jobs", activity(*jobs, **more)), job, status=0)


def test_a_full_share_is_no_breach(site):
    result = status(site, running(1, "cpu", "n1", 100, 400), running(2, "cpu", "n1", 52, 208),
                    running(3, "gpu", "n1", 10, 99, "gpu:h100:1(IDX:0)"))
    assert flags(result) == []
    assert result["nodes"][0]["partitions"][0]["used"] == {"cpus": 152, "memory_mb": 622592, "gpus": 0}
    done = site.run("status", "--jobs", "jobs")
    assert done.returncode == 0 and re.search(r"n1 +\[##########\] 152/152", done.stdout)


def test_breach_strands_gpus(site):
    result = status(site, running(1, "cpu", "n1", 176, 600))
    assert flags(result) == [("breach", "n1"), ("gpus-stranded", "n1")]
    assert result["nodes"][0]["stranded_gpus"] == 3
    assert site.run("status", "--jobs", "jobs").returncode == 1


def test_shares_by_node_and_gpu_allowances(site):
    site.set({"partitions": {"cpu": {"share": {"cpus": 152},
                                     "overrides": [{"nodes": "n2", "share": {"cpus": "50%"}}]},
                             "gpu": {"per_gpu": {"cpus": 20}}}})
    result = status(site, running(1, "cpu", "n1", 150, 8), running(2, "cpu", "n2", 100, 8))
    assert flags(result) == [("gpus-stranded", "n1"), ("breach", "n2")]
    assert result["nodes"][0]["stranded_gpus"] == 2


def test_queued_job_from_before_the_policy(site):
    result = status(site, pending(7, "cpu", cpus_per_node=80, min_cpus=1),
                    pending(8, "cpu", cpus_per_task=80, cpus_per_node=80, min_cpus=80))
    assert flags(result) == [("job-predates-policy", "7")]


def test_counts_from_the_jobs_where_alloc_tres_is_wrong(site):
    site.set(cluster=snapshot([{**NODES, "names": "n[1-3]", "gres": "gpu:v100:4"}]))
    jobs = [running(f"{node}{i}", "gpu", node, 2, 8, "gpu:v100:1(IDX:0)")
            for node in ("n1", "n2", "n3") for i in (1, 2)]
    nodes = [{"name": name, "alloc_tres": f"cpu=4,mem=16G,{gpus}"} for name, gpus in [
        ("n1", "gres/gpu=2,gres/gpu:v100=1"), ("n2", "gres/gpu=7"), ("n3", "gres/gpu=2,gres/gpu:v100=2")]]
    result = status(site, *jobs, nodes=nodes)
    assert [node["used"]["gpus"] for node in result["nodes"]] == [2, 2, 2]
    assert flags(result) == [("alloc-tres-differs", "n1"), ("alloc-tres-differs", "n2")]
    assert "gres/gpu:v100 shows 1 GPU, its jobs hold 2 GPUs" in result["flags"][0]["message"]


def test_thousands_of_nodes_fit_a_screen(site):
    site.set(cluster=snapshot([{**NODES, "names": "n[1-4000]"}]))
    status(site, *(running(i, "cpu", f"n{i}", 180 if i > 3900 else 20, 80) for i in range(1, 4001)))
    lines = site.run("status", "--jobs", "jobs").stdout.splitlines()
    assert len(lines) < 45 and max(map(len, lines)) <= 100
    assert any(line.startswith("  n3901 ") for line in lines) and "Breaches: 100 [breach]" in lines
    assert len(site.run("status", "--jobs", "jobs", "--all").stdout.splitlines()) > 8000


def test_metrics_keep_names_as_text(site):
    site.set(cluster=snapshot(more=[{"name": 'a"b\\c', "nodes": "n1"}]))
    status(site, running(1, "cpu", "n1", 176, 600))
    assert site.run("status", "--jobs", "jobs", "--prometheus", "out.prom").returncode == 0
    lines = (site.folder / "out.prom").read_text().splitlines()
    assert {'partcap_used_cpus{node="n1",partition="cpu"} 176', 'partcap_breach{node="n1",partition="cpu"} 1',
            f'partcap_share_memory_bytes{{node="n2",partition="cpu"}} {608 << 30}',
            'partcap_stranded_gpus{node="n1"} 3', r'partcap_breach{node="n1",partition="a\"b\\c"} 0',
            'partcap_flags{code="breach"} 1'} <= set(lines)


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal_unless_no_color(site, env, coloured):
    status(site)
    reader, writer = pty.openpty()
    subprocess.run([site.command, "status", "--policy=policy.json", "--cluster=cluster.json", "--jobs=jobs"],
                   cwd=site.folder, env={**site.env, **env}, stdout=writer, check=True)
    assert (b"\x1b[" in os.read(reader, 65536)) == coloured
    os.close(reader)
    os.close(writer)


def test_why_names_the_share_and_who_holds_it(site):
    result = why(site, "9", running(1, "cpu", "n1", 150, 600, name=HOSTILE), running(2, "cpu", "n2", 148, 8),
                 running(3, "gpu", "n1", 2, 8),
                 pending(9, "cpu", cpus_per_task=8, cpus_per_node=8, min_cpus=8))
    assert result["cause"] == "share-full" and result["split_is_cause"]
    partition = result["partitions"][0]
    assert [(nodes["nodes"], nodes["lacking"]) for nodes in partition["nodes"]] == [
        ("n2", ["cpus"]), ("n1", ["cpus", "memory_mb"])]
    assert [holder["job"] for holder in partition["holders"]] == ["1", "2"]
    text = site.run("why", "--jobs", "jobs", "9").stdout
    assert "<script>" in text and "\x1b" not in text and "\u009b" not in text


def test_why_adds_up_room_for_freely_placed_tasks(site):
    holders = running(1, "cpu", "n1", 100, 400), running(2, "cpu", "n2", 100, 400)
    assert why(site, "9", *holders, pending(9, "cpu", tasks=104, min_cpus=104))["cause"] == "has-room"
    assert why(site, "9", *holders, pending(9, "cpu", tasks=106, min_cpus=106))["cause"] == "share-full"


def test_why_names_what_an_overlay_holds_and_what_could_be_preempted(site):
    site.set(cluster=snapshot(more=[{"name": "scavenge", "nodes": "n[1-2]"}]))
    tiers = {"gpu": {"tier": 3, "preempt_mode": "OFF"}, "scavenge": {"tier": 2, "preempt_mode": "REQUEUE"}}
    result = why(site, "9", running(1, "scavenge", "n1", 4, 8, "gpu:h100:1"),
                 running(2, "gpu", "n1", 2, 8, "gpu:h100:1"), running(3, "gpu", "n2", 2, 8),
                 pending(9, "gpu", tres_per_node="gres/gpu:4", min_cpus=1, nodes="n1"),
                 partitions=tiers, preempt_type="preempt/partition_prio")
    assert result["cause"] == "nodes-full" and not result["split_is_cause"]
    assert [(holder["job"], holder["preemptible"]) for holder in result["partitions"][0]["holders"]] == [
        ("1", "REQUEUE"), ("2", None)]
    assert "Could be preempted: 1\n" in site.run("why", "--jobs", "jobs", "9").stdout


@pytest.mark.parametrize("reason", ["FedJobLock", "Dependency", "JobHeldUser", "QOSMaxJobsPerUserLimit"])
def test_other_waits_are_not_the_splits_even_when_it_is_full(site, reason):
    result = why(site, "9", running(1, "cpu", "n1", 152, 608), running(2, "cpu", "n2", 152, 608),
                 pending(9, "cpu", reason, min_cpus=1))
    assert (result["cause"], result["reason"]) == ("other-reason", reason)
    assert "not the cause" in result["message"]


def test_why_finds_array_tasks_and_drained_nodes(site):
    nodes = [{"name": name, "out_of_service": True} for name in ("n1", "n2")]
    result = why(site, "9_4", {**pending(9, "cpu", min_cpus=1), "label": "9_[3-5]"}, nodes=nodes)
    assert result["cause"] == "nodes-out-of-service"
    assert "no job 9_6" in site.refusal("why", "--jobs", "jobs", "9_6")


def test_numbers_in_quotes_count(site):
    job = running(1, "cpu", "n1", "176", 8)
    assert ("breach", "n1") in flags(status(site, job))


def test_a_file_of_another_kind_is_refused(site):
    assert "jobs: missing" in site.refusal("status", "--jobs", "cluster.json")


def test_untyped_gpus_on_an_idle_node_raise_no_flag(site):
    node = {"name": "n1", "alloc_tres": "", "gres_used": "gpu:(null):0(IDX:N/A)"}
    assert flags(status(site, nodes=[node])) == []


def test_why_names_the_limit_that_a_rewrite_ran_into(site):
    job = pending(7, "cpu", "QOSMaxCpuPerUserLimit", cpus_per_task=50)
    assert why(site, "7", job)["split_is_cause"] is False
    result = why(site, "7", {**job, "admin_comment": "partcap: cpus-raised cpus_per_task=50"})
    assert (result["cause"], result["split_is_cause"]) == ("limit-after-rewrite", None)


def test_why_names_a_queue_that_backfill_does_not_reach_the_end_of(site):
    site.set(cluster=snapshot(backfills=True, scheduler_parameters="bf_max_job_test=3"))
    jobs = [{**pending(job, "cpu", cpus_per_task=8), "priority": 9} for job in (3, 4, 5)]
    result = why(site, "9", *(running(node, "cpu", f"n{node}", 152, 608) for node in (1, 2)), *jobs,
                 {**pending(9, "gpu", "Priority", tres_per_node="gres/gpu:1"), "priority": 1})
    assert (result["cause"], result["split_is_cause"]) == ("queue-too-deep", True)


EXACT = {"partitions": {"cpu": {"totals": "exact", "share": {"cpus": 152, "memory": "608G", "gpus": 1}},
                        "gpu": {"require_gpu": True}}}
UNCAPPED = {"max_cpus_per_node": None, "max_mem_per_cpu": None}
GPU = {"tres_per_node": "gres/gpu:1", "min_cpus": 1}


def exact(site, node=(), policy=(), **settings):
    return site.set({**EXACT, **dict(policy)},
                    snapshot([{**NODES, "names": "n1", **dict(node)}], UNCAPPED,
                             **{"wrapper": "works", "backfills": True, **settings}))


@pytest.mark.parametrize("shards", ["shard:4(IDX:0)", "shard:4(0/4,4/4,0/4,0/4)"])
def test_a_shard_job_takes_its_gpu_from_the_share(site, shards):
    exact(site, {"gres": "gpu:4,shard:16"})
    jobs = running(1, "cpu", "n1", 2, 1, shards), running(2, "cpu", "n1", 2, 1), pending(9, "cpu", **GPU)
    assert status(site, *jobs)["nodes"][0]["partitions"][0]["in_share"]["gpus"] == 1
    result = why(site, "9", *jobs)
    assert result["cause"] == "share-full"
    assert [holder["job"] for holder in result["partitions"][0]["holders"]] == ["1"]


@pytest.mark.parametrize("cpu_gb, gpu_gb, asked_gb, by_split, words", [
    (608, 380, 30, False, "other GPU jobs hold 380G"),
    (608, 300, 110, True, "The shares leave each GPU 99.83G"),
    (608, 0, 500, True, "more than the 399.35G that the shares leave"),
    (990, 0, 30, True, "jobs of partition cpu hold 990G, which is more than their share"),
    (1, 1000, 30, False, "no share is in its way")])
def test_why_blames_the_side_that_holds_too_much(site, cpu_gb, gpu_gb, asked_gb, by_split, words):
    result = why(exact(site), "9", running(1, "cpu", "n1", 2, cpu_gb),
                 running(2, "gpu", "n1", 2, gpu_gb, "gpu:1"),
                 pending(9, "gpu", memory_per_node=asked_gb * 1024, **GPU))
    assert (result["cause"], result["split_is_cause"]) == ("nodes-full", by_split)
    assert words in result["message"]


@pytest.mark.parametrize("policy", [{"mode": "dry-run"}, {"exemptions": [{"users": [1001], "reason": "r"}]}])
def test_why_does_not_blame_a_share_that_the_job_is_not_held_to(site, policy):
    jobs = running(1, "cpu", "n1", 152, 8), pending(9, "cpu", min_cpus=1, user=1001)
    assert why(exact(site), "9", *jobs)["cause"] == "share-full"
    assert why(exact(site, policy=policy), "9", *jobs)["cause"] == "has-room"


def test_why_agrees_with_the_wrappers_comment(site):
    job = {**pending(9, "cpu", min_cpus=1),
           "system_comment": "partcap: waits for partition cpu's share of CPUs"}
    result = why(exact(site), "9", job)
    assert result["cause"] == "share-full"
    assert [nodes["state"] for nodes in result["partitions"][0]["nodes"]] == ["share-full"]


def test_array_tasks_go_by_slurms_names(site):
    jobs = ({**running(41, "cpu", "n1", 152, 8), "label": "40_1"},
            {**pending(40, "cpu", min_cpus=1), "label": "40_[3-9:2]"})
    result = why(exact(site), "40_5", *jobs)
    assert (result["job"], result["partitions"][0]["holders"][0]["job"]) == ("40_5", "40_1")
    assert why(site, "41", *jobs)["job"] == "40_1"
    assert "no job 40_4" in site.refusal("why", "--jobs", "jobs", "40_4")


def planned(job, partition, **request):
    return {**pending(job, partition, **request), "priority": 9, "planned_nodes": "n1",
            "planned_start": 1800003600}


@pytest.mark.parametrize("ahead, release, cause", [
    (planned(5, "gpu", tres_per_node="gres/gpu:4", min_cpus=1), 2411, "nodes-planned"),
    (planned(5, "cpu", min_cpus=8), 2411, "has-room"),
    (planned(5, "cpu", min_cpus=8), 2205, "behind-other-job"),
    ({**planned(5, "cpu", min_cpus=8), "label": "5+0"}, 2411, "nodes-planned")])
def test_only_its_own_side_and_wide_jobs_are_ahead_of_a_job(site, ahead, release, cause):
    result = why(exact(site, slurm_release=release), "9", running(1, "cpu", "n1", 152, 8),
                 running(2, "gpu", "n1", 2, 8, "gpu:1"), ahead, {**pending(9, "gpu", **GPU), "priority": 1})
    assert result["cause"] == cause and ("waits behind job 5" in result["message"]) == (cause != "has-room")


def test_stranded_gpus_are_counted_and_not_their_nodes(site):
    status(site, running(1, "cpu", "n1", 176, 600), running(2, "cpu", "n2", 192, 600))
    assert "Stranded GPUs: 7, on 2 nodes" in site.run("status", "--jobs", "jobs").stdout


@pytest.mark.parametrize("preempts, qos, stranded", [
    ({"normal": ["low"], "low": []}, "low", 0), ({"normal": ["low"], "low": []}, "normal", 3),
    ({"normal": [], "urgent": ["normal"]}, "normal", 3),
    ({"normal": [], "urgent": ["low"], "low": []}, "low", 3)])
def test_what_an_ordinary_gpu_job_preempts_by_qos_strands_nothing(site, preempts, qos, stranded):
    known = {name: {"preempts": names, "preempt_mode": "REQUEUE"} for name, names in preempts.items()}
    result = status(exact(site), {**running(1, "gpu", "n1", 192, 8, "gpu:1"), "qos": qos}, qos=known)
    assert result["nodes"][0]["stranded_gpus"] == stranded


def on_sockets(job, cores):
    job["holds"][0]["cores_by_socket"] = cores
    return job


def test_specialised_cores_are_taken_from_their_own_socket(site):
    exact(site, {"cpus": 184, "gres": "gpu:h100:4(S:0-1)"},
          {"partitions": {"cpu": {"totals": "exact", "share": {"cpus": 152, "gpus": 0}}}})
    job = on_sockets(running(1, "cpu", "n1", 152, 8), [36, 40])
    assert flags(status(site, job, nodes=[{"name": "n1", "specialised_cpus": "0-7"}])) == []
    assert flags(status(site, job)) == [("gpus-stranded", "n1")]


def test_why_names_the_cores_that_are_kept_beside_the_gpus(site):
    exact(site, {"gres": "gpu:h100:4(S:0-1)"})
    result = why(site, "9", on_sockets(running(1, "cpu", "n1", 76, 8), [38, 0]),
                 on_sockets(running(2, "gpu", "n1", 96, 8, "gpu:h100:1(IDX:2)"), [0, 48]),
                 pending(9, "cpu", min_cpus=1))
    assert result["cause"] == "cores-kept"


def metrics(site, *words):
    site.bare("status", "--cluster", "cluster.json", "--jobs", "jobs", *words, "--prometheus", "out.prom")
    return dict(line.rsplit(" ", 1) for line in (site.folder / "out.prom").read_text().splitlines()
                if not line.startswith("#"))


def test_hidden_jobs_give_no_all_clear(site):
    result = status(exact(site), pending(9, "cpu", min_cpus=1), jobs_hidden=True)
    assert (flags(result), result["complete"], result["nodes"]) == ([("cannot-see", None)], False, [])
    done = site.run("status", "--jobs", "jobs")
    assert done.returncode == 1 and "PrivateData" in done.stdout and "within its share" not in done.stdout
    said = metrics(site, "--policy", "policy.json")
    assert said["partcap_status_complete"] == "0"
    assert not [name for name in said if re.search("node=|flags", name)]
    result = site.json("why", "--jobs", "jobs", "9")
    assert (result["cause"], result["partitions"][0]["nodes"]) == ("cannot-see", [])
    assert "PrivateData" in site.refusal("why", "--jobs", "jobs", "8")
    assert "PrivateData" in site.run("doctor", "--jobs", "jobs").stdout


def test_metrics_have_the_mode_the_wrapper_and_the_last_good_policy(site):
    status(exact(site, wrapper="absent", state_dir=str(site.folder)))
    site.write("partcap.json", {"version": 1, "mode": "warn", **EXACT})
    facts = ["partcap_status_complete", "partcap_policy_uses_last_good", "partcap_wrapper_needed",
             "partcap_wrapper_loaded", 'partcap_mode{partition="cpu",mode="warn"}',
             'partcap_mode{partition="cpu",mode="enforce"}']
    assert list(map(metrics(site).get, facts)) == ["1", "0", "1", "0", "1", "0"]
    site.write("partcap.json", "{")
    assert list(map(metrics(site).get, facts)) == ["0", "1", None, None, None, None]
    site.write("partcap.last-good.json", {"version": 1, **EXACT})
    assert list(map(metrics(site).get, facts)) == ["1", "1", "1", "0", "0", "1"]
    said = site.bare("status", "--cluster", "cluster.json", "--jobs", "jobs", "--json")
    assert flags(json.loads(said.stdout)) == [("policy-broken", None)]


def test_each_gauge_of_the_example_alerts_is_written(site):
    status(exact(site))
    written = {name.partition("{")[0] for name in metrics(site, "--policy", "policy.json")}
    alerts = set(re.findall(r"partcap_\w+", Path("docs/command.md").read_text().partition("```yaml")[2]))
    assert alerts and alerts <= written
