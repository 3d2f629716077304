# SPDX-License-Identifier: GPL-2.0-or-later
"""The promise on sites that are made up from the seed, under each method."""
import collections
import re

import pytest

from requests_at_random import SCALE, random_fields, random_options, seeded
from sites import RELEASE, breaches, outside, unpaid
from sites_at_random import RARER_SETTINGS, TOKENS, add_rarer_setting, random_site, works_here
from test_meaning import changes_of_meaning, suggestions
from throwaway import Cluster, wait_until

METHODS = ["ratio", "gres", "hres", "per_gpu"]
# What a site must yield, a little under the fewest seen over several seeds, on each release and route.
STARTS_IN_120 = {"ratio": 55, "gres": 55, "hres": 55, "per_gpu": 18}
SEEN_IN_40 = {"ratio": {"starts": 17, "rewrites": 8, "suggestions": 2},
              "gres": {"starts": 19, "rewrites": 7, "suggestions": 2},
              "hres": {"starts": 19, "rewrites": 7, "suggestions": 1},
              "per_gpu": {"starts": 6, "rewrites": 2, "suggestions": 7}}
# Lua sees too little of a queued job to allow most updates.
UPDATED_IN_60 = {"plugin": {"ratio": 11, "gres": 20, "hres": 8, "per_gpu": 8},
                 "lua": {"ratio": 4, "hres": 8, "per_gpu": 6}}


def made_up_clusters(method, route, purpose):
    """Yields (site, cluster, rng, a name for the site in messages)."""
    if not works_here(method, route):
        pytest.skip("not a method of this route and release")
    for number in range(SCALE):
        rng = seeded(method, purpose, number)
        site = random_site(rng, method)
        with Cluster(site.conf, site.policy, route, site.files) as cluster:
            yield site, cluster, rng, f"site {number}"


def fill(cluster, site, rng):
    """Leaves a random part of the share free on each node. Returns the CPUs that it took."""
    for node in cluster.nodes:
        if cpus := int(site.share["cpus"] * rng.choice([0, 0, .3, .5, .7, .9])) // 4 * 4:
            partition = "stock" if site.allowance else "cpu"
            cluster.allocate(f"-p {partition} -w {node} -n1 -c{cpus} --mem={cpus * 100}")
    return {held.node: held.cpus for held in cluster.holdings()}


def options_for(site, rng):
    options = random_options(rng, site.share, 1 if site.allowance else .4 if site.share["gpus"] else .03,
                             ["a100"])
    if "t4" not in site.conf:
        return options
    second = rng.choice([r"\g<0>", r"\g<0>,\1t4:1", r"\g<0>,\1t4:1", r"\g<0> --gpus-per-node=t4:1",
                         r"\g<0> --gpus-per-task=t4:1", r"\g<0> --gpus=t4:1"])
    return re.sub(r"((?:gpu:)?)a100:\d", second, options)


def excess(cluster, site, held):
    """What a job holds of a node beyond what its GPUs allow, its tokens cover or its CPUs pay for."""
    if site.allowance:
        return [key for key, each in site.allowance.items() if getattr(held, key) > held.gpus * each]
    if site.method == "ratio":
        return unpaid(held, site.share)
    record = cluster.job(held.job)["TresPerNode" if site.method == "gres" else "Licenses"]
    charged = dict(re.findall(r"(partcap_\w+)[:=](\d+)", record))
    return [key for key, name in TOKENS.items() if getattr(held, key) > int(charged.get(name, 0))]


def over_share(site, holdings):
    return {} if site.allowance else breaches(holdings, {"cpu": site.share})


def try_beside_others(cluster, site, rng, rounds, extras=None):
    """Returns the faults of 20 requests in each round, and how many of them started."""
    faults, ran = [], 0
    for _ in range(rounds):
        busy = fill(cluster, site, rng)
        for _ in range(20):
            options = options_for(site, rng) + (f" {rng.choice(extras)}" if extras else "")
            if not (job := cluster.allocate(options).job):
                continue
            ran += 1
            holdings, decision = cluster.holdings(), cluster.decisions()[-1]
            mine = [held for held in holdings if held.job == job]
            if wrong := (over_share(site, holdings) or outside(decision["footprint"], mine)
                         or [key for held in mine for key in excess(cluster, site, held)]):
                faults.append(f"{busy}: {options}: {wrong} {mine} after {decision['edits']}")
            cluster.cancel(job)
        cluster.cancel()
    return faults, ran


