# SPDX-License-Identifier: GPL-2.0-or-later
"""Exact totals: by GRES through the plugins, and by hierarchical resources through Lua."""
import json
import re

import pytest

from requests_at_random import SCALE, random_fields, random_options, seeded
from sites import RELEASE, ROUTES, breaches, load_site
from test_meaning import STEPS, got_less, held_by, launch, suggestions, summed
from throwaway import wait_until

METHOD, ROUTE = ("gres", "plugin") if "plugin" in ROUTES else ("hres", "lua")
pytestmark = pytest.mark.skipif(METHOD == "hres" and RELEASE < 2505, reason="neither method works here")
SHARES = {"cpu": {"cpus": 152, "memory_mb": 622592, "gpus": 2}}
TOKENS = {"partcap_cpu_cpu": 152, "partcap_cpu_mem": 622592, "partcap_cpu_gpu": 2}
FIELD = "TresPerNode" if METHOD == "gres" else "Licenses"


def policy(method=METHOD):
    return {"partitions": {"cpu": {"totals": method, "share": {"cpus": 152, "memory": "608G", "gpus": 2}}}}


def token_site(extra="", prep=True):
    """The slurm.conf lines, and the files beside it."""
    conf = load_site("nomax")[0].replace(" MaxCPUsPerNode=152", "") + extra
    if METHOD == "gres":
        conf = conf.replace("h100:4", "h100:4,"
                            + ",".join(f"{name}:{count}" for name, count in TOKENS.items()))
        return f"GresTypes=gpu,{','.join(TOKENS)}\n{conf}" + "PrEpPlugins=script,partcap\n" * prep, {}
    layers = "".join(f'    - nodes: ["{node}"]\n      count: {{0}}\n' for node in ("n1", "n2"))
    yaml = "".join(f"- resource: {name}\n  mode: MODE_2\n  layers:\n{layers.format(count)}" for name, count
                   in TOKENS.items())
    scheduler = "SchedulerParameters=bf_licenses,batch_sched_delay=0,sched_min_interval=0,bf_interval=2"
    return f"{scheduler}\n{conf}", {"resources.yaml": f"---\n{yaml}"}


@pytest.fixture
def tokens(start):
    def start_with(extra="", prep=True):
        conf, files = token_site(extra, prep)
        return start(conf, ROUTE, policy(), files=files)
    return start_with


def settles_at(cluster, count):
    """Exactly that many jobs come to run, backfill included, within the share."""
    assert wait_until(lambda: len(cluster.holdings()) >= count, 30)
    assert not wait_until(lambda: len(cluster.holdings()) > count, 2.5)
    assert not breaches(cluster.holdings(), SHARES)


def test_three_of_four_large_jobs_run_on_a_core_each_through_reconfigure_and_restart(tokens):
    cluster = tokens()
    jobs = [cluster.sbatch("-o /dev/null -w n1 -n1 --mem=190G") for _ in range(4)]
    assert "partcap" not in jobs[0].text and "totals do not hold" not in cluster.log
    settles_at(cluster, 3)
    assert {held.cpus for held in cluster.holdings()} == {2}
    assert cluster.run("scontrol reconfigure", "root").ok
    settles_at(cluster, 3)
    cluster.restart_controller()
    settles_at(cluster, 3)
    cluster.cancel(jobs[0].job)
    assert wait_until(lambda: cluster.state(jobs[3].job) == "RUNNING", 30)


def test_the_lines_that_init_prints_satisfy_slurm_and_the_commands_see_the_tokens(start):
    bare = load_site("nomax")[0].replace(" MaxCPUsPerNode=152", "")
    cluster = start(bare, None, policy())
    needs = json.loads(cluster.run(f"/build/partcap init --json --policy {cluster.dir}/partcap.json").text)
    lines = [line for line in needs["slurm_conf"] if not re.match("NodeName|JobSubmit", line)]
    for gres in re.findall(r"NodeName=n\[1-2\] (Gres=\S+)", "\n".join(needs["slurm_conf"])):
        bare = bare.replace("Gres=gpu:h100:4", gres)
    files = {"resources.yaml": "\n".join(needs["resources_yaml"])} if METHOD == "hres" else {}
    cluster = start("\n".join([*lines, bare]), ROUTE, policy(), files=files)
    for line in needs["gres_conf"]:
        assert line.replace("n[1-2]", "n1") in (cluster.dir / "gres.conf").read_text().splitlines()
    jobs = [cluster.sbatch("-o /dev/null -w n1 -n1 --mem=400G").job for _ in range(2)]
    settles_at(cluster, 1)
    doctor, status, why = (json.loads(cluster.run(f"/build/partcap {command} --json").text)
                           for command in ("doctor", "status", f"why {jobs[1]}"))
    assert doctor["holds"] and not status["flags"] and why["cause"] == "share-full"
    assert status["nodes"][0]["partitions"][0]["tokens"] == {"cpus": 2, "memory_mb": 409600, "gpus": 0}


