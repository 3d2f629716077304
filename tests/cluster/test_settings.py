# SPDX-License-Identifier: GPL-2.0-or-later
"""Settings and options that change where Slurm places a job: the share holds, and a raised job starts."""
import re
from pathlib import Path

import pytest

from exact import must, started
from sites import RELEASE, breaches, needs_plugin
from test_meaning import held_by, suggestions
from throwaway import wait_until

NODES = "NodeName=n[1-2] Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=512000 Gres=gpu:a40:4"
SHARE = {"cpus": 48, "memory_mb": 192 * 1024}


def site(node="", partition=""):
    return (f"DefMemPerCPU=2000\n{NODES} {node}\n"
            + "".join(f"PartitionName={name} Nodes=ALL MaxCPUsPerNode=48 {partition}\n"
                      for name in ("stock", "cpu Default=YES")))


def policy(gpus=0):
    return {"partitions": {"cpu": {"share": {"cpus": 48, "memory": "192G", "gpus": gpus}}}}


def since(release):
    return pytest.mark.skipif(RELEASE < release, reason="this Slurm lacks the setting")


@pytest.mark.parametrize("node, partition, option", [("Features=a", "", "-C a*2"), ("", "MinNodes=2", "")])
def test_a_job_that_slurm_spreads_pays_for_its_memory_on_each_node(start, route, node, partition, option):
    cluster = start(site(node, partition), route, policy())
    done = cluster.allocate(f"-n4 --ntasks-per-node=4 -c8 --mem=128G {option}")
    assert len(cluster.holdings(done.job or started(cluster, f"{suggestions(done.text)[0]} {option}"))) == 2
    cluster.allocate("-N2 --ntasks-per-node=1 -c32 --mem=128G")
    assert not breaches(cluster.holdings(), {"cpu": SHARE})


@needs_plugin
@since(2405)
def test_a_segment_takes_no_more_gpus_than_the_share(start):
    cluster = start("TopologyPlugin=topology/block\n" + site("RestrictedCoresPerGPU=2 # GPUs by socket"),
                    "plugin", policy(gpus=2),
                    files={"topology.conf": "BlockName=b Nodes=n[1-2]\nBlockSizes=2\n"})
    options = "-N2 -n3 --gpus-per-task=1"
    done, nodes = held_by(cluster, f"{options} --segment=2")
    assert "With --segment" in done.text or max(node["gpus"] for node in nodes) <= 2, done.text
    assert max(node["gpus"] for node in held_by(cluster, options)[1]) == 2


@since(2405)
def test_restricted_cores_bring_no_more_gpus_than_the_share(start, route):
    nodes = "RestrictedCoresPerGPU=1 # GPUs by socket"
    conf = site(nodes).replace("CoresPerSocket=16", "CoresPerSocket=12") + "PartitionName=other Nodes=ALL\n"
    cluster = start(conf, route, policy(gpus=3))
    for name in "stock", "cpu":
        cluster.cancel(started(cluster, f"-p {name} -N2"))
    for options in "--gpus-per-socket=1 --sockets-per-node=2", "--gpus-per-task=1 --ntasks-per-socket=2":
        done = cluster.allocate(f"-N1 -n2 -c20 {options}")
        assert "every GPU of a node with restricted cores" in done.text
    options = "--gres=gpu:1 --cpus-per-gpu=14 --mem=1G"
    # With few other cores left, stock Slurm 24.11 takes restricted ones, and their GPUs.
    started(cluster, "-p other -w n1 -c16")
    if RELEASE == 2411:
        assert held_by(cluster, f"-p other -w n1 {options}")[1][0]["gpus"] > 1
    assert [node["gpus"] for node in held_by(cluster, f"-w n1 {options}")[1]] == [1]


@since(2405)
def test_a_socket_without_a_free_gpu_brings_no_more_gpus_than_the_share(start, route):
    conf = site("RestrictedCoresPerGPU=1 # GPUs by socket") + "PartitionName=other Nodes=ALL\n"
    cluster = start(conf, route, policy(gpus=2))
    cluster.cancel(started(cluster, "-N2"))
    other = started(cluster, "-p other -w n1 -c4 --gres=gpu:2")
    options = "-w n1 -c18 --gres=gpu:1 --mem=1G"
    if RELEASE == 2411:
        assert held_by(cluster, f"-p other {options}")[1][0]["gpus"] == 2
    started(cluster, options)
    cluster.cancel(other)
    cluster.allocate(options)
    assert not breaches(cluster.holdings(), {"cpu": {**SHARE, "gpus": 2}})


@pytest.mark.parametrize("partition, options", [("MinNodes=2", ""), ("", "-C a*2 -n2")])
def test_added_nodes_leave_no_node_of_a_plane_without_a_task(start, route, partition, options):
    cluster = start(site("Features=a", partition), route, policy())
    done, nodes = held_by(cluster, f"-w n1 -c1 --mem=100G -mplane=3 -O {options}")
    assert max(node["cpus"] for node in nodes) <= 26 if nodes else "partcap" in done.text, done.text


