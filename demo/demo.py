# SPDX-License-Identifier: GPL-2.0-or-later
"""The same jobs on a real cluster, first without partcap and then with it."""
import sys

from throwaway import Cluster, wait_until

SITE = """
DefMemPerCPU=4096
NodeName=n1 Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:h100:4
PartitionName=cpu Nodes=n1 Default=YES MaxCPUsPerNode=152
PartitionName=gpu Nodes=n1
"""
POLICY = {"partitions": {"cpu": {"share": {"cpus": 152, "memory": "608G", "gpus": 0}}}}
CPU_JOBS = ["--mem=300G", "-n4 --mem=300G", "--mem=350G", "--mem=700G"]
GPU_JOB = "-p gpu --gres=gpu:4 -c32 --mem=380G"


def submit(cluster: Cluster, options: str) -> str | None:
    done = cluster.sbatch(f"-o /dev/null {options}")
    print(f"$ sbatch {options}\n{done.text}")
    wait_until(lambda: not done.job or cluster.state(done.job) == "RUNNING", 2)
    return done.job


def play(title: str, route: str | None) -> bool:
    """Returns whether the GPU job starts."""
    print(f"\n=== {title} ===")
    with Cluster(SITE, POLICY, route) as cluster:
        for options in CPU_JOBS:
            submit(cluster, options)
        job = submit(cluster, GPU_JOB)
        print("$ squeue\n" + cluster.run("squeue -S i -o '%5i %9P %8T %5C %10m %b'").text)
        held = [one for one in cluster.holdings() if one.partition == "cpu"]
        started = cluster.state(job) == "RUNNING"
        print(f"\nPartition cpu holds {sum(one.cpus for one in held)} CPUs and "
              f"{sum(one.memory_mb for one in held) // 1024}G of the node. "
              + ("The GPU job runs." if started else "The GPU job waits, and four GPUs stand idle."))
        return started


def main() -> int:
    print("One node: 192 CPUs, 1007G, 4 GPUs. Partition cpu is meant to hold 152 CPUs and 608G at most.")
    without = play("Stock Slurm", None)
    with_partcap = play("JobSubmitPlugins=partcap", "plugin")
    print("\nThe cluster is gone again.")
    return int(without or not with_partcap)


if __name__ == "__main__":
    sys.exit(main())
