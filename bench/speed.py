# SPDX-License-Identifier: GPL-2.0-or-later
"""speed.py [hooks] [accepts] [rewrites]: the figures of docs/performance.md. Run `make bench`."""
from __future__ import annotations

import json
import math
import re
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

from throwaway import BUILD, Cluster, wait_until

REQUESTS = ["-c2", "-n8 --mem-per-cpu=2G", "-c2 --mem=100G", "-n4 --mem=300G", "--mem=700G"]
# Shapes, nodes of each, partitions, whether each partition has all nodes, and the share of memory.
SIZES = [(1, 2, 2, False, "608G"), (20, 500, 200, False, "608G"), (20, 500, 200, True, "608G"),
         (20, 500, 200, True, "60.4%")]
ROUNDS = 15
PAIRS, T_95 = 20, 2.093  # Student's t for 19 degrees of freedom
BURST, TURNS = 20, 40  # Short turns, so that both controllers meet the same noise.


class Controller(Cluster):
    """A cluster with no slurmd. One of 10,000 nodes can be slow to start."""

    def start_controller(self) -> None:
        self.spawn("slurmctld", "-D", "-i")
        assert wait_until(lambda: "Running as primary" in self.log
                          and " is UP" in self.run("scontrol ping", "root").text, 300), self.log[-2000:]

    def wait_for_nodes(self) -> None:
        pass


def site(shapes: int, each: int, partitions: int, mixed: bool, memory: str) -> tuple[str, str]:
    """slurm.conf and a policy. A partition has the nodes of one shape, or if `mixed` all nodes."""
    names = ["cpu", *(f"p{number}" for number in range(1, partitions))]
    # In lower case the harness starts no slurmd for a node.
    lines = [f"nodename=s{shape}n[1-{each}] Sockets=2 CoresPerSocket={48 + shape} ThreadsPerCore=2 "
             f"RealMemory={1031530 + 10 * shape} Gres=gpu:h100:4 State=CLOUD" for shape in range(shapes)]
    for number, name in enumerate(names):
        nodes = "ALL" if mixed else f"s{number % shapes}n[1-{each}]"
        lines.append(f"PartitionName={name} Nodes={nodes} MaxCPUsPerNode=152 MaxMemPerCPU=4096 "
                     f"Default={'NO' if number else 'YES'}")
    rules = {"share": {"cpus": 152, "memory": memory}}
    return ("\n".join([*lines, "DefMemPerCPU=4096", ""]),
            json.dumps({"version": 1, "partitions": dict.fromkeys(names, rules)}))


def race(cluster: Cluster, options: str, agree: bool = True) -> dict[str, float]:
    said = cluster.run(f"sbatch {options} --wrap true", seconds=120).text
    found = {key: float(value) for key, value in re.findall(r"(\w+)=([\d.]+)", said)}
    assert "lua" in found and (not agree or found["partcap_rejects"] == found["lua_rejects"]), said
    return found


def recorded_requests() -> list[str]:
    """Those that stock Slurm ran in partition cpu of site split, whose shape the first size has."""
    cases = map(json.loads, Path("tests/cases/observed.jsonl").read_text().splitlines())
    return [shlex.join(case["args"]) for case in cases
            if (case["site"], case.get("partition"), case["slurm"][:5]) == ("split", "cpu", "24.11")]


def print_row(request: str, ns: dict[str, float], verdict: str = "") -> None:
    verdict = verdict or ("reject" if ns["partcap_rejects"] else "rewrite" if ns["rewrites"] else "accept")
    print(f"| {request} | {verdict} | {ns['decision'] / 1e3:.2f} | {ns['partcap'] / 1e3:.2f} | "
          f"{ns['lua'] / 1e3:.1f} | {ns['decision_gain']:.1f} | {ns['hook_gain']:.1f} |")


def time_requests(cluster: Cluster) -> None:
    rounds = [[race(cluster, options) for options in REQUESTS] for _ in range(ROUNDS)]
    for options, races in zip(REQUESTS, zip(*rounds)):
        print_row(f"`{options}`", {key: statistics.median(ns[key] for ns in races) for key in races[0]})
    print("fastest decisions:", *(f"{min(ns['best'] for ns in races) / 1e3:.2f}" for races in zip(*rounds)))