def test_the_tokens_that_init_proposes_give_each_shape_its_own_share(start):
    bare = ("NodeName=big Sockets=2 CoresPerSocket=32 ThreadsPerCore=2 RealMemory=512000 Gres=gpu:h100:4\n"
            "NodeName=small Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=192000 Gres=gpu:t4:2\n"
            "PartitionName=cpu Default=YES Nodes=ALL\nPartitionName=gpu Nodes=ALL\nDefMemPerCPU=1000\n")
    plan = json.loads(start(bare, None).run(
        f"/build/partcap init --json --totals {METHOD} --keep-cpus 8 --keep-memory 50G").text)
    for node, gres in re.findall(r"NodeName=(\S+) (Gres=\S+)", "\n".join(plan["slurm_conf"])):
        bare = re.sub(rf"(NodeName={node} .*)Gres=\S+", rf"\1{gres}", bare)
    lines = [line for line in plan["slurm_conf"] if not re.match("NodeName|JobSubmit", line)]
    files = {"resources.yaml": "\n".join(plan["resources_yaml"])} if METHOD == "hres" else {}
    cluster = start("\n".join([*lines, bare]), ROUTE,
                    {"partitions": plan["policy"]["partitions"]}, files=files)
    assert set(plan["gres_conf"]) <= set((cluster.dir / "gres.conf").read_text().splitlines())
    assert json.loads(cluster.run("/build/partcap doctor --json").text)["holds"]
    for node, share in (("big", 96), ("small", 16)):
        assert sum(bool(cluster.allocate(f"-w {node} -c8").job) for _ in range(14)) == share // 8


def test_backfill_alone_keeps_the_total(start):
    conf, files = token_site()
    conf = re.sub(r"(?m)^SchedulerParameters=.*", "", conf)
    cluster = start(f"SchedulerParameters=bf_licenses,defer,sched_interval=-1,bf_interval=1\n{conf}",
                    ROUTE, policy(), files=files)
    for _ in range(4):
        assert cluster.sbatch("-o /dev/null -t9 -w n1 -n1 --mem=190G").ok
    settles_at(cluster, 3)
    assert {cluster.job(held.job)["Scheduler"].rstrip(":*") for held in cluster.holdings()} == {"Backfill"}


def test_a_memory_heavy_mix_runs_more_jobs_than_under_ratio(start, tokens):
    """The figures in docs/tokens.md."""
    def running(cluster):
        mix = ["-n1 --mem=140G"] * 4 + ["-n1 -c16 --mem=4G"] * 12
        return sum(bool(cluster.allocate(f"-w n1 {options}").job) for options in mix)

    assert (running(start("nomax", ROUTE)), running(tokens())) == (4, 13)


def test_steps_run_side_by_side_and_keep_their_gpus(tokens):
    cluster = tokens()
    # Each step ends only once it has seen the other two.
    step = ("srun --exact -n1 --mem=1G sh -c 'touch seen.$SLURM_STEP_ID; "
            "until [ -e seen.0 -a -e seen.1 -a -e seen.2 ]; do sleep .1; done'")
    script = (f"{step} & {step} & {step} & wait; srun --overlap -n1 echo overlaps; "
              "sbatch -H --mem=1G --wrap true")
    cluster.sbatch("-o steps.out -N1 -n3 -c2 --mem=9G", script)
    cluster.sbatch("-o gpu.out --gres=gpu:2", "srun sh -c 'echo $SLURM_STEP_GPUS'")
    assert wait_until(lambda: not cluster.run("squeue -h -tR,CF,CG").text
                      and (cluster.out / "gpu.out").exists(), 20)
    said = (cluster.out / "steps.out").read_text()
    assert "overlaps" in said and (cluster.out / "gpu.out").read_text().strip() == "0,1"
    assert "partcap_cpu_mem:1024" in cluster.job(re.search(r"batch job (\d+)", said)[1])[FIELD]


@pytest.mark.parametrize("client", ["srun", "salloc", "sbatch"])
def test_srun_starts_the_tasks_that_were_asked_for(tokens, client):
    cluster = tokens()
    texts = {options: launch(cluster, client, options) for options in STEPS}
    assert not {options: text for options, text in texts.items()
                if text.splitlines().count("task") != STEPS[options]}


