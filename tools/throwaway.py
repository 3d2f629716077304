# SPDX-License-Identifier: GPL-2.0-or-later
"""A real Slurm cluster that lasts for one `with` block. Runs only inside tools/sandbox."""
from __future__ import annotations

import glob
import itertools
import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Mapping, Sequence

BUILD = Path("/build")
USERS = {"root": 0, "alice": 4001, "bob": 4002}
WITH_BACKUP = ("SlurmctldHost=localhost(127.0.0.1)\nSlurmctldHost=backup(127.0.0.2)\n"
               "CommunicationParameters=NoCtldInAddrAny\n")
_numbers = itertools.count()


def release() -> int:
    """The installed Slurm's release: 2205 for 22.05."""
    found = re.search(r"(\d+)\.(\d+)", subprocess.getoutput("slurmctld -V"))
    assert found, "slurmctld is not installed"
    return int(found[1] + found[2])


def wait_until(condition: Callable[[], object], seconds: float = 15, pause: float = 0) -> bool:
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        if waited > seconds:
            return False
        # Most conditions run a command, so a long wait asks less often.
        time.sleep(pause or min(0.005 + waited / 4, 0.1))
    return True


def expand(names: str) -> list[str]:
    """n[1-2,4],m1 as a list."""
    result = []
    for prefix, ranges in re.findall(r"([^,\[]+)(?:\[([^\]]*)\])?", names):
        for first, _, last in (part.partition("-") for part in ranges.split(",")):
            numbers = range(int(first), int(last or first) + 1) if first else []
            result += [f"{prefix}{n:0{len(first)}}" for n in numbers] or [prefix]
    return result


@dataclass(frozen=True)
class Result:
    status: int
    text: str

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def job(self) -> str | None:
        found = re.search(r"(?:batch job|Granted job allocation) (\d+)", self.text)
        return found[1] if found else None


@dataclass(frozen=True)
class Holding:
    """What one job holds of one node."""

    job: str
    partition: str
    node: str
    cpus: int
    memory_mb: int
    gpus: int
    gres: str


