# SPDX-License-Identifier: GPL-2.0-or-later
"""gpu_nodes with random requests, on sites that are made up from the seed."""
import collections

import pytest

from keeps import EPSILON, Keeps, of_cpu_jobs, usable
from requests_at_random import SCALE, random_options, seeded
from sites import needs_plugin
from sites_at_random import add_layout, random_settings, random_shape
from test_exact_promise import sizes

pytestmark = needs_plugin

FLOOR = 8
# His jobs get what stock Slurm gives them, as long as none is steered.
BOB_IS_EXEMPT = {"exemptions": [{"users": 4002, "reason": "to compare with"}]}


def made_up(start_exact, rng, gpus):
    """Three nodes with so many GPUs each, whose keep is about a half of the smallest."""
    threads = rng.choice([1, 2, 2, 4])
    shapes = [random_shape(rng, threads, gpus) for _ in range(2)]
    cpus, memory = (min(shape[index] for shape in shapes) for index in (1, 2))
    keep = {"cpus": max(int(cpus * rng.uniform(.3, .7)) // gpus // threads, 1) * threads,
            "memory_mb": int(memory * rng.uniform(.2, .7)) // gpus}
    settings, _ = random_settings(rng, memory // cpus // 2, keep["memory_mb"])
    # With no default, a CPU job that names no memory gets the share's, where stock gives it the node's.
    settings[1] = settings[1] or "DefMemPerCPU=100"
    conf, files = add_layout(rng, "\n".join([
        *settings, f"NodeName=n[1-2] {shapes[0][0]}", f"NodeName=n3 {shapes[1][0]}",
        "PartitionName=a Default=YES Nodes=ALL", "PartitionName=b Nodes=ALL\n"]))
    cluster = start_exact(conf, Keeps({}, keep).policy(), files=files)
    return cluster, Keeps(usable(cluster), keep), conf


def options_for(keeps, rng):
    return f"-p {rng.choice('ab')} {random_options(rng, keeps.share('n1'), .25, ['a100'])}"


def tried(cluster, options, user):
    """What the job held. It has ended."""
    job = cluster.allocate(options, user).job
    holdings = cluster.holdings(job) if job else []
    if job:
        cluster.cancel(job)
    return holdings


def may_yield_cores(conf, running, stock):
    """Where GPUs are bound to sockets, a CPU job must also leave each socket's kept cores."""
    busy = {held.node for held in running}
    return "GPUs by socket" in conf and any(held.node in busy for held in of_cpu_jobs(stock))


@pytest.mark.parametrize("number", range(SCALE))
def test_the_share_holds_and_no_job_that_fits_is_changed_or_refused(start_exact, number):
    rng, faults, seen = seeded("keep", number), [], collections.Counter()
    cluster, keeps, conf = made_up(start_exact, rng, rng.choice([2, 4, 8]))
    for steers in (False, True, False, True):
        cluster.write_policy({**keeps.policy(steer=steers), **BOB_IS_EXEMPT})
        for _ in range(12):
            options, running = options_for(keeps, rng), cluster.holdings()
            stock = tried(cluster, options, "bob")
            job = cluster.allocate(options).job
            got = cluster.holdings(job) if job else []
            fits = stock and not keeps.past_share(running + stock)
            seen.update(fitting=bool(fits), held_back=bool(stock and not fits))
            if keeps.past_share(running + got):
                faults.append(f"{options}: {got} beside {running}")
            elif fits and sizes(got) != sizes(stock) and not may_yield_cores(conf, running, stock):
                faults.append(f"{options}: {stock} became {got} beside {running}")
            if job and rng.random() < .4:
                cluster.cancel(job)
        cluster.cancel()
    assert not faults, "\n".join([conf, str(keeps), *faults])
    assert seen["fitting"] >= 8 and seen["held_back"], seen


@pytest.mark.parametrize("number", range(SCALE))
def test_no_loan_breaks_the_floor(start_exact, number):
    rng, faults, seen = seeded("ready", number), [], collections.Counter()
    cluster, keeps, conf = made_up(start_exact, rng, 4)
    cluster.write_policy(keeps.policy(ready="10%"))
    share = keeps.share("n1")
    for turn in range(90):
        # Small jobs fill the last gaps.
        small = f"-c{rng.choice([1, 2, 4])} --mem={rng.randrange(1, share['memory_mb'] // 8)}"
        options = rng.choice([options_for(keeps, rng), small])
        job = cluster.allocate(options).job
        if job and "is released" not in cluster.job(job).get("SystemComment", ""):
            holdings = cluster.holdings()
            own = [held for held in holdings if held.job == job]
            lent = {held.node for held in own} & keeps.past_share(holdings)
            if not any(held.gpus for held in own) and lent & keeps.stranding(holdings):
                seen["loans"] += 1
                if keeps.ready(holdings) < FLOOR - EPSILON:
                    faults.append(f"{options}: {own} leaves {keeps.count(holdings)}")
        # So that some loans are judged while GPU jobs run, and some while all GPUs are free.
        if job and "gpu" in options and turn % 45 < 35 or job and options != small and rng.random() < .3:
            cluster.cancel(job)
        if turn == 44:
            cluster.cancel()
    assert not faults, "\n".join([conf, str(keeps), *faults])
    assert seen["loans"], "\n".join([conf, str(keeps)])
