# SPDX-License-Identifier: GPL-2.0-or-later
"""A request that fits still runs, and still means the same."""
import collections
import itertools
import re

import pytest

from requests_at_random import SCALE, amounts_asked, random_options, seeded
from sites import RELEASE, RESOURCES, load_cases, load_site, shares_of
from throwaway import wait_until


def summed(nodes, key):
    return sum(node[key] for node in nodes)


def got_less(now, before):
    """Slurm picks the node count, so amounts that are per node compare by the largest."""
    return [key for key in ("memory_mb", "gpus") if summed(now, key) < summed(before, key)
            and max(node[key] for node in now) < max(node[key] for node in before)]


def less_than_asked(options, nodes):
    """The resources of which a job holds less than its options name, in all or on one node."""
    in_all, on_each = amounts_asked(options, len(nodes))
    return [key for key in RESOURCES
            if summed(nodes, key) < in_all[key] or any(node[key] < on_each[key] for node in nodes)]


def held_by(cluster, options):
    done = cluster.allocate(options)
    if not done.job:
        return done, []
    nodes = [{key: getattr(held, key) for key in RESOURCES} for held in cluster.holdings(done.job)]
    cluster.cancel(done.job)
    return done, nodes


@pytest.mark.parametrize("site", ["split", "nomax", "nosmt", "gpudef", "gpumax"])
def test_requests_that_fit_on_stock_slurm_still_run_with_no_less(start, route, site):
    cluster, shares, fitting, refused, wrong = start(site, route), shares_of(site), 0, [], []
    for case in load_cases("observed.jsonl", site):
        share, options = shares.get(case.get("partition")), " ".join(case["args"])
        if case["outcome"] != "ran" or share is None or case.get("overasks"):
            continue
        # It keeps other users off the whole node, so it fits a share no more than --exclusive does.
        if "--exclusive=" in options:
            continue
        before = [{**node, "memory_mb": node["mem_mb"]} for node in case["nodes"]]
        if (any(node[key] > limit for node in before for key, limit in share.items())
                or (case["partition"] == "gpu" and not summed(before, "gpus"))):
            continue
        fitting += 1
        now = held_by(cluster, options)[1]
        paid_for = summed(now, "memory_mb") * share["cpus"] / share["memory_mb"]
        if not now:
            refused.append(options)
        elif got_less(now, before) or summed(now, "cpus") > 2 * max(summed(before, "cpus"), paid_for) + 2:
            wrong.append((options, before, now))
    assert not wrong
    assert fitting > 50 and len(refused) <= 0.06 * fitting, refused


def with_stock_partition(site):
    """The site with a twin of partition cpu that the policy leaves alone."""
    conf = load_site(site)[0]
    twin = re.search(r"PartitionName=cpu .*", conf)[0].replace("=cpu", "=stock").replace("Default=YES", "")
    return f"{twin}\n"


def task_count(options):
    found = re.search(r"(?:^| )-n(\d+)", options)
    return int(found[1]) if found else 1


def suggestions(text):
    return [found for line in text.splitlines() if re.search("Ask for|pread the job|Or stay", line)
            for found in re.findall(r"--[\w=:.-]*\w(?: --[\w=:.-]*\w)*", line)]


def less_than_stock(options, done, now, before):
    less = got_less(now, before)
    if less == ["gpus"] and "--gpus-per-task=1" in options and summed(now, "gpus") >= task_count(options):
        return []  # Slurm 22.05 can give more GPUs than there are tasks.
    if less == ["gpus"] and "--gpus-per-socket" in options:
        return []  # How many sockets a job gets is Slurm's choice.
    # With no memory option and no default, stock Slurm gives the whole node's.
    return [] if less == ["memory_mb"] and "names no memory" in done.text else less


def changes_of_meaning(cluster, requests, keeps_extras=True):
    """Returns the faults in partition cpu, and a count of the starts, rewrites and suggestions.

    A job must hold what it asks for wherever it does so in partition stock. With `keeps_extras`,
    a rewritten one must also hold what Slurm adds there.
    """
    faults, seen = [], collections.Counter()
    for options in requests:
        done, now = held_by(cluster, f"-p cpu {options}")
        rewritten = "partcap" in done.text and "error: partcap" not in done.text
        seen.update(starts=bool(now), rewrites=rewritten, suggestions=len(suggestions(done.text)))
        for offer in suggestions(done.text):
            if not held_by(cluster, offer)[1]:
                faults.append(f"{options}: {offer} does not run: {cluster.allocate(offer).text}")
        # Tokens are added without a word, so a job that was told nothing is checked too.
        less = less_than_asked(options, now) if now else []
        if "error: partcap" in done.text or (now and not less and not (rewritten and keeps_extras)):
            continue
        if not (before := held_by(cluster, f"-p stock {options}")[1]):
            continue
        less = [key for key in less if key not in less_than_asked(options, before)] if now else ["everything"]
        if less := less or keeps_extras and rewritten and less_than_stock(options, done, now, before):
            faults.append(f"{options}: less {less}: {before} became {now}: {done.text}")
    return faults, seen