def time_recorded(cluster: Cluster) -> None:
    races = [(options, race(cluster, options, agree=False)) for options in recorded_requests()]
    mean = {key: statistics.mean(ns[key] for _, ns in races) for key in races[0][1]}
    mean.update(decision_gain=mean["lua"] / mean["decision"], hook_gain=mean["lua"] / mean["partcap"])
    print_row(f"mean of {len(races)} recorded requests", mean,
              f"{mean['rewrites']:.0%} rewritten, {mean['partcap_rejects']:.0%} rejected")
    options, worst = min(races, key=lambda pair: pair[1]["decision_gain"])
    print_row(f"the worst of them, `{options}`", worst)
    behind = [ns for _, ns in races if ns["decision_gain"] < 10]
    print(f"{len(behind)} of them are less than 10 times as fast as Lua, "
          f"{sum(ns['partcap_rejects'] for ns in behind):.0f} of which are rejections")


def time_reloads(cluster: Cluster, policy: str) -> None:
    """The hook's first call after each change does the work."""
    reloads, refreshes = [], []
    for turn in range(1, 6):
        cluster.write_policy(policy + " " * turn)
        reloads.append(race(cluster, "-c2")["first"])
        assert cluster.run(f"scontrol update PartitionName=p1 MaxCPUsPerNode={152 - 2 * turn}", "root").ok
        refreshes.append(race(cluster, "-c2")["first"])
    print(f"policy reload {statistics.median(reloads) / 1e6:.1f} ms, "
          f"refresh of shapes {statistics.median(refreshes) / 1e6:.1f} ms")


def hooks() -> None:
    script = {"job_submit.lua": Path("bench/by_hand.lua").read_text()}
    for shapes, each, partitions, mixed, memory in SIZES:
        conf, policy = site(shapes, each, partitions, mixed, memory)
        with Controller(conf + "JobSubmitPlugins=race,partcap,lua\n", policy, files=script) as cluster:
            assert cluster.run("scontrol setdebug error", "root").ok
            time.sleep(2)  # In the second of a change, the plugin compares the partitions for each job.
            print(f"\n{shapes * each} nodes, {shapes} shapes, {partitions} partitions of "
                  f"{shapes if mixed else 1} shapes each, a share of {memory}; microseconds")
            print("| Request | Verdict | Decision | Hook | Lua hook | Lua / decision | Lua / hook |")
            time_requests(cluster)
            if partitions == 2:
                time_recorded(cluster)
            time_reloads(cluster, policy)


def burst(cluster: Cluster, rewrites: bool) -> float:
    """Seconds for BURST held jobs, of which partcap rewrites none or every other one."""
    sizes = ["1024", "102400" if rewrites else "2048"]
    lines = subprocess.run([BUILD / "stress-client", str(BURST), "keep", *sizes], env=cluster.env,
                           stdout=subprocess.PIPE, text=True, timeout=120, check=True).stdout.splitlines()
    assert all(line.split()[3] == "0" for line in lines)
    assert sum("cpus-raised" in line for line in lines) == (BURST // 2 if cluster.route and rewrites else 0)
    return float(lines[-1].split()[1]) - float(lines[0].split()[0])


def rate(rewrites: bool, level: str = "info") -> None:
    """Each pair is two new controllers that take bursts by turns."""
    conf, policy = site(*SIZES[0])
    logs, rates = [], []
    for pair in range(PAIRS):
        bare, capped = Controller(conf, policy, None), Controller(conf, policy)
        first, second = (bare, capped) if pair % 2 else (capped, bare)
        spent = {bare: 0.0, capped: 0.0}
        with first, second:
            assert all(cluster.run(f"scontrol setdebug {level}", "root").ok for cluster in spent)
            for cluster in (first, second, second, first) * (TURNS // 2):
                spent[cluster] += burst(cluster, rewrites)
        logs.append(math.log(spent[bare] / spent[capped]))
        rates.append(TURNS * BURST / spent[bare])
    mean, margin = statistics.mean(logs), T_95 * statistics.stdev(logs) / math.sqrt(PAIRS)
    print(f"\n{'half rewritten' if rewrites else 'all accepted'}, log level {level}: "
          f"{statistics.median(rates):.0f} submissions a second with no plugin; "
          f"with partcap {math.exp(mean):.3f} of that "
          f"(95%: {math.exp(mean - margin):.3f} to {math.exp(mean + margin):.3f})")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["hooks", "accepts", "rewrites"]
    if "hooks" in parts:
        hooks()
    if "accepts" in parts:
        rate(False)
    if "rewrites" in parts:
        rate(True)
        rate(True, "error")
