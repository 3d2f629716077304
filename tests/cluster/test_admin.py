# SPDX-License-Identifier: GPL-2.0-or-later
"""The command against a real Slurm: it must say what the cluster then does."""
import json
import shlex

import pytest

from requests_at_random import SCALE, random_options, seeded
from sites import ROUTES, breaches, load_cases, load_site, needs_plugin, shares_of, totals
from throwaway import BUILD, wait_until

ROUTE = ROUTES[0] if ROUTES else None
OBSERVED_SITES = ["split", "nomax", "nosmt", "gpudef", "gpumax"]


def partcap(cluster, command, *words, user="bob"):
    done = cluster.run([f"{BUILD}/partcap", command, "--json", *words], user)
    return json.loads(done.text) if done.status < 2 else done.text


def disagreement(cluster, words):
    """Compares `explain` with the plugin's own record of the same sbatch."""
    log = cluster.dir / "decisions.jsonl"
    seen = log.stat().st_size if log.exists() else 0
    submitted = cluster.run(["sbatch", "--test-only", *words, "--wrap=true"])
    live = [json.loads(line) for line in log.read_bytes()[seen:].splitlines()] if log.exists() else []
    said = partcap(cluster, "explain", "--cluster", f"{cluster.dir}/site.json", "--", *words, user="alice")
    if isinstance(said, str):
        return (words, said, submitted.text) if live else None
    parts = [part for part in said.get("components", [said]) if part["mode"] != "off"]
    keys = ["verdict", "code", "edits", "footprint", "request", "message"]
    ours, theirs = ([{key: entry[key] for key in keys} for entry in entries] for entries in (parts, live))
    return None if ours == theirs else (words, ours, theirs or submitted.text)


@needs_plugin
@pytest.mark.parametrize("site", OBSERVED_SITES)
def test_explain_gives_the_plugins_verdict(start, site):
    cluster = start(site, "plugin")
    cluster.run([f"{BUILD}/partcap", "snapshot", f"{cluster.dir}/site.json"], "root")
    requests = [case["args"] for case in load_cases("observed.jsonl", site)]
    rng = seeded("explain", site)
    for name, share in shares_of(site).items():
        requests += [["-p", name, *shlex.split(random_options(rng, share, 0.9 if name == "gpu" else 0.3))]
                     for _ in range(60 * SCALE)]
    requests += [["--mem=100G", ":", "-c2"], ["-c4", ":", "-n2", "--mem-per-cpu=9G"], ["-w", "n1,n1"],
                 ["--mem=8G", ":", "--mem-per-cpu=9G"], ["--cpus-per-t", "3", "--tasks=2"],
                 ["-w", "n2,n1,n2", "-marbitrary"], ["-N2", "-mplane=2"], ["-n1", "--ntasks-per-gpu=2"],
                 ["-n1", "--ntasks-per-gpu=2", "--cpus-per-gpu=2"],
                 ["-x", "n2", "-n4", "--mem=99G"], ["--sockets-per-node=1", "-B2:3"]]
    found = [str(one) for words in requests if (one := disagreement(cluster, words))]
    assert not found, "\n".join(found)


TWO = "PartitionName=cpu2 Nodes=n[1-2] MaxCPUsPerNode=152 MaxMemPerCPU=4096 State=UP\n"


@pytest.mark.parametrize("code, old, new", [
    ("cpu-cap-missing", "MaxCPUsPerNode=152", ""),
    ("cpu-cap-too-high", "MaxCPUsPerNode=152", "MaxCPUsPerNode=170"),
    ("cpu-cap-splits-core", "152", "151"),
    ("oversubscribed", "Default=YES", "Default=YES OverSubscribe=FORCE:2"),
    ("allocation-unit", "DefMemPerCPU", "SelectTypeParameters=CR_Socket_Memory\nDefMemPerCPU"),
    ("suspension", "DefMem", "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG\nDefMem"),
    ("shares-exceed-node", "PartitionName=gpu", TWO + "PartitionName=gpu"),
], ids=lambda value: value[:20])
def test_the_doctors_mix_does_break_the_split(start, code, old, new):
    conf, policy = load_site("split")
    share = policy["partitions"]["cpu"]["share"]
    if code == "cpu-cap-splits-core":
        share["cpus"] = 151
    if code == "shares-exceed-node":
        policy["partitions"]["cpu2"] = {"share": share}
    cluster = start(conf.replace(old, new), ROUTE, policy)
    finding, = [one for one in partcap(cluster, "doctor")["findings"] if one["breaks"]]
    assert finding["code"] == code
    # Slurm 24.11.5 counts all of a node's jobs against a partition that has not run one yet.
    for name in policy["partitions"]:
        cluster.cancel(cluster.allocate(f"-p {name} -w n2").job)
    jobs = []
    for options in finding["mix"]["jobs"]:
        if code == "suspension" and len(jobs) == 2:
            assert cluster.run(f"scontrol suspend {jobs[0]}", "root").ok
        done = cluster.allocate(options)
        assert done.ok, done.text
        jobs.append(done.job)
    held = cluster.holdings()
    if code == "suspension":
        assert "holds 912G of n1" in partcap(cluster, "status")["flags"][0]["message"]
    elif code == "shares-exceed-node":
        assert sum(one.cpus for one in held) == 192
    else:
        assert breaches(held, {"cpu": {"cpus": share["cpus"], "memory_mb": 608 * 1024}})


