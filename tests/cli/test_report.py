# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap report, and what all subcommands have in common."""
import gzip
import json
import re
import subprocess
from pathlib import Path

import pytest

from examples import HOSTILE, POLICY

COMPLETION = Path(__file__).parents[2] / "completion" / "partcap"


def entry(verdict="accept", code="ok", day=1, uid=0, **more):
    return json.dumps({"version": 1, "time": 1772323200 + (day - 1) * 86400, "event": "submit",
                       "mode": "dry-run", "verdict": verdict, "code": code, "partition": "cpu", "uid": uid,
                       "name": "job", "request": "--mem=700G", "message": "", **more},
                      separators=(",", ":")) + "\n"


REFUSAL = entry("reject", "memory-over-share", 3, 987654, name=HOSTILE, message="too much\nask less")


def test_reads_the_log_with_its_rotated_files(site):
    site.set({**POLICY, "decision_log": str(site.folder / "log")})
    site.write("log", REFUSAL * 2)
    site.write("log.1", entry("rewrite", "cpus-raised", 2))
    site.write("log.2.gz", gzip.compress(entry().encode()))
    site.write("log.notes", "not part of it")
    result = site.json("report", status=1)
    assert result["total"] == {"jobs": 4, "accept": 1, "rewrite": 1, "reject": 2}
    assert [(one["user"], one["jobs"]) for one in result["by_user"]] == [("987654", 2), ("root", 2)]
    assert (result["commonest"][0]["jobs"], result["commonest"][0]["name"]) == (2, HOSTILE)
    text = site.run("report").stdout
    assert "from 2026-03-01 00:00 to 2026-03-03 00:00" in text and not re.search("[\x1b\x9b]", text)
    period = site.json("report", "--since", "2026-03-02", "--until", "2026-03-03", status=0)
    assert (period["total"]["jobs"], period["outside_period"]) == (1, 3)


def test_a_torn_line_loses_only_itself(site):
    result = site.json("report", site.write("log", entry() + REFUSAL[:50] + entry() + "\0\0" + entry()))
    assert result["total"]["jobs"] == 3 and result["damaged"] == 2
    assert result["faults"][0] == "log: line 2: not a whole line of JSON"


def test_says_what_slurmctld_needs_to_make_a_log_that_is_missing(site):
    site.set({**POLICY, "decision_log": str(site.folder / "gone/log")})
    assert re.search("gone/log does not exist.* SlurmUser can write", site.refusal("report"))


def test_says_why_there_is_nothing_to_read(site):
    assert '"decision_log"' in site.refusal("report")
    assert "newer partcap" in site.refusal("report", site.write("log", entry(version=2)))
    assert "gzip failed" in site.refusal("report", site.write("log.gz", "plain"))
    assert "7d" in site.refusal("report", "--since", "last week", "log")


def subcommands(site):
    return re.findall(r"(?m)^  ([a-z]+) ", site.bare("--help").stdout)


def complete(*words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _partcap; echo "${COMPREPLY[@]}"'
    offered = subprocess.check_output(["bash", "-c", script, COMPLETION, "partcap", *words], text=True)
    return set(offered.split())


def test_completion_knows_every_subcommand_and_option(site):
    assert complete("") == set(subcommands(site)) and len(subcommands(site)) == 10
    for name in subcommands(site):
        text = site.bare(name, "--help").stdout
        assert "Example" in text
        assert complete(name, "--") == {"--help", *re.findall(r"--[a-z][a-z-]+", text.split("\n\n")[0])}


@pytest.mark.parametrize("words", ["doctor", "explain", "replay x", "status", "why 1", "test x"])
@pytest.mark.parametrize("option", ["--policy", "--cluster"])
def test_an_unreadable_file_is_one_line(site, words, option):
    assert "no such: cannot read" in site.refusal(*words.split(), option, "no\nsuch")


def test_sbatch_options_before_the_dashes_get_a_hint(site):
    assert "-c: unknown option (sbatch's options go after --)" in site.refusal("explain", "-c4")


def test_starts_past_the_share_of_gpu_nodes_are_apart_from_a_partitions(site):
    start = {"event": "start", "node": "n1", "resource": "cpus", "share": 152, "exempt": False, "job": 7}
    site.write("log", entry(held=160, **start) + entry(held=170, gpu_nodes=True, **start) * 2)
    assert [(row["share_of"], row["partition"], row["starts"], row["held"])
            for row in site.json("report", "log", status=1)["starts_past_share"]] == [
                ("gpu_nodes", "cpu", 2, 170), ("partition", "cpu", 1, 160)]
    assert re.search(r"cpu +gpu_nodes +152 CPUs +2 ", site.run("report", "log").stdout)
