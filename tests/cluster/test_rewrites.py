# SPDX-License-Identifier: GPL-2.0-or-later
"""A rewrite does a job no harm: not to its steps, its GPUs, or in another partition."""
import re

import pytest

from accounting import Accounting
from exact import amounts, must, queued, started, wait_to_run
from sites import RELEASE, needs_plugin
from test_meaning import held_by, suggestions
from throwaway import wait_until

SPLIT = """DefMemPerCPU=2000
NodeName=n[1-2] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=131072 Gres=gpu:2
NodeName=c1 Sockets=2 CoresPerSocket=16 RealMemory=131072
PartitionName=cpu Nodes=n[1-2] Default=YES MaxCPUsPerNode=16
PartitionName=gpu Nodes=n[1-2]
PartitionName=main Nodes=c1
"""
POLICY = {"partitions": {"cpu": {"share": {"cpus": 16, "memory": "64G", "gpus": 0}},
                         "gpu": {"require_gpu": True, "per_gpu": {"cpus": 8, "memory": "32G"}}}}
# A job of 200G fits the share of big1 only.
MIXED = """DefMemPerCPU=2000
NodeName=big1 Sockets=2 CoresPerSocket=16 RealMemory=512000
NodeName=small[1-2] Sockets=2 CoresPerSocket=16 RealMemory=256000
PartitionName=cpu Default=YES Nodes=big1,small[1-2] MaxCPUsPerNode=24
PartitionName=other Nodes=small1
"""
HALF = {"partitions": {"cpu": {"share": {"cpus": 24, "memory": "50%"}}}}
STEP_MEMORY = "sh -c 'scontrol show step $SLURM_JOB_ID.0'"


def batch(cluster, options, script):
    """What the owner is told, and the job's output or None."""
    done = cluster.sbatch(f"-o %j.out {options}", script)
    assert wait_until(lambda: not cluster.run("squeue -h").text)
    return done.text, done.job and (cluster.out / f"{done.job}.out").read_text()


def test_the_request_is_kept_in_admin_comment(start, route):
    cluster = start(SPLIT, route, POLICY)
    assert cluster.job(queued(cluster, "-H -n1 -c3 --mem=40G"))["AdminComment"].endswith(
        'asked="--ntasks=1 --cpus-per-task=3 --mem=40G"')


def test_a_quiet_policy_prints_only_the_job_id_but_still_explains_a_refusal(start, route):
    cluster = start(SPLIT, route, {**POLICY, "quiet": True})
    done = cluster.sbatch("--parsable -H --mem=40G")
    assert done.text.isdigit() and "cpus-raised" in cluster.job(done.text)["AdminComment"]
    assert "[memory-over-share]" in cluster.sbatch("--mem=70G").text


def test_a_gpu_job_in_the_cpu_partition_is_sent_where_it_runs(start, route):
    cluster = start(SPLIT, route, POLICY)
    told = cluster.sbatch("--gres=gpu:1 -c4 --mem=8G").text
    assert "--partition=gpu" in told and "do without" not in told
    assert held_by(cluster, "--partition=gpu --gres=gpu:1 -c4 --mem=8G")[1]


def test_a_job_over_its_allowance_is_not_spread_over_more_gpus(start, route):
    assert "[cpus-over-allowance]" in start(SPLIT, route, POLICY).sbatch(
        "-p gpu -n2 -c10 --mem=8G --gres=gpu:2").text


def test_the_smallest_shard_gets_a_core(start, route):
    cluster = start("GresTypes=gpu,shard\n" + SPLIT.replace("gpu:2", "gpu:2,shard:200"), route, POLICY)
    assert amounts(cluster, started(cluster, "-p gpu --gres=shard:10 --mem=100")) == [(2, 100, 0)]
    assert "[cpus-over-allowance]" in cluster.sbatch("-p gpu --gres=shard:10 -c3 --mem=100").text


@pytest.mark.parametrize("option", ["--hint=nomultithread", "--threads-per-core=1"])
def test_a_script_that_repeats_one_thread_a_core_runs_or_is_told_what_to_change(start, route, option):
    cluster = start(SPLIT, route, POLICY)
    told, output = batch(cluster, f"-n2 -c2 {option}", f"srun {option} echo task")
    if output is None:
        assert "Add --cpus-per-task=2 to that srun" in told
        told, output = batch(cluster, f"-n2 -c2 {option}", f"srun {option} --cpus-per-task=2 echo task")
    assert output.splitlines().count("task") == 2, f"{told}\n{output}"


def write_script(cluster, text):
    (cluster.out / "inner").write_text(f"#!/bin/sh\n{text}\n")
    (cluster.out / "inner").chmod(0o755)
    return "./inner"


