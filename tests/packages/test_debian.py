# SPDX-License-Identifier: GPL-2.0-or-later
"""The Debian packages, in a tree that has no partcap."""
from pathlib import Path

import pytest

import throwaway
from installed import (CONF, POLICY, STOCK, WRAPPERDIR, binds_now, check_by_plugin_dir, check_exact,
                       check_ratio, plugin_dir, run)
from manual import follow_the_readme_and_go_back, site_with_a_history

PACKAGES = ["partcap", "partcap-slurm-plugin", "partcap-slurm-wrapper", "partcap-slurm-wrapper-dir",
            "partcap-slurm-prep", "lua-partcap", "libpartcap0", "libpartcap-dev"]


def field(package, name):
    return run("dpkg-query", "-W", "-f", "${%s}" % name, package)


def install(*names):
    run("dpkg", "--install", *(file for name in names for file in Path("/build").glob(f"{name}_*.deb")))


@pytest.fixture(scope="module", autouse=True)
def packages():
    assert not run("find", "/usr", "-name", "*partcap*")
    install(*PACKAGES)
    yield
    run("dpkg", "--purge", *PACKAGES)
    assert not run("find", "/usr", "-name", "*partcap*")


@pytest.mark.parametrize("package", ["partcap-slurm-plugin", "partcap-slurm-wrapper"])
def test_it_needs_this_very_slurm(package):
    controller = run("dpkg-query", "--search", Path("/usr/sbin/slurmctld").resolve()).split(":")[0]
    version = field(controller, "Version")
    assert f"{controller} (= {version})" in field(package, "Depends")
    assert field(package, "Version").endswith("+slurm" + version.replace("-", "."))


@pytest.mark.parametrize("route", ["plugin", "lua"])
def test_a_policy_is_enforced(route, monkeypatch):
    monkeypatch.setattr(throwaway, "BUILD", Path("/usr/bin"))
    script = {"job_submit.lua": Path("/usr/share/partcap/lua/job_submit.lua").read_text()}
    with throwaway.Cluster(plugin_dir() + CONF, POLICY, route, files=script) as cluster:
        check_ratio(cluster)


def test_the_plugins_package_and_one_line_keep_a_share_through_a_restart():
    assert binds_now(STOCK / "job_submit_partcap.so")
    try:
        run("dpkg", "--remove", "partcap-slurm-wrapper", "partcap-slurm-wrapper-dir")
        assert f"the wrapper is loaded, from {STOCK}/select" in check_exact()
    finally:
        install("partcap-slurm-wrapper", "partcap-slurm-wrapper-dir")


def test_the_readmes_path_and_back():
    run("dpkg", "--purge", *PACKAGES)
    try:
        with site_with_a_history(route=None, plugins=STOCK) as cluster:
            install("partcap", "partcap-slurm-plugin")
            follow_the_readme_and_go_back(cluster, "/usr/bin", lambda: run("dpkg", "--purge", *PACKAGES))
    finally:
        install(*PACKAGES)


def test_the_wrapper_in_plugin_dir_keeps_a_share():
    check_by_plugin_dir(WRAPPERDIR)


def test_slurms_commands_need_the_folder_but_not_the_wrapper():
    with throwaway.Cluster(plugin_dir(WRAPPERDIR) + CONF, route=None) as cluster:
        try:
            run("dpkg", "--remove", "partcap-slurm-wrapper")
            assert not field("partcap-slurm-wrapper-dir", "Depends") and cluster.run("sinfo").ok
            run("dpkg", "--remove", "partcap-slurm-wrapper-dir")
            failed = cluster.run("sinfo")
            assert not failed.ok and "PluginDir" in failed.text
        finally:
            install("partcap-slurm-wrapper", "partcap-slurm-wrapper-dir")


def test_the_manual_is_installed():
    pages = run("man", "--where", "partcap", "partcap.json", "job_submit_partcap").split()
    assert [Path(page).parent.name for page in pages] == ["man1", "man5", "man8"]
    for page in [Path("CHANGELOG.md"), Path("CONTRIBUTING.md"), *Path("docs").glob("*.md")]:
        assert Path("/usr/share/doc/partcap", page.name).read_text() == page.read_text()
