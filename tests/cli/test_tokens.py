# SPDX-License-Identifier: GPL-2.0-or-later
"""The commands on a site that keeps its totals with tokens."""
import pytest

from examples import NODES, SHARE, activity, pending, running, snapshot
from test_replay import TEXT

TOKENS = "partcap_cpu_cpu:152,partcap_cpu_mem:622592"
UNCAPPED = {"max_cpus_per_node": None, "max_mem_per_cpu": None}
SMALL = {**NODES, "names": "s1", "cores": 8, "cpus": 32, "memory_mb": 131072, "gres": "gpu:t4:2(S:0,1)"}
PLAIN = {**SMALL, "names": "p1", "gres": ""}


def policy(method="gres"):
    return {"partitions": {"cpu": {"totals": method, "share": SHARE}}}


def with_tokens(tokens=TOKENS, masks=True):
    return snapshot([{**NODES, "gres": f"gpu:h100:4,{tokens}"}], cpu=UNCAPPED, masks_tokens=masks)


@pytest.fixture
def site(site):
    return site.set(policy(), with_tokens())


def test_init_gives_each_shape_its_share_and_its_tokens(site):
    site.set(cluster=snapshot([NODES, SMALL, PLAIN], cpu=UNCAPPED))
    result = site.json("init", "--totals", "gres", status=0)
    assert result["slurm_conf"] == [
        "GresTypes=gpu,partcap_cpu_cpu,partcap_cpu_mem", "PrEpPlugins=script,partcap",
        "NodeName=n[1-2] Gres=gpu:h100:4,partcap_cpu_cpu:144,partcap_cpu_mem:773120",
        "NodeName=s1 Gres=gpu:t4:2,partcap_cpu_cpu:24,partcap_cpu_mem:98304",
        "NodeName=p1 Gres=partcap_cpu_cpu:32,partcap_cpu_mem:131072", "JobSubmitPlugins=partcap"]
    assert "NodeName=s1 Name=partcap_cpu_cpu Count=24 Flags=CountOnly,Explicit" in result["gres_conf"]
    assert not result["other_changes"]
    assert site.bare("validate", site.write("new.json", result["text"])).returncode == 0


def test_init_prints_the_lines_of_a_written_policy(site):
    site.set(policy("hres"), snapshot(cpu=UNCAPPED, slurm_release=2605))
    lines = site.run("init", "--policy", "policy.json").stdout.splitlines()
    assert "SchedulerParameters=bf_licenses" in lines
    assert lines[-5:] == ["- resource: partcap_cpu_mem", "  mode: MODE_2", "  layers:",
                          '    - {nodes: ["n1"], count: 622592}', '    - {nodes: ["n2"], count: 622592}']


@pytest.mark.parametrize("words, cause", [
    (["--totals", "hres"], "needs Slurm 25.05"),
    (["--totals", "exactly"], "expected ratio, exact, gres or hres"),
    (["--totals", "gres", "--policy", "policy.json"], "from that file")])
def test_init_refuses(site, words, cause):
    assert cause in site.refusal("init", *words)


@pytest.mark.parametrize("cluster, codes", [
    (with_tokens(), []), (with_tokens(masks=False), ["prep-missing"]),
    (with_tokens("partcap_cpu_cpu:152"), ["tokens-missing"]),
    (with_tokens("partcap_cpu_cpu:154,partcap_cpu_mem:608K"), ["tokens-above-share"])])
def test_doctor_checks_tokens_against_the_share(site, cluster, codes):
    result = site.set(cluster=cluster).json("doctor", status=len(codes))
    assert [finding["code"] for finding in result["findings"] if finding["breaks"]] == codes


def test_explain_shows_the_charge(site):
    result = site.json("explain", "--", "-n1", "--mem=190G", status=0)
    assert (result["code"], result["footprint"]["cpus"]["most"]) == ("charged", 2)
    assert "charged to partcap_cpu_mem" in result["shapes"][0]["arithmetic"][1]
    site.set(policy("hres"), snapshot(cpu=UNCAPPED, slurm_release=2605))
    assert "first component" in site.json("explain", "--", "-n1", ":", "-n1", status=1)["message"]
    assert "choice of licenses" in site.json("explain", "--", "-La|b", status=1)["message"]


def test_status_and_why_go_by_what_jobs_are_charged(site):
    worst_case = {**running(1, "cpu", "n1", 2, 100), "tokens": "partcap_cpu_cpu:2,partcap_cpu_mem:600000"}
    waits = pending(3, "cpu", nodes="n1", max_nodes=1, memory_per_node=102400,
                    tres_per_node="gres/partcap_cpu_cpu:2,gres/partcap_cpu_mem:102400")
    jobs = site.write("jobs", activity(worst_case, running(2, "cpu", "n2", 2, 8), waits))
    status = site.json("status", "--jobs", jobs, status=0)
    assert status["nodes"][0]["partitions"][0]["tokens"] == {"cpus": 2, "memory_mb": 600000, "gpus": None}
    assert "not count 1 running job" in status["notes"][0]
    assert site.json("why", "--jobs", jobs, "3")["cause"] == "share-full"


def test_replay_shows_the_gain_over_ratio(site):
    result = site.json("replay", site.write("jobs.txt", TEXT))
    assert (result["total"]["added_cpu_hours"], result["cpu_hours_saved_over_ratio"]) == (0, 160)
    assert "Tokens save 160" in site.run("replay", "jobs.txt").stdout
