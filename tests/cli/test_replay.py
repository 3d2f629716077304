# SPDX-License-Identifier: GPL-2.0-or-later
"""partcap replay, on sacct's output as people save it."""
import gzip
import os
import pty
import re
import select
import subprocess

import pytest

from examples import HOSTILE, POLICY, snapshot

HEADER = "JobID|JobName|User|Partition|Start|End|NodeList|ReqTRES|AllocTRES|State"
DAY = "2026-03-01T"


def row(job, hours, node, asked, held=None, partition="cpu", user="alice", name="job"):
    asked, held = (f"billing=1,{tres},node=1" for tres in (asked, held or asked))
    return (f"{job}|{name}|{user}|{partition}|{DAY}{hours[0]:02}:00:00|{DAY}{hours[1]:02}:00:00|{node}|"
            f"{asked}|{held}|COMPLETED")


# From 02:00 to 04:00 n1 has 160 CPUs and 700G in cpu.
ROWS = [
    row(1, (0, 4), "n1", "cpu=150,mem=600G"),
    row(2, (2, 12), "n1", "cpu=10,mem=100G", user="bob"),
    row(3, (0, 1), "n2", "cpu=2,mem=700G"),
    row(4, (5, 6), "n2", "cpu=8,gres/gpu=1,mem=64G", partition="gpu"),
    "5|job|alice|cpu|None|2026-03-01T01:00:00|None assigned|billing=1,cpu=200,mem=800G,node=1||CANCELLED",
]
TEXT = "\n".join([HEADER, *ROWS]) + "\n"


@pytest.fixture
def site(site):
    return site.set(cluster=snapshot(cpu={"max_mem_per_cpu": None}))


def replay(site, text, *words, **more):
    return site.json("replay", site.write("jobs.txt", text), *words, **more)


def essence(result):
    return {key: result[key] for key in ("total", "by_partition", "by_code", "by_user", "exceeded",
                                         "cpu_jobs")}


def guesses(result):
    return {guess["code"]: guess["jobs"] for guess in result["guesses"]}


def test_verdicts_hours_and_breaches(site):
    result = replay(site, TEXT, status=1)
    assert result["total"] == {"jobs": 5, "accept": 3, "rewrite": 1, "reject": 1, "added_cpu_hours": 160.0}
    assert [(one["user"], one["jobs"]) for one in result["by_user"]] == [("alice", 4), ("bob", 1)]
    assert [(one["resource"], one["times"], one["node_hours"], one["peak"])
            for one in result["exceeded"]] == [("cpus", 1, 2.0, 160), ("memory_mb", 2, 3.0, 700 * 1024)]
    assert guesses(result) == {"request-from-totals": 4}


def quoted(line):
    return ",".join(f'"{value}"' if "," in value else value for value in line.split("|"))


def by_line(change):
    return "".join(change(line) + "\n" for line in TEXT.splitlines())


