# SPDX-License-Identifier: GPL-2.0-or-later
"""The Debian packages, in a tree that has no partcap. Run with `make packages`."""
import subprocess
from pathlib import Path

import pytest

import throwaway

SITE = Path("tests/cases/sites/split")
PACKAGES = ["partcap", "partcap-slurm-plugin", "partcap-slurm-prep", "lua-partcap", "libpartcap0",
            "libpartcap-dev"]


def run(*words):
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, timeout=120, check=True).stdout


@pytest.fixture(scope="module", autouse=True)
def installed():
    assert not run("find", "/usr", "-name", "*partcap*")
    run("dpkg", "--install", *(file for name in PACKAGES for file in throwaway.BUILD.glob(f"{name}_*.deb")))
    yield
    run("dpkg", "--purge", *PACKAGES)
    assert not run("find", "/usr", "-name", "*partcap*")


def test_the_plugin_needs_this_very_slurm():
    version = run("dpkg-query", "-W", "-f", "${Version}", "slurmctld")
    assert f"slurmctld (= {version})" in run("dpkg-query", "-W", "-f", "${Depends}", "partcap-slurm-plugin")


@pytest.mark.parametrize("route", ["plugin", "lua"])
def test_a_policy_is_enforced(route, monkeypatch):
    monkeypatch.setattr(throwaway, "BUILD", Path("/usr/bin"))
    script = {"job_submit.lua": Path("/usr/share/partcap/lua/job_submit.lua").read_text()}
    with throwaway.Cluster((SITE / "site.conf").read_text(), (SITE / "partcap.json").read_text(), route,
                           files=script, plugins=Path("/usr/share/partcap")) as cluster:
        assert "[memory-over-share]" in cluster.sbatch("--mem=700G").text
        assert [held.cpus for held in cluster.holdings(cluster.allocate("--mem=100G").job)] == [26]
