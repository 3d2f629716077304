# SPDX-License-Identifier: GPL-2.0-or-later
"""Seeded sites of three nodes, with partition cpu under one of partcap's methods."""
import random
import re
from dataclasses import dataclass, field

from sites import RELEASE

TOKENS = {"cpus": "partcap_cpu_cpu", "memory_mb": "partcap_cpu_mem", "gpus": "partcap_cpu_gpu"}


@dataclass
class Site:
    method: str
    conf: str
    share: dict
    policy: dict
    allowance: dict
    files: dict = field(default_factory=dict)


def random_shape(rng, threads, gpus):
    sockets = rng.choice([1, 2, 2, 2, 4])
    cores = rng.choice([16, 24, 32, 48, 64]) // sockets
    spare = rng.choice([0, 0, 0, 2])
    memory = cores * sockets * threads * rng.choice([2000, 3900, 4096, 8000]) + rng.randrange(999)
    line = f"Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads} RealMemory={memory}"
    line += f" CoreSpecCount={spare}" * bool(spare) + f" Gres=gpu:a100:{gpus}"
    return line, (cores * sockets - spare) * threads, memory


def random_settings(rng, rate, per_gpu):
    unit = rng.choice(["CR_Core_Memory"] * 3 + ["CR_CPU_Memory", "CR_Core_Memory,CR_ONE_TASK_PER_CORE"])
    unit += rng.choice(["", "", "", ",CR_LLN", ",CR_Pack_Nodes", ",CR_CORE_DEFAULT_DIST_BLOCK"])
    return [
        f"SelectTypeParameters={unit}",
        rng.choice(["", f"DefMemPerCPU={rate}", f"DefMemPerCPU={rate // 2}", f"DefMemPerNode={rate}"]),
        rng.choice(["", "", "", "DefCpuPerGPU=4", f"DefMemPerGPU={min(rate * 3, per_gpu)}"]),
    ], rng.choice(["", "", f"MaxMemPerCPU={rate}", f"MaxMemPerCPU={rate * 2}"])


def add_layout(rng, conf):
    """Settings that partcap does not read, but that send Slurm's placement down other paths."""
    files = {}
    if rng.random() < .4:
        conf += "TopologyPlugin=topology/tree\n"
        files["topology.conf"] = ("SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\n"
                                  "SwitchName=top Switches=a,b\n")
    if rng.random() < .2:
        conf = conf.replace("NodeName=n[1-2]", "NodeName=n[1-2] Weight=9")
    if rng.random() < .5:
        conf = re.sub(r"(?m)^NodeName=.*", r"\g<0> # GPUs by socket", conf)
    return conf, files


def add_tokens(site):
    amounts = {TOKENS[key]: amount for key, amount in site.share.items() if amount}
    if site.method == "gres":
        tokens = "".join(f"{name}:{amount}," for name, amount in amounts.items())
        site.conf = (f"GresTypes=gpu,{','.join(amounts)}\nPrEpPlugins=script,partcap\n"
                     + site.conf.replace("Gres=", f"Gres={tokens}"))
        return
    layers = "".join(f'    - nodes: ["n{number}"]\n      count: {{0}}\n' for number in (1, 2, 3))
    site.files["resources.yaml"] = "---\n" + "".join(
        f"- resource: {name}\n  mode: MODE_2\n  layers:\n{layers.format(amount)}"
        for name, amount in amounts.items())
    site.conf += "SchedulerParameters=bf_licenses,batch_sched_delay=0,sched_min_interval=0,bf_interval=1\n"


