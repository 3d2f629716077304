# SPDX-License-Identifier: GPL-2.0-or-later
"""status, why and doctor beside the real wrapper: the true cause, and no false all-clear."""
import pytest

from exact import must, queued, started, wait_for_backfill
from requests_at_random import SCALE, seeded
from sites import needs_plugin
from test_admin import partcap
from throwaway import BUILD

pytestmark = needs_plugin

CONF = """DefMemPerCPU=1000
NodeName=n[1-2] Sockets=2 CoresPerSocket=16 RealMemory=256000 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES DefMemPerGPU=30000
"""
POLICY = {"gpu_nodes": {"keep_per_gpu": {"cpus": 4, "memory": 30000}}}


def why(cluster, job, user="root"):
    return partcap(cluster, "why", job, user=user)


def test_gpu_nodes_on_a_site_that_hides_its_jobs(start):
    cluster = start(CONF + "PrivateData=jobs\n", "plugin", POLICY)
    promises = partcap(cluster, "doctor")["promises"]
    assert promises["share"]["answer"] == "holds"
    started(cluster, "-w n2 --gres=gpu:1 -c2")
    array = queued(cluster, "-w n1 -c16 --mem=100G -a 1-199:2")
    wait_for_backfill(cluster)
    result = why(cluster, f"{array}_197")
    assert (result["cause"], result["partitions"][0]["holders"][0]["job"]) == ("share-full", f"{array}_1")
    # libslurm shows DefMemPerGPU in the place of this --mem.
    large = queued(cluster, "-w n1 --gres=gpu:1 -c2 --mem=200G")
    wait_for_backfill(cluster)
    assert "it needs 200G" in why(cluster, large)["message"]
    result = partcap(cluster, "status", user="root")
    assert [(node["cpu_jobs"]["used"]["cpus"], node["ready_gpus"]) for node in result["nodes"]] == [
        (16, 4), (0, 3)]
    assert result["wrapper_loaded"] and result["complete"]
    assert why(cluster, large, "alice")["cause"] == "cannot-see"
    said = must(cluster, f"{BUILD}/partcap status --prometheus", "bob")
    assert "partcap_status_complete 0" in said and "node=" not in said


@pytest.mark.parametrize("hidden", ["partitions", "nodes"])
def test_hidden_nodes_or_partitions_are_named(start, hidden):
    cluster = start(f"{CONF}PrivateData={hidden}\n", "plugin", POLICY)
    for command in "doctor", "why 1", "status --prometheus":
        done = cluster.run(f"{BUILD}/partcap {command}", "bob")
        assert done.status == 2 and f"cannot see the {hidden}, since PrivateData" in done.text
    assert "partcap_status_complete 0" in done.text


def test_a_snapshot_that_slurmctld_may_not_read_gets_a_note(split, tmp_path):
    for umask, noted in ("022", False), ("027", True):
        file = tmp_path / "partcap.cluster.json"
        file.unlink(missing_ok=True)
        said = must(split, f"sh -c 'umask {umask}; {BUILD}/partcap snapshot {file}'")
        assert ("chmod a+r" in said) == noted


def settled_queue(cluster):
    """The jobs that wait once no job has started in a turn of each side."""
    seen = []
    while len(seen) < 4 or seen[-1] != seen[-4]:
        seen.append(sorted(must(cluster, "squeue -h -t PD -o %i").split()))
        wait_for_backfill(cluster)
    return seen[-1]


@pytest.mark.parametrize("ready", [{}, {"ready": "10%"}], ids=["share", "loans"])
def test_why_finds_a_cause_for_each_job_that_the_wrapper_leaves_waiting(start, ready):
    cluster = start(CONF, "plugin", {"gpu_nodes": {**POLICY["gpu_nodes"], **ready}})
    rng = seeded("why", *ready)
    for _ in range(SCALE):
        for _ in range(24):
            gres = rng.choice(["", "", "", "--gres=gpu:1", "--gres=gpu:1", "--gres=gpu:2"])
            memory = rng.choice(["", "--mem=10G", "--mem=70G", "--mem-per-cpu=5G"])
            queued(cluster, f"-t60 -c{rng.choice([1, 2, 6, 12])} {memory} {gres}")
        waiting = settled_queue(cluster)
        must(cluster, f"sh -c '{BUILD}/partcap status --save-jobs {cluster.dir}/jobs.json; true'")
        answers = [partcap(cluster, "why", "--jobs", f"{cluster.dir}/jobs.json", job, user="root")
                   for job in waiting]
        assert answers and {answer["cause"] for answer in answers} <= {
            "share-full", "nodes-full", "nodes-planned"}, [answer["message"] for answer in answers]
        assert not [answer for answer in answers if "the wrapper found" in answer["message"]]
        cluster.cancel()
