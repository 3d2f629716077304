# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures for tests against a real Slurm. Run them with `make test-cluster`."""
import contextlib
import functools

import pytest

from sites import ROUTES, load_site
from throwaway import Cluster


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
