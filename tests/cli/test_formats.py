# SPDX-License-Identifier: GPL-2.0-or-later
"""Files as each format version wrote them. Never edit tests/formats: add a folder for a new version."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

FOLDERS = sorted(Path("tests/formats").glob("v*"))


def partcap(folder, subcommand, *words):
    done = subprocess.run([f"{os.environ['PARTCAP_BUILD']}/partcap", subcommand, "--json", "--policy",
                           folder / "partcap.json", *words],
                          capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode < 2, done.stderr
    return json.loads(done.stdout)


def entries_of(folder):
    return [json.loads(line) for line in (folder / "decisions.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name, file", [("POLICY", "partcap.json"), ("SNAPSHOT", "partcap.cluster.json"),
                                        ("DECISION_LOG", "decisions.jsonl")])
def test_every_version_has_a_frozen_file(name, file):
    source = "".join(path.read_text() for path in Path("lib/limits").rglob("*.[ch]"))
    for version in range(1, int(re.search(rf"#define {name}_VERSION (\d+)", source)[1]) + 1):
        assert re.search(rf'"version": ?{version},', Path(f"tests/formats/v{version}/{file}").read_text())


@pytest.mark.parametrize("folder", FOLDERS, ids=str)
def test_the_policy_and_the_snapshot_give_the_verdicts_that_were_logged(folder):
    for entry in entries_of(folder):
        verdict = partcap(folder, "explain", "--cluster", folder / "partcap.cluster.json", "--",
                          f"--uid={entry['uid']}", *entry["request"].split())
        assert [verdict[key] for key in ("verdict", "code", "footprint")] == [
            entry[key] for key in ("verdict", "code", "footprint")]


@pytest.mark.parametrize("folder", FOLDERS, ids=str)
def test_the_decision_log_is_read(folder):
    total = partcap(folder, "report", folder / "decisions.jsonl")["total"]
    for verdict in ("accept", "rewrite", "reject"):
        assert total[verdict] == sum(entry["verdict"] == verdict for entry in entries_of(folder)) > 0
