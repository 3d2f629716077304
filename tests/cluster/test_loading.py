# SPDX-License-Identifier: GPL-2.0-or-later
"""How slurmctld comes by the wrapper, and what it does without."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from exact import CONF, is_busy, must, policy_with, queued, started, still_wait, wait_to_run
from sites import RELEASE, needs_plugin
from throwaway import BUILD, WITH_BACKUP, wait_until

CAPPED = CONF.replace("Default=YES", "Default=YES MaxCPUsPerNode=24")
RATIO = policy_with(totals="ratio")
GPU_NODES = {"gpu_nodes": {"keep_per_gpu": {"cpus": 2, "memory": "6000M"}}}
STOCK = next(Path("/usr/lib").glob("*/slurm-wlm"))
WRAPPER = "select/select_cons_tres.so"


@pytest.fixture
def plugins(tmp_path):
    """A copy of the plugin and its wrapper, which a test may spoil."""
    (tmp_path / "select").mkdir()
    for path in (tmp_path, *tmp_path.parents[:2]):
        path.chmod(0o755)
    for file in ("job_submit_partcap.so", WRAPPER):
        shutil.copy(BUILD / file, tmp_path / file)
    return tmp_path


def spoil(wrapper, symbol=None, offset=0):
    """Removes the wrapper, or leaves it with one byte of that symbol changed."""
    image = bytearray(wrapper.read_bytes())
    symbols = subprocess.run(["nm", "-D", wrapper], capture_output=True, text=True, check=True).stdout
    wrapper.unlink()
    if symbol:
        image[int(re.search(rf"(\w+) R {symbol}", symbols)[1], 16) + offset] += 1
        wrapper.write_bytes(image)


def keeps_the_share(cluster):
    """A job of two CPUs gets most of the share's memory, as it cannot under ratio. The rest is kept."""
    job = started(cluster, "-w n2 -c2 --mem=39000")
    kept = cluster.holdings(job)[0].cpus == 2 and is_busy(cluster, "-w n2 --mem=1001")
    cluster.cancel(job)
    return kept


def last_words(start_controller):
    with pytest.raises(RuntimeError, match="did not start") as failure:
        start_controller()
    return str(failure.value).rpartition(" started on ")[2]


@needs_plugin
@pytest.mark.parametrize("by_plugin_dir", [False, True])
def test_the_wrapper_is_loaded_once_and_no_command_needs_it(start_exact, by_plugin_dir):
    cluster = start_exact(wrapper=by_plugin_dir)
    assert keeps_the_share(cluster) and cluster.log.count("partcap: the wrapper is loaded") == 1
    assert ("/select:" in must(cluster, "scontrol show config")) == by_plugin_dir


@needs_plugin
def test_make_install_and_one_line_keep_a_share_through_a_restart(start_exact, plugins):
    make = ["make", "-s", f"BUILD={BUILD}", "SLURM_SRC=/usr/src/slurm", f"PREFIX={plugins}/prefix"]
    subprocess.run([*make, "install"], check=True, timeout=300)
    cluster = start_exact(plugins=plugins / "prefix/lib/slurm")
    started(cluster, "-w n1 --mem=30000")
    cluster.restart_controller()
    assert is_busy(cluster, "-w n1 --mem=10001") and keeps_the_share(cluster)
    subprocess.run([*make, "uninstall"], check=True, timeout=300)
    assert not [path for path in plugins.glob("prefix/**/*") if not path.is_dir()]


@needs_plugin
@pytest.mark.parametrize("given, folder", [
    ([], None), (["PREFIX=/opt/p"], "/opt/p/lib/slurm"), (["DESTDIR=/tmp/d"], "/tmp/d/usr/local/lib/slurm"),
    (["PLUGINDIR=/opt/q"], "/opt/q")])
def test_make_install_picks_slurms_own_folder_unless_it_is_told_a_place(given, folder):
    shown = subprocess.run(["make", "--dry-run", f"BUILD={BUILD}", "install", *given], check=True, timeout=60,
                           capture_output=True, text=True).stdout
    found = Path(re.search(r'"(\S+)/\$name"', shown)[1])
    assert found.resolve() == Path(folder or STOCK).resolve()


@needs_plugin
def test_a_first_policy_needs_no_second_restart(start):
    cluster = start(CONF, "plugin")
    cluster.write_policy(policy_with())
    assert keeps_the_share(cluster)


@needs_plugin
def test_a_site_under_ratio_runs_without_the_wrapper_and_is_told_to_restart_for_exact(start):
    cluster = start(CAPPED, "plugin", RATIO)
    assert "the wrapper is not loaded: the policy has no use for it" in cluster.log
    assert WRAPPER not in Path(f"/proc/{cluster.daemons[0].pid}/maps").read_text()
    cluster.write_policy(policy_with())
    refusal = cluster.allocate("-c2")
    assert not refusal.job and "[cannot-judge]" in refusal.text
    assert re.search(r"restart slurmctld.*\[wrapper-missing\]", cluster.log)
    cluster.restart_controller()
    assert keeps_the_share(cluster)


