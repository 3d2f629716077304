# SPDX-License-Identifier: GPL-2.0-or-later
"""What is particular to the Lua route. The other modules run through it as well."""
import re
import subprocess
from pathlib import Path

import pytest

from requests_at_random import SCALE, random_options, seeded
from sites import RELEASE, load_cases, needs_plugin, shares_of


def example(name):
    return {"job_submit.lua": Path(f"/src/lua/examples/{name}.lua").read_text()}


@needs_plugin
@pytest.mark.parametrize("site", ["split", "gpudef", "mixed"])
def test_both_routes_give_the_same_verdicts(start, site):
    clusters, rng = [start(site, route) for route in ("plugin", "lua")], seeded(site, "routes")
    table = [" ".join(case["args"]) for case in load_cases("observed.jsonl", "split")] * (site == "split")
    table += [random_options(rng, shares_of(site)["cpu"]) for _ in range(60 * SCALE)]
    differences, compared = [], 0
    for options in table:
        # docs/limits.md lists these: Lua cannot rule out --overcommit beside them.
        if re.search("--cpus-per-gpu|--ntasks-per-gpu|(core|hint).* -O|-N1-. --ntasks-per-node"
                     r"|--mincpus.*( -O|$)(?<! --mincpus=80)|^(?!.*-n\d).*tasks-per-node.* -O", options):
            continue
        seen = []
        for cluster in clusters:
            (cluster.dir / "decisions.jsonl").unlink(missing_ok=True)
            cluster.sbatch(f"--test-only {options}")
            seen.append([(decision["verdict"], decision["code"], decision["edits"]) for decision
                         in cluster.decisions()])
        compared += bool(seen[0])
        if seen[0] != seen[1]:
            differences.append(f"{options}: {seen}")
    assert not differences, "\n".join(differences)
    assert compared > 35


def test_a_stale_snapshot_closes_the_partition_until_it_is_mended(start):
    cluster = start("nomax", "lua")
    assert cluster.run("scontrol update PartitionName=cpu MaxCPUsPerNode=64", "root").ok
    refused = cluster.sbatch("-c2")
    assert not refused.ok and f"run `partcap snapshot {cluster.dir}/partcap.cluster.json`" in refused.text
    assert cluster.sbatch("-p gpu -c2").ok
    cluster.snapshot()
    assert cluster.sbatch("-c2").ok


def test_a_snapshot_needs_no_privilege_and_shows_hidden_partitions(start):
    cluster = start("gpudef", "lua", extra="PartitionName=secret Nodes=n1 Hidden=YES AllowGroups=root\n")
    assert cluster.run("/build/partcap snapshot").text \
        == (cluster.dir / "partcap.cluster.json").read_text().strip()
    assert '"name": "secret"' in cluster.run("/build/partcap snapshot").text


def test_the_example_for_an_existing_script(start):
    cluster = start("nomax", "lua", files=example("existing_script"))
    done = cluster.sbatch("--mem=100G")
    assert "one hour" in done.text and "[cpus-raised]" in done.text
    assert cluster.job(done.job)["TimeLimit"] == "01:00:00"


def test_the_example_that_routes_jobs(start):
    cluster = start("gpudef", "lua", files=example("route_cpu_jobs"))
    assert [cluster.job(cluster.sbatch(options).job)["Partition"] for options
            in ("-c2", "--gpus=1")] == ["cpu", "gpu"]


def test_the_example_with_a_rule_of_its_own(start):
    cluster = start("nomax", "lua", files=example("own_rule"))
    assert "needs --time=1-0" in cluster.sbatch("-n1 -c100").text
    assert cluster.sbatch("-n1 -c100 -t60").ok
    assert "help desk" in cluster.sbatch("--mem=700G -t60").text


@needs_plugin
def test_the_plugin_after_a_sites_script_keeps_its_message_and_comment(start):
    script = ("function slurm_job_submit(job) slurm.log_user('Welcome.'); "
              "job.admin_comment = 'ours'; return 0 end\n"
              "function slurm_job_modify() return 0 end")
    cluster = start("nomax", "both", files={"job_submit.lua": script})
    done = cluster.sbatch("--mem=100G")
    assert done.text.startswith("sbatch: Welcome.\nsbatch: partcap: partition cpu")
    assert cluster.job(done.job)["AdminComment"].startswith("ours; partcap: cpus-raised")


@pytest.mark.skipif(RELEASE != 2411, reason="one release is enough")
def test_the_module_works_in_a_slurm_that_is_built_against_lua_5_4(start):
    source, folder = "/usr/src/slurm", Path("/tmp/lua54")
    folder.mkdir()
    subprocess.run(["gcc", "-w", "-shared", "-fPIC", "-D_GNU_SOURCE", "-DHAVE_LUA",
                    "-I/build/slurm-include", f"-I{source}",
                    "-I/usr/include/lua5.4", f"{source}/src/plugins/job_submit/lua/job_submit_lua.c",
                    f"{source}/src/lua/slurm_lua.c", "-llua5.4", "-o", folder / "job_submit_lua.so"],
                   check=True)
    script = "package.path = '/build/lua/5.4/?.lua'; slurm.log_info('%s', _VERSION)\n"
    cluster = start("nomax", "lua",
                    files={"job_submit.lua": script + Path("/src/lua/job_submit.lua").read_text()},
                    plugins=folder)
    assert cluster.job(cluster.sbatch("-n4 --mem=100G").job)["CPUs/Task"] == "7"
    assert "Lua 5.4" in cluster.log
