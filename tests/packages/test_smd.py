# SPDX-License-Identifier: GPL-2.0-or-later
"""The Debian packages as built for SchedMD's slurm-smd. The names are those of debian/ in Slurm's source."""
from pathlib import Path

import pytest

from installed import WRAPPERDIR, run, slurm_version

PLUGINS = Path("/usr/lib", run("gcc", "-print-multiarch").strip(), "slurm")


def package(name):
    (file,) = Path("/build").glob(f"{name}_*.deb")
    return file


def depends(name):
    return run("dpkg-deb", "--field", package(name), "Depends").strip().split(", ")


@pytest.mark.parametrize("name, needs, file", [
    ("partcap-slurm-plugin", "slurm-smd-slurmctld", PLUGINS / "job_submit_partcap.so"),
    ("partcap-slurm-plugin", "slurm-smd-slurmctld", PLUGINS / "select/select_cons_tres.so"),
    ("partcap-slurm-wrapper", "slurm-smd-slurmctld", WRAPPERDIR / "select_cons_tres.so"),
    ("partcap-slurm-prep", "slurm-smd", PLUGINS / "prep_partcap.so")])
def test_a_plugin_has_schedmds_dependency_and_folder(name, needs, file):
    assert [one for one in depends(name) if one.startswith("slurm")] == [f"{needs} (= {slurm_version()}-1)"]
    assert f" .{file}\n" in run("dpkg-deb", "--contents", package(name))


def test_the_command_is_for_one_release_of_libslurm():
    assert f"slurm-smd (<< {slurm_version().rpartition('.')[0]}.999)" in depends("partcap")
