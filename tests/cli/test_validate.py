# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap validate, and the policies that ship."""
import json
import os
import subprocess
from pathlib import Path

import pytest

POLICIES = sorted(set(Path("policies").glob("*.json")) - {Path("policies/partcap.schema.json")})


def validate(*words, **env):
    return subprocess.run([f"{os.environ['PARTCAP_BUILD']}/partcap", "validate", *words],
                          capture_output=True, text=True, env=env, timeout=20, check=False)


@pytest.mark.parametrize("policy", POLICIES, ids=str)
def test_a_shipped_policy_is_valid(policy):
    assert json.loads(validate("--json", "--policy", policy).stdout)["valid"]


def test_the_default_policy_is_beside_slurm_conf(tmp_path):
    (tmp_path / "partcap.json").write_text(
        '{"version": 1, "partitions": {"a": {"share": {"memory": "2 gib"}}}}')
    done = validate(SLURM_CONF=f"{tmp_path}/slurm.conf")
    assert (done.returncode, done.stdout.splitlines()[1]) == (0, "  a: enforce; share 2G")


def test_a_fault_exits_1_and_an_unreadable_file_2(tmp_path):
    (tmp_path / "p").write_text('{"version": 1, "partitions": {"a": {"mode": 3}}}')
    done = validate("--json", tmp_path / "p")
    assert (done.returncode, json.loads(done.stdout)["error"]["path"]) == (1, "partitions.a.mode")
    for words in ([tmp_path / "absent"], [tmp_path], ["--policy"], ["--bogus"], ["a", "b"]):
        done = validate(*words)
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_overrides_that_overlap_on_a_cluster_are_an_error_that_names_both(site):
    overrides = [{"nodes": "n1", "share": {"cpus": 8}}, {"gpu_type": "h100", "share": {"cpus": 4}}]
    site.set({"partitions": {"cpu": {"share": {"cpus": 152}, "overrides": overrides}}})
    message = site.json("validate", status=1)["error"]["message"]
    assert "overrides[0]" in message and "overrides[1]" in message
    site.set({"partitions": {"cpu": {"share": {"cpus": 152}, "overrides": overrides[:1]}}})
    assert site.json("validate", status=0)["valid"]