class Cluster:
    """`conf` has the NodeName and PartitionName lines, and any setting to override.

    `route` is plugin, lua, both or None. `files` are written beside slurm.conf. The plugin
    loads the wrapper by itself. With `wrapper`, its folder comes first in PluginDir instead; on the
    other routes that is the default for a policy with gpu_nodes or exact totals.
    """

    def __init__(self, conf: str, policy: object = None, route: str | None = "plugin",
                 files: Mapping[str, str] | None = None, name: str = "lab",
                 plugins: Path = BUILD, wrapper: bool | None = None) -> None:
        assert Path("/run/munge/key").exists(), "run this through tools/sandbox"
        number = next(_numbers)
        if wrapper is None:
            text = policy if isinstance(policy, str) else json.dumps(policy)
            wrapper = route in ("lua", None) and ('"gpu_nodes"' in text or '"exact"' in text)
        self.name, self.route, self.plugins, self.wrapper = name, route, plugins, wrapper
        self.dir = Path(f"/run/cluster{number}")
        self.out = self.dir / "out"
        self.port = 10000 + number % 200 * 100
        self.nodes: list[str] = []
        self.env = {**os.environ, "SLURM_CONF": str(self.dir / "slurm.conf")}
        self.daemons: list[subprocess.Popen[bytes]] = []
        for folder in ("state", "out", "dev"):
            (self.dir / folder).mkdir(parents=True)
        self.out.chmod(0o1777)
        for minor in range(64):
            os.mknod(self.dir / f"dev/gpu{minor}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        self.configure(conf)
        if release() >= 2400:
            (self.dir / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        if route in ("lua", "both"):
            shutil.copy("/src/lua/job_submit.lua", self.dir)
            self.env["LUA_PATH"] = f"{BUILD}/lua/5.1/?.lua;;"
        for file, text in (files or {}).items():
            (self.dir / file).write_text(text.replace("{dir}", str(self.dir)))
        if policy is not None:
            self.write_policy(policy, wait=False)

    def _settings(self) -> dict[str, str]:
        settings = dict(
            ClusterName=self.name, SlurmctldHost="localhost(127.0.0.1)", SlurmUser="root",
            SlurmctldPort=str(self.port), StateSaveLocation=f"{self.dir}/state",
            SlurmdSpoolDir=f"{self.dir}/spool-%n", SlurmctldPidFile=f"{self.dir}/slurmctld.pid",
            SlurmdPidFile=f"{self.dir}/%n.pid", SlurmctldLogFile=f"{self.dir}/slurmctld.log",
            SlurmdLogFile=f"{self.dir}/%n.log", ProctrackType="proctrack/linuxproc",
            TaskPlugin="task/none", MpiDefault="none", MailProg="/bin/true", KillWait="1",
            SelectType="select/cons_tres", SelectTypeParameters="CR_Core_Memory", GresTypes="gpu",
            SlurmdParameters="config_overrides", ReturnToService="2",
            SchedulerParameters="batch_sched_delay=0,sched_min_interval=0,bf_interval=1",
            PluginDir=f"{self.plugins}/select:" * self.wrapper
            + f"{self.plugins}:{glob.glob('/usr/lib/*/slurm-wlm')[0]}")
        if self.route:
            routes = {"plugin": "partcap", "lua": "lua", "both": "lua,partcap"}
            settings["JobSubmitPlugins"] = routes[self.route]
        return settings

    def _gres_lines(self, node: str, gres: str, cores: Sequence[str]) -> Iterator[str]:
        """GPUs are dealt out in turn to the ranges in `cores`, if there are any."""
        device = 0
        for name, *kind, count in (item.split(":") for item in gres.split(",")):
            line = f"NodeName={node} Name={name}" + "".join(f" Type={k}" for k in kind)
            if name == "gpu":
                files = [f"{self.dir}/dev/gpu{device + i}" for i in range(int(count))]
                if cores:
                    yield from (f"{line} File={file} Cores={cores[i * len(cores) // len(files)]}"
                                for i, file in enumerate(files))
                else:
                    yield f"{line} File={','.join(files)}"
                device += int(count)
            elif name in ("shard", "mps"):
                yield f"{line} Count={count}"
            else:
                yield f"{line} Count={count} Flags=CountOnly" + ",Explicit" * (release() > 2205)

    def configure(self, conf: str) -> None:
        """Writes slurm.conf and gres.conf. Every node is a slurmd on loopback.

        A node's line that ends in "# GPUs by socket" binds them to its sockets.
        """
        lines = [f"{key}={value}" for key, value in self._settings().items()
                 if not re.search(rf"(?mi)^\s*{key}=", conf)]
        gres: list[str] = []
        self.nodes = []
        for line in map(str.strip, conf.replace("{dir}", str(self.dir)).splitlines()):
            found = re.match(r"NodeName=(\S+)(.*)", line)
            if not found:
                lines.append(line)
                continue
            bound = re.search(r"Sockets=(\d+) CoresPerSocket=(\d+).* # GPUs by socket", line)
            sockets, each = map(int, bound.groups()) if bound else (0, 0)
            cores = [f"{socket * each}-{socket * each + each - 1}" for socket in range(sockets)]
            for node in expand(found[1]):
                self.nodes.append(node)
                lines.append(f"NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 "
                             f"Port={self.port + len(self.nodes)}{found[2]}")
                for given in re.findall(r"\bGres=(\S+)", line):
                    gres += self._gres_lines(node, given, cores)
        (self.dir / "slurm.conf").write_text("\n".join(lines) + "\n")
        (self.dir / "gres.conf").write_text("\n".join(gres) + "\n")

    def write_policy(self, policy: object, wait: bool = True) -> None:
        """`policy` is text, or data to which a version and a decision log are added."""
        if isinstance(policy, dict):
            log = str(self.dir / "decisions.jsonl")
            policy = json.dumps({"version": 1, "decision_log": log, **policy})
        (self.dir / "partcap.json").write_text(str(policy))
        time.sleep(0.25 if wait else 0)

    def spawn(self, *command: str, user: str = "root") -> None:
        self.daemons.append(subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL,
                                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                             user=USERS[user], group=USERS[user], extra_groups=[]))

    def _wait_for_start(self, name: str, is_up: Callable[[], bool]) -> None:
        daemon = self.daemons[-1]
        if not wait_until(lambda: daemon.poll() is not None or is_up()) or daemon.poll() is not None:
            raise RuntimeError(f"{name} did not start:\n{self.log[-2000:]}")

    def start_controller(self) -> None:
        self.spawn("slurmctld", "-D", "-i")
        self._wait_for_start("slurmctld", lambda: "Running as primary" in self.log.split(" started on ")[-1]
                             and " is UP" in self.run("scontrol ping", "root").text)

    def start_backup(self) -> None:
        """Needs WITH_BACKUP in the cluster's lines. It has a host name and a pid file of its own."""
        conf = (self.dir / "slurm.conf").read_text().replace("slurmctld.pid", "backup.pid")
        # Slurm takes "localhost" for the name of the host that it runs on.
        (self.dir / "backup.conf").write_text(conf.replace("SlurmctldHost=localhost",
                                                           "SlurmctldHost=primary"))
        (self.dir / "hosts").write_text("127.0.0.1 localhost\n127.0.0.2 backup\n")
        self.spawn("unshare", "--uts", "--mount", "--propagation=unchanged", "sh", "-ec",
                   f"hostname backup; mount --bind {self.dir}/hosts /etc/hosts; "
                   f"SLURM_CONF={self.dir}/backup.conf exec slurmctld -D")
        self._wait_for_start("the backup",
                             lambda: "at backup is UP" in self.run("scontrol ping", "root").text)

    def start_node(self, node: str, *options: str) -> None:
        (self.dir / f"spool-{node}").mkdir(exist_ok=True)
        self.spawn("slurmd", "-D", "-N", node, *options)

    def stop_daemons(self, name: str = "") -> None:
        """Kills this cluster's processes, or those of that name, wherever they have forked to."""
        mark = f"SLURM_CONF={self.dir}/".encode()
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (mark in (process / "environ").read_bytes()
                        and (not name or (process / "comm").read_text().strip() == name)):
                    os.kill(int(process.name), 9)
            except OSError:
                continue
        self.daemons = [daemon for daemon in self.daemons if daemon.poll() is None]

    def restart_controller(self) -> None:
        self.run("scontrol shutdown slurmctld", "root")
        wait_until(lambda: not (self.dir / "slurmctld.pid").exists(), 10)
        self.stop_daemons("slurmctld")
        with open(self.dir / "slurmctld.log", "a") as log:
            log.write("[throwaway] to be started on its saved state\n")
        self.start_controller()
        self.wait_for_nodes()
        # A node with jobs shows as mixed at once, but gets no new one until it has registered again.
        show = f"scontrol show node {','.join(self.nodes)}"
        if not wait_until(lambda: "SlurmdStartTime=None" not in self.run(show, "root").text, 40):
            raise RuntimeError(f"the nodes did not register:\n{self.log[-2000:]}")

    def wait_for_nodes(self) -> None:
        def ready() -> bool:
            states = self.run("sinfo -ahN -o '%N %t'", "root").text
            return set(re.findall(r"(?m)^(\S+) (?:idle|mix|alloc)-?$", states)) >= set(self.nodes)
        if not wait_until(ready):
            raise RuntimeError(f"the nodes did not come up:\n{self.log[-2000:]}")

    def snapshot(self) -> None:
        done = self.run(f"{BUILD}/partcap snapshot {self.dir}/partcap.cluster.json", "root")
        assert done.ok, done.text
        time.sleep(0.11)  # The hooks look at the file ten times a second.

    def __enter__(self) -> Cluster:
        try:
            self.start_controller()
            for node in self.nodes:
                self.start_node(node)
            self.wait_for_nodes()
            if self.route in ("lua", "both"):
                self.snapshot()
        except BaseException:
            self.stop_daemons()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_daemons()
        for daemon in self.daemons:
            daemon.wait(10)

    @property
    def log(self) -> str:
        file = self.dir / "slurmctld.log"
        return file.read_text(errors="replace") if file.exists() else ""

    def decisions(self) -> list[dict[str, object]]:
        file = self.dir / "decisions.jsonl"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def run(self, command: str | Sequence[str], user: str = "alice", seconds: float = 20,
            stdin: str = "") -> Result:
        words = shlex.split(command) if isinstance(command, str) else list(command)
        # Python can use vfork only where it changes no identity.
        uid = USERS[user] or None
        try:
            done = subprocess.run(words, env=self.env, cwd=self.out, user=uid, group=uid,
                                  extra_groups=[] if uid else None, input=stdin, text=True,
                                  errors="replace", stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, timeout=seconds, check=False)
        except subprocess.TimeoutExpired as late:
            return Result(124, f"{(late.stdout or b'').decode()}timed out")
        return Result(done.returncode, done.stdout.strip())

    def sbatch(self, options: str, script: str = "exec sleep 300", user: str = "alice") -> Result:
        return self.run(["sbatch", *shlex.split(options), "--wrap", script], user)

    def allocate(self, options: str, user: str = "alice") -> Result:
        """Starts a job that runs nothing, now or never."""
        return self.run(f"salloc --no-shell --immediate {options}", user)

    def job(self, job: str | None) -> dict[str, str]:
        text = self.run(f"scontrol show job {job}", "root").text
        fields = dict(re.findall(r"(?:^|\s)([\w/:]+)=(\S*)", text))
        fields.update(re.findall(r"(?m)^ +(AdminComment|SystemComment)=(.*?) *$", text))
        return fields

    def state(self, job: str | None) -> str:
        return self.job(job).get("JobState", "")

    def holdings(self, job: str | None = None) -> list[Holding]:
        shown = self.run(f"scontrol -d show job {job or ''}", "root")
        assert shown.ok, f"slurmctld does not answer: {shown.text}"
        result = []
        for text in shown.text.split("\n\n"):
            head = re.search(r"(?s)JobId=(\d+).*JobState=(?:RUNNING|CONFIGURING).*? Partition=(\S+)", text)
            if not head or job not in (None, head[1]):
                continue
            for nodes, ids, memory, gres in re.findall(
                    r" Nodes=(\S+) CPU_IDs=(\S*) Mem=(\d+) GRES=(\S*)", text):
                cpus = len(expand(f"c[{ids}]")) if ids else 0
                gpus = sum(map(int, re.findall(r"(?:^|,)gpu(?::[^:(,]+)?:(\d+)(?=[(,]|$)", gres)))
                result += [Holding(head[1], head[2], node, cpus, int(memory), gpus, gres)
                           for node in expand(nodes)]
        return result

    def cancel(self, job: str | None = None) -> None:
        """Ends one job or all, and waits until what they held is free."""
        left = f"squeue -ah -o%i {'-tCG' if job else ''}"
        jobs = [job] if job else self.run("squeue -ah -o%A", "root").text.split()
        if jobs:
            self.run(["scancel", *jobs], "root")
        assert wait_until(lambda: not self.run(left, "root").text, 40), "jobs did not end"