def random_site(rng, method):
    """`method` is ratio, gres, hres or per_gpu. Partition stock is cpu's twin outside the policy."""
    threads, gpus = rng.choice([1, 2, 2, 2, 4]), rng.choice([2, 4, 8])
    shapes = [random_shape(rng, threads, gpus)] * 2
    if rng.random() < .3:
        shapes[1] = random_shape(rng, rng.choice([1, threads]), gpus)
    least_cpus, least_memory = (min(shape[index] for shape in shapes) for index in (1, 2))
    cpus = max(int(least_cpus * rng.uniform(.3, .9)) // 4, 2) * 4
    share = {"cpus": cpus, "memory_mb": int(least_memory * rng.uniform(.3, .8)),
             "gpus": rng.choice([0, gpus // 2, gpus // 2, gpus - 1])}
    settings, limit = random_settings(rng, share["memory_mb"] // cpus, least_memory // gpus)
    cap = f"MaxCPUsPerNode={cpus}" * (method == "ratio")
    conf = "\n".join([*settings, f"NodeName=n[1-2] {shapes[0][0]}", f"NodeName=n3 {shapes[1][0]}",
                      f"PartitionName=cpu Default=YES Nodes=ALL {cap} {limit}",
                      f"PartitionName=stock Nodes=ALL {cap} {limit}\n"])
    conf, files = add_layout(rng, conf)
    # By a generator of its own, as a site's other draws should not depend on it.
    if random.Random(conf).random() < .4:
        conf = conf.replace(f"gpu:a100:{gpus}", f"gpu:a100:{gpus // 2},gpu:t4:{gpus // 2}")
    if method == "per_gpu":
        each = {"cpus": max(least_cpus // gpus // 4, 1) * 4, "memory_mb": least_memory // gpus}
        rules = {"per_gpu": {"cpus": each["cpus"], "memory": f"{each['memory_mb']}M"}}
        return Site(method, conf, {"cpus": least_cpus, "memory_mb": least_memory, "gpus": gpus},
                    {"partitions": {"cpu": rules}}, each, files)
    rules = {"totals": method,
             "share": {"cpus": cpus, "memory": f"{share['memory_mb']}M", "gpus": share["gpus"]}}
    site = Site(method, conf, share, {"partitions": {"cpu": rules}}, {}, files)
    if method != "ratio":
        add_tokens(site)
    return site


# The first release that has each.
RARER_SETTINGS = {"MinNodes": 2205, "MaxNodes": 2205, "counts": 2205, "MemSpecLimit": 2205,
                  "MaxCPUsPerSocket": 2302, "RestrictedCoresPerGPU": 2405, "segment": 2405}


def add_rarer_setting(site, name, rng):
    """Returns options of which each request should draw one."""
    def add(key, setting):
        site.conf = re.sub(rf"(?m)^{key}=\S+", rf"\g<0> {setting}", site.conf)

    if name in ("MinNodes", "MaxNodes"):
        add("PartitionName", f"{name}=2")
    elif name == "MaxCPUsPerSocket":
        add("PartitionName", f"{name}={max(site.share['cpus'] // rng.choice([8, 12]), 1) * 4}")
    elif name == "MemSpecLimit":
        add("NodeName", f"{name}={site.share['memory_mb'] // 5}")
    elif name == "counts":
        add("NodeName", "Features=a,b")
        return ["-C a*1", "-C a*2", "-C [a*1&b*2]"]
    else:
        add("NodeName", "RestrictedCoresPerGPU=1")
        # Slurm 24.11 counts both kinds of core against the cap, and might then start no job at all.
        site.conf = re.sub(r" CoreSpecCount=\d+", "", site.conf)
        site.conf = re.sub(r"(?m)^(NodeName=.*?)(?: # GPUs by socket)?$", r"\1 # GPUs by socket", site.conf)
    if name != "segment":
        return [""]
    site.conf = re.sub("TopologyPlugin=.*\n", "", site.conf) + "TopologyPlugin=topology/block\n"
    site.files["topology.conf"] = "BlockName=a Nodes=n[1-3]\nBlockSizes=3\n"
    return ["--segment=1", "--segment=2", ""]


def works_here(method, route):
    return {"gres": route == "plugin", "hres": RELEASE >= 2505}.get(method, True)
