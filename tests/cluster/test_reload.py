# SPDX-License-Identifier: GPL-2.0-or-later
"""The policy and the cluster change under a running slurmctld."""
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from sites import RELEASE, load_site, needs_plugin
from throwaway import wait_until


def passes(cluster, options):
    return cluster.sbatch(f"--test-only {options}").ok


def test_the_last_good_policy_outlives_a_fault_and_a_restart(start, route):
    cluster = start("nomax", route)
    assert passes(cluster, "--mem=400G")
    cluster.write_policy({"partitions": {"cpu": {"share": {"cpus": 152, "memory": "304G"}}}})
    assert not passes(cluster, "--mem=400G")
    cluster.write_policy('{"version": 1,\n "partitions": {},\n}')
    for _ in range(3):
        assert not passes(cluster, "--mem=400G")
        time.sleep(0.15)
    assert cluster.log.count("line 2, column 18: trailing comma") == 1
    (cluster.dir / "partcap.json").unlink()
    os.mkfifo(cluster.dir / "partcap.json")
    cluster.restart_controller()
    assert not passes(cluster, "--mem=400G") and passes(cluster, "--mem=300G")
    assert "not a regular file; jobs are judged by the last good policy" in cluster.log


def test_with_no_good_policy_jobs_pass(start, route):
    cluster = start("nomax", route, '{"version": 1, "partitions": {"cpu": {"shar": {}}}}')
    assert passes(cluster, "--mem=700G")
    assert 'partitions.cpu.shar: unknown key "shar"; did you mean "share"?' in cluster.log
    assert "all jobs pass" in cluster.log


def test_the_decision_log_survives_rotation_and_a_full_disk(start, route, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8k", "none", tmp_path], check=True)
    log = tmp_path / "log"
    cluster = start("nomax", route, {**load_site("nomax")[1], "decision_log": str(log)})
    assert passes(cluster, "--mem=100G")
    log.rename(tmp_path / "log.1")
    assert all(passes(cluster, "--mem=100G") for _ in range(15))
    assert 0 < len(log.read_text().splitlines()) < 15 and log.read_text().endswith("}\n")
    assert cluster.log.count("decisions are not being recorded") == 1


@needs_plugin
def test_the_plugin_follows_scontrol_and_reconfigure(start):
    cluster = start("nomax", "plugin", {"partitions": {"cpu": {}, "late": {"share": {"cpus": 8}}}})
    assert passes(cluster, "--mincpus=100")
    assert cluster.run("scontrol update PartitionName=cpu MaxCPUsPerNode=64", "root").ok
    assert "(64 CPUs)" in cluster.sbatch("--mincpus=100").text
    assert cluster.run("scontrol create PartitionName=late Nodes=n1 State=UP", "root").ok
    assert "cpus-over-share" in cluster.sbatch("-p late -c10").text
    assert "partition late: totals do not hold: MaxCPUsPerNode is not set" in cluster.log
    assert "in slurm.conf set PartitionName=late MaxCPUsPerNode=8" in cluster.log
    cluster.configure(load_site("nomax")[0].replace("152", "32"))
    assert cluster.run("scontrol reconfigure", "root").ok
    assert wait_until(lambda: "(32 CPUs)" in cluster.sbatch("--test-only --mincpus=100").text)


@needs_plugin
def test_the_plugin_judges_a_job_on_a_node_that_was_added(start):
    cluster = start("MaxNodeCount=8\nTreeWidth=65533\nDefMemPerCPU=100\nNodeName=n1 CPUs=8 RealMemory=8000\n"
                    "PartitionName=cpu Default=YES Nodes=ALL MaxCPUsPerNode=8\n", "plugin",
                    {"partitions": {"cpu": {"share": {"memory": 8000}}}})
    time.sleep(2 - time.time() % 1)  # So that both jobs come in one second, after that of the start.
    assert "partcap" not in cluster.sbatch("--test-only --mem=4000").text
    assert cluster.run("scontrol create NodeName=big CPUs=8 RealMemory=64000 State=CLOUD", "root").ok
    assert "now holds 4 CPUs" in cluster.sbatch("--test-only --mem=4000").text


def build_against_edited_source(folder, header, old, new):
    source = folder / "slurm"
    shutil.copytree("/usr/src/slurm", source, ignore=lambda at, names: [
        name for name in names if not (name.endswith((".h", ".in", "META")) or Path(at, name).is_dir())])
    text = (source / header).read_text()
    assert old in text
    (source / header).write_text(text.replace(old, new, 1))
    shutil.copytree("/build/obj", folder / "obj")
    return ["make", "-s", "-j2", "-C", "/src", f"BUILD={folder}", f"SLURM_SRC={source}"]


@needs_plugin
def test_a_job_record_of_another_layout_is_never_read(start):
    folder = Path("/tmp/drifted")
    header = "src/common/job_record.h" if RELEASE >= 2405 else "src/slurmctld/slurmctld.h"
    subprocess.run(build_against_edited_source(folder, header, "struct job_record {",
                                               "struct job_record { long drift;"),
                   check=True)
    cluster = start("nomax", "plugin", plugins=folder)
    job = cluster.sbatch("-H -c2").job
    assert not cluster.run(f"scontrol update JobId={job} MinMemoryNode=1000").ok
    assert not cluster.run(f"scontrol update JobId={job} ExcNodeList=").ok
    assert "code=cannot-judge" in cluster.log and "lays out its job records differently" in cluster.log
    assert cluster.run(f"scontrol release {job}").ok
    cluster.write_policy({**load_site("nomax")[1], "on_error": "accept"})
    assert cluster.run(f"scontrol update JobId={cluster.sbatch('-H').job} MinMemoryNode=1000").ok


@needs_plugin
def test_make_install_refuses_a_plugin_for_another_version(tmp_path):
    make = [*build_against_edited_source(tmp_path, "META", "Micro:", "Micro: 77\n  Was:"), "install",
            f"DESTDIR={tmp_path}/root", "PREFIX=/opt/p"]
    refused = subprocess.run(make, capture_output=True, text=True, check=False)
    assert refused.returncode and ".77, but slurmctld" in refused.stderr
    assert "FORCE_INSTALL=1" in refused.stderr
    assert not (tmp_path / "root").exists()
    subprocess.run([*make, "FORCE_INSTALL=1"], check=True)
    assert (tmp_path / "root/opt/p/lib/slurm/job_submit_partcap.so").exists()
    subprocess.run([tmp_path / "root/opt/p/bin/partcap", "validate", "/src/policies/split.json"],
                   check=True, env={})


@needs_plugin
def test_each_allocation_of_a_load_fails_in_turn(start, monkeypatch):
    # glibc counts the freed blocks that each thread keeps as in use.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    cluster = start("nomax", None, extra="JobSubmitPlugins=starve\n")
    texts = [cluster.sbatch("-n1").text for _ in range(5)]
    assert all("turns=" in text for text in texts), texts
    sweeps = [{key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", text)} for text in texts]
    assert all(sweep["turns"] > 30 and not sweep["wrong"] for sweep in sweeps), sweeps
    # Other threads allocate too, but a leak would show in every sweep.
    assert not all(sweep["leaked"] for sweep in sweeps), sweeps
    told = len(re.findall("so all jobs pass|the policy cannot be read", cluster.log))
    assert sum(sweep["passed"] for sweep in sweeps) == told