@pytest.mark.parametrize("site,action", [("split", "rewrite"), ("nomax", "reject"), ("twoofeight", "rewrite"),
                                         ("smt4", "rewrite"), ("mixed", "rewrite")])
def test_a_rewrite_starts_with_no_less_and_a_suggestion_passes(start, route, site, action):
    cluster = start(site, route, {**load_site(site)[1], "action": action}, with_stock_partition(site))
    rng = seeded(site, "meaning")
    faults, seen = changes_of_meaning(cluster, [random_options(rng, shares_of(site)["cpu"])
                                                for _ in range(50 * SCALE)])
    assert not faults, "\n".join(faults)
    assert seen["rewrites"] + seen["suggestions"] > 5


ALLOWANCES = {"partitions": {"cpu": {"per_gpu": {"cpus": 8, "memory": "30G"}}}}
# A policy other than the site's own, and requests, of which the first must start.
AWKWARD = {
    "split": (ALLOWANCES, ["-N2 -n6 --gpus=4 --mem=22G", "-N2 -n4 --gpus=2 --mem=25G",
                           "-N2 -n17 --gpus-per-task=1 --mem=700G", "-n1 --gpus=1 --mem=900G"]),
    "twoofeight": (None, ["-N3 -n3 --gpus-per-task=1", "-N3 -n5 --mem=900G --gpus-per-task=1"]),
}


@pytest.mark.every_release
@pytest.mark.parametrize("site", AWKWARD)
def test_awkward_requests_are_rewritten_or_offered_one_that_starts(start, route, site):
    policy, requests = AWKWARD[site]
    cluster = start(site, route, policy, with_stock_partition(site))
    faults, seen = changes_of_meaning(cluster, requests)
    assert not faults, "\n".join(faults)
    assert seen["rewrites"] + seen["suggestions"] >= len(requests) and held_by(cluster, requests[0])[1]


def launch(cluster, client, options):
    """The output of one step that inherits the job's options."""
    task = "sh -c 'echo task'"
    if client != "sbatch":
        return cluster.run(f"{client} {options} {'srun' * (client == 'salloc')} {task}").text
    done = cluster.sbatch(f"-o steps.out {options}", f"srun {task}")
    if not done.ok:
        return done.text
    assert wait_until(lambda: not cluster.run("squeue -h").text)
    return (cluster.out / "steps.out").read_text()


NODES = "NodeName=n[1-3] Sockets=2 CoresPerSocket=24 ThreadsPerCore=2 RealMemory=768000 Gres=gpu:a100:8\n"
# Settings, and requests with their tasks, for which Slurm finds no node in a slightly other form.
TOUCHY = {
    "lln": ("SelectTypeParameters=CR_Core_Memory,CR_LLN\nDefMemPerCPU=1000\n", "",
            {"-N2 -n12 --gpus=10 --mem=300G": 12, "-N2 -n2 --gpus=6 --mem=200G": 2}),
    "no default": ("SelectTypeParameters=CR_Core_Memory\nDefCpuPerGPU=4\n", "MaxMemPerCPU=10000",
                   {"-n1 --gres=gpu:1": 1, "-n2 --gpus-per-task=1": 2}),
    "one task a core": ("SelectTypeParameters=CR_Core_Memory,CR_ONE_TASK_PER_CORE\nDefMemPerCPU=1000\n",
                        "MaxMemPerCPU=10000", {"-N3 --gpus=24 --mem=660G": 3}),
}


def start_touchy(start, route, settings, limit):
    return start(f"{settings}{NODES}PartitionName=cpu Default=YES Nodes=ALL {limit}\n", route,
                 {"partitions": {"cpu": {"per_gpu": {"cpus": 12, "memory": "90G"}}}})


@pytest.mark.every_release
@pytest.mark.parametrize("site", TOUCHY)
def test_a_gpu_job_starts_its_tasks_under_touchy_settings(start, route, site):
    settings, limit, requests = TOUCHY[site]
    cluster = start_touchy(start, route, settings, limit)
    for (options, tasks), client in itertools.product(requests.items(), ("sbatch", "srun")):
        text = launch(cluster, client, options)
        assert text.splitlines().count("task") == tasks, f"{client} {options}: {text}"


