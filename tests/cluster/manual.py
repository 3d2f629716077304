# SPDX-License-Identifier: GPL-2.0-or-later
"""Types the manual's commands on a real cluster. In a console example, "..." stands for any lines."""
import contextlib
import re
import subprocess
import time
from pathlib import Path

from accounting import Accounting
from exact import jobs_in, queued, still_wait, wait_for_backfill, wait_to_run
from throwaway import BUILD, Cluster, wait_until

SITE = """DefMemPerCPU=4096
NodeName=n[1-2] Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 Gres=gpu:4
PartitionName=cpu Default=YES Nodes=ALL
PartitionName=gpu Nodes=ALL
"""
# These only read, so they can be asked again until Slurm has caught up.
QUERIES = ("partcap why", "partcap replay", "scontrol show")
# The sandbox runs as root, and has neither sudo nor systemd.
SUDO = 'sudo() { "$@"; }; '
RESTART = "systemctl restart slurmctld"


def section(page, title=None):
    text = Path(page).read_text()
    return re.search(rf"(?ms)^## {title}\n(.*?)(?=^## |\Z)", text)[1] if title else text


def blocks(text, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def examples(text):
    """Each command of the console blocks, with the output that is shown for it."""
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(text, "console")))


def agrees(shown, printed):
    pattern = "".join(r"(?:.*\n)*" if line == "..." else rf"{re.escape(line.strip())}\n"
                      for line in shown.splitlines())
    return re.fullmatch(pattern, "".join(f"{line.strip()}\n" for line in printed.splitlines()))


def type_in(cluster, command, programs=BUILD):
    script = f"{SUDO}PATH={programs}:$PATH; {command}".replace("/etc/slurm", str(cluster.dir))
    done = cluster.run(["sh", "-c", script], "root")
    assert done.status in (0, 1), f"$ {command}\n{done.text}"
    time.sleep(0.25 * ("/etc/slurm" in command))
    return done.text


def follow(cluster, steps, programs=BUILD):
    """Returns all that the commands printed."""
    (cluster.out / "job.sh").write_text("#!/bin/sh\nexec sleep 300\n")
    assert steps
    printed = []
    for command, shown in steps:
        def run():
            printed.append(type_in(cluster, command, programs))
            return agrees(shown, printed[-1])

        if command.startswith(RESTART):
            cluster.restart_controller()
        else:
            assert wait_until(run, 15 * command.startswith(QUERIES)), f"$ {command}\n{printed[-1]}"
    return "\n".join(printed)


@contextlib.contextmanager
def site_with_a_history(**more):
    Path("/var/log/slurm/partcap.jsonl").unlink(missing_ok=True)
    with Accounting() as database:
        with Cluster(database.settings + "AccountingStorageTRES=gres/gpu\n" + SITE, **more) as cluster:
            for options in "-c2", "--gres=gpu:1 -c10 --mem=100G", "--mem=700G":
                assert cluster.run(f"srun -n1 {options} sleep 2").ok
            assert wait_until(lambda: cluster.run("sacct -aXnP -o State").text.count("COMPLETED") == 3, 30)
            yield cluster


def shell(script, **more):
    subprocess.run(["sh", "-ec", SUDO + script], check=True, timeout=1200, **more)


def readme_install_lines():
    return blocks(section("README.md", "Use it"), "sh")[0]


def follow_the_readme_and_go_back(cluster, programs, remove):
    """`cluster` runs without partcap, which is installed. `remove` takes it off the machine."""
    text = section("README.md", "Use it")
    *up_to_dry_run, report, enforce = examples(text)
    conf, policy = cluster.dir / "slurm.conf", cluster.dir / "partcap.json"
    own_conf = conf.read_text()
    old = [queued(cluster, "-t30 -w n1 --mem=400G")]
    wait_to_run(cluster, *old)

    conf.write_text(own_conf + re.search(r"Add `(.*?)` to `slurm.conf`", text)[1] + "\n")
    printed = follow(cluster, up_to_dry_run, programs)
    assert "GPUs that were free while a job waited for them" in printed
    assert "Does the share hold?" in printed and "wrapper-missing" not in printed
    old.append(queued(cluster, "-t30 -w n1 --mem=300G"))
    wait_to_run(cluster, *old)
    assert re.search(rf"gpu_nodes .* n1 +{old[1]} +dry-run", follow(cluster, [report], programs))

    follow(cluster, [enforce], programs)
    over_the_share = queued(cluster, "-t30 -w n1 --mem=100G")
    gpu_job = queued(cluster, "-t30 -w n1 --gres=gpu:1 --mem=100G")
    wait_to_run(cluster, gpu_job)
    assert still_wait(cluster, over_the_share)

    off = re.search(r'To go back, set `(.*?)`', text)[1]
    cluster.write_policy(policy.read_text().replace('"mode": "enforce"', off))
    # A new policy is no event for Slurm, which would try the job again only after sched_interval.
    wait_for_backfill(cluster)
    wait_to_run(cluster, over_the_share)
    waiting = queued(cluster, "-t30 -w n1 --mem=400G")
    conf.write_text(own_conf)
    cluster.restart_controller()
    remove()
    assert not Path(programs, "partcap").exists()
    cluster.restart_controller()
    assert jobs_in(cluster, "R") == {*old, over_the_share, gpu_job}
    cluster.cancel(old[0])
    wait_to_run(cluster, waiting)
