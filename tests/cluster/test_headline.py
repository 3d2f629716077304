# SPDX-License-Identifier: GPL-2.0-or-later
"""`make headline` on a real slurmctld, with a made-up trace."""
import json
import subprocess

import pytest

import headline
import trace_run
from made_up_trace import write_trace
from openb import DAY, HOUR, Job, Node
from sites import RELEASE, ROUTES

pytestmark = pytest.mark.skipif(RELEASE < 2411 or "plugin" not in ROUTES, reason="needs 24.11 and the plugin")


@pytest.fixture(scope="module", autouse=True)
def client():
    subprocess.run(["make", "-s", "BUILD=/build", "/build/trace-client"], check=True, timeout=120)


def test_a_fill_shows_the_gpus_that_cpu_jobs_strand(tmp_path):
    write_trace(tmp_path)
    headline.main([str(tmp_path), str(tmp_path), "--only=fill", "--one-in=1", "--seeds=1",
                   "--setups", "stock", "no-loans"])
    (stock,), (capped,) = json.loads((tmp_path / "fill.json").read_text())["runs"].values()
    assert stock["GPUs allocated, %"] < 80 < capped["GPUs allocated, %"]
    assert stock["CPU work started, %"] > 0 == capped["CPU work started, %"]
    assert "partcap, no loans" in (tmp_path / "headline.svg").read_text()


def test_a_queued_job_starts_in_the_tick_in_which_another_ends():
    jobs = [Job(0, 2 * HOUR, DAY, 4, 1024, 100), Job(HOUR, HOUR, DAY, 4, 1024, 100),
            Job(2 * HOUR, HOUR, DAY, 8, 1024, 0)]
    outcomes = trace_run.run(trace_run.SETUPS["tier"], [Node(8, 4096, 1)], jobs, (HOUR, 3 * HOUR))
    assert [each.start for each in outcomes] == [0, 2 * HOUR, None]


def test_a_job_that_finds_no_room_is_told_from_one_that_is_refused():
    jobs = [Job(0, DAY, DAY, cpus, 1024, 0) for cpus in (6, 6, 9)]
    outcomes = trace_run.run(trace_run.SETUPS["stock"], [Node(8, 4096, 1)], jobs, None)
    assert [(each.start, each.refused) for each in outcomes] == [(0, False), (None, False), (None, True)]
