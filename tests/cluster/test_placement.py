# SPDX-License-Identifier: GPL-2.0-or-later
"""Requests and updates for which some Slurm release allocates other than their options suggest."""
import pytest

from sites import RELEASE, breaches, load_site, outside, shares_of, unpaid
from throwaway import wait_until

# The jobs that already run come before a semicolon.
REQUESTS = {
    "split": [
        "-N1-2 -n4 -mplane=7", "-n4 --spread-job -mplane=7", "-n4 -c3 --gpus=8 -mplane=7",
        "-n2 --ntasks-per-node=1 -c5 -mplane=2", "-n2 --ntasks-per-node=1 -c1 --mincpus=5 -mplane=2",
        "-w n1 -c134; -w n2 -c140; -n3 -c8 --mem=12288 -mplane=2",
        "-N2 --ntasks-per-node=2 -c2 --mem-per-cpu=6000",
        "-n8 --ntasks-per-node=4 -mplane=9 --gres=gpu:1 --ntasks-per-core=1",
    ],
    "nosmt": ["-N2 --ntasks-per-node=11 --mem-per-cpu=8G --hint=nomultithread"],
    "twoofeight": [
        "-w n1 -c20; -w n1 --gpus-per-socket=1 --sockets-per-node=2 --cpus-per-gpu=20",
        "-w n1 -c12; -w n1 -O -N1 -n40 --gpus=1 --cpus-per-gpu=18",
        "--gpus=1 --cpus-per-gpu=2 --ntasks-per-socket=5",
        "-x n3 -n3 --gpus-per-task=1",
        "-O -B2:3", "-O -n5 -c3 --gpus-per-task=1", "-N2 -n5 --ntasks-per-node=4 --gpus=2 --gpus-per-node=1",
        "-n2 --cpus-per-gpu=17 --gpus-per-task=a100:1", "-n10 --gpus=1 --threads-per-core=1 -O",
        "-p gpu -w n1 --gpus=6; -p gpu -w n2 --gpus=6; -x n3 -n4 --gpus-per-task=1 -mplane=3 -O",
        *(f"-p gpu -w n1 --gpus=7; -p gpu -w n2 --gpus=7; -x n3 -n{tasks} --gpus=2" for tasks in (1, 2)),
    ],
    "onetask": ["--gres=gpu:1 --cpus-per-gpu=6", "-n2 -N1 --gres=gpu:2 --cpus-per-gpu=3",
                "-N1 -n4 --gpus-per-task=1 --cpus-per-gpu=1",
                "--ntasks-per-node=3 --gpus-per-task=1 --cpus-per-gpu=1"],
    "crcpu": ["--gres=gpu:1 --cpus-per-gpu=3", "-O -n4 -c1"],
}
# How many of those start with the site's share and with none, on the release and route that start fewest.
STARTING = {"split": (3 if RELEASE < 2411 else 6, 7), "nosmt": (1, 1), "twoofeight": (3, 9),
            "onetask": (3, 3), "crcpu": (1, 1)}
# A request, and then its updates.
UPDATES = {
    "split": ["-mplane=3 -c3; CPUsPerTask=10", "-c5 -mplane=3; NumNodes=2"],
    "nosmt": ["-c5 -O -mblock:block; NumNodes=2 TasksPerNode=2",
              "-c5 -O -mblock:block; TasksPerNode=2; NumNodes=2",
              "-p gpu -N2 -c5 -O -mblock:block; TasksPerNode=2; Partition=cpu"],
    "crcpu": ["-N2 -c9; NumCPUs=4; MinCPUsNode=1",
              "-p gpu -N2 -c2 --mem=1G; TasksPerNode=5; MinCPUsNode=1; Partition=cpu"],
    "twoofeight": [
        "-n2 -N1 -c6 --mem=49485; NumCPUs=7", "-n2 -N1 --mem=49485; NumCPUs=4",
        "-n2 -c2 -mplane=2; ReqNodeList=n[1-2]", "-n10 -c11 -O --gpus=1; CPUsPerTask=17 NumCPUs=100",
        "-c17 --gres=gpu:a100:1 --mem-per-gpu=60G; MemPerTres=gres:gpu:1000",
        "-p gpu --gres=gpu:a100:1 -c17 --mem-per-gpu=300G; MemPerTres=gres:gpu:1000; Partition=cpu",
        "-N1 --gpus=2 --ntasks-per-gpu=2; NumTasks=1", "-N1 --gpus=2 --ntasks-per-gpu=2; Comment=x",
        "--gres=gpu:2; Gres=; CPUsPerTask=1 MinCPUsNode=1 NumCPUs=1",
        "-p gpu --gres=gpu:4; Gres=; Partition=cpu", "-p gpu --gpus=4; TresPerJob=gres/gpu:0; Partition=cpu",
    ],
}


def wrongs(cluster, site, job):
    share, holdings = shares_of(site)["cpu"], cluster.holdings()
    return breaches(holdings, shares_of(site)) or [
        held for held in holdings if held.job == job and held.partition == "cpu" and unpaid(held, share)]


@pytest.mark.every_release
@pytest.mark.parametrize("site", REQUESTS)
def test_requests_stay_within_share_and_footprint(start, route, site):
    cluster, faults, ran = start(site, route), [], {"capped": 0, "uncapped": 0}
    for policy in (load_site(site)[1], None):
        cluster.write_policy(policy or {"partitions": {"cpu": {"share": {}}}})
        for story in REQUESTS[site]:
            job = [cluster.allocate(options).job for options in story.split(";")][-1]
            if job:
                ran["capped" if policy else "uncapped"] += 1
                if wrong := (outside(cluster.decisions()[-1]["footprint"], cluster.holdings(job))
                             or policy and wrongs(cluster, site, job)):
                    faults.append(f"{story}: {wrong}")
            cluster.cancel()
    assert not faults, "\n".join(faults)
    capped, uncapped = STARTING[site]
    assert ran["capped"] >= capped and ran["uncapped"] >= uncapped, ran


@pytest.mark.every_release
@pytest.mark.parametrize("site", UPDATES)
def test_updated_jobs_stay_within_the_share(start, route, site):
    cluster, faults, ran = start(site, route), [], 0
    for story in UPDATES[site]:
        options, *updates = story.split(";")
        job = cluster.sbatch(f"-H -o /dev/null {options}").job
        for fields in updates:
            cluster.run(f"scontrol update JobId={job} {fields}")
        cluster.run(f"scontrol release {job}")
        ran += wait_until(lambda: cluster.holdings(job or ""), 3)
        if wrong := wrongs(cluster, site, job):
            faults.append(f"{story}: {wrong}")
        cluster.cancel()
    assert not faults, "\n".join(faults)
    assert ran > len(UPDATES[site]) // 2


@pytest.mark.every_release
def test_an_overcommitted_job_pays_although_its_gpu_is_bound_to_one_socket(start, route):
    share = {"cpus": 48, "memory_mb": 96000}
    cluster = start("DefMemPerCPU=1000\nPartitionName=cpu Default=YES Nodes=ALL MaxCPUsPerNode=48\n"
                    "NodeName=n[1-2] Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=256000 "
                    "Gres=gpu:a100:2 # GPUs by socket\n", route,
                    {"partitions": {"cpu": {"share": {"cpus": 48, "memory": "96000M"}}}})
    for nodes in (1, 2):
        holdings = cluster.holdings(cluster.allocate(f"-O -N{nodes} -c40 --gres=gpu:1 --mem=80000").job or "")
        assert len(holdings) == nodes and not any(unpaid(held, share) for held in holdings), holdings
        cluster.cancel()
