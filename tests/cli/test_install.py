# SPDX-License-Identifier: GPL-2.0-or-later
"""make install and uninstall, and what the installed library and manual offer."""
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = os.environ["PARTCAP_BUILD"]
SITE = "tests/cases/sites/split"
FIRST = "tests/formats/v1"


def run(*words, **env):
    return subprocess.run(words, env={**os.environ, **env}, stdout=subprocess.PIPE, text=True, timeout=300,
                          check=True).stdout


def make(*words):
    return run("make", "-s", f"BUILD={os.path.relpath(BUILD)}", "FORCE_INSTALL=1", *words)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def exports_of(library):
    return sorted(line.split()[-1] for line in run("nm", "-D", "--defined-only", library).splitlines()
                  if not line.split()[-1].startswith("_"))


def try_make(*words):
    return subprocess.run(["make", "-s", *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          timeout=300, check=False)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def test_uninstall_removes_what_install_wrote_and_nothing_else(tmp_path):
    where = [f"DESTDIR={tmp_path}/a root", "PREFIX=/opt/p"]
    make("install", *where)
    installed = tmp_path / "a root/opt/p"
    assert files_in(installed) >= {"bin/partcap", "lib/libpartcap.so.0", "share/doc/partcap/install.md",
                                   "share/man/man8/job_submit_partcap.8"}
    (installed / "share/partcap/policies/ours.json").touch()
    make("uninstall", *where)
    assert files_in(tmp_path) == {"a root/opt/p/share/partcap/policies/ours.json"}
    assert (installed / "lib/partcap/select").is_dir(), "PluginDir may still name it"


@pytest.mark.parametrize("target", ["install", "uninstall"])
def test_slurms_own_select_plugin_is_never_replaced_or_removed(target, tmp_path):
    (tmp_path / "select_cons_tres.so").write_text("stock")
    done = try_make(f"BUILD={os.path.relpath(BUILD)}", target, f"PREFIX={tmp_path}", f"WRAPPERDIR={tmp_path}")
    assert done.returncode and "is Slurm's own plugin" in done.stdout
    assert files_in(tmp_path) == {"select_cons_tres.so"}
    assert (tmp_path / "select_cons_tres.so").read_text() == "stock"


@pytest.mark.parametrize("slurm, force, wrapper_time, refusal", [
    ("24.11.5", "", 2, None),
    ("24.11.6", "", 2, "built from Slurm 24.11.5, but slurmctld\nhere is 24.11.6"),
    ("24.11.6", "1", 2, None),
    ("24.11.5", "1", 0, "select_cons_tres.so is from an earlier one")])
def test_a_wrapper_of_another_slurm_is_not_installed(slurm, force, wrapper_time, refusal, tmp_path):
    for name, text, time in [("version", "24.11.5", 1), ("source", "", 1),
                             ("select_cons_tres.so", "", wrapper_time),
                             ("slurmctld", f"#!/bin/sh\necho slurm-wlm {slurm}", 1)]:
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (time, time))
    (tmp_path / "slurmctld").chmod(0o755)
    done = try_make(f"BUILD={os.path.relpath(BUILD)}", "install", f"PREFIX={tmp_path}/prefix",
                    "SLURM_SRC=", f"SLURM_STUBS={tmp_path}", f"WRAPPER={tmp_path}/select_cons_tres.so",
                    "PLUGIN=", "PREP_PLUGIN=", f"FORCE_INSTALL={force}",
                    f"PATH={tmp_path}:{os.environ['PATH']}")
    if refusal:
        assert done.returncode and refusal in done.stdout and not (tmp_path / "prefix").exists()
    else:
        assert not done.returncode and (tmp_path / "prefix/lib/partcap/select/select_cons_tres.so").exists()


def test_no_placeholder_is_left(prefix):
    texts = [*prefix.glob("share/man/*/*"), *prefix.glob("lib/systemd/*/*"),
             prefix / "lib/pkgconfig/partcap.pc"]
    assert len(texts) >= (6 if shutil.which("lowdown") else 4)
    assert not [path for path in texts if re.search("@[A-Z_]+@", path.read_text())]


def test_the_library_exports_the_pinned_list_which_is_the_headers(prefix):
    releases = re.findall(r"(?s)(PARTCAP_\S+) {(.*?)}", Path("packaging/libpartcap.map").read_text())
    versioned = [f"{name}@@{release}" for release, names in releases for name in re.findall(r"(\w+);", names)]
    pinned = sorted(name.split("@")[0] for name in versioned)
    header = (prefix / "include/partcap.h").read_text()
    assert exports_of(prefix / "lib/libpartcap.so") == sorted([*versioned, *dict(releases)])
    assert sorted(re.findall(r"(?m)^PARTCAP_(?:API|CHECKED) [^(]*?(\w+)\(", header)) == pinned
    assert "soname: [libpartcap.so.0]" in run("readelf", "-d", prefix / "lib/libpartcap.so", LC_ALL="C")