@pytest.mark.parametrize("method", METHODS)
def test_random_requests_keep_the_promise(route, method):
    faults, ran = [], 0
    for site, cluster, rng, name in made_up_clusters(method, route, "requests"):
        found, count = try_beside_others(cluster, site, rng, 6)
        faults += [f"{name} {fault}" for fault in found]
        ran += count
    assert not faults, "\n".join(faults)
    assert ran >= STARTS_IN_120[method] * SCALE


@pytest.mark.parametrize("number", range(SCALE))
@pytest.mark.parametrize("site", [name for name, first in RARER_SETTINGS.items() if RELEASE >= first])
def test_rarer_settings_keep_the_promise(start, route, site, number):
    if (site, route) == ("segment", "lua") and RELEASE < 2511:
        pytest.skip("Lua cannot see --segment, as docs/limits.md says")
    rng = seeded(site, number)
    drawn = random_site(rng, "ratio")
    extras = add_rarer_setting(drawn, site, rng)
    cluster = start(drawn.conf, route, drawn.policy, files=drawn.files)
    for name in "stock", "cpu":
        # Until it has run a job, Slurm 24.11 counts cores that a partition cannot have against its caps.
        cluster.cancel(cluster.allocate(f"-p {name} -N2").job)
    faults, ran = try_beside_others(cluster, drawn, rng, 3, extras)
    faults += changes_of_meaning(cluster,
                                 [f"{options_for(drawn, rng)} {rng.choice(extras)}" for _ in range(20)],
                                 keeps_extras=False)[0]
    assert not faults, "\n".join([drawn.conf, str(drawn.share), *faults])
    assert ran >= 8


@pytest.mark.parametrize("method", METHODS)
def test_random_rewrites_and_suggestions_start(route, method):
    faults, seen = [], collections.Counter()
    for site, cluster, rng, name in made_up_clusters(method, route, "meaning"):
        # On such sites stock Slurm often gives more than was asked, which a rewrite need not keep.
        found, count = changes_of_meaning(cluster, [options_for(site, rng) for _ in range(40)],
                                          keeps_extras=False)
        faults += [f"{name}: {fault}" for fault in found]
        seen += count
    assert not faults, "\n".join(faults)
    assert all(seen[key] >= floor * SCALE for key, floor in SEEN_IN_40[method].items()), seen


def running(cluster):
    return cluster.run("squeue -h -tR,CF -o%i", "root").text.split()


def submit_and_update(cluster, site, rng):
    """Returns a held job and what was done to it, if an update of it passed."""
    story = [options_for(site, rng).replace("--spread-job", "")]  # With GPUs it can crash Slurm 24.11.5.
    held = f"-H -t9 -o /dev/null -p {rng.choice(['cpu', 'cpu', 'stock'])}"
    done = cluster.sbatch(f"{held} {story[0]}")
    # Under per_gpu most requests are refused, which would leave few jobs to update.
    if site.allowance and (offers := suggestions(done.text)):
        story[0] = offers[0]
        done = cluster.sbatch(f"{held} {story[0]}")
    if not (job := done.job):
        return None
    story[0] += f" -p {cluster.job(job)['Partition']}"
    for _ in range(3):
        fields = random_fields(rng, site.share)
        refusals = cluster.log.count("verdict=reject")
        cluster.run(f"scontrol update JobId={job} {fields}")
        # One that Slurm itself refuses can be applied in part.
        if cluster.log.count("verdict=reject") == refusals:
            story.append(fields)
    if len(story) > 1 and cluster.job(job)["Partition"] == "cpu":
        return job, story
    cluster.run(f"scancel {job}")
    return None


@pytest.mark.parametrize("method", METHODS)
def test_random_updates_keep_the_promise(route, method):
    faults, ran = [], 0
    for site, cluster, rng, name in made_up_clusters(method, route, "updates"):
        name += f" {fill(cluster, site, rng)}"
        stories = dict(filter(None, (submit_and_update(cluster, site, rng) for _ in range(60))))
        cluster.run(f"scontrol release {','.join(stories)}")
        # Jobs that have been seen make room for the next.
        while stories and wait_until(lambda: stories.keys() & running(cluster), 2.5):
            holdings = cluster.holdings()
            mine = [held for held in holdings if held.job in stories]
            faults += [f"{name}: {'; '.join(stories[held.job])}: {wrong} {held}" for held in mine
                       if (wrong := excess(cluster, site, held))]
            if over := over_share(site, holdings):
                faults.append(f"{name}: {over} {[(stories[held.job], held) for held in mine]}")
            jobs = {held.job for held in mine}
            ran += len(jobs)
            stories = {job: story for job, story in stories.items() if job not in jobs}
            cluster.run(["scancel", *jobs])
    assert not faults, "\n".join(faults)
    assert ran >= UPDATED_IN_60[route][method] * SCALE
