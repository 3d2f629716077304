# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the built command on files. Needs no root, daemon or network."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from examples import POLICY, snapshot

COMMAND = Path(os.environ.get("PARTCAP_BUILD", "build")).resolve() / "partcap"


class Site:
    """A policy and a snapshot in a folder, and the command pointed at them."""

    def __init__(self, folder):
        self.folder = folder
        self.command = COMMAND
        self.env = {"PATH": os.environ["PATH"], "TZ": "UTC", "SLURM_CONF": str(folder / "slurm.conf")}
        self.set(POLICY, snapshot())

    def write(self, name, content):
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content)
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def set(self, policy=None, cluster=None):
        if policy is not None:
            self.write("policy.json", policy if isinstance(policy, str) else {"version": 1, **policy})
        if cluster is not None:
            self.write("cluster.json", cluster)
        return self

    def bare(self, *words, stdin=""):
        done = subprocess.run([COMMAND, *words], cwd=self.folder, env=self.env, input=stdin, text=True,
                              errors="replace", capture_output=True, timeout=60, check=False)
        # A sanitizer exits with 1, as a finding does.
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        return done

    def run(self, command, *words, **more):
        policy = [] if command == "init" else ["--policy", "policy.json"]
        return self.bare(command, *policy, "--cluster", "cluster.json", *words, **more)

    def json(self, command, *words, status=None, **more):
        done = self.run(command, "--json", *words, **more)
        assert done.returncode in ((0, 1) if status is None else (status,)), done.stderr + done.stdout
        return json.loads(done.stdout)

    def refusal(self, command, *words):
        """The one line with which the command gives up."""
        done = self.run(command, *words)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
        return done.stderr


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
