# SPDX-License-Identifier: GPL-2.0-or-later
"""Where GPU jobs wait beside idle GPUs, doctor, status and why say so, and their fixes work."""
import re

import pytest

from exact import is_busy, must, queued, started, still_wait, wait_to_run
from requests_at_random import SCALE, seeded
from sites import RELEASE, needs_plugin
from sites_at_random import random_shape
from test_admin import ROUTE, partcap
from throwaway import BUILD, wait_until

NODE = "NodeName=n1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:4"
POLICY = {"partitions": {"cpu": {"share": {"cpus": 24, "memory": 40000, "gpus": 0}},
                         "gpu": {"require_gpu": True}}}
FULL_SHARE = "-t60 -c24 --mem=40000"
GPU_JOB = "-p gpu --gres=gpu:1"


def site(gpu="DefMemPerCPU=1000", node="", more=""):
    return (f"{NODE} {node}\nPartitionName=cpu Default=YES Nodes=n1 MaxCPUsPerNode=24 DefMemPerCPU=1000\n"
            f"PartitionName=gpu Nodes=n1 {gpu}\n{more}")


def with_lines(conf, lines):
    """As an admin sets them: on the partition's line, in place of what is there."""
    for line in lines:
        owner = re.match(r"PartitionName=\S+", line)
        if owner and f"{owner[0]} " not in conf:
            conf += f"{line}\n"
            continue
        for setting in line.split()[bool(owner):]:
            key = setting.split("=")[0].replace("DefMemPerCPU", "DefMemPer(?:CPU|Node)")
            if owner:
                conf = re.sub(rf"(?m)^{owner[0]} .*", lambda old: re.sub(rf" {key}=\S+", "", old[0])
                              + f" {setting}", conf)
            else:
                conf = re.sub(rf"(?m)^{key}=.*\n", "", conf) + f"{setting}\n"
    return conf


def findings(cluster):
    return {finding["code"]: finding for finding in partcap(cluster, "doctor", user="root")["findings"]}


def lines_of(finding):
    assert re.match("in slurm.conf (set|add) ", finding["fix"]), finding
    return finding["fix"].split(" ", 3)[3].split("; ")


def reconfigure(cluster, conf):
    cluster.cancel()
    cluster.configure(conf)
    cluster.restart_controller()
    cluster.snapshot()


def flags(cluster):
    return {flag["code"] for flag in partcap(cluster, "status")["flags"]}


def gpus_that_start(cluster):
    started(cluster, FULL_SHARE)
    return sum(bool(cluster.allocate(GPU_JOB).job) for _ in range(4))


@pytest.mark.parametrize("gpu, code", [
    ("DefMemPerCPU=1000 DefMemPerGPU=6100", "gpu-default-over-rest"),
    ("DefMemPerCPU=1000 DefCpuPerGPU=4", "gpu-default-over-rest"),
    ("", "gpu-default-memory-missing"),
    pytest.param("DefMemPerCPU=1000 MaxCPUsPerNode=8", "gpu-cap-counts-other-jobs",
                 marks=pytest.mark.skipif(RELEASE != 2411, reason="a fault of 24.11"))])
def test_doctor_fails_where_default_gpu_jobs_cannot_start_and_its_fix_starts_them(start, gpu, code):
    cluster = start(site(gpu), ROUTE, POLICY)
    assert gpus_that_start(cluster) < 4
    result = partcap(cluster, "doctor", user="root")
    assert [result["promises"][key]["answer"] for key in ("share", "busy")] == ["holds", "fails"]
    waiting = queued(cluster, GPU_JOB)
    assert still_wait(cluster, waiting) and partcap(cluster, "why", waiting)["split_is_cause"]
    assert wait_until(lambda: "gpus-idle-while-jobs-wait" in flags(cluster))
    reconfigure(cluster, with_lines(site(gpu), lines_of(findings(cluster)[code])))
    assert not [found for found in findings(cluster).values() if found["breaks"]]
    assert gpus_that_start(cluster) == 4


def test_gpus_whose_socket_is_full_are_stranded(start):
    cluster = start(site(node="# GPUs by socket"), ROUTE, POLICY)
    assert not flags(cluster) and "gpus-bound-to-sockets" in findings(cluster)
    started(cluster, "-c16 -mblock:block")
    bound = f"{GPU_JOB} -n1 -c2 --gres-flags=enforce-binding"
    for _ in range(2):
        started(cluster, bound)
    assert is_busy(cluster, bound)
    assert partcap(cluster, "status")["nodes"][0]["stranded_gpus"] == 2
    assert partcap(cluster, "why", queued(cluster, bound))["cause"] == "socket-full"