def test_a_step_gets_its_memory(start, route):
    cluster = start(SPLIT, route, POLICY)
    for options, step, least in ("-n1 -c2", "-n1 -c2", 16), ("-n4", "--exact -n1", 8), ("-n4", "", 32):
        script = f"srun {step} {STEP_MEMORY}"
        for script in script, write_script(cluster, script):
            told, output = batch(cluster, f"{options} --mem-per-cpu=8G", script)
            assert int(re.search(r"mem=(\d+)G", output)[1]) >= least, f"{script}: {told}\n{output}"


def test_steps_run_side_by_side_once_they_do_as_told(start, route):
    cluster = start(SPLIT, route, POLICY)
    # Each step ends only once all four have started.
    script = ("for i in 1 2 3 4; do srun --exact -n1 {} sh -c "
              "'touch up.$0; until [ $(ls up.* | wc -l) = 4 ]; do sleep .1; done; echo task' $i & done; wait")
    told, output = batch(cluster, "-N1 -n4 --mem-per-cpu=8G", script.format(""))
    assert output is None and "Add --mem-per-cpu=8G to each srun" in told
    told, output = batch(cluster, "-N1 -n4 --mem-per-cpu=8G", script.format("--mem-per-cpu=8G"))
    assert output.splitlines().count("task") == 4, f"{told}\n{output}"


def test_one_thread_a_core_in_a_second_file_or_in_srun_runs_as_advised(start, route):
    cluster = start(SPLIT, route, POLICY)
    inner = write_script(cluster, "srun --hint=nomultithread echo task")
    assert batch(cluster, "-n2 --hint=nomultithread", inner)[1].splitlines().count("task") == 2
    told, output = batch(cluster, "-n2 -c2 --hint=nomultithread", inner)
    assert output is None and "off each srun" in told
    output = batch(cluster, suggestions(told)[0], write_script(cluster, "srun echo task"))[1]
    assert output.splitlines().count("task") == 2
    told = cluster.run("srun --hint=nomultithread --mem=20G echo task").text
    assert "[steps-would-break]" in told
    assert "task" in cluster.run(f"srun {suggestions(told)[0]} echo task").text.splitlines()


def test_advice_names_no_partition_that_is_closed_to_the_user(start, route):
    closed = {"owners": "AllowGroups=daemon", "admins": "RootOnly=YES", "broken": "State=DOWN"}
    lines = "".join(f"PartitionName={name} Nodes=n1 {setting}\n" for name, setting in closed.items())
    conf = SPLIT.replace("PartitionName=gpu", f"{lines}PartitionName=gpu")
    rules = {name: {"require_gpu": True} for name in closed}
    cluster = start(conf, route, {"partitions": {**POLICY["partitions"], **rules}})
    told = cluster.sbatch("--gres=gpu:1").text
    assert "partition gpu takes the job" in told and held_by(cluster, suggestions(told)[0])[1]


def test_each_gpu_brings_its_default_whatever_the_tasks(start, route):
    cluster = start(SPLIT, route, {"partitions": {"gpu": {"per_gpu": {"cpus": 8, "default": {"cpus": 8}}}}})
    for options in "--gres=gpu:2 --ntasks-per-node=2", "-n2 --gpus-per-task=1", "-N1 -n4 --gpus=2":
        job = queued(cluster, f"-p gpu {options}")
        wait_to_run(cluster, job)
        assert sum(cpus for cpus, _, _ in amounts(cluster, job)) == 16, options
        cluster.cancel()


def test_a_job_cannot_keep_other_users_off_a_split_node(start, route):
    cluster = start(SPLIT, route, POLICY)
    for kind in ["user", "mcs"] + ["topo"] * (RELEASE >= 2405):
        assert f"Leave out --exclusive={kind}." in cluster.sbatch(f"--exclusive={kind}").text
    job = queued(cluster, "-H -p main --exclusive=user")
    assert not cluster.run(f"scontrol update JobId={job} Partition=cpu").ok


@needs_plugin
def test_a_rewritten_job_still_starts_after_an_update_of_its_tasks(start):
    cluster = start(SPLIT, "plugin", POLICY)
    job = queued(cluster, "-H --mem=20G")
    assert not cluster.run(f"scontrol update JobId={job} NumTasks=2").ok
    offer = re.search("It passes with (.*) added", cluster.decisions()[-1]["message"])[1]
    must(cluster, f"scontrol update JobId={job} NumTasks=2 {offer}", "alice")
    must(cluster, f"scontrol release {job}", "alice")
    wait_to_run(cluster, job)