def test_users_cannot_write_lower_or_drop_a_token(tokens):
    cluster = tokens()
    option, field = ("--gres", "Gres") if METHOD == "gres" else ("--licenses", "Licenses")
    job = cluster.sbatch(f"-H --mem=100G {option}=partcap_cpu_mem:1").job
    charged = cluster.job(job)[FIELD]
    assert re.findall(r"partcap_cpu_mem:(\d+)", charged) == ["102400"]
    for value in ("", "partcap_cpu_mem:1"):
        cluster.run(f"scontrol update JobId={job} {field}={value}")
        assert cluster.job(job)[FIELD] == charged
    raised = cluster.run(f"scontrol update JobId={job} MinMemoryNode=204800")
    assert raised.ok == (METHOD == "gres") == ("partcap_cpu_mem:204800" in cluster.job(job)[FIELD])
    assert "partcap_" not \
        in cluster.job(cluster.sbatch(f"-H -p gpu {option}=partcap_cpu_mem:9").job).get(FIELD, "")


@pytest.mark.skipif(METHOD != "gres", reason="Lua cannot take a job's licenses away")
def test_a_job_that_is_moved_out_leaves_the_share_to_others(tokens):
    cluster = tokens()
    job = cluster.sbatch("-H -o /dev/null -w n1 -n1 --mem=400G").job
    assert cluster.run(f"scontrol update JobId={job} Partition=gpu").ok
    cluster.run(f"scontrol release {job}")
    assert wait_until(lambda: cluster.holdings(job))
    assert cluster.allocate("-w n1 -n1 -c152 --mem=600G").job


def test_lists_and_het_jobs_are_charged_where_they_run(tokens):
    cluster = tokens()
    for given, kept in (("cpu,gpu", "cpu"), ("gpu,cpu", "gpu")):
        job = cluster.job(cluster.sbatch(f"-H -p {given}").job)
        assert (job["Partition"], "partcap_" in job.get(FIELD, "")) == (kept, kept == "cpu")
    done = cluster.sbatch("-o /dev/null -w n1 --mem=400G : -w n2 --mem=400G")
    assert done.ok == (METHOD == "gres")
    if done.ok:
        assert wait_until(lambda: len(cluster.holdings()) == 2)
        assert not cluster.allocate("-w n2 --mem=400G").job


def test_a_preempted_job_comes_back_charged_once(tokens):
    cluster = tokens("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
                     "PartitionName=urgent Nodes=n1 PriorityTier=9 PreemptMode=OFF\n")
    jobs = [cluster.sbatch("-o /dev/null -w n1 -n1 --mem=300G").job for _ in range(3)]
    charged = cluster.job(jobs[2])[FIELD]
    assert wait_until(lambda: len(cluster.holdings()) == 2)
    urgent = cluster.sbatch("-o /dev/null -p urgent -c192 --mem=1G").job
    assert wait_until(lambda: cluster.state(urgent) == "RUNNING", 30)
    assert {cluster.job(job)[FIELD].replace(";", ",") for job in jobs} == {charged}
    cluster.cancel(urgent)
    cluster.run(f"scontrol update JobId={','.join(jobs)} StartTime=now")
    settles_at(cluster, 2)


@pytest.mark.every_release
def test_shorter_tasks_bring_no_further_node_that_has_no_tokens(tokens):
    cluster = tokens()
    job = cluster.sbatch("-H -t9 -o /dev/null -n1 -c8 --mem=9G").job
    cluster.run(f"scontrol update JobId={job} CPUsPerTask=6")
    cluster.run(f"scontrol release {job}")
    assert wait_until(lambda: cluster.holdings(job))
    assert cluster.job(job)["NumNodes"] == "1"


def test_random_requests_and_updates_are_never_undercharged(tokens):
    cluster, rng, faults, ran = tokens(), seeded("tokens"), [], 0
    for _ in range(70 * SCALE):
        options = random_options(rng, SHARES["cpu"])
        if rng.random() < .3 and (job := cluster.sbatch(f"-H -t9 -o /dev/null {options}").job):
            fields = random_fields(rng, SHARES["cpu"])
            options += f"; {fields} {cluster.run(f'scontrol update JobId={job} {fields}').ok}"
            cluster.run(f"scontrol release {job}")
            wait_until(lambda: cluster.holdings(job), .3)
        else:
            job = cluster.allocate(options).job
        for held in cluster.holdings(job or ""):
            ran += 1
            charged = dict(re.findall(r"partcap_cpu_(\w+):(\d+)", cluster.job(job)[FIELD]))
            if any(amount > int(charged.get(key, 0))
                   for key, amount in (("cpu", held.cpus), ("mem", held.memory_mb), ("gpu", held.gpus))):
                faults.append(f"{options}: {held} for {charged}")
        faults += breaches(cluster.holdings(), SHARES)
        if rng.random() < .4:
            cluster.cancel()
    assert not faults, "\n".join(map(str, faults))
    assert ran > 20 * SCALE


