# SPDX-License-Identifier: GPL-2.0-or-later
"""The same jobs on a real cluster with one partition: on stock Slurm, then under gpu_nodes."""
from __future__ import annotations

import json
import sys

from throwaway import BUILD, Cluster, wait_until

SITE = """
DefMemPerCPU=4096
NodeName=n1 Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:h100:4
PartitionName=all Nodes=n1 Default=YES
"""
KEEP = {"cpus": 10, "memory": "96G"}
CPU_JOBS = ["-c64 --mem=200G", "-c64 --mem=200G", "-c32 --mem=100G", "-c32 --mem=100G"]
GPU_JOB = "--gres=gpu:4 -c32 --mem=380G"
TOO_LARGE = "-c8 --mem=700G"


def policy_of(**more: str) -> str:
    policy = json.dumps({"version": 1, "gpu_nodes": {"keep_per_gpu": KEEP, **more}})
    print(f"$ cat partcap.json\n{policy}")
    return policy


def submit(cluster: Cluster, options: str) -> str | None:
    done = cluster.sbatch(f"-o /dev/null -t 60 {options}")
    print(f"$ sbatch {options}\n{done.text}")
    wait_until(lambda: not done.job or cluster.state(done.job) == "RUNNING", 2)
    return done.job


def show_queue(cluster: Cluster, gpu_job: str | None) -> tuple[bool, int]:
    """Returns whether the GPU job runs, and the CPUs that the other jobs hold."""
    print("$ squeue\n" + cluster.run("squeue -S i -o '%5i %8T %5C %10m %b'").text)
    cpus = sum(held.cpus for held in cluster.holdings() if held.job != gpu_job)
    runs = cluster.state(gpu_job) == "RUNNING"
    print(f"\nCPU jobs hold {cpus} of 192 CPUs. "
          + ("The GPU job runs." if runs else "The GPU job waits, and four GPUs stand idle."))
    return runs, cpus


def on_stock_slurm() -> bool:
    print("\n=== Stock Slurm ===")
    with Cluster(SITE, None, None) as cluster:
        jobs = [submit(cluster, options) for options in [*CPU_JOBS, GPU_JOB]]
        return show_queue(cluster, jobs[-1]) == (False, 192)


def under_gpu_nodes() -> bool:
    print("\n=== With JobSubmitPlugins=partcap ===")
    with Cluster(SITE, policy_of()) as cluster:
        *cpu_jobs, gpu_job = [submit(cluster, options) for options in [*CPU_JOBS, GPU_JOB]]
        wait_until(lambda: cluster.state(gpu_job) == "RUNNING")
        keeps = show_queue(cluster, gpu_job) == (True, 128)
        print(f"\n$ partcap why {cpu_jobs[2]}\n" + cluster.run(f"{BUILD}/partcap why {cpu_jobs[2]}").text)

        print("\nA CPU job that could never start is refused:")
        refuses = not submit(cluster, TOO_LARGE) and "verdict=reject" in cluster.log

        print('\n=== With "ready", CPU jobs may also use what no GPU needs ===')
        cluster.write_policy(policy_of(ready="10%"))
        wait_until(lambda: cluster.state(cpu_jobs[2]) == "RUNNING")
        lends = show_queue(cluster, gpu_job) == (True, 160)
    return keeps and refuses and lends


def main() -> int:
    print("One node with 192 CPUs, 1007G and 4 GPUs, in one partition. Four CPU jobs come before a GPU job.")
    as_told = all([on_stock_slurm(), under_gpu_nodes()])
    print("\nThe cluster is gone again." + ("" if as_told else " The jobs did not behave as they should."))
    return int(not as_told)


if __name__ == "__main__":
    sys.exit(main())
