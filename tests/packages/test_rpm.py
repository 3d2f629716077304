# SPDX-License-Identifier: GPL-2.0-or-later
"""The RPMs, installed into an empty root. The names are those of slurm.spec in Slurm's source."""
from pathlib import Path

import pytest

from installed import EXPLAIN, WRAPPERDIR, binds_now, check_by_plugin_dir, check_exact, run, slurm_version

ROOT = Path("/tmp/root")
LIBDIR = ROOT / run("rpm", "--eval", "%{_libdir}").strip().lstrip("/")


def rpm(*words):
    return run("rpm", "--root", ROOT, "--dbpath", "/database", *words)


@pytest.fixture(scope="module", autouse=True)
def packages():
    """The root has no Slurm, C library or ldconfig."""
    rpm("--install", "--nodeps", "--noscripts", *Path("/build").glob("*.rpm"))
    yield
    rpm("--erase", "--noscripts", *rpm("--query", "--all").split())
    assert not list(ROOT.rglob("*partcap*"))


@pytest.mark.parametrize("name, needs", [("partcap-slurm-plugin", "slurm-slurmctld"),
                                         ("partcap-slurm-wrapper", "slurm-slurmctld"),
                                         ("partcap-slurm-prep", "slurm")])
def test_it_needs_this_very_slurm(name, needs):
    assert f"{needs} = {slurm_version()}" in rpm("--query", "--requires", name).splitlines()
    assert rpm("--query", "--queryformat", "%{RELEASE}", name) == f"1.slurm{slurm_version()}"


def test_the_folder_has_a_package_that_needs_nothing():
    assert str(WRAPPERDIR) in rpm("--query", "--list", "partcap-slurm-wrapper-dir").split()
    needs = rpm("--query", "--requires", "partcap-slurm-wrapper-dir").splitlines()
    assert not [need for need in needs if not need.startswith("rpmlib(")]
    assert "partcap-slurm-wrapper-dir" in rpm("--query", "--requires", "partcap-slurm-wrapper")
    assert "select_cons_tres" not in rpm("--query", "--provides", "--all")


def test_the_command_runs_from_the_root():
    assert "[cpus-raised]" in run(ROOT / "usr/bin/partcap", *EXPLAIN)
    assert len(list(ROOT.glob("usr/share/man/man[158]/*partcap*"))) == 3


def test_the_plugin_loads_the_wrapper_of_its_own_package():
    assert binds_now(LIBDIR / "slurm/job_submit_partcap.so")
    assert "/slurm/select/select_cons_tres.so" in rpm("--query", "--list", "partcap-slurm-plugin")
    assert f"the wrapper is loaded, from {LIBDIR}/slurm/select" in check_exact(LIBDIR / "slurm")


def test_the_wrapper_in_plugin_dir_keeps_a_share():
    check_by_plugin_dir(ROOT / WRAPPERDIR.relative_to("/"), LIBDIR / "slurm")