def test_a_request_that_fits_runs_with_no_less_or_is_offered_one(tokens):
    cluster, rng, faults, compared = tokens(), seeded("fair tokens"), [], 0
    for _ in range(50 * SCALE):
        options = random_options(rng, SHARES["cpu"], .2)
        before = held_by(cluster, f"-p gpu {options}")[1]
        done, now = held_by(cluster, options)
        if "-over-share]" in done.text or "[no-layout-fits]" in done.text:
            faults += [offer for offer in suggestions(done.text) if not held_by(cluster, offer)[1]]
        elif before and "socket" not in options:
            compared += 1
            if not now or got_less(now, before):
                faults.append(f"{options}: {before} became {now}: {done.text}")
    assert not faults, "\n".join(faults)
    assert compared > 20


@pytest.mark.parametrize("threads", [2, 4])
def test_tasks_that_end_within_a_core_start_with_no_fewer_cores(start, threads):
    conf, files = token_site()
    conf = conf.replace("CoresPerSocket=48 ThreadsPerCore=2", f"CoresPerSocket=40 ThreadsPerCore={threads}")
    cluster, faults = start(conf, ROUTE, policy(), files=files), []
    requests = [f"{layout} -c{cpus}" for cpus in (3, 5, 7, 9)
                for layout in ("-n1", "-n2", "-N1 -n3", "-N2 --ntasks-per-node=2")]
    for options in [*requests, "-n4 --ntasks-per-core=2", "--ntasks-per-node=9 --ntasks-per-core=2",
                    "-N2 -n3 --gpus-per-task=1"]:
        before, now = (held_by(cluster, f"-p{name} --mem-per-cpu=99 {options}")[1] for name in ("gpu", "cpu"))
        if not before or summed(now, "cpus") < summed(before, "cpus"):
            faults.append(f"{options}: {before} became {now}")
    assert not faults, "\n".join(faults)
    assert held_by(cluster, "-n4 --ntasks-per-node=24 --mem-per-cpu=6G")[1]


def test_a_method_that_cannot_work_here_is_refused_with_the_reason(start):
    method, route, reason = ("gres", "lua", "needs the C plugins") if RELEASE >= 2505 \
        else ("hres", ROUTE, "25.05 or later")
    cluster = start("nomax", route)
    assert not cluster.sbatch("--mem=700G").ok
    cluster.write_policy(policy(method))
    assert "[cpus-raised]" in cluster.sbatch("--mem=100G").text
    assert reason in cluster.log


@pytest.mark.skipif(METHOD != "gres", reason="only GRES need it")
def test_a_site_without_the_prep_plugin_is_told(tokens):
    cluster = tokens(prep=False)
    cluster.sbatch("-H")
    assert "PrEpPlugins=script,partcap [prep-missing]" in cluster.log


def test_a_live_cluster_switches_method_both_ways_without_draining_a_node(start):
    """The order of steps in docs/tokens.md."""
    cluster = start("nomax", ROUTE, policy("ratio"))

    def reconfigure(conf, files):
        cluster.configure(conf)
        for name, text in files.items():
            (cluster.dir / name).write_text(text)
        if METHOD == "gres":
            cluster.stop_daemons("slurmd")
            for node in cluster.nodes:
                cluster.start_node(node)
        cluster.restart_controller()
        if ROUTE == "lua":
            cluster.snapshot()

    old = cluster.sbatch("-o /dev/null -w n1 --mem=400G").job
    assert wait_until(cluster.holdings)
    conf, files = token_site()
    capped = conf.replace("PartitionName=cpu", "PartitionName=cpu MaxCPUsPerNode=152")
    reconfigure(capped, files)
    cluster.write_policy(policy())
    new = cluster.sbatch("-o /dev/null -w n2 --mem=400G").job
    assert wait_until(lambda: len(cluster.holdings()) == 2)
    assert [cluster.holdings(job)[0].cpus for job in (old, new)] == [100, 2]
    cluster.write_policy(policy("ratio"))
    cluster.cancel(new)
    assert cluster.holdings(cluster.allocate("-w n2 --mem=400G").job)[0].cpus == 100
    assert cluster.state(old) == "RUNNING" and "drain" not in cluster.run("sinfo -h -o%T").text
