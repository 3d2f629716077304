# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap explain and partcap test."""
import pytest

from examples import NODES, POLICY, snapshot


def explain(site, options, **more):
    return site.json("explain", "--", *options.split(), **more)


@pytest.mark.parametrize("options, verdict, code, status", [
    ("-c4", "accept", "ok", 0),
    ("-c2 --mem=100G", "rewrite", "cpus-raised", 0),
    ("--mem=700G", "reject", "memory-over-share", 1),
    ("-p gpu --mem=700G", "accept", "ok", 0),
])
def test_verdict_and_exit_status(site, options, verdict, code, status):
    result = explain(site, options, status=status)
    assert (result["verdict"], result["code"]) == (verdict, code)


def test_shows_each_shape_with_its_arithmetic(site):
    site.set(cluster=snapshot([NODES, {**NODES, "names": "big1", "memory_mb": 2000000}]))
    result = explain(site, "-c2 --mem=100G")
    assert [shape["nodes"] for shape in result["shapes"]] == ["n[1-2]", "big1"]
    assert result["edits"]["cpus_per_task"] == 25
    assert result["footprint"]["cpus"] == {"least": 26, "most": 26}
    text = site.run("explain", "--", "-c2", "--mem=100G").stdout
    assert "100G is within the share of 608G, and takes 25 CPUs of its 152" in text


def test_exemptions_and_constraints_reach_the_verdict(site):
    site.set({**POLICY, "exemptions": [{"reservations": ["course"], "reason": "teaching"},
                                       {"users": ["4321"], "reason": "benchmarks"}]},
             snapshot([NODES, {**NODES, "names": "big1", "memory_mb": 2000000, "features": "big"}]))
    assert [explain(site, f"--mem=700G {more}")["verdict"]
            for more in ("", "--reservation=course", "--uid=4321")] == ["reject", "accept", "accept"]
    for options in ("-C big", "-x n[1-2]"):
        assert [shape["lands"] for shape in explain(site, options)["shapes"]] == [False, True]


def test_dry_run_shows_what_enforcing_would_do(site):
    site.set({**POLICY, "mode": "dry-run"})
    result = explain(site, "--mem=700G")
    assert (result["verdict"], result["mode"]) == ("reject", "dry-run")


@pytest.mark.parametrize("options", [
    "--cpus-per-task 4 --mem 100G", "--cpus-per-t=4 --mem=102400", "-Hc4 --mem=100gb", "-c8 -c 4 --mem=100G",
    "sbatch -t 5 -J -c9 --mail-type END --nice -c4 --requeue --mem=100G --wrap=true"])
def test_spellings_of_one_request(site, options):
    assert explain(site, options)["request"] == "--cpus-per-task=4 --mem=100G"


@pytest.mark.parametrize("options, cause", [
    ("-Z", "-Z is not an option"), ("--cpus=4", "ambiguous: --cpus-per-gpu, --cpus-per-task"),
    ("--mem=1.5G", "--mem=1.5G"), ("-c", "needs a value"), ("-c0", "--cpus-per-task=0"),
    ("--mem=1G --mem-per-cpu=1G", "together"), ("-p nosuch", 'no partition "nosuch"'),
    ("-m plane", "plane=SIZE"), ("-m plane=", "plane=SIZE"), ("-m plane=0", "plane=SIZE"),
    ("-N 4-2", "--nodes=4-2"), ("-w n[1", "--nodelist"), ("missing.sh", "missing.sh: cannot read")])
def test_what_sbatch_refuses_is_named(site, options, cause):
    assert cause in site.refusal("explain", "--", *options.split())


SCRIPT = """#!/bin/bash
#SBATCH -J "two words # and no comment" -c 2  # --mem=1G
##SBATCH --exclusive

#SBATCH --mem=100G
srun true
"""


@pytest.mark.parametrize("text, note", [
    (SCRIPT, None), (SCRIPT.replace("\n", "\r\n"), "Windows line ends"), ("\ufeff" + SCRIPT, "BOM"),
    (SCRIPT + "#SBATCH --mem=700G\n", "from line 7 on"),
    (SCRIPT.replace("\n\n", "\n  #SBATCH -n9\n"), "line 4: it is indented")])
def test_scripts_as_people_save_them(site, text, note):
    result = explain(site, site.write("job.sh", text))
    assert result["request"] == "--cpus-per-task=2 --mem=100G"
    assert [note in line for line in result["notes"]] == ([True] if note else [])


def test_command_line_wins_over_script(site):
    assert explain(site, "--mem=4G " + site.write("job.sh", SCRIPT))["request"].endswith("--mem=4G")


@pytest.mark.parametrize("line", ["--cpus=4G", "-J 'open", "--mem = 4G", "\u2013mem=4G"])
def test_fault_in_script_names_its_line(site, line):
    site.write("job.sh", f"#!/bin/sh\n#SBATCH -c2\n#SBATCH {line}\n#SBATCH -n2\n")
    assert "line 3" in site.refusal("explain", "job.sh")


def test_het_job_has_the_gravest_verdict(site):
    site.write("het.sh", "#!/bin/sh\n#SBATCH -c4\n#SBATCH hetjob\n#SBATCH --mem=700G\n")
    for options in ("het.sh", "-c4 : --mem=700G"):
        result = explain(site, options, status=1)
        assert [part["verdict"] for part in result["components"]] == ["accept", "reject"]
        assert result["components"][1]["request"] == "--mem=700G"


def test_uses_the_saved_snapshot_without_a_controller(site):
    site.write("slurm.conf", "NoSuchKey=1\n")
    site.write("partcap.cluster.json", snapshot())
    site.write("partcap.json", {"version": 1, **POLICY})
    done = site.bare("explain", "--", "--mem=700G")
    assert done.returncode == 1 and "partcap.cluster.json" in done.stderr


def test_expectations_pass_and_fail(site):
    (site.folder / "ci").mkdir()
    site.write("ci/job.sh", SCRIPT)
    site.write("ci/tests.json", {"version": 1, "tests": [
        {"request": "job.sh", "verdict": "rewrite", "code": "cpus-raised",
         "edits": {"cpus_per_task": "25"}},
        {"name": "wrong", "request": "-J 'a b' --mem=700G", "verdict": "accept"},
        {"request": "--mem=100G", "verdict": "rewrite", "edits": {"cpus_per_task": 24}}]})
    result = site.json("test", "ci/tests.json", status=1)
    assert [test["differences"] for test in result["tests"]] == [
        [], ["verdict: expected accept, found reject"], ["cpus_per_task: expected 24, found 25"]]
    assert "1 passed, 2 failed." in site.run("test", "ci/tests.json").stdout


@pytest.mark.parametrize("tests, cause", [
    ([], "one test or more"), ([{"request": "-c2"}], "tests[0].verdict"),
    ([{"request": "-c2", "verdict": "rejected"}], 'did you mean "reject"'),
    ([{"request": "--cpus=1", "verdict": "reject"}], "tests[0].request: --cpus")])
def test_faulty_expectations_are_no_pass(site, tests, cause):
    assert cause in site.refusal("test", site.write("tests.json", {"version": 1, "tests": tests}))


def test_an_option_that_sbatch_lacks_is_named_in_a_test_too(site):
    tests = {"version": 1, "tests": [{"request": "--mme=700G", "verdict": "accept"}]}
    assert "Note: --mme is not an option" in site.run("test", site.write("tests.json", tests)).stdout
