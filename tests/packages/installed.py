# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests of the packages share. Run them with `make packages`."""
import glob
import json
import subprocess
from pathlib import Path

import throwaway

SITE = Path("tests/cases/sites/split")
CONF = (SITE / "site.conf").read_text()
POLICY = json.loads((SITE / "partcap.json").read_text())
WRAPPERDIR = Path("/usr/lib/partcap/select")
STOCK = Path(glob.glob("/usr/lib/*/slurm*/select_linear.so")[0]).parent
EXPLAIN = ["explain", "--policy", SITE / "partcap.json", "--cluster", SITE / "partcap.cluster.json",
           "--", "-p", "cpu", "--mem=100G"]


def run(*words):
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, timeout=120, check=True).stdout


def slurm_version():
    return run("slurmctld", "-V").split()[1]


def plugin_dir(*folders):
    return "PluginDir=" + ":".join(map(str, [*folders, STOCK])) + "\n"


def binds_now(file):
    return "NOW" in run("readelf", "--dynamic", file)


def check_ratio(cluster):
    assert "[memory-over-share]" in cluster.sbatch("--mem=700G").text
    assert [held.cpus for held in cluster.holdings(cluster.allocate("--mem=100G").job)] == [26]


def check_exact(*folders):
    """With no folders, slurm.conf has the one line, and the PluginDir of a Slurm that is left alone."""
    conf = plugin_dir(*folders) + """
        NodeName=n1 Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530
        PartitionName=cpu Nodes=n1 Default=YES"""
    policy = {"partitions": {"cpu": {"totals": "exact", "share": {"cpus": 152, "memory": "608G"}}}}
    with throwaway.Cluster(conf, policy) as cluster:
        assert cluster.run("sinfo -h -o %P").text == "cpu*"
        assert cluster.allocate("--mem=400G").ok
        cluster.restart_controller()
        assert [cluster.allocate(f"--mem={size}").ok for size in ("300G", "200G")] == [False, True]
        assert [held.cpus for held in cluster.holdings()] == [2, 2]
        return cluster.log


def check_by_plugin_dir(*folders):
    """Slurm's commands load the wrapper here too, which works only with lazy binding."""
    assert not binds_now(folders[0] / "select_cons_tres.so")
    assert "the wrapper is loaded\n" in check_exact(*folders)
