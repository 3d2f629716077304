# SPDX-License-Identifier: GPL-2.0-or-later
"""explain, status, why and doctor under gpu_nodes, on a site with one partition."""
import json
import re

import pytest

from examples import activity, pending, running

KEEP = {"cpus": 4, "memory": "32G"}
NODES = {"sockets": 2, "cores": 16, "threads": 1, "cpus": 32, "memory_mb": 256 * 1024}
GPU = {"tres_per_node": "gres/gpu:1", "min_cpus": 1}
PER_GPU = {"main": {"per_gpu": {"cpus": 8, "memory": "64G"}}}


def one_partition(site, nodes="g1", main=(), policy=(), settings=(), **gpu_nodes):
    """CPU jobs have a share of 16 CPUs and 128G of each of those nodes."""
    cluster = {"name": "lab", "slurm_release": 2411, "unit": "core", "def_mem_per_cpu": 1024,
               "wrapper": "works", "backfills": True, "scheduler_parameters": "bf_interval=15",
               **dict(settings)}
    return site.set({"gpu_nodes": {"keep_per_gpu": KEEP, **gpu_nodes}, **dict(policy)},
                    {"version": 1, "cluster": cluster,
                     "nodes": [{"names": nodes, **NODES, "gres": "gpu:a100:4"}],
                     "partitions": [{"name": "main", "nodes": nodes, "default": True, **dict(main)}]})


def ask(site, command, jobs, *words, **more):
    return site.json(command, "--jobs", site.write("jobs", activity(*jobs, **more)), *words)


def cpu_job(job, cpus):
    return pending(job, "main", cpus_per_task=cpus, cpus_per_node=cpus, min_cpus=cpus)


def test_status_counts_only_jobs_without_a_gpu_in_the_share(site):
    jobs = running(1, "main", "g1", 16, 8), running(2, "main", "g1", 4, 8, "gpu:a100:1(IDX:0)")
    result = ask(one_partition(site), "status", jobs)
    assert not result["flags"] and result["nodes"][0]["cpu_jobs"]["used"]["cpus"] == 16
    said = site.run("status", "--jobs", "jobs").stdout
    assert re.search(r"g1 +\[#+\] 16/16 .* 8/128G +1 busy, 3 ready, 0 stranded", said) and "main" not in said
    said = site.run("status", "--jobs", "jobs", "--prometheus").stdout.splitlines()
    assert {'partcap_share_cpus{node="g1",partition="*"} 16', 'partcap_used_cpus{node="g1",partition="*"} 16',
            'partcap_ready_gpus{node="g1"} 3', 'partcap_mode{partition="*",mode="enforce"} 1'} <= set(said)


@pytest.mark.parametrize("gpu_nodes, flags, lent", [
    ({}, ["breach", "gpus-stranded"], 0), ({"ready": "10%"}, ["gpus-stranded"], 8)])
def test_past_the_share_is_a_breach_or_a_loan(site, gpu_nodes, flags, lent):
    result = ask(one_partition(site, **gpu_nodes), "status", [running(1, "main", "g1", 24, 8)])
    assert [flag["code"] for flag in result["flags"]] == flags
    assert (result["nodes"][0]["lent"]["cpus"], result["nodes"][0]["stranded_gpus"]) == (lent, 2)


def test_an_exclusive_cpu_job_strands_the_gpus_that_it_holds(site):
    job = {**running(1, "main", "g1", 32, 8, "gpu:a100:4(IDX:0-3)"), "asks_for_no_gpu": True}
    node = ask(one_partition(site), "status", [job])["nodes"][0]
    assert node["cpu_jobs"]["breach"] and node["stranded_gpus"] == 4


def test_a_borrowing_qos_is_outside_the_share(site):
    one_partition(site, settings={"preempt_type": "qos"}, borrowing_qos=["low"])
    result = ask(site, "status", [{**running(1, "main", "g1", 32, 8), "qos": "low"}])
    assert not result["flags"] and result["nodes"][0]["lent"]["cpus"] == 32


def test_why_tells_the_two_sides_of_one_partition_apart(site):
    jobs = [running(1, "main", "g1", 16, 8), running(2, "main", "g1", 4, 8, "gpu:a100:1"),
            {**cpu_job(7, 2), "planned_nodes": "g1", "planned_start": 1800003600}, cpu_job(8, 20),
            pending(9, "main", **GPU)]
    answers = {job: ask(one_partition(site), "why", jobs, job) for job in "789"}
    assert [answer["cause"] for answer in answers.values()] == ["share-full", "over-share", "has-room"]
    assert [holder["job"] for holder in answers["7"]["partitions"][0]["holders"]] == ["1"]


@pytest.mark.parametrize("nodes, wanted, words", [
    ("g1", 0, "too few GPUs would stay ready"), ("g[1-4]", 9, "waiting GPU jobs need"),
    ("g[1-4]", 2, "have room")])
