# SPDX-License-Identifier: GPL-2.0-or-later
"""What gcc 8 built against glibc 2.28."""
from pathlib import Path

import pytest

import throwaway
from installed import CONF, EXPLAIN, POLICY, SITE, check_by_plugin_dir, check_ratio, run

BUILD = throwaway.BUILD
OLD = Path("/opt/el8")
(GCC,) = OLD.glob("bin/*-conda-linux-gnu-gcc")
(LOADER,) = OLD.glob("*-conda-linux-gnu/sysroot/lib64/ld-linux*")


def symbols(file, which):
    return {line.split()[-1] for line in run("nm", "--dynamic", which, file).splitlines()}


@pytest.mark.parametrize("name", ["partcap", "libpartcap.so", "job_submit_partcap.so", "prep_partcap.so",
                                  "select/select_cons_tres.so", "lua/5.3/partcap/core.so"])
def test_it_takes_nothing_from_a_newer_c_library(name):
    """A plugin may leave symbols undefined. One that the old C library lacks gets no version."""
    libc = run("gcc", "-print-file-name=libc.so.6").strip()
    newer = {symbol.partition("@")[0] for symbol in symbols(libc, "--defined-only")}
    needed = symbols(BUILD / name, "--undefined-only")
    assert any("@GLIBC_" in symbol for symbol in needed) and not needed & newer


def test_the_library_runs_on_the_old_c_library(tmp_path):
    assert run(GCC, "-dumpversion").startswith("8") and LOADER.resolve().name == "ld-2.28.so"
    run(GCC, "-Ilib/limits", "examples/judge.c", "-o", tmp_path / "judge", f"-L{BUILD}", "-lpartcap",
        f"-Wl,-rpath-link,{OLD}/lib")
    said = run(LOADER, "--library-path", f"{LOADER.parent}:{OLD}/lib:{BUILD}", tmp_path / "judge",
               SITE / "partcap.json", SITE / "partcap.cluster.json", "cpu", "102400")
    assert said.startswith("rewrite [cpus-raised]\n")


def test_the_command_runs():
    assert "libslurm.so" in run("readelf", "--dynamic", BUILD / "partcap")
    assert "[cpus-raised]" in run(BUILD / "partcap", *EXPLAIN)


def test_the_plugin_enforces_a_policy():
    with throwaway.Cluster(CONF, POLICY) as cluster:
        check_ratio(cluster)


def test_the_wrapper_keeps_exact_totals():
    check_by_plugin_dir(BUILD / "select", BUILD)
