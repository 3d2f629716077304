# SPDX-License-Identifier: GPL-2.0-or-later
"""replay on a real slurmdbd's sacct, and report on the plugin's real log."""
import json
import time

import pytest

from accounting import Accounting
from sites import ROUTES, load_site
from throwaway import BUILD, Cluster, wait_until

COLUMNS = "JobID,JobName,User,Partition,Submit,Start,End,Elapsed,NodeList,ReqTRES,AllocTRES,State,SubmitLine"
JOBS = [  # what each is under the policy, and how it is submitted
    ("accept", "-w n1 -c100 -J 'a|b'"),
    ("rewrite", "-w n1 --mincpus=80 -J '<b>,c;d'"),
    ("accept", "-w n2 -p gpu --gres=gpu:h100:1"),
    ("reject", "-w n2 --mincpus=170"),
    ("accept", "-n200"),
]


def replay(cluster, *words, stdin=""):
    done = cluster.run([f"{BUILD}/partcap", "replay", "--json", *words], stdin=stdin)
    assert done.status == 1, done.text
    return json.loads(done.text)


@pytest.fixture(scope="module")
def history():
    """A cluster without partcap, on which JOBS have run side by side."""
    conf, policy = load_site("split")
    conf += "AccountingStorageTRES=gres/gpu,gres/gpu:h100\n"
    with Accounting() as accounting, Cluster(conf + accounting.settings, policy, None) as lab:
        for _, options in JOBS:
            assert lab.sbatch(options, "true\nsleep 60 | cat").ok
        assert wait_until(lambda: len(lab.holdings()) == 4)
        time.sleep(2)
        lab.cancel()
        assert wait_until(lambda: lab.run("sacct -aXnP -o State").text.count("CANCELLED") == len(JOBS), 30)
        yield lab


def facts(result):
    return (result["lines"]["jobs"], result["lines"]["unreadable"], result["total"],
            [(row["partition"], row["resource"], row["times"]) for row in result["exceeded"]])


def test_replay_asks_sacct_itself(history):
    result = replay(history)
    verdicts = [verdict for verdict, _ in JOBS]
    assert {key: result["total"][key] for key in verdicts} == {key: verdicts.count(key) for key in verdicts}
    assert [(row["resource"], row["times"], row["peak"]) for row in result["exceeded"]] == [
        ("cpus", 2, 180), ("memory_mb", 2, 720 * 1024)]
    assert [row["user"] for row in result["by_user"]] == ["alice"]
    assert result["guesses"] == []


@pytest.mark.parametrize("options, columns", [
    ("-P", COLUMNS), ("-p", COLUMNS), ("-XP --delimiter=;", COLUMNS), ("-P --delimiter=,", COLUMNS),
    ("-P --units=G", COLUMNS), ("-P --units=K", COLUMNS), ("-P --units=T", COLUMNS),
    ("-XP", ",".join(reversed(COLUMNS.split(",")))), ("-XP", "ALL")], ids=lambda value: value[:18])
def test_every_way_to_save_it_reads_alike(history, options, columns):
    saved = history.run(f"sacct -a {options} -o {columns}").text
    assert facts(replay(history, "-", stdin=saved)) == facts(replay(history))


def test_totals_alone_still_show_the_breaches(history):
    saved = history.run("sacct -aP -o JobID,Partition,Start,End,NodeList,ReqTRES,AllocTRES").text
    result = replay(history, "-", stdin=saved)
    assert result["total"]["reject"] == 1 and facts(result)[3] == facts(replay(history))[3]
    assert result["guesses"][0]["code"] == "request-from-totals"


@pytest.mark.parametrize("options, cause", [("", "-P"), ("-P", "ReqTRES"), ("-nP", "--noheader")])
def test_unusable_output_gets_the_right_command(history, options, cause):
    done = history.run([f"{BUILD}/partcap", "replay", "-"], stdin=history.run(f"sacct -a {options}").text)
    assert done.status == 2 and cause in done.text
    command = done.text[done.text.index("sacct -aXDP"):].replace("START", "now-1hour")
    assert facts(replay(history, "-", stdin=history.run(command).text)) == facts(replay(history))


@pytest.mark.skipif(not ROUTES, reason="neither route is built")
def test_report_reads_a_dry_run(start):
    cluster = start("split", ROUTES[0], {**load_site("split")[1], "mode": "dry-run"})
    for _, options in JOBS:
        assert cluster.sbatch("-H " + options).ok
    result = json.loads(cluster.run([f"{BUILD}/partcap", "report", "--json"], "root").text)
    assert result["total"] == {"jobs": 4, "accept": 2, "rewrite": 1, "reject": 1}
    assert result["modes"] == {"dry-run": 4} and result["by_user"][0]["user"] == "alice"