@pytest.mark.parametrize("options", [
    pytest.param("-N1-3 -n4 -c3 -mplane=2 --mem=9G --mincpus=4", marks=since(2411)),
    pytest.param("-N1-3 -n3 -c1 -mplane=2", marks=since(2411)),
    pytest.param("-N1-2 -n2 -c2 --mem=60G", marks=since(2411)),
    "-N1 -n2 -c2 --mem=60G --mincpus=4",
    "-N2 -n4 -c2 --mem=60G --mincpus=4 --gres=gpu:1",
    "-N1-2 -n2 --mem=150G --gres=gpu:1"])
def test_an_overcommitted_job_starts_within_the_share(start, route, options):
    cluster = start(site().replace("n[1-2]", "n[1-3]"), route, policy(gpus=2))
    assert held_by(cluster, f"-p stock -O {options}")[1]
    started(cluster, f"-O {options}")
    assert not breaches(cluster.holdings(), {"cpu": {**SHARE, "gpus": 2}})


@needs_plugin
@pytest.mark.parametrize("options, fields", [
    ("-N1 -c5 --mem=9G", "NumCPUs=40 TasksPerNode=2"),
    ("-N1-3 -c1 --mem=9G", "NumNodes=1 TasksPerNode=1")])
def test_half_an_update_leaves_a_task_on_the_only_node_of_a_plane(start, options, fields):
    cluster = start(site(), "plugin", policy())
    job = cluster.sbatch(f"-H -O -mplane=2 {options}").job
    # Only an admin may set TasksPerNode; Slurm keeps the fields before it.
    assert not cluster.run(f"scontrol update JobId={job} {fields}").ok
    assert cluster.run(f"scontrol release {job}").ok
    assert wait_until(cluster.holdings)
    assert not breaches(cluster.holdings(), {"cpu": SHARE})


def assert_starts_or_offers_what_does(cluster, options):
    assert held_by(cluster, f"-p stock {options}")[1]
    done, nodes = held_by(cluster, options)
    offers = suggestions(done.text)
    assert nodes or offers, done.text
    kept = " ".join(re.findall(r"--reservation=\S+", options))
    assert not [offer for offer in offers if not held_by(cluster, f"{kept} {offer}")[1]], done.text


@pytest.mark.parametrize("node, partition", [
    pytest.param("", "MaxCPUsPerSocket=16", marks=since(2302)),
    pytest.param("RestrictedCoresPerGPU=4 # GPUs by socket", "", marks=since(2405)),
    ("CoreSpecCount=14", "")])
def test_no_job_is_raised_past_the_cores_that_it_can_have(start, route, node, partition):
    cluster = start(site(node, partition), route, policy())
    for name in "stock", "cpu":
        # Until it has run a job, Slurm 24.11 counts all cores that a partition cannot have against its caps.
        assert held_by(cluster, f"-p {name}")[1]
    assert_starts_or_offers_what_does(cluster, "--mem=180G")


@needs_plugin
def test_no_job_is_raised_past_its_reservation(start):
    cluster = start(site(), "plugin", policy())
    for name in "stock", "cpu":
        assert held_by(cluster, f"-p {name}")[1]
    must(cluster, "scontrol create reservation ReservationName=r StartTime=now Duration=10 Users=alice "
                  "Nodes=n1 CoreCnt=4")
    assert_starts_or_offers_what_does(cluster, "--reservation=r --mem=100G")
    assert "its reservation allows only 8 CPUs" in cluster.sbatch("--reservation=r --mem=100G").text


def test_suggestions_keep_to_max_nodes_and_specialised_cores(start, route):
    cluster = start("DefMemPerCPU=4096\n"
                    "PartitionName=cpu Default=YES Nodes=ALL MaxCPUsPerNode=152 MaxNodes=1\n"
                    "NodeName=n[1-2] Sockets=2 CoresPerSocket=48 ThreadsPerCore=2 RealMemory=1031530 "
                    "CoreSpecCount=4\n", route,
                    {"partitions": {"cpu": {"share": {"cpus": 152, "memory": "608G"}}}})
    told = cluster.sbatch("--mem=700G").text
    assert len(suggestions(told)) == 1 and held_by(cluster, suggestions(told)[0])[1], told


@needs_plugin
def test_the_list_of_fields_has_each_one_of_this_slurm():
    header = next(Path("/usr/src/slurm/slurm").glob("slurm.h*")).read_text()
    struct = re.search(r"(?s)typedef struct job_descriptor \{(.*?)\} job_desc_msg_t;", header)[1]
    fields = set(re.findall(r"(\w+);", re.sub(r"(?s)/\*.*?\*/", "", struct)))
    listed = set(re.findall(r"`(\w+)`", Path("lib/limits/footprint/FIELDS.md").read_text()))
    assert len(fields) > 100 and not fields - listed
