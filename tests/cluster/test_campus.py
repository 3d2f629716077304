# SPDX-License-Identifier: GPL-2.0-or-later
"""Three shapes, MIG, shards and a preemptible overlay on one cluster."""
import re

from requests_at_random import SCALE, random_options, seeded
from sites import totals
from throwaway import wait_until

GB = 1024
# Worked out from the site by hand: usable CPUs and memory, and each GPU type's count and allowance.
NODES = {
    "big": ((120, 1011050), {"h100": (4, 24, 180 * GB)}),
    "dense": ((48, 384000), {"t4": (8, 4, 40 * GB)}),
    "mig": ((64, 512000),
            {"a100": (1, 14, 112 * GB), "3g.40gb": (2, 6, 48 * GB), "1g.10gb": (7, 2, 16 * GB)}),
}
CPU_MEMORY = {"big": 252762, "dense": 55 * GB, "mig": 128000}


def kind_of(node):
    return node.rstrip("12")


def breaches(holdings):
    found = []
    for (partition, node), total in totals(holdings).items():
        share = {"cpu": (16, CPU_MEMORY[kind_of(node)], 0), "scavenge": (48, 1 << 30, 2)}.get(partition)
        if share and any(total[key] > limit for key, limit in zip(("cpus", "memory_mb", "gpus"), share)):
            found.append((partition, node, dict(total)))
    return found


def stranded(holdings):
    """The nodes on which what is free no longer covers the allowance of every free GPU."""
    found = []
    for node in {held.node for held in holdings}:
        (cpus, memory), gpus = NODES[kind_of(node)]
        here = [held for held in holdings if held.node == node]
        gres = ",".join(held.gres for held in here)
        shards = sum(map(int, re.findall(r"shard(?::[^:(,]+)?:(\d+)", gres)))
        for kind, (count, each_cpus, each_memory) in gpus.items():
            free = count - sum(map(int, re.findall(rf"gpu:{kind}:(\d+)", gres))) - shards / 2
            cpus, memory = cpus - free * each_cpus, memory - free * each_memory
        if sum(held.cpus for held in here) > cpus or sum(held.memory_mb for held in here) > memory:
            found.append(node)
    return found


def over_allowance(held):
    gpus = NODES[kind_of(held.node)][1]
    counts = [(int(count), gpus[kind]) for kind, count in re.findall(r"gpu:([^:(,]+):(\d+)", held.gres)]
    counts += [(int(count) / 2, gpus["t4"]) for count in re.findall(r"shard(?::[^:(,]+)?:(\d+)", held.gres)]
    return held.partition != "cpu" and (held.cpus > sum(count * gpu[1] for count, gpu in counts)
                                        or held.memory_mb > sum(count * gpu[2] for count, gpu in counts))


def test_random_requests_breach_no_share_and_strand_no_gpu(start, route):
    cluster, rng, faults, ran = start("campus", route), seeded("campus"), [], dict.fromkeys(["cpu", "gpu",
                                                                                             "scavenge"], 0)
    for turn in range(24 * SCALE):
        # With some seeds the overlay seldom finds a free GPU.
        if turn >= 6 * SCALE and min(ran.values()) >= 4 * SCALE:
            break
        for _ in range(30):
            partition = rng.choice(["cpu", "gpu", "gpu", "scavenge"])
            options = random_options(rng, {"cpus": 16, "memory_mb": 120 * GB}, partition != "cpu",
                                     ["h100", "t4", "1g.10gb", "3g.40gb"] * (partition == "gpu"))
            options = re.sub(r"-w n1", f"-w {rng.choice(cluster.nodes)}", options)
            if partition == "gpu" and rng.random() < .1:
                options = f"--gres=shard:{rng.choice([1, 2])} -c{rng.choice([1, 2, 3])}"
            options += rng.choice(["", "", "", " -C ib", " -C 'turing|ampere'", " -x big[1-2]", " -x dense"])
            job = cluster.allocate(f"-p {partition} {options}").job
            if not job:
                continue
            ran[partition] += 1
            holdings = cluster.holdings()
            mine = [held for held in holdings if held.job == job]
            if wrong := breaches(holdings) or stranded(holdings) or any(map(over_allowance, mine)):
                faults.append(f"-p {partition} {options}: {wrong} {mine} {cluster.decisions()[-1]['edits']}")
                cluster.cancel(job)
        cluster.cancel()
    assert not faults, "\n".join(faults)
    assert min(ran.values()) >= 4 * SCALE, ran


def test_a_job_is_steered_to_the_shapes_that_it_fits_and_stays_there(start, route):
    """What strands GPUs on one shape does no harm on another."""
    cluster = start("campus", route)
    done = cluster.sbatch("-H -p gpu --gres=gpu:1 -c12")
    assert "[nodes-excluded]" in done.text and cluster.job(done.job)["ExcNodeList"] == "dense,mig"
    assert not cluster.run(f"scontrol update JobId={done.job} ExcNodeList=").ok
    assert "cpus-over-allowance" in cluster.sbatch("-p gpu --gres=gpu:1 -c12 -w dense").text
    for narrowed in ("-C hopper", "-w big1", "-x dense,mig", "--gres=gpu:h100:1"):
        assert "partcap" not in cluster.sbatch(f"-H -p gpu --gres=gpu:1 -c12 {narrowed}").text


def test_the_overlay_keeps_to_its_share_and_is_still_preempted(start, route):
    """Small preemptible jobs must not keep refilling a node."""
    cluster = start("campus", route)
    cluster.sbatch("-o /dev/null -p scavenge -w big1 --gres=gpu:1 -a 1-4")
    assert wait_until(lambda: len(cluster.holdings()) == 2)
    assert not wait_until(lambda: len(cluster.holdings()) > 2, 2.5)
    owner = cluster.sbatch("-o /dev/null -p gpu -w big1 --gres=gpu:3").job
    assert wait_until(lambda: breaches(cluster.holdings()) or cluster.state(owner) == "RUNNING", 30)
    assert not breaches(cluster.holdings())
    assert "Restarts=1" in cluster.run("scontrol show job").text
    # The preempted tasks come back as they were, and within the share.
    cluster.cancel(owner)
    for job in cluster.run("squeue -h -tPD -o%A").text.split():
        cluster.run(f"scontrol update JobId={job} StartTime=now")
    assert wait_until(lambda: len(cluster.holdings()) >= 2, 30)
    assert not wait_until(lambda: breaches(cluster.holdings()), 2)
