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


def test_saved_jobs_are_read():
    folder = Path("tests/formats/v1/saved")
    words = "--cluster", folder / "partcap.cluster.json", "--jobs", folder / "jobs.json"
    waits = partcap(folder, "why", "2", *words)
    assert waits["cause"] == "share-full"
    assert [(job["job"], job["cpus"]) for job in waits["partitions"][0]["holders"]] == [("1", 100)]
    assert partcap(folder, "why", "4_2", *words)["cause"] == "other-reason"
