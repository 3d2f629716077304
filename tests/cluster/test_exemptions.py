# SPDX-License-Identifier: GPL-2.0-or-later
"""Exemptions and federation, with a real slurmdbd."""
import time

import pytest

from accounting import Accounting
from sites import load_site
from throwaway import wait_until

BIG = "-H --mem=700G"


def exempting(*exemptions):
    return {**load_site("nomax")[1], "exemptions": [{"reason": "a deadline", **one} for one in exemptions]}


@pytest.fixture(scope="module")
def accounting():
    with Accounting() as started:
        yield started


def manage(cluster, command):
    done = cluster.run(f"sacctmgr -i {command}", "root")
    assert done.ok or "lready" in done.text or "Nothing" in done.text, done.text


def test_a_job_is_exempt_by_its_owner_and_never_by_who_submits_it(start, route):
    cluster = start("nomax", route, exempting({"users": ["root", "alice"]}))
    assert wait_until(lambda: cluster.sbatch(BIG).ok)
    assert "code=exempt partition=cpu uid=4001" in cluster.log and "a deadline" in cluster.log
    assert "memory-over-share" in cluster.sbatch(f"{BIG} --uid=bob", user="root").text
    cluster.write_policy(exempting({"groups": "users"}, {"users": "alice", "expires": "2020-01-01"}))
    assert wait_until(lambda: cluster.sbatch(BIG, user="bob").ok)
    assert not cluster.sbatch(BIG).ok


def test_leaving_an_exempt_reservation_is_judged_again(start, route):
    cluster = start("nomax", route, exempting({"reservations": "talk"}))
    time.sleep(1.1 * (route == "lua"))  # Lua misses a reservation of the second in which slurmctld started.
    assert cluster.run("scontrol create reservation ReservationName=talk Nodes=n1 StartTime=now Duration=60 "
                       "Users=alice", "root").ok
    job = cluster.sbatch(f"{BIG} --reservation=talk").job
    assert not cluster.run(f"scontrol update JobId={job} ReservationName=").ok
    assert not cluster.sbatch(f"{BIG} --reservation=talk", user="bob").ok
    assert cluster.job(job)["Reservation"] == "talk"


def test_an_account_or_qos_counts_only_where_slurm_checks_it(start, route, accounting):
    policy = exempting({"accounts": "vip"}, {"qos": "rush"})
    lax = start("nomax", route, policy)
    assert not lax.sbatch(f"{BIG} -A vip").ok and "[exemption-ignored]" in lax.log
    cluster = start("nomax", route, policy,
                    f"{accounting.settings}AccountingStorageEnforce=associations,qos\n",
                    name=f"strict{route}")
    for command in ("add qos rush", f"add account vip,plain cluster={cluster.name}",
                    f"add user alice account=vip,plain defaultaccount=vip "
                    f"cluster={cluster.name} qos=normal,rush",
                    f"add user bob account=plain cluster={cluster.name}"):
        manage(cluster, command)
    assert wait_until(lambda: cluster.sbatch("-H", user="bob").ok)
    for claim in ("-A vip", "-q rush", ""):
        assert not cluster.sbatch(f"{BIG} {claim}", user="bob").ok
    assert not cluster.sbatch(f"{BIG} -A plain").ok
    for claim, update in (("", "Account=plain"), ("-A VIP", "Account=plain"),
                          ("-A plain -q rush", "QOS=normal")):
        done = cluster.sbatch(f"{BIG} {claim}")
        assert done.ok, done.text
        assert not cluster.run(f"scontrol update JobId={done.job} {update}").ok


def test_each_cluster_of_a_federation_judges_for_itself_and_once(start, route, accounting):
    """A sibling gets the job again, from root."""
    def member(name, memory):
        policy = {"partitions": {"cpu": {"share": {"cpus": 152, "memory": memory}}},
                  "exemptions": [{"users": 0, "reason": "a sibling submits as root"}]}
        return start("nomax", route, policy, accounting.settings, name=f"{name}{route}")

    wide, narrow = member("wide", "608G"), member("narrow", "304G")
    manage(wide, f"add federation both{route} clusters={wide.name},{narrow.name}")
    assert wait_until(lambda: all("Sibling" in one.run("scontrol show federation").text for one
                                  in (wide, narrow)))
    job = wide.sbatch("--begin=now+3600 -n1 --mem=100G").job

    def local(cluster):
        return cluster.run(f"scontrol --local show job {job}", "root").text

    assert wait_until(lambda: "CPUs/Task" in local(narrow), 30)
    for cluster, cpus in ((wide, 25), (narrow, 49)):
        assert f"CPUs/Task={cpus}" in local(cluster) and local(cluster).count("partcap:") == 1
    assert wide.sbatch("--begin=now+3600 --mem=400G").ok
    assert wait_until(lambda: "verdict=reject code=memory-over-share partition=cpu uid=4001" in narrow.log)
