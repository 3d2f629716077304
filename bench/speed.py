# SPDX-License-Identifier: GPL-2.0-or-later
"""speed.py [PART...]: the figures of docs/performance.md. Run `make bench`."""
from __future__ import annotations

import json
import math
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from busy import busy
from controller import Controller
from scheduler import scheduler
from throwaway import BUILD, Cluster

REQUESTS = ["-c2", "-c2 --mem=100G", "-n4 --mem=300G", "--mem=700G"]
# Shapes, nodes of each, partitions, whether each partition has all nodes, and the share of memory.
SIZES = [(1, 2, 2, False, "608G"), (20, 500, 200, False, "608G"), (20, 500, 200, True, "60.4%")]
ROUNDS = 15
PAIRS, T_95 = 20, 2.093  # Student's t for 19 degrees of freedom
BURST, TURNS = 20, 40  # Short turns, so that both controllers meet the same noise.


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


def decisions() -> None:
    """Random requests. The slowest by the clock are then counted in instructions."""
    print("| Site | Verdict | Requests | Median, µs | 99th percentile | Worst | Worst, instructions |")
    for folder in "tests/cases/sites/split", "tests/cases/twenty-shapes":
        lines = subprocess.run([BUILD / "bench-decisions", folder], stdout=subprocess.PIPE, text=True,
                               check=True).stdout.splitlines()
        for verdict in "accept", "rewrite", "reject":
            times = sorted((float(line.split()[1]), " ".join(line.split()[2:]))
                           for line in lines if line.startswith(verdict))
            count, options = max((instructions(folder, options), options) for _, options in times[-10:])
            print(f"| {Path(folder).name} | {verdict} | {len(times)} | {times[len(times) // 2][0]:.1f} | "
                  f"{times[len(times) * 99 // 100][0]:.0f} | {times[-1][0]:.0f} | {count:,} (`{options}`) |")


def instructions(folder: str, options: str) -> int:
    said = subprocess.run(["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                           "--toggle-collect=partcap_decide", f"{BUILD}/bench-decisions", folder, options],
                          stderr=subprocess.PIPE, text=True, check=True).stderr
    return int(re.findall(r"Collected : (\d+)", said)[0])


def time_hook(cluster: Cluster, options: str) -> dict[str, float]:
    said = cluster.run(f"sbatch {options} --wrap true", seconds=120).text
    found = {key: float(value) for key, value in re.findall(r"(\w+)=([\d.]+)", said)}
    assert "later" in found, said
    return found


def time_reloads(cluster: Cluster, policy: str) -> list[float]:
    """Milliseconds for a new policy and for a changed partition. The next job does the work."""
    reloads, refreshes = [], []
    for turn in range(1, 6):
        cluster.write_policy(policy + " " * turn)
        reloads.append(time_hook(cluster, "-c2")["first"])
        assert cluster.run(f"scontrol update PartitionName=p1 MaxCPUsPerNode={152 - 2 * turn}", "root").ok
        refreshes.append(time_hook(cluster, "-c2")["first"])
    return [statistics.median(reloads) / 1e6, statistics.median(refreshes) / 1e6]


def hooks() -> None:
    print("\n| Nodes | Shapes in a partition |", *(f"`{options}`, µs |" for options in REQUESTS),
          "New policy, ms | Changed partition, ms |")
    for shapes, each, partitions, mixed, memory in SIZES:
        conf, policy = site(shapes, each, partitions, mixed, memory)
        with Controller(conf + "JobSubmitPlugins=hook,partcap\n", policy) as cluster:
            assert cluster.run("scontrol setdebug error", "root").ok
            time.sleep(2)  # In the second of a change, the plugin compares the partitions for each job.
            figures = [statistics.median(time_hook(cluster, options)["later"] for _ in range(ROUNDS)) / 1e3
                       for options in REQUESTS] + time_reloads(cluster, policy)
            print(f"| {shapes * each} | {shapes if mixed else 1} |", *(f"{each:.1f} |" for each in figures))


def burst(cluster: Cluster, rewrites: bool) -> float:
    """Seconds for BURST held jobs, of which partcap rewrites none or every other one."""
    sizes = ["1024", "102400" if rewrites else "2048"]
    lines = subprocess.run([BUILD / "stress-client", str(BURST), "keep", *sizes], env=cluster.env,
                           stdout=subprocess.PIPE, text=True, timeout=120, check=True).stdout.splitlines()
    assert all(line.split()[3] == "0" for line in lines)
    assert sum("cpus-raised" in line for line in lines) == (BURST // 2 if cluster.route and rewrites else 0)
    return float(lines[-1].split()[1]) - float(lines[0].split()[0])


def rate(rewrites: bool) -> None:
    """Each pair is two new controllers that take bursts by turns."""
    conf, policy = site(*SIZES[0])
    logs, rates = [], []
    for pair in range(PAIRS):
        bare, capped = Controller(conf, policy, None), Controller(conf, policy)
        first, second = (bare, capped) if pair % 2 else (capped, bare)
        spent = {bare: 0.0, capped: 0.0}
        with first, second:
            for cluster in (first, second, second, first) * (TURNS // 2):
                spent[cluster] += burst(cluster, rewrites)
        logs.append(math.log(spent[bare] / spent[capped]))
        rates.append(TURNS * BURST / spent[bare])
    mean, margin = statistics.mean(logs), T_95 * statistics.stdev(logs) / math.sqrt(PAIRS)
    print(f"\n{'half rewritten' if rewrites else 'all accepted'}: "
          f"{statistics.median(rates):.0f} submissions a second with no plugin; "
          f"with partcap {math.exp(mean):.3f} of that "
          f"(95%: {math.exp(mean - margin):.3f} to {math.exp(mean + margin):.3f})")


def submissions() -> None:
    rate(False)
    rate(True)


PARTS = {"decisions": decisions, "hooks": hooks, "submissions": submissions, "scheduler": scheduler,
         "busy": busy}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
