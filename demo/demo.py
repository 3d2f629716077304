# SPDX-License-Identifier: GPL-2.0-or-later
"""The same jobs on a real cluster, without partcap, then under `ratio`, then under `exact`."""
import sys

from throwaway import Cluster, wait_until

SITE = """
DefMemPerCPU=4096
NodeName=n1 Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:h100:4
PartitionName=cpu Nodes=n1 Default=YES {cap}
PartitionName=gpu Nodes=n1
"""
SHARE = {"cpus": 152, "memory": "608G", "gpus": 0}
CPU_JOBS = ["--mem=300G", "-n4 --mem=300G", "--mem=350G", "--mem=700G"]
GPU_JOB = "-p gpu --gres=gpu:4 -c32 --mem=380G"


def submit(cluster: Cluster, options: str) -> str | None:
    done = cluster.sbatch(f"-o /dev/null {options}")
    print(f"$ sbatch {options}\n{done.text}")
    wait_until(lambda: not done.job or cluster.state(done.job) == "RUNNING", 2)
    return done.job


def play(title: str, totals: str | None) -> tuple[bool, list[tuple[int, int]]]:
    """Returns whether the GPU job starts, and the CPUs and memory of each CPU job that runs."""
    print(f"\n=== {title} ===")
    exact = totals == "exact"
    site = SITE.format(cap="" if exact else "MaxCPUsPerNode=152")
    policy = {"partitions": {"cpu": {"totals": totals, "share": SHARE}}}
    with Cluster(site, totals and policy, totals and "plugin", wrapper=exact) as cluster:
        jobs = [submit(cluster, options) for options in [*CPU_JOBS, GPU_JOB]]
        print("$ squeue\n" + cluster.run("squeue -S i -o '%5i %9P %8T %5C %10m %b'").text)
        if exact:
            for job in jobs:
                if job and cluster.state(job) == "PENDING":
                    shown = cluster.run(f"scontrol show job {job}").text.splitlines()
                    print(f"$ scontrol show job {job} | grep SystemComment",
                          *(line for line in shown if "SystemComment" in line), sep="\n")
        held = [(one.cpus, one.memory_mb) for one in cluster.holdings() if one.partition == "cpu"]
        started = cluster.state(jobs[-1]) == "RUNNING"
        print(f"\nPartition cpu holds {sum(cpus for cpus, _ in held)} CPUs and "
              f"{sum(memory for _, memory in held) // 1024}G of the node. "
              + ("The GPU job runs." if started else "The GPU job waits, and four GPUs stand idle."))
        return started, held


def main() -> int:
    print("One node: 192 CPUs, 1007G, 4 GPUs. Partition cpu is meant to hold 152 CPUs and 608G at most.")
    stock_starts, stock_jobs = play("Stock Slurm, with MaxCPUsPerNode=152", None)
    ratio_starts, _ = play('partcap, with "totals": "ratio"', "ratio")
    exact_starts, exact_jobs = play('partcap, with "totals": "exact"', "exact")
    unchanged = bool(exact_jobs) and all(job in stock_jobs for job in exact_jobs)
    if unchanged:
        print("No job was changed: each one that runs has the CPUs and memory that stock Slurm gave it.")
    print("\nThe cluster is gone again.")
    return int(stock_starts or not (ratio_starts and exact_starts and unchanged))


if __name__ == "__main__":
    sys.exit(main())
