# SPDX-License-Identifier: GPL-2.0-or-later
"""The limits of docs/limits.md: what is at one is read, and what is past it is refused by name."""
import json
import os
import subprocess
from pathlib import Path

import pytest

SITE = Path("tests/cases/sites/split")


def partcap(*words):
    done = subprocess.run([f"{os.environ['PARTCAP_BUILD']}/partcap", *words], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=120, check=False)
    return done.returncode, done.stdout


def policy(cpu=None, **more):
    return json.dumps({"version": 1, "partitions": {"cpu": cpu or {}}, **more})


def exemptions(count, names):
    return policy(exemptions=[{"qos": [f"q{i}x{j}" for j in range(names)], "reason": "r"}
                              for i in range(count)])


POLICIES = {
    "size": (4 << 20, lambda n: policy().ljust(n), "larger than the limit of 4 MiB"),
    "nesting": (2047, lambda n: policy(comment="X").replace('"X"', "[" * (n - 1) + "]" * (n - 1)), "depth"),
    "partitions": (4096, lambda n: policy(partitions={f"p{i}": {} for i in range(n)}), "more than 4096"),
    "overrides": (64, lambda n: policy({"overrides": [{"feature": f"f{i}", "share": {"cpus": 1}}
                                                      for i in range(n)]}), "more than 64"),
    "keeps": (64, lambda n: policy(gpu_nodes={"overrides": [{"feature": f"f{i}", "keep_per_gpu": {"cpus": 1}}
                                                            for i in range(n)]}), "more than 64"),
    "qos": (1024, lambda n: policy(gpu_nodes={"keep_per_gpu": {"cpus": 1}, "borrowing_qos": [*range(n)]}),
            "more than 1024"),
    "types": (32, lambda n: policy({"per_gpu": {"types": {f"t{i}": {"cpus": 1} for i in range(n)}}}), "32"),
    "exemptions": (256, lambda n: exemptions(n, 1024), "more than 256"),
    "names": (1024, lambda n: exemptions(1, n), "more than 1024"),
    "message": (400, lambda n: policy(message="m" * n), "longer than 400"),
    "cpus": (65533, lambda n: policy({"share": {"cpus": n}}), "65533"),
    "memory": (1 << 30, lambda n: policy({"share": {"memory": n}}), "1024T"),
}


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_at_a_limit_and_past_it(name, tmp_path):
    limit, text_of, cause = POLICIES[name]
    (tmp_path / "at").write_text(text_of(limit))
    (tmp_path / "past").write_text(text_of(limit + 1))
    assert partcap("validate", tmp_path / "at")[0] == 0
    status, said = partcap("validate", tmp_path / "past")
    assert status in (1, 2) and cause in said


def snapshot(names, partitions=1):
    data = json.loads((SITE / "partcap.cluster.json").read_text())
    data["nodes"].append({**data["nodes"][0], "names": names})
    data["partitions"] += [{"name": f"p{i}", "nodes": "n1"} for i in range(partitions)]
    return json.dumps(data)


SNAPSHOTS = {
    "size": (lambda: snapshot("a").ljust((64 << 20) + 1), "larger than the limit of 64 MiB"),
    "names": (lambda: snapshot("a[1-1048577]"), "at most 1048576 names"),
    "product": (lambda: snapshot("a[1-99999999999]b[1-99999999999]"), "at most 1048576 names"),
    "brackets": (lambda: snapshot("a[1]b[1]c[1]d[1]e[1]"), "not a host list"),
    "name": (lambda: snapshot("a" * 256), "not a host list"),
    "table": (lambda: snapshot("a[1-65536]", 1024), "nodes times partitions"),
}


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_a_snapshot_past_a_limit(name, tmp_path):
    text_of, cause = SNAPSHOTS[name]
    (tmp_path / "past").write_text(text_of())
    status, said = partcap("explain", "--policy", SITE / "partcap.json", "--cluster", tmp_path / "past",
                           "--", "-c2")
    assert status == 2 and cause in said
