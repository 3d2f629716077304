# SPDX-License-Identifier: GPL-2.0-or-later
"""The rules of gpu_nodes as seen from outside, by plain sums over what Slurm has allocated."""
import collections
import re
from dataclasses import dataclass

from sites import RESOURCES

KEPT = ("cpus", "memory_mb")
EPSILON = 1e-3


def usable(cluster):
    """{node: {resource: amount}}"""
    nodes = {}
    for line in cluster.run("scontrol -o show node", "root", 90).text.splitlines():
        fields = dict(re.findall(r"(\w+)=(\S+)", line))
        nodes[fields["NodeName"]] = {
            "cpus": int(fields["CPUEfctv"]),
            "memory_mb": int(fields["RealMemory"]) - int(fields.get("MemSpecLimit", 0)),
            "gpus": sum(map(int, re.findall(r"gpu(?::\w+)?:(\d+)", fields["Gres"])))}
    return nodes


def by_node(holdings):
    sums = collections.defaultdict(collections.Counter)
    for held in holdings:
        sums[held.node].update({key: getattr(held, key) for key in RESOURCES})
    return sums


def of_cpu_jobs(holdings):
    with_gpus = {held.job for held in holdings if held.gpus}
    return [held for held in holdings if held.job not in with_gpus]


@dataclass
class Keeps:
    nodes: dict
    keep: dict

    def policy(self, **keys):
        keep = {"cpus": self.keep["cpus"], "memory": f"{self.keep['memory_mb']}M"}
        return {"gpu_nodes": {"keep_per_gpu": keep, **keys}}

    def share(self, node):
        return {key: self.nodes[node][key] - self.nodes[node]["gpus"] * self.keep[key] for key in KEPT}

    def past_share(self, holdings):
        """The nodes on which CPU jobs hold more than their share."""
        return {node for node, held in by_node(of_cpu_jobs(holdings)).items()
                if self.nodes[node]["gpus"] and any(held[key] > self.share(node)[key] for key in KEPT)}

    def count(self, holdings):
        """{node: (free GPUs, ready GPUs)}"""
        held, counts = by_node(holdings), {}
        for node, has in self.nodes.items():
            free = has["gpus"] - held[node]["gpus"]
            counts[node] = free, min(free, *((has[key] - held[node][key]) / self.keep[key] for key in KEPT))
        return counts

    def ready(self, holdings):
        return sum(ready for _, ready in self.count(holdings).values())

    def stranding(self, holdings):
        """The nodes that have a stranded GPU."""
        return {node for node, (free, ready) in self.count(holdings).items() if ready < free - EPSILON}
