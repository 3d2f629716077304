# SPDX-License-Identifier: GPL-2.0-or-later
"""A real slurmdbd with its MariaDB, for one `with` block. Runs only inside tools/sandbox."""
from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from throwaway import wait_until

PORT = 6819


class Accounting:
    """Add `settings` to a cluster's slurm.conf lines."""

    settings = ("AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=127.0.0.1\n"
                f"AccountingStoragePort={PORT}\n")

    def __init__(self) -> None:
        assert Path("/run/munge/key").exists(), "run this through tools/sandbox"
        self.dir = Path(tempfile.mkdtemp(prefix="accounting", dir="/run"))
        self.daemons: list[subprocess.Popen[bytes]] = []

    def _start(self, log: str, ready: str, *command: str) -> None:
        file = self.dir / log
        with open(file, "wb") as output:
            self.daemons.append(subprocess.Popen(
                command, env={**os.environ, "SLURM_CONF": f"{self.dir}/slurm.conf"},
                stdin=subprocess.DEVNULL, stdout=output, stderr=output))
        if not wait_until(lambda: ready in file.read_text(), 60):
            raise RuntimeError(f"{command[0]} did not start:\n{file.read_text()[-2000:]}")

    def __enter__(self) -> Accounting:
        conf = self.dir / "slurmdbd.conf"
        conf.write_text(f"DbdHost=localhost\nDbdAddr=127.0.0.1\nDbdPort={PORT}\nSlurmUser=root\n"
                        f"PidFile={self.dir}/slurmdbd.pid\nStorageType=accounting_storage/mysql\n"
                        "StorageHost=127.0.0.1\nStorageUser=root\nDebugLevel=info\n")
        conf.chmod(0o600)
        # Where slurmdbd has to create its database, libmariadb 11.8 fails every query afterwards.
        (self.dir / "start.sql").write_text("CREATE DATABASE slurm_acct_db;\n")
        options = ["--no-defaults", "--user=root", f"--datadir={self.dir}/data", "--innodb-log-file-size=8M"]
        try:
            subprocess.run(["mariadb-install-db", *options, "--skip-test-db"], check=True,
                           capture_output=True)
            self._start("mariadb.log", "ready for connections", "mariadbd", *options, "--skip-grant-tables",
                        "--bind-address=127.0.0.1", f"--socket={self.dir}/socket",
                        f"--init-file={self.dir}/start.sql")
            self._start("slurmdbd.log", " started", "slurmdbd", "-D")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()
        shutil.rmtree(self.dir)
