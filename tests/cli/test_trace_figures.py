# SPDX-License-Identifier: GPL-2.0-or-later
"""The parts of `make headline` that need no Slurm, on a made-up trace."""
from xml.etree import ElementTree

import pytest

import openb
from made_up_trace import write_trace
from openb import DAY, HOUR, Job, Node
from trace_figures import Outcome, fill_figures, overfull_node, queue_figures
from trace_report import Result, chart, table


def test_a_fill_asks_for_130_percent_of_the_gpus_and_a_queue_for_its_load(tmp_path):
    file = write_trace(tmp_path)
    nodes = openb.read_nodes(tmp_path, 2)
    assert nodes == [Node(32, 131072, 2)] * 2
    jobs = openb.draw_fill(file, nodes, 1)
    assert sum(job.gpu_parts for job in jobs[:-1]) < 520 <= sum(job.gpu_parts for job in jobs)
    assert jobs == openb.draw_fill(file, nodes, 1) != openb.draw_fill(file, nodes, 2)
    jobs = openb.draw_queue(file, nodes, 1, (0.5, 0.25), 20)
    assert {(job.gpu_parts, job.run, job.limit) for job in jobs} == {(0, 6 * HOUR, 12 * HOUR),
                                                                     (100, 8 * HOUR, DAY)}
    assert sum(job.run for job in jobs if job.gpu_parts) / (4 * 20 * DAY) == pytest.approx(0.5, 0.02)
    assert sum(job.cpus * job.run for job in jobs if not job.gpu_parts) / (64 * 20 * DAY) == pytest.approx(
        0.25, 0.02)


@pytest.mark.parametrize("old, new, cause", [("cpu_milli", "cpu", "has no column 'cpu_milli'"),
                                             ("28000", "28k", "line 4: .*'28k'"),
                                             (",0,0,", ",1,1000,", "tasks with GPUs and without")])
def test_a_wrong_file_is_named(tmp_path, old, new, cause):
    file = write_trace(tmp_path)
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(openb.TraceError, match=f"{file.name}.*{cause}"):
        openb.draw_fill(file, openb.read_nodes(tmp_path, 1), 1)


def test_the_figures_count_what_ran_and_what_waited():
    nodes = [Node(10, 1000, 2)]
    outcomes = [Outcome(Job(0, 2 * HOUR, DAY, 1, 1, 200), 0),
                Outcome(Job(HOUR, 6 * HOUR, DAY, 1, 1, 100), 2 * HOUR),
                Outcome(Job(2 * HOUR, HOUR, DAY, 5, 1, 0), 2 * HOUR),
                Outcome(Job(HOUR, HOUR, DAY, 3, 1, 0), None),
                Outcome(Job(HOUR, HOUR, DAY, 2, 1, 0), None, refused=True)]
    assert list(queue_figures(nodes, outcomes, 3 * HOUR).values()) == [75, 60, 36, 25, 60, 20]
    assert list(fill_figures(nodes, outcomes[1:]).values()) == [50, 50, 20]


@pytest.mark.parametrize("start, node, overfull", [(HOUR, 1, None), (HOUR - 1, 0, None), (HOUR - 1, 1, 1)])
def test_a_gpu_that_is_given_twice_is_found(start, node, overfull):
    outcomes = [Outcome(Job(0, HOUR, DAY, 1, 1, 100), 0, node=1),
                Outcome(Job(0, HOUR, DAY, 1, 1, 1), start, node=node)]
    assert overfull_node([Node(10, 1000, 1)] * 2, outcomes) == overfull


def test_the_table_and_the_drawing_give_the_mean_and_the_spread():
    result = Result("A & B", {"stock": [{"use, %": 40}, {"use, %": 60}], "partcap": [{"use, %": 100}] * 2})
    assert "| stock | 50.0 (40.0 to 60.0) |\n| partcap | 100.0 |" in table(result)
    drawing = ElementTree.fromstring(chart([result], "credit"))
    half, whole = (float(bar.get("width")) for bar in drawing.findall("{*}rect")[1:])
    assert whole == 2 * half and {"A & B", "50.0", "credit"} <= set(drawing.itertext())
