# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the commands of the manual on a real cluster. tests/packages runs those that build packages."""
import json
import os
import re
from pathlib import Path

import pytest

from manual import (SITE, blocks, examples, follow, follow_the_readme_and_go_back, readme_install_lines,
                    section, shell, site_with_a_history, type_in)
from sites import needs_plugin
from throwaway import BUILD

pytestmark = needs_plugin
PAGES = [Path("README.md"), Path("CONTRIBUTING.md"), *sorted(Path("docs").glob("*.md"))]


def policy_of(page):
    return blocks(section(page), "json")[0]


@pytest.mark.parametrize("page, title", [("README.md", "What it does"), ("docs/exact.md", None)])
def test_under_the_pages_own_policy(start_exact, page, title):
    follow(start_exact(SITE, policy_of(page)), examples(section(page, title)))


@pytest.mark.parametrize("page", ["docs/ratio.md", "docs/users.md", "docs/command.md"])
def test_under_ratio(start, page):
    policy = json.loads(policy_of("docs/exact.md"))
    del policy["partitions"]["cpu"]["totals"]
    follow(start(SITE.replace("YES", "YES MaxCPUsPerNode=152"), "plugin", policy), examples(section(page)))


def test_the_rollout_and_the_commands_that_show_no_output():
    with site_with_a_history() as cluster:
        follow(cluster, examples(section("docs/rollout.md")))
        type_in(cluster, "cp partcap.json new.json")
        job = cluster.sbatch("--hold").job
        scripts = "".join(block for page in PAGES for block in blocks(section(page), "sh"))
        commands = re.findall(r"(?m)^(?:sudo )?(?:partcap|sacct) [^#\n]*", scripts)
        assert len(commands) > 5
        for command in commands:
            command = command.replace("JOBID", job).replace("FILE", "partcap.json")
            assert "error" not in type_in(cluster, command), command
        assert "GPUs that were free" in type_in(cluster, "partcap replay jobs.txt")


def test_the_readmes_path_from_make_install_and_back(tmp_path):
    """Other tests share this tree, so it installs under a PREFIX, and from the build that is there."""
    plugins = tmp_path / "lib/slurm"
    plugins.mkdir(parents=True)
    for path in (tmp_path, *tmp_path.parents[:2]):
        path.chmod(0o755)
    env = {**os.environ, "BUILD": str(BUILD), "PREFIX": str(tmp_path)}
    with site_with_a_history(route=None, plugins=plugins) as cluster:
        shell(readme_install_lines(), env=env)
        follow_the_readme_and_go_back(cluster, tmp_path / "bin", lambda: shell("make uninstall", env=env))


def test_no_page_has_an_example_that_is_not_run():
    run = set(re.findall(r'"((?:docs/[\w-]+|README)\.md)"', Path(__file__).read_text()))
    assert {str(page) for page in PAGES if examples(section(page))} == run
    assert examples(section("README.md")) == examples(
        section("README.md", "Use it") + section("README.md", "What it does"))
