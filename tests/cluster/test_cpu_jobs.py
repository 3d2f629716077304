# SPDX-License-Identifier: GPL-2.0-or-later
"""gpu_nodes at submission: a CPU job that can never start is refused, and no other is touched."""
from exact import amounts, queued, started
from requests_at_random import SCALE, random_options, seeded
from sites import needs_plugin
from test_meaning import held_by, suggestions

pytestmark = needs_plugin
CONF = """DefMemPerCPU=100
NodeName=n[1-3] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=65536 Gres=gpu:4
PartitionName=all Default=YES Nodes=ALL
PartitionName=stock Nodes=ALL
"""
POLICY = {"gpu_nodes": {"keep_per_gpu": {"cpus": 4, "memory": "10G"}},
          "partitions": {"stock": {"borrows": True}}}
SHARE = {"cpus": 16, "memory_mb": 24576}


def test_a_job_or_an_update_past_the_share_is_refused(start_exact, route):
    cluster = start_exact(CONF, POLICY, route)
    told = cluster.sbatch("--mem=30G").text
    assert "more than jobs without a GPU may hold of one node (24G, 16 CPUs)" in told
    logged = cluster.decisions()[-1]
    assert (logged["partition"], logged["code"]) == ("all", "memory-over-share")
    assert amounts(cluster, started(cluster, "--gres=gpu:1 -c20 --mem=30G")) == [(20, 30720, 1)]
    job = queued(cluster, "-H --mem=1G")
    assert not cluster.run(f"scontrol update JobId={job} MinMemoryNode=30000").ok
    assert cluster.run(f"scontrol update JobId={job} MinMemoryNode=20000").ok
    assert "AdminComment" not in cluster.job(job)


def test_no_job_that_fits_is_refused_and_each_suggestion_starts(start_exact):
    cluster, rng, faults, offered = start_exact(CONF, POLICY), seeded("cpu jobs"), [], 0
    for _ in range(40 * SCALE):
        options = random_options(rng, {key: 2 * amount for key, amount in SHARE.items()}, 0)
        done = held_by(cluster, options)[0]
        if "partcap" not in done.text:
            continue
        stock = held_by(cluster, f"-p stock {options}")[1]
        if done.job or (stock and all(node[key] <= SHARE[key] for node in stock for key in SHARE)):
            faults.append(f"{options} fits as {stock}: {done.text}")
        offered += len(suggestions(done.text))
        faults += [f"{options}: {offer} does not start" for offer in suggestions(done.text)
                   if not held_by(cluster, offer)[1]]
    assert not faults, "\n".join(faults)
    assert offered >= 3 * SCALE
