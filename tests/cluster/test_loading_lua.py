# SPDX-License-Identifier: GPL-2.0-or-later
"""The Lua route cannot load the wrapper, so PluginDir must."""
import re

import pytest

from exact import CONF, policy_with, started
from sites import needs_plugin
from test_loading import CAPPED, GPU_NODES, RATIO, keeps_the_share, last_words


@pytest.mark.parametrize("policy", [policy_with(), GPU_NODES], ids=["exact", "gpu_nodes"])
def test_slurmctld_stops_without_the_wrapper(start, policy):
    said = last_words(lambda: start(CONF, "lua", policy, wrapper=False))
    assert re.search('slurmctld stops.*Either rebuild .*PluginDir, or set "mode": "off"', said)


@pytest.mark.parametrize("policy", [policy_with(), GPU_NODES], ids=["exact", "gpu_nodes"])
def test_a_running_slurmctld_keeps_its_last_good_policy(start, policy):
    cluster = start(CAPPED, "lua", RATIO)
    started(cluster, "-c2")
    cluster.write_policy(policy)
    assert cluster.holdings(started(cluster, "--mem=20000"))[0].cpus == 12
    assert re.search("error: .*Lua alone cannot keep these totals.* restart slurmctld", cluster.log)


@needs_plugin
def test_the_last_good_policy_stops_slurmctld(start):
    cluster = start(CONF, "lua", policy_with())
    assert keeps_the_share(cluster)
    (cluster.dir / "partcap.json").unlink()
    cluster.wrapper = False
    cluster.configure(CONF)
    assert "slurmctld stops" in last_words(cluster.restart_controller)


@needs_plugin
def test_a_script_leaves_the_loading_to_a_plugin_that_follows(start):
    cluster = start(CONF + "Include {dir}/hooks.conf\n#JobSubmitPlugins=lua\n", "both", policy_with(),
                    files={"hooks.conf": "jobsubmitplugins = lua,partcap # in this order\n"})
    conf = cluster.dir / "slurm.conf"
    conf.write_text(conf.read_text().replace("JobSubmitPlugins=lua,partcap\n", ""))
    cluster.restart_controller()
    assert keeps_the_share(cluster)
