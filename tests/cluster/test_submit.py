# SPDX-License-Identifier: GPL-2.0-or-later
"""Every way in which a job can arrive, and what its owner and the log are told."""
import concurrent.futures
import json
import os
import re
import shutil
import time

import pytest

from sites import RELEASE, breaches, shares_of
from throwaway import wait_until

SHARE = {"share": {"cpus": 152, "memory": "608G"}}


def test_a_rewrite_is_told_logged_and_noted_after_the_admins_comment(start, route):
    cluster = start("nomax", route)
    done = cluster.sbatch("--mem=100G -J 'a \"b\"\nc%s'")
    assert ("sbatch: partcap: partition cpu gives 4G a CPU, so --mem=100G now holds 26 CPUs instead of 2. "
            "[cpus-raised]") in done.text
    assert cluster.job(done.job)["AdminComment"].startswith("partcap: cpus-raised cpus_per_task=25")
    line, = [line for line in cluster.log.splitlines() if "verdict=" in line]
    assert "partcap: mode=enforce verdict=rewrite code=cpus-raised partition=cpu uid=4001" in line
    assert r'name="a \"b\"?c%s" request="--mem=100G"' in line


def test_a_rewrite_does_not_claim_the_cpus_that_slurm_adds(start, route):
    assert "MaxMemPerCPU already raises --mem=100G to 26 CPUs" in start("split",
                                                                        route).sbatch("--mem=100G").text


def test_a_safe_job_is_untouched_and_unmentioned(start, route):
    cluster = start("split", route)
    done = cluster.sbatch("-n8 -c2 --mem-per-cpu=4G")
    job = cluster.job(done.job)
    assert done.text == f"Submitted batch job {done.job}"
    assert (job["CPUs/Task"], job["NumTasks"], job.get("AdminComment")) == ("2", "8", None)
    assert "verdict=" not in cluster.log


def test_a_refusal_gives_the_arithmetic_and_a_fitting_error(start, route):
    cluster = start("gpudef", route)
    assert cluster.sbatch("--mem=700G").text.splitlines()[:2] == [
        "sbatch: error: partcap: --mem=700G is more than partition cpu may hold of one node "
        "(608G, 152 CPUs).",
        "sbatch: error: partcap: Ask for --mem=608G or less, or spread the job: --nodes=2 --mem=350G. "
        "[memory-over-share]"]
    for options, error in (("--mem=700G", "Memory required"), ("-c170", "CPU count specification"),
                           ("--gpus=1", "Invalid generic resource"), ("-p gpu", "Invalid generic resource")):
        assert error in cluster.sbatch(options).text


@pytest.mark.parametrize("mode,told", [("off", False), ("dry-run", False), ("warn", True)])
def test_milder_modes_leave_the_job_alone(start, route, mode, told):
    cluster = start("nomax", route, {"mode": "enforce", "partitions": {"cpu": {**SHARE, "mode": mode}}})
    for options, verdict in (("--mem=100G", "rewrite"), ("--mem=700G", "reject")):
        done = cluster.sbatch(f"-H {options}")
        job = cluster.job(done.job)
        assert (job["CPUs/Task"], job.get("AdminComment")) == ("1", None)
        assert ("partcap: warning" in done.text) == told
        assert (f"mode={mode} verdict={verdict}" in cluster.log) == (mode != "off")


def test_arrays_and_het_components_are_each_paid_for(start, route):
    cluster = start("nomax", route)
    cluster.sbatch("-w n1 -a 1-4 --mem=200G")
    cluster.sbatch("-w n2 --mem=100G : -w n2 -n2 --mem=300G")
    assert wait_until(lambda: len(cluster.holdings()) >= 3)
    assert not wait_until(lambda: breaches(cluster.holdings(), shares_of("nomax")), 1)
    assert [decision["edits"]["cpus_per_task"] for decision in cluster.decisions()] == [49, 25, 38]
    assert "memory-over-share" in cluster.sbatch("-c2 : --mem=700G").text


def test_partition_lists_lose_only_the_partitions_that_fail(start, route):
    """Sites' own rules tend to compare the whole string."""
    cluster = start("gpudef", route, extra="PartitionName=a-b:c Nodes=n[1-2]\n")
    assert cluster.job(cluster.sbatch("-H -p gpu,cpu -c2").job)["Partition"] == "cpu"
    assert cluster.job(cluster.sbatch("-H -p cpu,gpu --gpus=1").job)["Partition"] == "gpu"
    assert cluster.job(cluster.sbatch("-H -p ,cpu,a-b:c,cpu --mem=700G").job)["Partition"] == "a-b:c"
    both = cluster.job(cluster.sbatch("-H -p cpu,a-b:c -c26 --mem=100G").job)
    assert set(both["Partition"].split(",")) == {"cpu", "a-b:c"}
    unraised = cluster.job(cluster.sbatch("-H -p cpu,a-b:c --mem=100G").job)
    assert (unraised["Partition"], unraised["CPUs/Task"]) == ("a-b:c", "1")
    assert not cluster.sbatch("-p cpu,gpu --mem=700G").ok


