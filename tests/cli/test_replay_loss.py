# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap replay: what a site loses, and what a policy would cost its CPU jobs."""
import html
import json
import re

import pytest

from examples import NODES, snapshot
from past import job, sacct

# For 10 hours both nodes are full, and for the last 4 of them a job waits for 2 GPUs.
FULL = [job("n1", (0, 10), 192, 100), job("n2", (0, 10), 2, 1000)]
KEEP = {"keep_per_gpu": {"cpus": 10, "memory": "50G"}}


def waiting(**more):
    return job("n1", (6, 10, 11), 8, 32, 2, "gpu", **more)


@pytest.fixture
def site(site):
    return site.set(cluster=snapshot(cpu={"max_mem_per_cpu": None, "max_cpus_per_node": None}))


def without_policy(site, text, *words):
    done = site.bare("replay", "--cluster", "cluster.json", *words, "-", stdin=text)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def lost(site, *jobs, **more):
    loss = json.loads(without_policy(site, sacct(*jobs, **more), "--json"))["loss"]
    return loss["to_cpu_jobs"]["gpu_hours"], loss["to_gpu_jobs"]["gpu_hours"]


def test_the_text_and_the_page_open_with_two_sentences(site):
    text = without_policy(site, sacct(*FULL, waiting()), "--html", "page.html")
    opening = " ".join(text.split("\n\n")[0].split())
    assert opening == ("While GPU jobs waited, jobs without a GPU kept GPUs idle for 8.0 GPU-hours (9.1% of "
                       "all), and other GPU jobs for 0.0 (0.0%). partcap is worth a try, with gpu_nodes; "
                       "`partcap init` proposes a policy.")
    page = (site.folder / "page.html").read_text()
    assert html.unescape(re.search("<p.*?>(.*?)</p>", page)[1]) == opening and page.count("<svg") == 1


def test_a_small_loss_is_called_small(site):
    text = without_policy(site, sacct(*FULL, waiting(), job("n2", (10, 200), 2, 8)))
    assert "partcap would gain you little." in " ".join(text.split())


def test_a_loss_beside_room_on_another_node_is_not_sure(site):
    text = without_policy(site, sacct(FULL[0], job("n2", (0, 10), 2, 8), *[waiting()] * 3))
    assert "8.0 GPU-hours" in text and "may have waited for something else" in " ".join(text.split())


def test_what_other_gpu_jobs_held_is_apart(site):
    greedy = [job(node, (0, 10), 190, 8, 1, "gpu") for node in ("n1", "n2")]
    assert lost(site, *greedy, waiting()) == (0, 8)


@pytest.mark.parametrize("policy", [{"gpu_nodes": KEEP}, {"partitions": {"cpu": {"share": {"cpus": 190}}}}])
def test_no_policy_changes_the_loss(site, policy):
    text = sacct(*FULL, waiting())
    assert (site.set(policy).json("replay", "-", stdin=text)["loss"]
            == json.loads(without_policy(site, text, "--json"))["loss"])


@pytest.mark.parametrize("more, without, hours", [
    ({"Eligible": 1772323200 + 9 * 3600, "Reason": "Dependency"}, [], 2),
    ({"Reason": "Dependency"}, ["Eligible"], 0), ({}, ["Eligible", "Reason"], 8),
    ({"Eligible": "Unknown"}, [], 0), ({"Reason": "QOSMaxGRESPerUser"}, [], 0)])
def test_only_a_wait_for_nodes_counts(site, more, without, hours):
    assert lost(site, *FULL, waiting(**more), without=without) == (hours, 0)


@pytest.mark.parametrize("end, hours", [({}, 2), ({"End": "Unknown"}, 8)])
def test_a_job_that_never_started_waited_too(site, end, hours):
    assert lost(site, *FULL, job(None, (6, 7, 7), 8, 32, 2, "gpu", **end)) == (hours, 0)


@pytest.mark.parametrize("more, hours", [
    ({}, 0), ({"gpu_type": "h100"}, 8), ({"Reservation": "mine"}, 8),
    ({"Partition": "own"}, 8), ({"Partition": "gone"}, 8),
    *(({"SubmitLine": f"sbatch -c8 --mem=32G {options} x.sh"}, 8)
      for options in ("--gres=gpu:h100:2", "-G2 -N1 -w n1", "--gres=gpu:2 -x t1", "--gres=gpu:2 -C fast"))])