@needs_plugin
def test_the_line_comes_with_a_reconfigure(start):
    cluster = start(CONF, None, policy_with(), wrapper=False)
    cluster.route = "plugin"
    cluster.configure(CONF)
    must(cluster, "scontrol reconfigure")
    cluster.wait_for_nodes()
    if RELEASE < 2311:
        assert re.search("error: .*while slurmctld ran.* restart slurmctld", cluster.log)
        assert "[cannot-judge]" in cluster.allocate("-c2").text
        cluster.restart_controller()
    assert keeps_the_share(cluster)


@needs_plugin
@pytest.mark.parametrize("policy, symbol, offset, cause", [
    (policy_with(), None, 0, "share of partition cpu.*No such file"),
    (GPU_NODES, None, 0, "share of gpu_nodes.*No such file"),
    (policy_with(), "plugin_version", 0, "was built for another version of Slurm"),
    (policy_with(), "plugin_name", len("partcap "), "is not from partcap ")],
    ids=["missing", "missing for gpu_nodes", "of another Slurm", "of another partcap"])
def test_slurmctld_stops_without_the_wrapper(start, plugins, policy, symbol, offset, cause):
    spoil(plugins / WRAPPER, symbol, offset)
    said = last_words(lambda: start(CONF, "plugin", policy, plugins=plugins))
    assert re.search(f'fatal: .*{cause}.*Either rebuild .* or set "mode": "off" in /run/.*partcap.json', said)


@needs_plugin
def test_slurmctld_stops_under_another_select_plugin(start):
    conf = "SelectType=select/linear\nSelectTypeParameters=CR_Memory\n" + CONF
    said = last_words(lambda: start(conf, "plugin", policy_with()))
    assert "SelectType is select/linear" in said and "Either set SelectType=select/cons_tres" in said


@needs_plugin
def test_a_wrapper_of_another_partcap_in_plugin_dir_gives_way(start_exact, plugins):
    spoil(plugins / WRAPPER, "plugin_name", len("partcap "))
    cluster = start_exact(f"PluginDir={plugins}/select:{BUILD}:{STOCK}\n{CONF}")
    assert f"the wrapper is loaded, from {BUILD}/select" in cluster.log and keeps_the_share(cluster)


@needs_plugin
def test_the_last_good_policy_stops_slurmctld_and_both_ways_out_keep_the_jobs(start, plugins):
    cluster = start(CONF, "plugin", policy_with(), plugins=plugins)
    running, waiting = started(cluster, "-w n1 --mem=30000"), queued(cluster, "-w n1 --mem=20000")
    cluster.write_policy("{broken", wait=False)
    spoil(plugins / WRAPPER)
    assert re.search("(?s)last good policy.*slurmctld stops", last_words(cluster.restart_controller))
    shutil.copy(BUILD / WRAPPER, plugins / WRAPPER)
    cluster.start_controller()
    assert still_wait(cluster, waiting)
    spoil(plugins / WRAPPER)
    cluster.write_policy(policy_with(mode="off"), wait=False)
    cluster.restart_controller()
    wait_to_run(cluster, running, waiting)


@needs_plugin
@pytest.mark.parametrize("lenient", [{"on_error": "accept"}, {"mode": "warn"}], ids=["accept", "warn"])
def test_a_lenient_policy_starts_without_the_wrapper(start, plugins, lenient):
    spoil(plugins / WRAPPER)
    cluster = start(CONF, "plugin", policy_with(**lenient), plugins=plugins)
    assert re.search("error: .*the wrapper is not loaded: .*No such file", cluster.log)
    assert "It passes unchecked" in cluster.allocate("-c2").text and cluster.holdings()
    cluster.write_policy(policy_with())
    for partition in ("cpu", "debug"):
        refusal = cluster.allocate(f"-p {partition} -c2")
        assert not refusal.job and "[cannot-judge]" in refusal.text and "wrapper" in refusal.text
    started(cluster, "-p gpu --gres=gpu:1")
    started(cluster, "-p stock")


@needs_plugin
def test_a_backup_has_the_wrapper_for_a_policy_that_came_after_its_start(start):
    cluster = start(CAPPED + WITH_BACKUP, "plugin", RATIO)
    cluster.start_backup()
    cluster.write_policy(policy_with())
    must(cluster, "scontrol takeover")
    assert wait_until(lambda: cluster.log.count("Running as primary") == 2, 40)
    cluster.wait_for_nodes()
    assert keeps_the_share(cluster)


@needs_plugin
def test_a_backup_stops_without_the_wrapper(start, plugins):
    cluster = start(CONF + WITH_BACKUP, "plugin", policy_with(), plugins=plugins)
    spoil(plugins / WRAPPER)
    assert "slurmctld stops" in last_words(cluster.start_backup)
    assert keeps_the_share(cluster)
