# SPDX-License-Identifier: GPL-2.0-or-later
"""The sites and recorded cases in tests/cases, and the promise as seen from outside."""
import collections
import json
from pathlib import Path

import pytest

from throwaway import BUILD, release

CASES = Path(__file__).parent.parent / "cases"
RELEASE = release()
RESOURCES = ("cpus", "memory_mb", "gpus")
ROUTES = [route for route, file in (("plugin", "job_submit_partcap.so"), ("lua", "lua/5.1/partcap/core.so"))
          if (BUILD / file).exists()]
needs_plugin = pytest.mark.skipif("plugin" not in ROUTES, reason="no source of this Slurm to build against")


def load_site(name):
    folder = CASES / "sites" / name
    return (folder / "site.conf").read_text(), json.loads((folder / "partcap.json").read_text())


def load_cases(file, site):
    cases = [json.loads(line) for line in (CASES / file).read_text().splitlines()]
    version = f"{RELEASE // 100}.{RELEASE % 100:02}"
    found = [case for case in cases if case["site"] == site
             and case.get("slurm", version).startswith(version)]
    assert found
    return found


def shares_of(site):
    """{partition: {resource: amount}} of a site whose shares are absolute."""
    shares = {}
    for name, rules in load_site(site)[1]["partitions"].items():
        share = shares[name] = dict(rules["share"])
        share["memory_mb"] = int(share.pop("memory").rstrip("G")) * 1024
    return shares


def totals(holdings):
    sums = collections.defaultdict(collections.Counter)
    for held in holdings:
        sums[held.partition, held.node].update({key: getattr(held, key) for key in RESOURCES})
    return sums


def breaches(holdings, shares):
    return {place: dict(total) for place, total in totals(holdings).items()
            if any(total[key] > limit for key, limit in shares.get(place[0], {}).items())}


def outside(footprint, holdings):
    return [(key, getattr(held, key), footprint[key]) for held in holdings for key in RESOURCES
            if not footprint[key]["least"] <= getattr(held, key) <= footprint[key]["most"]]


def unpaid(held, share):
    """The resources of which a job holds more than its CPUs pay for under ratio."""
    return [key for key in ("memory_mb", "gpus") if key in share and getattr(held, key)
            and getattr(held, key) * share["cpus"] >= held.cpus * (share[key] + 1)]
