# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap validate, and the policies that ship."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from examples import NODES, snapshot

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


KEEP = {"keep_per_gpu": {"cpus": 10, "memory": "100G"}}
PLAIN = {**NODES, "names": "c1", "gres": ""}
SMALL = {**NODES, "names": "s1", "cores": 8, "cpus": 32, "gres": "gpu:t4:2,gpu:a10:2"}


def override(**picks):
    return {**picks, "keep_per_gpu": {"cpus": 4}}


def test_the_share_of_each_kind_of_gpu_node_is_shown(site):
    site.set({"gpu_nodes": {**KEEP, "ready": "12.5%", "overrides": [override(nodes="n2")]}},
             snapshot([PLAIN, NODES]))
    assert site.run("validate").stdout.splitlines()[1:] == [
        "  gpu_nodes: enforce; each GPU keeps 10 CPUs, 100G (with nodes n2; each GPU keeps 4 CPUs); steers; "
        "lends while 12.5% of the GPUs stay ready",
        "    1 node like n1, with 4 GPUs: CPU jobs may hold 152 CPUs and 607.35G",
        "    1 node like n2, with 4 GPUs: CPU jobs may hold 176 CPUs and 607.35G"]
    assert site.json("validate")["gpu_nodes"]["shares"][0] == {
        "like": "n1", "nodes": 1, "share": {"cpus": 152, "memory_mb": 1031530 - 409600, "gpus": 0}}
    assert "not checked" in site.bare("validate", "policy.json").stdout


@pytest.mark.parametrize("keys, cluster, cause", [
    ({"keep_per_gpu": {"cpus": 49}}, snapshot([PLAIN, NODES, SMALL]),
     "gpu_nodes.keep_per_gpu.cpus is more than any node can keep: n1 has 192 CPUs, but would keep 196 CPUs"),
    ({"keep_per_gpu": {"memory": "1T"}}, snapshot(), "gpu_nodes.keep_per_gpu.memory is more than any node"),
    ({}, snapshot([PLAIN]), "no node has a GPU"),
    ({}, snapshot(memory_untracked=True), "memory is not a consumable resource"),
    ({}, snapshot(gpu={"unit": "core", "memory_untracked": True}), "in partition gpu memory is not"),
    ({}, snapshot(unit="node"), "gpu_nodes needs select/cons_tres, and slurm.conf has select/linear"),
    ({}, snapshot(uses_cons_res=True), "slurm.conf has select/cons_res"),
    ({"borrowing_qos": "low"}, snapshot(), "Slurm does not preempt by QOS"),
    ({"overrides": [override(nodes="n1"), override(gpu_type="h100")]}, snapshot(),
     "gpu_nodes.overrides[1] overlaps gpu_nodes.overrides[0]: both set keep_per_gpu.cpus for node n1"),
])
def test_gpu_nodes_that_cannot_work_on_the_cluster_is_not_valid(site, keys, cluster, cause):
    site.set({"gpu_nodes": {**KEEP, **keys}}, cluster)
    assert cause in site.json("validate", status=1)["error"]["message"]
    assert cause in json.dumps(site.json("doctor", status=1))
    site.set({"gpu_nodes": {**KEEP, **keys, "mode": "off"}})
    assert site.json("validate", status=0)["notes"] == []


@pytest.mark.parametrize("policy, cluster, note", [
    ({"gpu_nodes": KEEP}, snapshot([NODES, SMALL]), "more than some nodes can keep: s1 has 32 CPUs"),
    ({"gpu_nodes": {**KEEP, "overrides": [{"nodes": "n2", "keep_per_gpu": {"memory": "1T"}}]}}, snapshot(),
     "gpu_nodes.overrides[0].keep_per_gpu.memory is more than some nodes can keep: n2 has"),
    ({"gpu_nodes": {"keep_per_gpu": {"cpus": 48}}}, snapshot(), "leaves CPU jobs no share of nodes like n1"),
    ({"gpu_nodes": {**KEEP, "overrides": [override(gpu_type="H100")]}}, snapshot(),
     "gpu_nodes.overrides[0] picks no node with a GPU"),
    ({"gpu_nodes": {**KEEP, "overrides": [override(nodes="c1")]}}, snapshot([NODES, PLAIN]), "picks no node"),
    ({"gpu_nodes": KEEP, "exemptions": [{"users": 0, "partitions": ["cpu", "cpus"], "reason": "r"}]},
     snapshot(), "exemptions[0] names partition cpus"),
    ({"partitions": {"CPU": {}}}, snapshot(), "partition CPU: Slurm has no such partition"),
])
def test_what_may_be_a_mistake_gets_a_note(site, policy, cluster, note):
    notes = site.set(policy, cluster).json("validate", status=0)["notes"]
    assert len(notes) == 1 and note in notes[0]
    assert f"Note: {notes[0]}" in site.run("validate").stdout


@pytest.mark.parametrize("keys, cluster", [
    ({"keep_per_gpu": {"cpus": 10}}, snapshot(memory_untracked=True)),
    ({"overrides": [override(gpu_type="t4"), override(gpu_type="a10")]}, snapshot([SMALL])),
    ({"borrowing_qos": "low"}, snapshot(preempt_type="qos")),
    ({}, snapshot(wrapper="absent")),
])
def test_a_sound_policy_gets_no_note(site, keys, cluster):
    assert site.set({"gpu_nodes": {**KEEP, **keys}}, cluster).json("validate", status=0)["notes"] == []
