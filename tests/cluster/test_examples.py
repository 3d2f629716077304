# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the console examples of the manual on a real cluster. In a page, "..." stands for any lines."""
import json
import re
import time
from pathlib import Path

import pytest

from accounting import Accounting
from sites import needs_plugin
from throwaway import BUILD, wait_until

pytestmark = needs_plugin
SITE = """DefMemPerCPU=4096
NodeName=n[1-2] Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:4
PartitionName=cpu Default=YES Nodes=ALL
PartitionName=gpu Nodes=ALL
"""
README_POLICY = re.search(r"(?s)```json\n(.*?)```", Path("README.md").read_text())[1]
# These only read, so they can be asked again until Slurm has caught up.
QUERIES = ("partcap why", "partcap replay", "scontrol show")


def examples(page):
    blocks = re.findall(r"(?s)```console\n(.*?)```", Path(page).read_text())
    return [example for block in blocks for example in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)]


def agrees(shown, printed):
    pattern = "".join(r"(?:.*\n)*" if line == "..." else rf"{re.escape(line.strip())}\n"
                      for line in shown.splitlines())
    return re.fullmatch(pattern, "".join(f"{line.strip()}\n" for line in printed.splitlines()))


def follow(cluster, page):
    (cluster.out / "job.sh").write_text("#!/bin/sh\nexec sleep 300\n")
    assert examples(page)
    for command, shown in examples(page):
        script = f"PATH={BUILD}:$PATH; {command}".replace("/etc/slurm", str(cluster.dir))
        printed = []

        def run():
            printed.append(cluster.run(["sh", "-c", script], "root").text)
            return agrees(shown, printed[-1])

        assert wait_until(run, 15 * command.startswith(QUERIES)), f"{page}: $ {command}\n{printed[-1]}"
        time.sleep(0.25 * ("/etc/slurm" in command))


@pytest.mark.parametrize("page", ["README.md", "docs/exact.md"])
def test_under_exact_totals(start_exact, page):
    follow(start_exact(SITE, README_POLICY), page)


@pytest.mark.parametrize("page", ["docs/ratio.md", "docs/users.md", "docs/command.md"])
def test_under_ratio(start, page):
    policy = json.loads(README_POLICY)
    del policy["partitions"]["cpu"]["totals"]
    follow(start(SITE.replace("YES", "YES MaxCPUsPerNode=152"), "plugin", policy), page)


def test_the_rollout(start):
    Path("/var/log/slurm/partcap.jsonl").unlink(missing_ok=True)
    with Accounting() as database:
        cluster = start(database.settings + "AccountingStorageTRES=gres/gpu\n" + SITE, "plugin")
        for options in "-c2", "--gres=gpu:1 -c10 --mem=100G", "--mem=700G":
            assert cluster.run(f"srun -n1 {options} sleep 2").ok
        assert wait_until(lambda: cluster.run("sacct -aXnP -o State").text.count("COMPLETED") == 3, 30)
        follow(cluster, "docs/rollout.md")


def test_no_page_has_an_example_that_is_not_run():
    pages = {str(page) for page in [Path("README.md"), *Path("docs").glob("*.md")] if examples(page)}
    assert pages == set(re.findall(r'"((?:docs/\w+|README)\.md)"', Path(__file__).read_text()))
