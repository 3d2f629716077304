# SPDX-License-Identifier: GPL-2.0-or-later
"""50,000 submissions while the policy and the controller are disturbed. Run with `make stress`."""
import collections
import itertools
import json
import re
import subprocess
import time
from pathlib import Path

from throwaway import BUILD, Cluster, release, wait_until

CONF = Path("tests/cases/sites/nomax/site.conf").read_text() + (
    "JobSubmitPlugins=heap,partcap\nMinJobAge=2\nMaxJobCount=100000\nMessageTimeout=30\n")
CLIENTS, ROUNDS, EACH = 8, 5, 1250
BAD_MEMORY = "2044"
# By the share of memory: the CPUs that each size in MB is raised to, None if it is not, or the error.
VERDICTS = {"608G": {"1024": None, "102400": 26, "409600": 100, "716800": BAD_MEMORY},
            "304G": {"1024": None, "102400": 50, "409600": BAD_MEMORY, "716800": BAD_MEMORY}}
# Slurm 22.05 drops connections while it reconfigures, with no plugin too. Those jobs get no verdict.
DROPPED = {"104", "1013", "5005"} if release() == 2205 else set()
# Less than the smallest block, 32 bytes, for each submission between the two measurements.
SLACK = 256 * 1024


def verdict_of(status, message):
    raised = re.search(r"now holds (\d+) CPUs", message)
    return status if status != "0" else raised and int(raised[1])


class Disturber:
    """Keeps the spans of time in which it knows the policy in force."""

    def __init__(self, cluster):
        self.cluster, self.file = cluster, cluster.dir / "partcap.json"
        self.spans, self.counts = [], collections.Counter()
        self.shares = itertools.cycle(VERDICTS)
        self.faults = itertools.cycle(["truncate", "remove", "reconfigure", "empty", "garble"])

    def restore(self):
        share = next(self.shares)
        if self.spans:
            self.spans[-1][1] = time.monotonic()
        self.cluster.write_policy({"partitions": {"cpu": {"share": {"cpus": 152, "memory": share}}},
                                   "exemptions": [{"groups": "daemon", "reason": "starts a lookup"}],
                                   "decision_log": "/tmp/decisions.jsonl"})
        self.spans.append([time.monotonic(), float("inf"), share])
        # A policy that no job has met is not yet the last good one.
        assert f"of one node ({share}," in self.cluster.sbatch("--mem=700G").text

    def disturb(self, may_reconfigure):
        fault = next(self.faults)
        if fault == "reconfigure" and not may_reconfigure:
            return
        self.counts[fault] += 1
        text = self.file.read_text()
        if fault in ("remove", "reconfigure"):
            self.file.unlink()
        else:
            spoilt = {"truncate": text[:len(text) // 2], "empty": "", "garble": text[::-1]}
            self.file.write_text(spoilt[fault])
        if fault == "reconfigure":
            assert self.cluster.run("scontrol reconfigure", "root", 90).ok
        time.sleep(0.4)
        self.restore()

    def shares_during(self, sent, answered):
        known = [share for start, end, share in self.spans if start <= sent and answered <= end]
        return known or list(VERDICTS)


def heap_at_rest(cluster):
    """The least of several readings, once every job is purged."""
    cluster.run("scancel -u root", "root")
    assert wait_until(lambda: not cluster.run("squeue -h -tall -o%i", "root").text or time.sleep(1), 150)
    return min(int(re.search(r"heap=(\d+)", cluster.sbatch("-J heap").text)[1]) for _ in range(20)
               if not time.sleep(0.1))


def run_round(cluster, disturber, folder, may_reconfigure):
    clients = []
    for number in range(CLIENTS):
        with open(folder / str(number), "w") as out:
            clients.append(subprocess.Popen(["timeout", "300", BUILD / "stress-client", str(EACH), "cancel",
                                             *VERDICTS["608G"]], env=cluster.env, stdout=out,
                                            stderr=subprocess.DEVNULL))
    while any(client.poll() is None for client in clients):
        disturber.disturb(may_reconfigure)
    assert [client.returncode for client in clients] == [0] * CLIENTS
    return [line.split(" ", 4) for number in range(CLIENTS)
            for line in (folder / str(number)).read_text().splitlines()]


def test_no_crash_hang_wrong_verdict_or_growth(tmp_path, monkeypatch):
    # glibc counts the freed blocks that each thread keeps as in use.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    with Cluster(CONF) as cluster:
        disturber = Disturber(cluster)
        disturber.restore()
        answers, heaps = [], []
        for number in range(ROUNDS):
            # From 23.11 a reconfigure starts a new process, which would hide a leak.
            answers += run_round(cluster, disturber, tmp_path, number < 2 or release() < 2311)
            if number in (2, ROUNDS - 1):
                heaps.append(heap_at_rest(cluster))
    judged = [(disturber.shares_during(float(sent), float(answered)), mb, verdict_of(status, message))
              for sent, answered, mb, status, message in answers if status not in DROPPED]
    wrong = collections.Counter((*shares, mb, verdict) for shares, mb, verdict in judged
                                if verdict not in (VERDICTS[share][mb] for share in shares))
    pinned = sum(len(shares) == 1 for shares, *_ in judged)
    print(json.dumps({"submissions": len(answers), "answered": len(judged), "under a known policy": pinned,
                      "policies": len(disturber.spans), **disturber.counts, "heap": heaps}))
    assert len(answers) == CLIENTS * ROUNDS * EACH and len(judged) > .99 * len(answers)
    assert pinned > len(judged) / 3
    assert len(disturber.counts) == 5 and not wrong
    assert heaps[1] - heaps[0] < SLACK