@pytest.mark.every_release
@pytest.mark.parametrize("offer", ["less", "other"])
@pytest.mark.parametrize("client", ["sbatch", "srun"])
def test_a_job_whose_cpus_slurm_would_raise_unevenly_is_offered_ones_that_start(start, route, client, offer):
    cluster = start_touchy(start, route, "DefMemPerCPU=1000\n", "MaxMemPerCPU=10000")
    refusal = launch(cluster, client, "-N2 -n3 -c2 --gres=gpu:1 --mem=100G")
    assert "[memory-over-allowance]" in refusal
    less, other = suggestions(refusal)
    text = launch(cluster, client, less if offer == "less" else other)
    assert text.splitlines().count("task") == 3, f"{refusal}\n{text}"


def test_a_job_that_is_pinned_to_its_nodes_keeps_the_cpus_of_its_gpus(start, route):
    cluster = start(f"DefMemPerCPU=1000\n{NODES.replace('a100:8', 'a100:2')}"
                    "PartitionName=cpu Default=YES Nodes=ALL MaxMemPerCPU=6000\n", route,
                    {"partitions": {"cpu": {"per_gpu": {"cpus": 48, "memory": "300G"}}}})
    options = "-n3 --gpus=4 --cpus-per-gpu=22 --mem=125269"
    done, nodes = held_by(cluster, options)
    if (RELEASE, route) == (2205, "lua"):  # It cannot see that salloc has no plane.
        done, nodes = held_by(cluster, options := suggestions(done.text)[-1])
    assert nodes and not less_than_asked(options, nodes), f"{nodes}: {done.text}"


STEPS = {
    "--mem=40G": 1, "-c2 --mem=40G": 1, "-n1 -c2 --mem=40G": 1, "-n4 --mem=100G": 4, "-N2 -n5 --mem=50G": 5,
    "-N2 --mem=50G": 2, "-N1-2 -c2 --mem=50G": 2, "-N1 -n3 -c2 --mem-per-cpu=9G": 3,
    "-n5 --mem-per-cpu=9G": 5,
    "-N2 --ntasks-per-node=2 --mem=50G": 4, "-n1 --mincpus=9": 1, "-n2 -c4 --hint=nomultithread": 2,
    "-n4 --threads-per-core=1 --mem-per-cpu=9G": 4, "-n3 --ntasks-per-core=1": 3, "-O -n9 --mem=60G": 9,
    "-n1 --gres=gpu:1 --mem-per-gpu=90G": 1, "-n2 --gpus-per-task=1 --cpus-per-gpu=2 --mem=90G": 2,
    "--gpus=2 --ntasks-per-gpu=2 --mem-per-gpu=40G": 4, "-n1 --gpus=1 --cpus-per-gpu=4 --mem=60G": 1,
}


@pytest.mark.parametrize("client", ["srun", "salloc", "sbatch"])
def test_srun_starts_the_tasks_that_were_asked_for(start, route, client):
    cluster, wrong, refused = start("nomax", route), [], []
    for options, tasks in STEPS.items():
        text = launch(cluster, client, options)
        if "[steps-would-break]" in text:
            refused.append(options)
            text = launch(cluster, client, suggestions(text)[0])
        if text.splitlines().count("task") != tasks:
            wrong.append(f"{options}: {text}")
    assert not wrong, "\n".join(wrong)
    # Only what the client itself would undo: its own -c with no -n, or one thread a core.
    undone = "^(?!.*-n).*-c2" if RELEASE < 2505 else "thread"
    assert all(client != "sbatch" and re.search(undone, options) for options in refused)


@pytest.mark.parametrize("client", ["srun", "salloc", "sbatch"])
def test_a_step_keeps_the_memory_of_a_rewritten_job(start, route, client):
    cluster = start("nomax", route)
    show = "scontrol show step $SLURM_JOB_ID.0"
    options = "-n1 -c2 --mem-per-cpu=9G"
    if client == "sbatch":
        cluster.sbatch(f"-o step.out {options}", f"srun sh -c '{show}'")
        assert wait_until(lambda: not cluster.run("squeue -h").text)
        text = (cluster.out / "step.out").read_text()
    else:
        text = cluster.run(f"{client} {options} {'srun' * (client == 'salloc')} sh -c '{show}'").text
    amount, unit = re.search(r"TRES=\S*mem=(\d+)([MG])", text).groups()
    assert int(amount) * (1024 if unit == "G" else 1) >= 18 * 1024
