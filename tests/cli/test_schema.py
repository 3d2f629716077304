# SPDX-License-Identifier: GPL-2.0-or-later
"""The JSON Schema and the parser agree."""
import copy
import json
import re
from pathlib import Path

import jsonschema
import pytest

from test_validate import POLICIES, validate

SCHEMA = json.loads(Path("policies/partcap.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
RATION = {"cpus": 4, "memory": "8G"}
FULL = {
    "version": 1, "mode": "warn", "action": "reject", "on_error": "accept", "message": "m", "help_url": "u",
    "decision_log": "/l", "defaults": {"require_gpu": False},
    "gpu_nodes": {
        "keep_per_gpu": dict(RATION), "ready": "10%", "steer": False, "borrowing_qos": ["q"], "mode": "off",
        "on_error": "reject", "message": "m", "help_url": "u",
        "overrides": [{"gpu_type": "t", "keep_per_gpu": dict(RATION)}]},
    "partitions": {"p": {
        "share": {"cpus": 8, "gpus": 2, "keep_per_gpu": {"memory": "1G"}}, "require_gpu": True,
        "per_gpu": {"cpus": 8, "memory": "9G", "default": dict(RATION), "types": {"t": dict(RATION)}},
        "modes": {"share": "off"}, "overrides": [{"nodes": "n1", "share": {"memory": "50%"}}]}},
    "exemptions": [{"users": ["u"], "partitions": "p", "reason": "r", "expires": "2030-01-01"}],
}
# Where each object of the schema occurs in FULL.
OBJECTS = {
    None: [], "partition": ["partitions", "p"], "share": ["partitions", "p", "share"],
    "per_gpu": ["partitions", "p", "per_gpu"], "ration": ["partitions", "p", "per_gpu", "default"],
    "modes": ["partitions", "p", "modes"], "override": ["partitions", "p", "overrides", 0],
    "exemption": ["exemptions", 0], "gpu_nodes": ["gpu_nodes"],
    "keep_override": ["gpu_nodes", "overrides", 0],
}


def with_value(path, value):
    policy = place = copy.deepcopy(FULL)
    for step in path[:-1]:
        place = place[step]
    place[path[-1]] = value
    return policy


def parse(policy, folder):
    (folder / "p.json").write_text(json.dumps(policy))
    return validate(folder / "p.json")


def leaves(value, path=()):
    steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, inner in steps:
        yield (*path, step)
        yield from leaves(inner, (*path, step))


@pytest.mark.parametrize("name", OBJECTS)
def test_both_know_the_same_keys(name, tmp_path):
    known = re.search(r"known here: (.*)\)",
                      parse(with_value([*OBJECTS[name], "zzz"], 1), tmp_path).stderr)[1]
    in_schema = set((SCHEMA["$defs"][name] if name else SCHEMA)["properties"])
    assert in_schema - {"comment", "_comment", "$schema"} == set(known.split(", "))
    assert {key for key, part in SCHEMA["$defs"].items() if "properties" in part} == set(OBJECTS) - {None}


def test_both_refuse_the_same_types(tmp_path):
    assert VALIDATOR.is_valid(FULL) and parse(FULL, tmp_path).returncode == 0
    for path in leaves(FULL):
        for value in (None, -1, 0.5, True, [[]], {"zzz": 1}):
            policy = with_value(path, value)
            assert VALIDATOR.is_valid(policy) == (parse(policy, tmp_path).returncode == 0), (path, value)


@pytest.mark.parametrize("keys, valid", [
    ({}, False), ({"partitions": {}}, True), ({"gpu_nodes": {}}, False),
    ({"gpu_nodes": {"keep_per_gpu": {}}}, False), ({"gpu_nodes": {"keep_per_gpu": {"cpus": 1}}}, True),
    ({"gpu_nodes": {"overrides": []}}, False), ({"gpu_nodes": {"overrides": [{"nodes": "n1"}]}}, False),
    ({"gpu_nodes": {"overrides": [{"nodes": "n1", "keep_per_gpu": RATION}]}}, True)])
def test_both_require_the_same_keys(keys, valid, tmp_path):
    policy = {"version": 1, **keys}
    assert VALIDATOR.is_valid(policy) == (parse(policy, tmp_path).returncode == 0) == valid


@pytest.mark.parametrize("policy", POLICIES, ids=str)
def test_a_shipped_policy_follows_the_schema(policy):
    VALIDATOR.validate(json.loads(re.sub(r"(?m)(^|\s)//.*", "", policy.read_text())))