def test_a_job_is_judged_where_it_really_lands(start, route):
    cluster = start("nomax", route, extra="PartitionName=old Nodes=n[1-2] State=INACTIVE Alternate=cpu\n")
    assert "memory-over-share" in cluster.sbatch("-p old --mem=700G").text
    for name, node in (("cpu", "n1"), ("gpu", "n2")):
        assert cluster.run(f"scontrol create reservation ReservationName={name} PartitionName={name} "
                           f"Nodes={node} StartTime=now Duration=60 Users=alice", "root").ok
        time.sleep(1.1 * (route == "lua"))  # Lua sees only the first of one second's new reservations.
    assert "memory-over-share" in cluster.sbatch("--reservation=cpu --mem=700G").text
    assert cluster.job(cluster.sbatch("--reservation=gpu --mem=700G").job)["Partition"] == "gpu"


def test_two_jobs_that_together_exceed_the_share_do_not_run_together(start, route):
    """MaxMemPerNode limits each job, not their sum."""
    cluster = start("NodeName=n1 Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530\n"
                    "PartitionName=cpu Default=YES Nodes=n1 MaxCPUsPerNode=152 MaxMemPerNode=819200\n",
                    route, {"partitions": {"cpu": {"share": {"cpus": 152, "memory": "800G"}}}})
    assert cluster.allocate("--mem=800G").job
    second = cluster.sbatch("--mem=100G").job
    assert not wait_until(lambda: cluster.state(second) != "PENDING", 1)
    # There is no default memory here.
    cluster.cancel()
    done = cluster.allocate("-n1")
    assert "[memory-defaulted]" in done.text and "DefMemPerCPU=5389" in cluster.log
    assert cluster.holdings(done.job)[0].memory_mb == 2 * 5389


def test_a_share_of_two_gpus_admits_two_one_gpu_jobs_and_no_third(start, route):
    cluster = start("twoofeight", route)
    assert [bool(cluster.allocate("-w n1 --gres=gpu:1").job) for _ in range(3)] == [True, True, False]


@pytest.mark.skipif(RELEASE < 2405, reason="tres_per_task has no CPUs")
def test_cpus_per_task_and_tres_per_task_agree(start, route):
    """srun dies where cpus_per_task and tres_per_task disagree."""
    cluster = start("split", route)
    job = cluster.job(cluster.sbatch("-H -c2 --gpus-per-task=1 -n1 --mem=40G").job)
    assert job["CPUs/Task"] == "10"
    assert f"cpu={job['CPUs/Task']}" in job["TresPerTask"].split(",")


@pytest.mark.skipif(RELEASE < 2411, reason="the request is written for newer REST APIs")
def test_a_rest_request_with_no_derived_fields_is_paid_for(start, route):
    cluster = start("nomax", route)

    api = sorted(re.findall(r"v0\.0\.\d+", cluster.run("slurmrestd -d list").text))[-1]
    address = cluster.out / "rest"
    cluster.spawn("env", "SLURMRESTD_SECURITY=disable_unshare_sysv,disable_unshare_files", "slurmrestd",
                  "-a", "rest_auth/local", "-s", "slurmctld", f"unix:{address}", user="alice")
    assert wait_until(address.exists)

    def post(**job):
        body = json.dumps({"job": {"script": "#!/bin/sh\nsleep 100", "current_working_directory": "/tmp",
                                   "environment": ["PATH=/bin"], **job}})
        # slurmrestd takes the caller's identity from the socket.
        client = ("import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect('rest');"
                  "s.sendall(sys.stdin.buffer.read()); print(s.makefile().read())")
        return cluster.run(["python3", "-c", client],
                           stdin=f"POST /slurm/{api}/job/submit HTTP/1.1\r\n"
                                 "Content-Type: application/json\r\n"
                                 f"Connection: Close\r\nContent-Length: {len(body)}\r\n\r\n{body}").text

    assert "cpus-raised" in post(tasks=4, memory_per_node=102400)
    assert wait_until(cluster.holdings)
    # Lua cannot tell whether such a request overcommits, so there each task pays for all the memory.
    assert [(held.cpus, held.memory_mb) for held
            in cluster.holdings()] == [(28 if route == "plugin" else 100, 102400)]
    assert "Memory required" in post(memory_per_node=716800)
    # Slurm gives such a job one CPU, whatever tres_per_task says.
    assert "cpus-raised" in post(tres_per_task="cpu=30", memory_per_node=102400)


@pytest.mark.skipif(not shutil.which("scrontab", path=os.defpath), reason="Debian 12 has no scrontab")
def test_a_scrontab_entry_is_judged(start, route):
    cluster = start("nomax", route, extra="ScronParameters=enable\n")
    assert cluster.run("scrontab -", stdin="#SCRON -c3 --mem=100G\n0 0 1 1 * true\n").ok
    assert cluster.job(cluster.run("squeue -h -o%i").text)["CPUs/Task"] == "25"
    assert "Memory required" in cluster.run("scrontab -", stdin="#SCRON --mem=700G\n0 0 1 1 * true\n").text


def test_concurrent_clients_get_their_own_verdicts_while_the_policy_changes(start, route):
    cluster = start("nomax", route)

    def submit(gigabytes):
        if gigabytes % 5 == 0:
            cluster.write_policy({"comment": str(gigabytes), "partitions": {"cpu": SHARE}}, wait=False)
        return cluster.sbatch(f"--test-only --mem={gigabytes}G")

    assert submit(1).ok
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for gigabytes, done in zip(range(560, 660), pool.map(submit, range(560, 660))):
            assert done.ok == (gigabytes <= 608) and f"--mem={gigabytes}G" in done.text
