# SPDX-License-Identifier: GPL-2.0-or-later
"""Times `partcap replay` on made-up histories. Needs GNU time.

Usage: python3 bench/replay.py BUILD/partcap [JOBS...]
"""
from __future__ import annotations

import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NODES = 1000
POLICY = {"version": 1, "partitions": {"cpu": {"share": {"cpus": 152, "memory": "608G", "gpus": 0}},
                                       "gpu": {"require_gpu": True}}}
CLUSTER = {
    "version": 1, "cluster": {"slurm_release": 2411, "unit": "core", "def_mem_per_cpu": 4096},
    "nodes": [{"names": f"n[1-{NODES}]", "sockets": 2, "cores": 48, "threads": 2, "cpus": 192,
               "memory_mb": 1031530, "gres": "gpu:h100:4"}],
    "partitions": [{"name": "cpu", "nodes": f"n[1-{NODES}]", "default": True, "max_cpus_per_node": 152},
                   {"name": "gpu", "nodes": f"n[1-{NODES}]"}]}


def stamp(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def row(rng: random.Random, job: int, unique: bool) -> str:
    """With `unique`, no two jobs are alike; otherwise memory is in whole gigabytes and scripts recur."""
    start, seconds = 1767225600 + job * 5, rng.randint(10, 40000)
    nodes = rng.choice([1] * 17 + [2, 4, 16])
    first = rng.randint(1, NODES - nodes)
    cpus, gpus = rng.choice([2, 2, 4, 4, 8, 16, 32, 64]), rng.choice([0] * 8 + [1, 2])
    memory = rng.randint(500, cpus * 4096) if rng.random() < 0.8 else rng.randint(500, 660000)
    memory = memory if unique else max(memory // 1024, 1) * 1024
    tres = (f"billing={cpus * nodes},cpu={cpus * nodes},{f'gres/gpu={gpus * nodes},' * (gpus > 0)}"
            f"mem={memory * nodes}M,node={nodes}")
    options = f"-N{nodes} -c{cpus} --mem={memory} {f'--gres=gpu:{gpus} ' * (gpus > 0)}" * rng.randint(0, 1)
    user = int(rng.paretovariate(0.5)) % 500
    return "|".join([str(job), f"user{user}", str(5000 + user), "lab", "normal", "", "gpu" if gpus else "cpu",
                     stamp(start - 60), stamp(start), stamp(start + seconds),
                     time.strftime("%H:%M:%S", time.gmtime(seconds)),
                     f"n[{first}-{first + nodes - 1}]" if nodes > 1 else f"n{first}", tres, tres,
                     f"sbatch {options}run{job if unique else job % 3}.sh"])


def write_inputs(folder: Path, jobs: int, unique: bool) -> None:
    rng = random.Random(1)
    (folder / "policy.json").write_text(json.dumps(POLICY))
    (folder / "cluster.json").write_text(json.dumps(CLUSTER))
    with open(folder / "jobs.txt", "w") as out:
        print("JobID|User|UID|Account|QOS|Reservation|Partition|Submit|Start|End|Elapsed|NodeList|ReqTRES|"
              "AllocTRES|SubmitLine", file=out)
        out.writelines(row(rng, job, unique) + "\n" for job in range(1, jobs + 1))


def measure(command: Path, folder: Path) -> tuple[float, float, int, dict[str, int]]:
    """Seconds, CPU seconds, peak MB and the verdicts."""
    done = subprocess.run(["time", "-qf", "%e %U %S %M", command, "replay", "--json", "--policy=policy.json",
                           "--cluster=cluster.json", "jobs.txt"],
                          cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode < 2, done.stderr
    seconds, user, system, kilobytes = map(float, done.stderr.split())
    return seconds, user + system, int(kilobytes) // 1024, json.loads(done.stdout)["total"]


def main() -> None:
    print("     jobs  requests   seconds  CPU seconds  peak MB  rewritten  rejected")
    for jobs, unique in itertools.product(map(int, sys.argv[2:] or ["250000", "1000000"]), (False, True)):
        with tempfile.TemporaryDirectory() as name:
            write_inputs(Path(name), jobs, unique)
            runs = [measure(Path(sys.argv[1]).resolve(), Path(name)) for _ in range(3)]
        seconds, busy, megabytes, total = sorted(runs, key=lambda run: run[0])[1]
        assert total["jobs"] == jobs
        print(f"{jobs:9}  {'unique' if unique else 'recurring':9} {seconds:8.2f} {busy:12.2f} {megabytes:8} "
              f"{total['rewrite']:10} {total['reject']:9}")


if __name__ == "__main__":
    main()
