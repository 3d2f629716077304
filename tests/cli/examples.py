# SPDX-License-Identifier: GPL-2.0-or-later
"""The site of the README, and builders for variations of it."""
SHARE = {"cpus": 152, "memory": "608G"}
POLICY = {"partitions": {"cpu": {"share": SHARE}}}
NODES = {"names": "n[1-2]", "sockets": 2, "cores": 48, "threads": 2, "cpus": 192, "memory_mb": 1031530,
         "gres": "gpu:h100:4"}
HOSTILE = 'a"b\\c<script>alert(1)</script>\x1b[31m&\u009b'


def snapshot(nodes=(NODES,), cpu=None, gpu=None, more=(), **settings):
    names = ",".join(run["names"] for run in nodes)
    partitions = [{"name": "cpu", "nodes": names, "default": True, "max_cpus_per_node": 152,
                   "max_mem_per_cpu": 4096, **(cpu or {})},
                  {"name": "gpu", "nodes": names, **(gpu or {})}, *more]
    settings = {"name": "lab", "slurm_release": 2411, "unit": "core", "def_mem_per_cpu": 4096, **settings}

    def given(entry):
        return {key: value for key, value in entry.items() if value is not None}

    return {"version": 1, "cluster": given(settings), "nodes": list(nodes),
            "partitions": [given(partition) for partition in partitions]}


def set_lines(cluster, lines):
    """Changes a snapshot as these lines of slurm.conf change the cluster."""
    keys = {"MaxCPUsPerNode": "max_cpus_per_node", "DefMemPerCPU": "def_mem_per_cpu"}
    for line in lines:
        given = dict(word.split("=") for word in line.split())
        for partition in cluster["partitions"]:
            if partition["name"] == given.get("PartitionName"):
                partition.update({keys[key]: int(value) for key, value in list(given.items())[1:]})


def running(job, partition, node, cpus, gigabytes, gres="", name="job"):
    return {"id": str(job), "name": name, "user": "alice", "partition": partition, "state": "RUNNING",
            "holds": [{"node": node, "cpus": cpus, "memory_mb": gigabytes * 1024, "gres": gres}]}


def pending(job, partition, reason="Resources", name="job", **request):
    return {"id": str(job), "name": name, "user": "bob", "partition": partition, "state": "PENDING",
            "reason": reason, "request": {"min_nodes": 1, **request}}


def activity(*jobs, nodes=(), **more):
    return {"version": 1, "time": 1800000000, "jobs": list(jobs), "nodes": list(nodes), **more}