FORMS = {
    "trailing delimiter": by_line(lambda line: line + "|"),
    "semicolons": TEXT.replace("|", ";"),
    "commas": TEXT.replace("|", ","),
    "long delimiter": TEXT.replace("|", "@@"),
    "tabs": TEXT.replace("|", "\t"),
    "spreadsheet": by_line(quoted),
    "reversed": by_line(lambda line: "|".join(reversed(line.split("|")))),
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "title": f"March, all users\n$ sacct -P -o {HEADER.replace('|', ',')}\n\n" + TEXT,
    "steps": TEXT + f"1.batch|batch|||{DAY}00:00:00|{DAY}04:00:00|n1||cpu=150,mem=600G,node=1|COMPLETED\n",
    "full steps": TEXT + row("1.0", (0, 4), "n1", "cpu=150,mem=600G"),
    "units": TEXT.replace("600G", "614400M").replace("100G", "100.00G").replace("64G", "67108864K"),
    "delimiter in a name": TEXT.replace("|job|", "|a|gpu|b|"),
    "line end in a name": TEXT.replace("2|job|", "2|a\nb\nc|"),
    "command last": by_line(lambda line: line + ("|SubmitLine|" if line == HEADER else "|x a|b\nc | d\n|")),
    "command first": by_line(lambda line: ("SubmitLine|" if line == HEADER else "x a|b\nc | d|") + line),
    "joined exports": TEXT + TEXT,
    "unknown": TEXT.replace("|None|", "|Unknown|"),
    "epoch": re.sub(DAY + r"(\d\d):00:00", lambda found: str(1772323200 + int(found[1]) * 3600), TEXT),
    "zone": re.sub(DAY + r"(\d\d):00:00", lambda found: f"{DAY}{int(found[1]) + 1:02}:00:00+0100", TEXT),
    "zone with a colon": re.sub(DAY + r"\d\d:00:00", r"\g<0>.000+00:00", TEXT),
    "slashes": TEXT.replace(DAY, "2026/03/01 "),
    "dots": TEXT.replace(DAY, "01.03.2026 "),
    "typed gpu alone": TEXT.replace("gres/gpu=1", "gres/gpu:h100=1"),
    "typed gpu twice": TEXT.replace("gres/gpu=1", "gres/gpu:h100=1,gres/gpu=1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(site, form):
    assert essence(replay(site, FORMS[form], status=1)) == essence(replay(site, TEXT))


@pytest.mark.parametrize("gpus, verdict", [
    ("gres/gpu:h100=1", "accept"), ("gres/gpu:h100=1,gres/gpu=1", "accept"), ("gres/gpu:h100=2", "reject"),
    ("gres/gpumem=80G,gres/gpuutil=90", "accept")])
def test_a_typed_gpu_counts_once(site, gpus, verdict):
    site.set({"partitions": {"gpu": {"share": {"gpus": 1}}}})
    result = replay(site, HEADER + "\n" + row(1, (0, 1), "n1", f"cpu=192,{gpus},mem=8G", partition="gpu"))
    assert result["total"][verdict] == 1 and len(result["exceeded"]) == (verdict == "reject")


@pytest.mark.parametrize("memory, verdict", [("4Gn", "accept"), ("4Gc", "accept"), ("100Gn", "rewrite"),
                                             ("100Gc", "reject"), ("1400G", "reject"), ("0?", "accept")])
def test_old_memory_columns(site, memory, verdict):
    result = replay(site, f"JobID|Partition|NCPUS|NNodes|ReqMem\n1|cpu|16|2|{memory}\n")
    assert result["total"][verdict] == 1
    assert result["exceeded"] is None and "columns-missing" in guesses(result)


def test_rounded_memory_causes_no_rewrite(site):
    site.set({"partitions": {"cpu": {"share": {"cpus": 152, "memory": 152 * 3900}}}})
    result = replay(site, HEADER + "\n" + row(1, (0, 1), "n1", "cpu=2,mem=7.62G"), status=0)
    assert result["total"]["accept"] == 1 and guesses(result)["memory-rounded"] == 1


def test_submit_line_is_used_where_it_explains_the_job(site):
    lines = [row(job, (0, 1), "n1", "cpu=80,mem=320G") + f"|{command}"
             for job, command in enumerate(["sbatch --mincpus=80 x.sh", "sbatch x.sh"])]
    result = replay(site, "\n".join([HEADER + "|SubmitLine", *lines, "echo more"]))
    assert (result["total"]["rewrite"], result["total"]["accept"]) == (1, 1)
    assert guesses(result)["request-from-totals"] == 1 and result["lines"]["continued"] == 1


def test_an_even_spread_is_not_for_sure(site):
    wide = row(1, (0, 2), "n[1-2]", "cpu=200,mem=8G")
    excess, = replay(site, "\n".join([HEADER, wide, row(2, (0, 2), "n2", "cpu=104,mem=8G")]))["exceeded"]
    assert (excess["times"], excess["times_for_sure"]) == (1, 0)


def test_a_job_that_follows_another_is_no_breach(site):
    rows = [row(job, (job, job + 1), "n1", "cpu=152,mem=608G") for job in (2, 1)]
    assert replay(site, "\n".join([HEADER, *rows]), status=0)["exceeded"] == []


def test_running_jobs_and_what_the_cluster_lacks_are_told(site):
    text = TEXT.replace(f"{DAY}04:00:00", "Unknown").replace("|gpu|", "|old|").replace("n2", "x9")
    result = replay(site, text)
    assert {"unfinished": 1, "partition-unknown": 1, "node-unknown": 2}.items() <= guesses(result).items()
    assert result["exceeded"][0]["node_hours"] == 10.0


@pytest.mark.parametrize("old, new, cause", [
    ("mem=100G", "mem=lots", "cannot read ReqTRES"), (f"{DAY}12:00:00", "03/01/26", "SLURM_TIME_FORMAT"),
    ("|bob|", "|", "fewer columns"), ("|n1|billing=1,cpu=10,", "|n1|x|billing=1,cpu=10,", "more columns")])
def test_a_bad_row_is_named_and_the_rest_counts(site, old, new, cause):
    result = replay(site, TEXT.replace(old, new), status=2)
    fault, = result["lines"]["faults"]
    assert fault.startswith("jobs.txt: line 3: ") and cause in fault and result["total"]["jobs"] == 4


def test_slurm_time_format_says_whether_the_day_comes_first(site):
    site.env["SLURM_TIME_FORMAT"] = "%d/%m/%Y %H:%M:%S"
    assert essence(replay(site, TEXT.replace(DAY, "01/03/2026 "))) == essence(replay(site, TEXT))


def test_a_resized_job_is_not_counted_twice(site):
    rows = [f"{HEADER}|Submit", row(1, (0, 2), "n1", "cpu=150,mem=600G") + f"|{DAY}00:00:00",
            row(1, (0, 5), "n1", "cpu=150,mem=100G") + f"|{DAY}02:00:00"]
    result = replay(site, "\n".join(rows))
    assert (result["exceeded"], result["cpu_hours"]) == ([], 750.0)


def test_a_run_time_past_slurms_range_is_a_bad_row(site):
    rows = [f"{HEADER}|Elapsed", f"{ROWS[0]}|04:00:00", f"{ROWS[1]}|{2**64}-00:00:00"]
    fault, = replay(site, "\n".join(rows) + "\n", status=2)["lines"]["faults"]
    assert "Elapsed" in str(fault)


@pytest.mark.parametrize("text, cause", [
    ("", "it is empty"), ("\n".join(ROWS), "--noheader"), (TEXT.encode("utf-16"), "UTF-16"),
    (TEXT.replace("Partition", "Queue"), "no column Partition; run: sacct -aXDP"),
    ("JobID    JobName  Partition\n----- ------ -----\n", "with -P"),
    ('{\n  "jobs": [\n' + '    {"account": "", "partition": "cpu"},\n' * 99, "what sacct --json prints; run"),
    ("meta:\n  plugin:\n", "--yaml")], ids=range(7))
def test_a_file_of_no_use_is_one_line(site, text, cause):
    assert cause in site.refusal("replay", site.write("jobs.txt", text))


def test_many_jobs_from_a_packed_file_and_from_a_pipe(site):
    rows = [row(job, (0, 1), "n1", f"cpu=2,mem={job % 3 * 4 + 4}G") for job in range(15000)]
    text = "\n".join([HEADER, *rows])
    packed = site.json("replay", site.write("jobs.gz", gzip.compress(text.encode())))
    assert (packed["total"]["accept"], packed["total"]["rewrite"]) == (10000, 5000)
    assert site.json("replay", "-", stdin=text) == packed


@pytest.mark.parametrize("expires, rejected", [("2026-06-01", 0), ("2026-02-01", 1)])
def test_exemptions_go_by_the_owner_and_the_jobs_own_time(site, expires, rejected):
    site.set({**POLICY, "exemptions": [{"users": ["root"], "reason": "tests", "expires": expires}]})
    assert replay(site, TEXT.replace("alice", "root"))["total"]["reject"] == rejected


def test_a_long_replay_shows_its_progress_on_a_terminal(site):
    screen, terminal = pty.openpty()
    words = [site.command, "replay", "--policy", "policy.json", "--cluster", "cluster.json", "-"]
    with subprocess.Popen(words, cwd=site.folder, env=site.env, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=terminal) as command:
        print(HEADER, file=command.stdin)
        for _ in range(300):
            print("\n".join([ROWS[0]] * 4096), file=command.stdin, flush=True)
            if select.select([screen], [], [], .1)[0]:
                break
    os.close(terminal)
    assert re.match(rb"\rpartcap: \d+ lines", os.read(screen, 100))
    os.close(screen)


def test_a_job_that_never_started_is_not_judged_without_req_tres(site):
    site.set({"partitions": {"gpu": {"require_gpu": True}}})
    result = replay(site, "JobID|Partition|ReqCPUS|ReqMem|ReqNodes|AllocTRES\n"
                          "1|gpu|4|8G|1|cpu=4,gres/gpu=1,mem=8G,node=1\n2|gpu|4|8G|1|\n", status=0)
    assert (result["total"]["jobs"], guesses(result)["request-unknown"]) == (1, 1)


def test_a_file_of_steps_alone_is_an_error(site):
    steps = f"{HEADER}\n{row('1.0', (0, 4), 'n1', 'cpu=150,mem=600G')}\n"
    assert "step" in site.refusal("replay", site.write("jobs.txt", steps))


def test_hours_accounts_and_examples(site):
    result = replay(site, by_line(lambda line: line + ("|Account" if line == HEADER else "|physics")))
    assert (result["cpu_hours"], result["cpu_hours_rejected"]) == (710.0, 2.0)
    assert [(one["account"], one["jobs"]) for one in result["by_account"]] == [("physics", 5)]
    assert {(one["code"], one["job"]) for one in result["examples"]} == {("cpus-raised", "2"),
                                                                         ("memory-over-share", "3")}


@pytest.mark.parametrize("note", ['partcap: cpus-raised asked="--cpus-per-task=2 --mem=200G"',
                                  '"partcap: cpus-raised asked=""--cpus-per-task=2 --mem=200G"""'])
def test_a_rewritten_job_is_judged_by_what_its_owner_asked_for(site, note):
    text = f"{HEADER}|AdminComment\n{row(1, (0, 1), 'n1', 'cpu=50,mem=200G')}|{note}\n"
    assert replay(site, text)["total"]["added_cpu_hours"] == 48.0
    site.set({"partitions": {"cpu": {**POLICY["partitions"]["cpu"], "totals": "exact"}}})
    result = replay(site, text)
    assert (result["total"]["added_cpu_hours"], result["cpu_hours_saved_over_ratio"]) == (0, 48.0)


def test_what_borrowers_held_is_counted_as_lent(site):
    spare = {"name": "spare", "nodes": "n1", "preempt_mode": "requeue"}
    site.set({"partitions": {**POLICY["partitions"], "spare": {"borrows": True}}},
             snapshot(cpu={"priority_tier": 1}, gpu={"priority_tier": 1}, more=[spare],
                      preempt_type="partition_prio"))
    result = replay(site, HEADER + "\n" + row(1, (0, 2), "n1", "cpu=192,mem=900G", partition="spare"),
                    status=0)
    assert (result["exceeded"], result["cpu_hours_lent"]) == ([], 384.0)


def test_two_policies(site):
    site.write("strict.json", {"version": 1, "action": "reject", **POLICY})
    result = replay(site, TEXT, "--compare", "strict.json")
    assert result["changes"] == [{"from": "rewrite", "to": "reject", "jobs": 1}]
    assert (result["compared"]["policy"], result["compared"]["total"]["reject"]) == ("strict.json", 2)


def test_names_stay_text_in_the_page_and_the_terminal(site):
    site.write("jobs.txt", TEXT.replace("bob", HOSTILE).encode().replace(b"alice", b"al\xe9"))
    done = site.run("replay", "jobs.txt", "--html", "page.html")
    page = (site.folder / "page.html").read_text()
    assert "&#60;script&#62;" in page and "<script" not in page and page.count("<svg") == 1
    assert not re.search(r"https?:|src=|href=", page)
    assert "<script>" in done.stdout and not re.search("[\x1b\x9b]", done.stdout + page)