def test_a_program_linked_with_the_first_release_still_runs(prefix, tmp_path):
    """That library had no symbol versions. A stub of it, and its header, stand in at link time."""
    names = re.findall(r"(?m)^PARTCAP_(?:API|CHECKED) [^(]*?(\w+)\(", Path(f"{FIRST}/partcap.h").read_text())
    (tmp_path / "stub.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names))
    run("cc", "-shared", "-fPIC", "-Wl,-soname,libpartcap.so.0", "-o", tmp_path / "libpartcap.so",
        tmp_path / "stub.c")
    run("cc", f"-I{FIRST}", "examples/judge.c", "-o", tmp_path / "judge", f"-L{tmp_path}", "-lpartcap",
        *shlex.split(os.environ.get("CFLAGS", "")))
    said = run(tmp_path / "judge", f"{SITE}/partcap.json", f"{SITE}/partcap.cluster.json", "cpu", "102400",
               LD_LIBRARY_PATH=f"{prefix}/lib")
    assert said.startswith("rewrite [cpus-raised]\n") and "26 CPUs" in said
    assert {f"{name}@@PARTCAP_0.1" for name in names} <= set(exports_of(prefix / "lib/libpartcap.so"))


def test_a_lua_module_exports_only_its_entry(prefix):
    modules = list(prefix.glob("lib/lua/*/partcap/core.so"))
    if not modules:
        pytest.skip("no Lua headers")
    assert all(exports_of(module) == ["luaopen_partcap_core"] for module in modules)


def test_the_example_builds_against_the_installed_header(prefix, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "partcap", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
    # A sanitized library needs a sanitized program; make passes its CFLAGS on.
    run("cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "examples/judge.c",
        "-o", tmp_path / "judge",
        *shlex.split(os.environ.get("CFLAGS", "")), *flags.split(), f"-Wl,-rpath,{prefix}/lib")
    said = run(tmp_path / "judge", f"{SITE}/partcap.json", f"{SITE}/partcap.cluster.json", "cpu", "102400")
    assert said.startswith("rewrite [cpus-raised]\n") and "26 CPUs" in said


def test_the_packages_carry_the_version(prefix):
    version = run(prefix / "bin/partcap", "--version").split()[1]
    assert Path("debian/changelog").read_text().startswith(f"partcap ({version})")
    assert re.search(rf"(?m)^Version: +{version}$", Path("packaging/partcap.spec").read_text())


def test_the_manual_has_every_subcommand_and_option():
    manual = Path("docs/command.md").read_text() + Path("docs/history.md").read_text()
    names = re.findall(r"(?m)^  (\w+)  ", run(f"{BUILD}/partcap", "--help"))
    assert names and not [name for name in names if not re.search(rf"(?m)^###? {name}$", manual)]
    for name in names:
        options = re.findall(r"(?m)^  (--[a-z-]+)", run(f"{BUILD}/partcap", name, "--help"))
        assert not [option for option in options if option not in manual], name


def test_the_manual_has_every_key_of_the_policy():
    manual = Path("docs/policy.md").read_text()
    keys = set()
    json.loads(Path("policies/partcap.schema.json").read_text(),
               object_hook=lambda part: keys.update(part.get("properties", ())) or part)
    assert keys and not [key for key in keys if not re.search(rf'[`"]{re.escape(key)}[`"]', manual)]


@pytest.mark.skipif(not shutil.which("lowdown") or not shutil.which("groff"), reason="no lowdown or groff")
@pytest.mark.parametrize("page, source", [("man1/partcap.1", "command.md"), ("man1/partcap.1", "history.md"),
                                          ("man5/partcap.json.5", "policy.md")])
def test_a_man_page_shows_all_of_its_source(prefix, page, source):
    shown = subprocess.run(["groff", "-man", "-ww", "-Kutf8", "-Tutf8", "-P-cbou", "-rLL=2000n",
                            prefix / "share/man" / page], capture_output=True, text=True, check=True)
    assert not shown.stderr and not re.search(r"@TP|@br|\]\(|```|\|---", shown.stdout)
    text = Path("docs", source).read_text().partition("\n")[2]
    words = set(re.findall(r"[\w-]*\w", re.sub(r"\]\([^)]*\)|```\w+", "", text).lower()))
    assert not words - set(re.findall(r"[\w-]*\w", shown.stdout.lower()))


def test_without_lowdown_the_rest_is_installed(tmp_path):
    assert "Left out: the man pages" in make("install", f"PREFIX={tmp_path}", "LOWDOWN=no-such-program")
    assert files_in(tmp_path / "share/man") == {"man8/job_submit_partcap.8"}
    assert (tmp_path / "share/doc/partcap/policy.md").exists()