def test_room_elsewhere_counts_only_if_the_job_could_use_it(site, more, hours):
    nodes = [{**NODES, "features": "fast"}, {**NODES, "names": "t1", "gres": "gpu:t4:4"}]
    site.set(cluster=snapshot(nodes, more=[{"name": "own", "nodes": "n1"}]))
    assert lost(site, *FULL, job("t1", (0, 10), 2, 8), waiting(**more)) == (hours, 0)


def test_of_joined_exports_the_one_with_a_jobs_end_counts(site):
    earlier = sacct(*({**one, "End": "Unknown"} for one in (*FULL, job(None, (6, 7, 7), 8, 32, 2, "gpu"))))
    later = sacct(*FULL, waiting(), job("n2", (20, 21), 2, 8))
    for joined in earlier + later, later + earlier:
        assert (json.loads(without_policy(site, joined, "--json"))["loss"]
                == json.loads(without_policy(site, later, "--json"))["loss"])


def test_a_job_is_a_cpu_job_by_what_it_asked_for(site):
    exclusive = job("n1", (0, 10), 2, 8, AllocTRES="cpu=192,gres/gpu=4,mem=8G,node=1")
    untyped = job("n2", (0, 10), 2, 8, AllocTRES="cpu=2,gres/gpu:h100=4,mem=8G,node=1")
    assert lost(site, exclusive, untyped, waiting()) == (8, 0)


@pytest.mark.parametrize("text, cause", [
    (sacct(*FULL, waiting(), without=["Submit", "Eligible"]), "Eligible or Submit"),
    (sacct(*FULL), "AccountingStorageTRES"), (sacct(job("x1", (0, 1), 2, 8, 1)), "same cluster"),
    (sacct(), "no job to judge")], ids=range(4))
def test_an_export_that_cannot_show_a_loss_gives_no_all_clear(site, text, cause):
    result = json.loads(without_policy(site, text, "--json"))
    assert result["loss"] is None and cause in result["conclusion"]


def test_a_policy_that_was_named_must_be_there(site):
    site.env["PARTCAP_POLICY"] = "gone.json"
    assert "gone.json" in site.bare("replay", "--cluster", "cluster.json", "-", stdin=sacct()).stderr


def cost(site, *jobs):
    result = site.json("replay", "-", stdin=sacct(*jobs))
    return {kind: (row["jobs"], row["cpu_hours"]) for kind, row in result["cpu_jobs"].items()
            if isinstance(row, dict) and row["jobs"]}, result


def test_the_cost_of_gpu_nodes_to_cpu_jobs(site):
    site.set({"gpu_nodes": KEEP})
    kinds, result = cost(site, job("n1", (0, 4), 100, 8), job("n1", (1, 4), 60, 8, partition="gpu"),
                         job("n1", (2, 4), 10, 8), job("n2", (0, 1), 100, 8, 1), job("n2", (0, 1), 80, 8))
    assert kinds == {"fit": (3, 500), "held_back": (1, 180)}
    assert "26.5% of the CPU jobs' work" in result["conclusion"]
    assert [(row["partition"], row["peak"]) for row in result["exceeded"]] == [("gpu_nodes", 170)]


def test_exempt_jobs_and_borrowers_are_not_held_back(site):
    site.set({"gpu_nodes": {**KEEP, "borrowing_qos": ["spare"]},
              "exemptions": [{"reservations": "tests", "reason": "tests"}]})
    jobs = [job("n1", (0, 1), 190, 8, QOS="spare"), job("n2", (0, 1), 190, 8, Reservation="tests")]
    assert cost(site, *jobs)[0] == {"fit": (2, 380)}


@pytest.mark.parametrize("waiting_jobs, kind", [(0, "lent"), (3, "held_back")])
def test_a_loan_depends_on_the_gpus_that_stay_ready(site, waiting_jobs, kind):
    site.set({"gpu_nodes": {**KEEP, "ready": "10%"}}, snapshot([{**NODES, "names": "n[1-4]"}]))
    queue = [job(None, (0, 2, 2), 8, 8, 2, "gpu")] * waiting_jobs
    assert cost(site, job("n1", (0, 2), 100, 8), job("n1", (1, 2), 90, 8), *queue)[0][kind] == (1, 90)


def test_with_ready_jobs_larger_than_the_share_run_one_at_a_time(site):
    site.set({"gpu_nodes": {**KEEP, "ready": "10%"}})
    jobs = [job("n1", (0, 2), 190, 8), job("n2", (1, 2), 190, 8), job("n2", (2, 3), 190, 8)]
    assert cost(site, *jobs)[0] == {"lent": (2, 570), "held_back": (1, 190)}