@pytest.mark.parametrize("site", ["split", "crcpu"])
def test_status_counts_what_slurm_allocated(start, site):
    cluster = start(site, None)
    for options in ["-n160", "-p gpu -N2 --gpus=3 --mem-per-gpu=9G", "-c3 --hint=nomultithread",
                    "-w n2 --mincpus=150 --mem=600G"]:
        assert cluster.allocate(options).ok
    result = partcap(cluster, "status")
    used = {(seat["partition"], node["node"]): seat["used"]
            for node in result["nodes"] for seat in node["partitions"]}
    assert used == {place: dict(total) for place, total in totals(cluster.holdings()).items()}
    flagged = {(flag["code"], flag["node"]) for flag in result["flags"] if flag["code"] != "gpus-stranded"}
    assert flagged == {("breach", node) for _, node in breaches(cluster.holdings(), shares_of(site))} != set()
    assert result["notes"] == []


def test_only_jobs_from_before_the_policy_are_flagged(start):
    policy = load_site("split")[1]
    cluster = start("split", ROUTE, {**policy, "mode": "off"})
    old = [cluster.sbatch(f"-H {options}").job
           for options in ("--mincpus=80", "-c4", "-c48 --hint=nomultithread")]
    cluster.write_policy(policy)
    assert cluster.sbatch("-H -c1 --mem=188749 --mincpus=50").ok
    rng = seeded("queued")
    assert sum(cluster.sbatch("-H " + random_options(rng, shares_of("split")["cpu"])).ok
               for _ in range(80 * SCALE)) > 30
    flagged = [flag["job"] for flag in partcap(cluster, "status")["flags"]]
    assert sorted(flagged) == [old[0], old[2]]


def test_why_tells_a_full_share_from_other_waits(start):
    cluster = start("split", ROUTE)
    holder = cluster.allocate("-w n1 -c150").job
    waiting, held = cluster.sbatch("-w n1 -c8 -a 1-3").job, cluster.sbatch("-H").job
    result = partcap(cluster, "why", f"{waiting}_2")
    assert result["cause"] == "share-full"
    assert [(one["job"], one["user"]) for one in result["partitions"][0]["holders"]] == [(holder, "alice")]
    assert partcap(cluster, "why", held)["reason"] == "JobHeldUser"
    assert partcap(cluster, "why", holder)["cause"] == "not-pending"


def test_why_names_the_overlays_jobs(start):
    conf, policy = load_site("split")
    cluster = start(conf.replace("PartitionName=gpu", "PartitionName=gpu PriorityTier=3 PreemptMode=OFF")
                    + "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
                    "PartitionName=low Nodes=n[1-2] PriorityTier=2 State=UP\n", ROUTE, policy)
    low, high = (cluster.allocate(f"-p {name} -w n1 --gres=gpu:1").job for name in ("low", "gpu"))
    result = partcap(cluster, "why", cluster.sbatch("-p gpu -w n1 --gres=gpu:4").job)
    assert result["cause"] == "nodes-full"
    assert {one["job"]: one["preemptible"] for one in result["partitions"][0]["holders"]} == {
        low: "REQUEUE", high: None}


def test_doctor_names_a_node_that_lacks_a_gpu(start):
    cluster = start("split", None)
    gres = cluster.dir / "gres.conf"
    gres.write_text(gres.read_text().replace(f",{cluster.dir}/dev/gpu3\n", "\n", 1))
    cluster.stop_daemons("slurmd")
    for node in cluster.nodes:
        cluster.start_node(node)
    assert wait_until(lambda: "gres/gpu" in cluster.run("sinfo -R -o%E").text)
    found = {finding["code"]: finding for finding in partcap(cluster, "doctor")["findings"]}
    assert found["gres-mismatch"]["nodes"] == "n1" and "plugin-not-loaded" in found


def test_init_and_doctor_on_the_lua_route(start):
    cluster = start("split", "lua")

    def advice():
        return [finding["code"] for finding in partcap(cluster, "doctor")["findings"]]

    cluster.write_policy(partcap(cluster, "init")["text"].replace('"dry-run"', '"enforce"'))
    assert advice() == ["gpu-job-strands-gpus", "backfill-plans-whole-nodes", "backfill-depth",
                        "lua-route-unverified"]
    assert cluster.run("scontrol update PartitionName=gpu MaxNodes=1", "root").ok
    assert "snapshot-not-current" in advice()


def test_an_unreachable_controller_is_one_line(start):
    cluster = start("split", None, extra="MessageTimeout=1\n")
    cluster.stop_daemons()
    done = cluster.run([f"{BUILD}/partcap", "status"], seconds=90)
    assert done.status == 2 and "slurmctld" in done.text and "\n" not in done.text, done.text