def test_why_says_why_there_is_no_loan(site, nodes, wanted, words):
    gpu_jobs = [{**pending(20, "main", **GPU), "label": f"20_[1-{wanted}]"}] if wanted else []
    job = cpu_job(9, 4)
    job["request"]["nodes"] = "g1"
    jobs = running(1, "main", "g1", 16, 8), job, *gpu_jobs
    result = ask(one_partition(site, nodes, ready="10%"), "why", jobs, "9")
    assert words in result["message"]


def test_a_loan_waits_for_the_plan_of_a_later_gpu_job(site):
    later = {**pending(20, "main", tres_per_node="gres/gpu:4"), "planned_nodes": "g1",
             "planned_start": 1800003600}
    job = {**cpu_job(9, 4), "system_comment": "partcap: waits for the share of CPUs for jobs without a GPU"}
    jobs = running(1, "main", "g1", 16, 8), running(2, "main", "g1", 2, 8, "gpu:a100:3"), job, later
    result = ask(one_partition(site, ready="10%"), "why", jobs, "9")
    assert "a loan may delay no plan. So it waits behind job 20" in result["message"]


def test_explain_shows_the_share_to_a_cpu_job_only(site):
    shape, = one_partition(site).json("explain", "--", "-c8")["shapes"]
    assert (shape["gpu_nodes"], shape["nodes"], shape["share"]["cpus"], shape["keep_per_gpu"]["cpus"]) == (
        True, "g1", 16, 4)
    shape, = site.json("explain", "--", "-c30", "--gres=gpu:1")["shapes"]
    assert not shape["gpu_nodes"] and shape["share"]["cpus"] is None
    assert "so here it needs a loan" in one_partition(site, ready="10%").run("explain", "--", "-c20").stdout


def test_doctor_has_only_its_verdict_on_a_sound_site(site):
    one_partition(site, "g[1-500]", policy={"partitions": PER_GPU})
    done = site.run("doctor", "--jobs", site.write("jobs", activity(submit_plugins="partcap")))
    assert done.returncode == 0 and len(done.stdout.splitlines()) <= 8 and done.stdout.count("  Yes") == 2


@pytest.mark.parametrize("change, code, breaks", [
    ({"main": {"def_mem_per_gpu": 40 * 1024}}, "gpu-default-over-rest", True),
    ({"main": {"def_mem_per_node": 200 * 1024, "def_mem_per_gpu": 1024}}, "default-over-share", True),
    ({"main": {"max_cpus_per_node": 16}}, "gpu-cap-counts-other-jobs", False),
    ({"main": {"oversubscribe": "force"}}, "wrapper-cannot-steer", False),
    ({"keep_per_gpu": {"cpus": 4}}, "resource-uncapped", False),
    ({"settings": {"wrapper": "absent"}}, "wrapper-missing", True),
    ({"policy": {}}, "gpu-job-strands-gpus", False),
    ({"policy": {"partitions": PER_GPU, "mode": "warn"}}, "not-enforced", False)])
def test_doctor_finds_what_does_not_go_with_gpu_nodes(site, change, code, breaks):
    result = one_partition(site, **{"policy": {"partitions": PER_GPU}, **change}).json("doctor")
    assert [(one["code"], one["breaks"]) for one in result["findings"]] == [(code, breaks)]


def test_doctor_fails_where_a_borrowing_qos_is_not_preempted(site):
    one_partition(site, policy={"partitions": PER_GPU}, settings={"preempt_type": "qos"},
                  borrowing_qos=["low"])
    for preempts, codes in (["low"], []), ([], ["borrower-not-preempted"]):
        qos = {"normal": {"preempts": preempts}, "low": {"preempts": [], "preempt_mode": "REQUEUE"}}
        assert [one["code"] for one in ask(site, "doctor", [], qos=qos)["findings"]] == codes


def test_mig_slices_whose_keep_is_below_a_default_job_are_advice(site):
    cluster = json.loads((one_partition(site).folder / "cluster.json").read_text())
    cluster["nodes"][0]["gres"] = "gpu:1g.10gb:7"
    result = site.set(cluster=cluster).json("doctor", status=0)
    assert "gpu-default-over-rest" in [one["code"] for one in result["findings"]]


@pytest.mark.parametrize("default", [None, 64 * 1024])
def test_the_fix_for_gpu_jobs_leaves_the_defaults_of_cpu_jobs_alone(site, default):
    def failing(**main):
        one_partition(site, main=main, settings={"def_mem_per_cpu": default or 0})
        return [one["fix"] for one in site.json("doctor")["findings"] if one["breaks"]]

    assert failing() == ["in slurm.conf set PartitionName=main DefMemPerGPU=32768"]
    assert failing(def_mem_per_gpu=32768) == []