def test_why_names_the_cpu_job_whose_plan_holds_the_node(start):
    cluster = start(site(), ROUTE, POLICY)
    started(cluster, FULL_SHARE)
    first = queued(cluster, "-t60 -c8")
    assert still_wait(cluster, first)
    gpu_job = queued(cluster, f"{GPU_JOB} -t120")
    assert still_wait(cluster, gpu_job)
    result = partcap(cluster, "why", gpu_job)
    assert (result["cause"], result["split_is_cause"]) == ("nodes-planned", True)
    assert [job["job"] for job in result["partitions"][0]["ahead"]] == [first]
    assert "gpus-idle-while-jobs-wait" in flags(cluster)
    assert "bf_job_part_count_reserve=1" in findings(cluster)["backfill-plans-whole-nodes"]["fix"]


def test_lending_needs_preemption_and_raises_no_alarm_with_it(start):
    conf = site(more="PartitionName=spare Nodes=n1 DefMemPerCPU=1000\n")
    cluster = start(conf, ROUTE, {"partitions": {**POLICY["partitions"], "spare": {"borrows": True}}})
    assert "[gpus-over-share]" in cluster.sbatch("-p spare --gres=gpu:1").text
    reconfigure(cluster, with_lines(conf, lines_of(findings(cluster)["borrower-not-preempted"])))
    assert not [found for found in findings(cluster).values() if found["breaks"]]
    owner, borrower = started(cluster, FULL_SHARE), started(cluster, "-p spare -c8 --mem=24000")
    result = partcap(cluster, "status")
    assert not result["flags"] and result["nodes"][0]["lent"] == {"cpus": 8, "memory_mb": 24000, "gpus": 0}
    wait_to_run(cluster, queued(cluster, "-p gpu --gres=gpu:4 -c8 --mem=24000"), owner)
    assert cluster.state(borrower) == "PREEMPTED"


def random_conf(rng):
    """A site as it is before partcap, with one node of each shape."""
    gpus = rng.choice([2, 4, 8])
    shapes = [random_shape(rng, rng.choice([1, 2]), gpus) for _ in range(rng.choice([1, 2]))]
    cpus, memory = (min(shape[index] for shape in shapes) for index in (1, 2))
    for_gpus = rng.choice(["", "", f"DefMemPerGPU={memory // gpus}", f"DefCpuPerGPU={max(cpus // gpus, 2)}",
                           f"DefMemPerGPU={memory // gpus // 3} DefCpuPerGPU=1",
                           f"MaxCPUsPerNode={cpus // 2}"])
    return "".join([
        rng.choice(["", "DefMemPerCPU=1000\n", f"DefMemPerNode={memory // 2}\n"]),
        *(f"NodeName=n{number} {shape[0]}{rng.choice(['', ' # GPUs by socket'])}\n"
          for number, shape in enumerate(shapes)),
        f"PartitionName=cpu Default=YES Nodes=ALL {rng.choice(['', f'MaxCPUsPerNode={cpus // 8 * 6}'])}\n",
        f"PartitionName=gpu Nodes=ALL {for_gpus}\n"]), gpus


@needs_plugin
@pytest.mark.parametrize("number", range(2 * SCALE))
@pytest.mark.parametrize("totals", ["ratio", "exact"])
def test_after_init_and_doctor_every_gpu_starts_beside_a_full_share(start_exact, totals, number):
    conf, gpus = random_conf(seeded("init", totals, number))
    cluster = start_exact(conf, {"partitions": {"cpu": {"mode": "off"}}})
    proposal = partcap(cluster, "init", "--totals", totals, user="root")
    assert isinstance(proposal, dict), f"{conf}{proposal}"
    lines = proposal["slurm_conf"] + proposal["slurm_conf_once_enforced"]
    cluster.write_policy(proposal["text"].replace('"dry-run"', '"enforce"'))
    for _ in range(3):
        if lines:
            reconfigure(cluster, conf := with_lines(conf, lines))
        lines = [line for found in findings(cluster).values() if found["breaks"] for line in lines_of(found)]
    assert not lines, conf
    for node in partcap(cluster, "status")["nodes"]:
        share = next(held["share"] for held in node["partitions"] if held["partition"] == "cpu")
        started(cluster, f"-w {node['node']} -n1 -c{share['cpus']} --mem={share['memory_mb']}")
        wait_to_run(cluster, *(queued(cluster, f"{GPU_JOB} -w {node['node']}") for _ in range(gpus)))


def test_a_configless_login_node_needs_only_a_copy_of_the_policy(start):
    cluster = start(site(more="SlurmctldParameters=enable_configless\n"), ROUTE, POLICY)
    started(cluster, FULL_SHARE)
    waiting = queued(cluster, "-c2")
    login = f"env -u SLURM_CONF SLURM_CONF_SERVER=127.0.0.1:{cluster.port}"
    assert "PARTCAP_POLICY" in cluster.run(f"{login} {BUILD}/partcap status").text
    command = f"{login} PARTCAP_POLICY={cluster.dir}/partcap.json {BUILD}/partcap"
    assert "24/24" in must(cluster, f"{command} status", "alice")
    assert "partition cpu's share" in must(cluster, f"{command} why {waiting}", "alice").replace("\n", " ")
    assert "[cpus-raised]" in must(cluster, f"{command} explain -- --mem=20000", "alice")