def test_srun_without_a_task_count_starts_one_task_or_is_told_to_add_it(start, route):
    cluster = start(SPLIT, route, POLICY)
    told = cluster.run("srun -c4 --mem=32G echo task").text
    if "Add -n1." in told:
        told = cluster.run("srun -n1 -c4 --mem=32G echo task").text
    assert told.splitlines().count("task") == 1, told


def test_cpus_for_one_partition_s_share_are_not_held_in_another(start, route):
    cluster = start(SPLIT, route, POLICY)
    started(cluster, "-N2 --ntasks-per-node=16 --mem=1G")
    assert amounts(cluster, started(cluster, "-p main,cpu -n1 -c4 --mem=64G")) == [(4, 65536, 0)]
    waiting = queued(cluster, "-n1 -c4 --mem=64G")
    assert not cluster.run(f"scontrol update JobId={waiting} Partition=main").ok
    assert cluster.decisions()[-1]["code"] == "edit-would-follow"


def test_an_exclude_for_one_partition_does_not_hold_in_another(start, route):
    cluster = start(MIXED, route, HALF)
    started(cluster, "--mem=200G")
    listed = started(cluster, "-p cpu,other --mem=200G")
    assert cluster.job(listed)["NodeList"] == "small1"
    waiting = queued(cluster, "--mem=200G")
    assert not cluster.run(f"scontrol update JobId={waiting} Partition=other").ok
    assert "ExcNodeList=" in cluster.decisions()[-1]["message"]


@needs_plugin
def test_a_retired_node_in_partcap_s_exclude_does_not_freeze_the_job(start):
    cluster = start(MIXED, "plugin", HALF)
    job = queued(cluster, "-H --mem=200G")
    cluster.configure(MIXED.replace("small[1-2]", "small1"))
    cluster.restart_controller()
    must(cluster, f"scontrol release {job}", "alice")
    wait_to_run(cluster, job)


def test_a_long_exclude_or_a_choice_of_nodes_is_no_reason_to_refuse(start, route):
    # In lower case the harness starts no slurmd for a node.
    cluster = start(MIXED + "nodename=spare[0001-0900] State=FUTURE\n", route, HALF)
    requests = ["-x " + ",".join(f"spare{number:04}" for number in range(1, 901))]
    for options in requests + ["-N1 -w big1,small1"] * (RELEASE >= 2302):
        assert [node["memory_mb"] for node in held_by(cluster, f"{options} --mem=200G")[1]] == [204800]


def test_lua_takes_each_component_of_a_batch_job_for_one(start):
    cluster = start(SPLIT, "lua", POLICY)
    options = "-n2 --hint=nomultithread" if RELEASE >= 2505 else "-c2 --mem=50G"
    (cluster.out / "job.sh").write_text("#!/bin/sh\n")
    assert must(cluster, f"sbatch -H {options} : {options} job.sh", "alice").count("partcap:") >= 2


@needs_plugin
def test_a_job_with_tokens_starts_where_it_is_moved_or_stays(start):
    conf = ("GresTypes=gpu,partcap_cpu_mem\nPrEpPlugins=script,partcap\n"
            + SPLIT.replace("gpu:2", "gpu:2,partcap_cpu_mem:65536"))
    cluster = start(conf, "plugin", {"partitions": {"cpu": {"totals": "gres", "share": {"memory": "64G"}}}})
    job = queued(cluster, "-H --mem=50G")
    moved = cluster.run(f"scontrol update JobId={job} Partition=main").ok
    assert moved or cluster.decisions()[-1]["code"] == "edit-would-follow"
    must(cluster, f"scontrol release {job}", "alice")
    wait_to_run(cluster, job)


@needs_plugin
def test_no_rewrite_or_suggestion_passes_a_limit_on_one_job_or_node(start):
    limits = {"byjob": "MaxTRESPerJob=cpu=8", "bynode": "MaxTRESPerNode=cpu=8",
              "byuser": "MaxTRESPerUser=cpu=8"}
    with Accounting() as database:
        cluster = start(f"{database.settings}AccountingStorageEnforce=limits,qos\n{SPLIT}", "plugin", POLICY)
        for command in (*(f"add qos {name} {limit}" for name, limit in limits.items()),
                        "add account all cluster=lab",
                        f"add user alice account=all qos=normal,{','.join(limits)} defaultqos=normal"):
            must(cluster, f"sacctmgr -i {command}")
        assert wait_until(lambda: held_by(cluster, "--mem=40G")[1])
        for name in limits:
            done, nodes = held_by(cluster, f"-q {name} --mem=40G")
            assert not nodes and "its QOS or association allows only 8 CPUs" in done.text
            offers = suggestions(done.text)
            assert offers and all(held_by(cluster, f"-q {name} {offer}")[1] for offer in offers), done.text
