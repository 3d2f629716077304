# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures for tests against a real Slurm. Run them with `make test-cluster`."""
import collections
import contextlib
import functools
import os
import re

import pytest

from exact import CONF, faults_logged, policy_with
from sites import RELEASE, ROUTES, load_site
from throwaway import Cluster

RELEASES = (2205, 2411, 2605)


def pytest_addoption(parser):
    parser.addoption("--everywhere", action="store_true", help="run every site through every route")
    parser.addoption("--part", default="1/1", metavar="I/N", help="run the Ith of N parts of the tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--everywhere") and not config.getoption("keyword"):
        items[:] = dealt_to_this_release(items)
    items[:] = part_of(items, *map(int, config.getoption("--part").split("/")))


def part_of(items, part, parts):
    """Deals tests out in turn, but keeps together a module's tests that share a daemon."""
    turns = {}

    def turn(item):
        shares = {"shared_cluster", "split", "history", "accounting"} & set(item.fixturenames)
        return turns.setdefault(item.module if shares else item.nodeid, len(turns))
    return [item for item in items if turn(item) % parts == part - 1]


def dealt_to_this_release(items):
    """To fit CI's time, a test's sites and clients are dealt out among the releases that can run it."""
    turn = int(os.environ.get("SEED", "1")) + sum(RELEASE > release for release in RELEASES)
    dealt, kept = collections.defaultdict(list), []
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        case = given.get("site", given.get("client"))
        if not isinstance(case, str) or item.get_closest_marker("every_release"):
            kept.append(item)
        elif given.get("route", ROUTES[0]) == ROUTES[0]:
            cases = dealt[item.nodeid.split("[")[0]]
            cases.append(case)
            # Tests that choose no route mostly need the plugin, which two of the releases have.
            hands = 3 if "route" in given else 2
            if (len(cases) + turn) % hands == 0:
                kept.append(item)
    return kept


@pytest.fixture(params=ROUTES)
def route(request):
    """Runs a test through each route that this Slurm has."""
    return request.param


@pytest.fixture
def start():
    """start(site, route, ...) gives a cluster for one test. `site` is a name or slurm.conf lines."""
    with contextlib.ExitStack() as stack:
        def start_cluster(site, route, policy=None, extra="", **more):
            conf, own_policy = (site, None) if "=" in site else load_site(site)
            return stack.enter_context(
                Cluster(conf + extra, own_policy if policy is None else policy, route, **more))
        yield start_cluster


@pytest.fixture(scope="module")
def shared_cluster():
    """shared_cluster(site, route, extra) gives one cluster for all of a module's tests that ask for it."""
    with contextlib.ExitStack() as stack:
        @functools.cache
        def cluster_for(site, route, extra=""):
            conf, policy = load_site(site)
            return stack.enter_context(Cluster(conf + extra, policy, route))
        yield cluster_for


@pytest.fixture
def start_exact():
    """As `start`, with exact totals. The test fails if slurmctld's log shows a fault of it."""
    clusters = []
    with contextlib.ExitStack() as stack:
        def start_cluster(conf=CONF, policy=None, route="plugin", **more):
            clusters.append(stack.enter_context(Cluster(conf, policy or policy_with(), route, **more)))
            return clusters[-1]
        yield start_cluster
    assert not [line for cluster in clusters for line in faults_logged(cluster.log)]


@pytest.fixture(scope="module")
def split_for_module():
    with Cluster(CONF, policy_with()) as cluster:
        yield cluster


@pytest.fixture
def split(split_for_module):
    """The cluster of exact.py, with no job or reservation and with its own policy."""
    cluster = split_for_module
    logged, policy = len(cluster.log), (cluster.dir / "partcap.json").read_text()
    yield cluster
    cluster.cancel()
    for name in re.findall(r"Created reservation=(\S+)", cluster.log[logged:]):
        cluster.run(f"scontrol delete ReservationName={name}", "root")
    if policy != (cluster.dir / "partcap.json").read_text():
        cluster.write_policy(policy)
    assert not faults_logged(cluster.log[logged:])
