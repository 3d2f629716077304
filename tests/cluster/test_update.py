# SPDX-License-Identifier: GPL-2.0-or-later
"""No `scontrol update` opens a way round a share."""
import re

import pytest

from requests_at_random import SCALE, random_fields, random_options, seeded
from sites import breaches, needs_plugin, shares_of
from throwaway import wait_until


def update(cluster, job, fields):
    return cluster.run(f"scontrol update JobId={job} {fields}")


@pytest.mark.parametrize("options,fields", [
    ("-c2", "MinMemoryNode=300000"), ("-c2", "MinCPUsNode=170"), ("-c2", "MinMemoryCPU=9000"),
    ("-c4", "ReqThreads=1"), ("--mem=100G", "CPUsPerTask=1"), ("-N1 -n4 --mem=100G", "NumTasks=1"),
    ("-N1 -n8 --mem=30G", "NumNodes=1-2"), ("-p gpu --mem=300G", "Partition=cpu"),
    ("-p gpu --mem=300G", "Partition=gpu,cpu"), ("-p gpu --mem=300G", "Partition=old"),
    ("--gpus=1 --mem-per-gpu=8G", "Gres=gpu:4"), ("-c2", "CPUsPerTask=50 MinMemoryNode=204800"),
    # Slurm would move the job, refuse the longer time, and never get to the memory.
    ("-p gpu -t1 --mem=300G", "Partition=cpu TimeLimit=100 MinMemoryNode=1000"),
])
def test_an_update_that_would_leave_the_job_unsafe_is_refused(route, options, fields, shared_cluster):
    cluster = shared_cluster("nomax", route, "PartitionName=old Nodes=n[1-2] State=INACTIVE Alternate=cpu\n")
    job = cluster.sbatch(f"-H {options}").job
    before = cluster.job(job)
    assert not update(cluster, job, fields).ok
    assert cluster.job(job) == before
    assert re.search(rf"verdict=reject .* job={job} ", cluster.log)


@pytest.mark.parametrize("options,fields", [
    ("--mem=100G", "MinMemoryNode=4096"), ("-c2", "MinMemoryNode=8192"), ("-p gpu -c2", "Partition=cpu"),
    ("-c26 --mem=100G", "Partition=gpu MinMemoryNode=700000"), ("-n4", "NumTasks=8"), ("-n4", "NumNodes=2"),
    ("-p gpu --mem=300G", "Partition=cpu MinMemoryNode=1000"), ("-t9 --mem=100G", "TimeLimit=5 Comment=x"),
])
def test_a_safe_update_passes(route, options, fields, shared_cluster):
    cluster = shared_cluster("nomax", route, "PartitionName=old Nodes=n[1-2] State=INACTIVE Alternate=cpu\n")
    done = update(cluster, cluster.sbatch(f"-H {options}").job, fields)
    # Lua sees too little of a queued job to allow these.
    unseen = route == "lua" and re.search("Num|Partition=cpu", fields)
    assert "[update-unseen]" in cluster.decisions()[-1]["message"] if unseen else done.ok, done.text


@needs_plugin
def test_the_fields_that_a_refusal_offers_make_the_update_pass(start):
    cluster = start("nomax", "plugin")
    job = cluster.sbatch("-H -n1 -c2").job
    assert not update(cluster, job, "MinMemoryNode=102400").ok
    offer = re.search("It passes with (.*) added", cluster.decisions()[-1]["message"])[1]
    assert update(cluster, job, f"MinMemoryNode=102400 {offer}").ok
    cluster.run(f"scontrol release {job}")
    assert wait_until(cluster.holdings)
    assert [(held.cpus, held.memory_mb) for held in cluster.holdings()] == [(26, 102400)]


def test_updates_that_touch_no_resource_pass_and_change_none(start, route):
    cluster = start("nomax", route, {"mode": "off", "partitions": {}})
    older = cluster.sbatch("-H --mem=700G").job
    cluster.write_policy({"partitions": {"cpu": {"share": {"cpus": 152, "memory": "608G"}}}})
    assert update(cluster, older, "Comment=x Name=y").ok
    # Uneven tasks, which some releases count anew at every update.
    job = cluster.sbatch("-H -N2 -n3 --mem=100G").job
    assert cluster.run(f"scontrol release {job}").ok
    assert wait_until(lambda: cluster.state(job) == "RUNNING")
    assert update(cluster, job, "Comment=x").ok
    assert cluster.job(job)["NumTasks"] == "3"


@pytest.mark.parametrize("site", ["split", "nomax"])
def test_random_updates_leave_every_job_paying_for_its_memory(start, route, site):
    cluster, share, rng = start(site, route), shares_of(site)["cpu"], seeded(site, "updates")
    faults, changed = [], 0
    for _ in range(3 * SCALE):
        cluster.allocate("-w n1 -n1 -c100")
        cluster.allocate("-w n2 -n1 -c80")
        story = {}
        for _ in range(12):
            small = {**share, "cpus": 60, "memory_mb": 245760}
            options = f"-p {rng.choice(['cpu', 'cpu', 'gpu'])} {random_options(rng, small)}"
            if job := cluster.sbatch(f"-H -t9 -o /dev/null {options}").job:
                story[job] = [options]
                for fields in (random_fields(rng, share), random_fields(rng, share)):
                    passed = update(cluster, job, fields).ok
                    story[job].append(f"{fields} ({passed})")
                    changed += passed
        cluster.run(f"scontrol release {','.join(story)}")
        wait_until(lambda: not cluster.run("squeue -h -tPD").text, 2.5)
        holdings = cluster.holdings()
        faults += [f"{held} {story[held.job]}" for held in holdings
                   if held.partition == "cpu" and held.memory_mb > held.cpus * 4096]
        faults += [f"{over} {story}" for over in breaches(holdings, shares_of(site)).items()]
        cluster.cancel()
    assert not faults, "\n".join(faults)
    assert changed > (10 if route == "plugin" else 3)
