# SPDX-License-Identifier: GPL-2.0-or-later
"""Seeded requests of every form, sized to a share. SEED and SCALE in the environment vary a run."""
import os
import random
import re

from sites import RELEASE

SCALE = int(os.environ.get("SCALE", 1))


def seeded(*words):
    return random.Random(f"{os.environ.get('SEED', 1)} {words}")


def random_options(rng, share, gpu_chance=0.3, gpu_types=()):
    def cpus(*parts):
        return max(1, round(share["cpus"] * rng.choice(parts)))

    def some(chance, *forms):
        return [rng.choice(forms)] if rng.random() < chance else []

    rate = share["memory_mb"] // share["cpus"]
    kind = rng.choice(["", "", *(f"{name}:" for name in gpu_types)])
    count = rng.choice([1, 1, 2, 2, 3, 4])
    gpus = some(gpu_chance, f"--gpus={kind}{count}", f"--gres=gpu:{kind}{count}",
                f"--gpus-per-node={kind}{count}",
                f"--gpus-per-task={kind}1", f"--gpus={count} --ntasks-per-gpu=2", "--ntasks-per-gpu=2",
                "--gpus-per-socket=1 --sockets-per-node=2", "--gpus-per-socket=1 --sockets-per-node=1")
    memory = some(0.7, *[f"--mem={rate * cpus(.02, .1, .2, .3, .5, .9) + rng.choice([0, 1, 333])}"] * 2,
                  f"--mem-per-cpu={int(rate * rng.choice([.25, 1, 1.01, 1.5, 2, 2.2, 7]))}",
                  *[f"--mem-per-gpu={rate * cpus(.02, .15, .3)}"] * (2 if gpus else 0))
    per_task = some(0.45, *[f"-c{rng.choice([1, 2, 3, 4, 5, 8, 15])}"] * 2,
                    *[f"--cpus-per-gpu={cpus(.02, .1, .2, .4)}"] * (3 if gpus else 0))
    return " ".join([
        *some(0.4, "-N1", "-N2", "-N1-2", "-N1-3", "-N3", "-w n1", "-w n[1-2]"),
        *some(0.5, f"-n{rng.choice([1, 2, 3, 4, cpus(.05, .08, .13, .2, .27, .6)])}"),
        *some(0.15, f"--ntasks-per-node={cpus(.01, .02, .07, .16)}"),
        *per_task, *memory, *gpus,
        *some(0.12, f"--mincpus={cpus(.06, .13, .33)}"),
        *some(0.25, "--hint=nomultithread", "--threads-per-core=1", "--threads-per-core=2",
              "--ntasks-per-core=1", "--ntasks-per-core=2"),
        *some(0.25, "-O", "-s", "--ntasks-per-socket=5", "--cores-per-socket=4", "-B2:3", "-mcyclic",
              "-mblock:block", "-mplane=2", "-mplane=7", "--use-min-nodes", "--contiguous",
              "-O -B2:3", "--sockets-per-node=2", "-mplane=3 -O", "-mblock,Pack",
              # Slurm 24.11.5 itself can crash on --spread-job with GPUs.
              "--gres-flags=enforce-binding" if gpus else "--spread-job"),
    ])


def amounts_asked(options, nodes):
    """The least that the options name for a job on so many nodes: (in all, on each node)."""
    given = dict(re.findall(r"(?:^| )(--[\w-]+|-\w)=?(\S*)", options))

    def number(name):
        """Adds up a list such as gpu:a100:2,gpu:t4:1."""
        amounts = re.findall(r"(\d+)(G?)(?:,|$)", given.get(name, ""))
        return sum(int(amount) * (1024 if unit else 1) for amount, unit in amounts)

    node_gpus = max(number("--gres"), number("--gpus-per-node"), number("--gpus-per-socket"))
    gpus = max(number("--gpus"), node_gpus * nodes)
    tasks = (number("-n") or number("--ntasks-per-node") * nodes or number("--ntasks-per-gpu") * gpus
             or nodes)
    gpus = max(gpus, number("--gpus-per-task") * tasks)
    cpus = nodes if "-O" in given else max(tasks * (number("-c") or 1), number("--cpus-per-gpu") * gpus)
    memory = max(number("--mem-per-cpu") * cpus, number("--mem-per-gpu") * gpus)
    return ({"cpus": cpus, "memory_mb": memory, "gpus": gpus},
            {"cpus": number("--mincpus"), "memory_mb": number("--mem"), "gpus": node_gpus})


def random_fields(rng, share):
    """What follows JobId= in `scontrol update`."""
    def cpus(*parts):
        return max(1, round(share["cpus"] * rng.choice(parts)))

    rate = share["memory_mb"] // share["cpus"]
    gpu = "gres/gpu" if RELEASE >= 2311 else "gres:gpu"
    forms = [f"MinMemoryNode={rate * cpus(0, .05, .3)}",
             f"MinMemoryCPU={int(rate * rng.choice([.1, 1, 2.2]))}",
             f"NumCPUs={cpus(0, .03, .1, .4)}", f"NumTasks={rng.choice([1, 2, 3, cpus(.06, .25)])}",
             f"CPUsPerTask={rng.choice([1, 3, cpus(.1, .3)])}", f"MinCPUsNode={cpus(0, .05, .3)}",
             f"NumNodes={rng.choice(['1', '2', '1-2', '3'])}", f"TasksPerNode={rng.choice([1, 2, 5])}",
             rng.choice(["ReqThreads=1", "ReqCores=3", "ReqSockets=2"]),
             rng.choice(["Gres=gpu:2", "Gres=gpu:1", "Gres=", f"TresPerJob={gpu}:2", f"TresPerTask={gpu}:1",
                         f"CpusPerTres={gpu}:{cpus(0, .2)}", f"MemPerTres={gpu}:{rate * cpus(0, .2)}"]),
             "Partition=cpu", "Partition=cpu", rng.choice(["ReqNodeList=n[1-2]", "ReqNodeList="]),
             "TimeLimit=999"]
    return " ".join(rng.sample(forms, rng.choice([1, 1, 1, 2, 3])))
