# SPDX-License-Identifier: GPL-2.0-or-later
"""A slurmctld with more nodes than this machine could run a slurmd for."""
from throwaway import Cluster, wait_until

# Jobs on cloud nodes that never boot hold their allocations, and need no slurmd.
NEVER_BOOT = """
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=30000
ResumeTimeout=30000
ResumeRate=0
"""


class Controller(Cluster):
    """A cluster with no slurmd. One of 10,000 nodes can be slow to start."""

    def start_controller(self) -> None:
        self.spawn("slurmctld", "-D", "-i")
        assert wait_until(lambda: "Running as primary" in self.log
                          and " is UP" in self.run("scontrol ping", "root").text, 300), self.log[-2000:]

    def wait_for_nodes(self) -> None:
        pass
