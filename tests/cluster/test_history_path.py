# SPDX-License-Identifier: GPL-2.0-or-later
"""From a history with a known loss, through replay and init, to a policy under which the GPUs start."""
import json
import time
from datetime import datetime

import pytest

from accounting import Accounting
from exact import faults_logged
from sites import RELEASE, ROUTES, needs_plugin
from throwaway import BUILD, Cluster, wait_until

SITE = """DefMemPerCPU=1000
AccountingStorageTRES=gres/gpu
NodeName=g1 Sockets=1 CoresPerSocket=16 RealMemory=64000 Gres=gpu:4
NodeName=c[1-2] Sockets=1 CoresPerSocket=4 RealMemory=64000
PartitionName=main Nodes=g1 Default=YES
PartitionName=plain Nodes=c[1-2]
"""
CPU_JOB, GPU_JOB = "-t60 -c4", "-t60 --gres=gpu:1 -c2 --mem=6G"


@pytest.fixture(scope="module")
def history():
    route = "plugin" if "plugin" in ROUTES else None
    # Slurm reduces a running job's memory only if the job has an extern step.
    conf = SITE + "PrologFlags=Contain\n" * (RELEASE >= 2605)
    with Accounting() as accounting, Cluster(conf + accounting.settings, None, route) as cluster:
        yield cluster


def partcap(cluster, *words):
    return json.loads(cluster.run([f"{BUILD}/partcap", *words, "--json"], "root").text)


def submit(cluster, options, count=1):
    jobs = [cluster.sbatch(options).job for _ in range(count)]
    assert all(jobs)
    return jobs


def run(cluster, jobs):
    assert wait_until(lambda: set(jobs) <= {held.job for held in cluster.holdings()}, 30)
    return jobs


def when(cluster, job, field):
    return datetime.fromisoformat(cluster.job(job)[field]).timestamp()


def end_all(cluster):
    cluster.cancel()
    assert wait_until(lambda: "Unknown" not in cluster.run("sacct -aXDnP -S now-1hour -o End").text, 30)


def strand(cluster, blockers):
    """Has two GPU jobs wait for `blockers`. Returns how long they did, by slurmctld's own times."""
    waiting = submit(cluster, GPU_JOB, 2)
    # Neither of these waits for nodes.
    submit(cluster, f"{GPU_JOB} --hold")
    submit(cluster, f"{GPU_JOB} --dependency=afterany:{waiting[0]}")
    time.sleep(3)
    assert [cluster.state(job) for job in waiting] == ["PENDING"] * 2
    cluster.run(["scancel", *blockers])
    run(cluster, waiting)
    freed = min(when(cluster, job, "EndTime") for job in blockers)
    seconds = sum(freed - when(cluster, job, "EligibleTime") for job in waiting)
    time.sleep(2)
    cluster.run("scancel --state=PENDING --user=alice")
    end_all(cluster)
    return seconds


def lost(cluster):
    loss = partcap(cluster, "replay")["loss"]
    return loss["to_cpu_jobs"]["gpu_seconds"], loss["to_gpu_jobs"]["gpu_seconds"]


@needs_plugin
def test_the_proposal_ends_the_loss_that_replay_found(history):
    to_cpu_jobs = strand(history, run(history, submit(history, CPU_JOB, 4)))
    assert to_cpu_jobs >= 6 and lost(history) == (to_cpu_jobs, 0)
    assert "worth a try, with gpu_nodes" in partcap(history, "replay")["conclusion"]

    proposal = partcap(history, "init")
    assert proposal["policy"]["gpu_nodes"] == {"keep_per_gpu": {"cpus": 2, "memory": "6G"}, "ready": "10%"}
    history.write_policy(proposal["text"].replace('"mode": "dry-run"', '"mode": "enforce"')
                         .replace("/var/log/slurm/partcap.jsonl", str(history.dir / "decisions.jsonl")))
    history.restart_controller()
    assert history.run([f"{BUILD}/partcap", "doctor"], "root").ok
    assert partcap(history, "replay")["cpu_jobs"]["held_back"]["jobs"] == 2

    cpu_jobs = submit(history, CPU_JOB, 4)
    run(history, cpu_jobs[:2])
    run(history, submit(history, GPU_JOB, 4))
    assert [history.state(job) for job in cpu_jobs] == ["RUNNING"] * 2 + ["PENDING"] * 2
    end_all(history)
    assert lost(history) == (to_cpu_jobs, 0)

    to_gpu_jobs = strand(history, run(history, submit(history, "-t60 --gres=gpu:1 -c16")))
    assert lost(history) == (to_cpu_jobs, to_gpu_jobs)
    assert partcap(history, "init")["policy"]["partitions"] == {
        "main": {"per_gpu": {"cpus": 4, "memory": "16000M"}}}
    assert not faults_logged(history.log)


def test_a_resized_job_is_counted_once(history):
    (history.out / "plain.json").write_text(json.dumps(
        {"version": 1, "partitions": {"plain": {"totals": "exact", "share": {"memory": "40G"}}}}))
    job, = run(history, submit(history, "-p plain -N2 --mem=40G"))
    for change in ["NumNodes=1"] + ["MinMemoryNode=10240"] * (RELEASE >= 2605):
        time.sleep(2)
        assert history.run(f"scontrol update job {job} {change}", "root").ok
    time.sleep(2)
    end_all(history)
    assert len(history.run(f"sacct -XDnP -j {job} -o JobID").text.split()) > 1
    assert partcap(history, "replay", "--policy", "plain.json")["exceeded"] == []


def test_init_lets_a_qos_borrow_if_the_others_preempt_it(history, start):
    cluster = start(SITE + Accounting.settings + "PreemptType=preempt/qos\nPreemptMode=REQUEUE\n", None,
                    name="preempting")

    def borrowers(*changes):
        for change in changes:
            assert cluster.run(f"sacctmgr -i {change}", "root").ok
        time.sleep(1)
        return partcap(cluster, "init")["policy"]["gpu_nodes"].get("borrowing_qos")

    assert borrowers("add qos spare", "add qos urgent Preempt=spare") is None
    assert borrowers("modify qos normal set Preempt=spare") == ["spare"]
