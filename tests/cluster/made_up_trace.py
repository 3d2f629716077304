# SPDX-License-Identifier: GPL-2.0-or-later
"""A few nodes and tasks in the format of the openb trace."""
from openb import COMPLETE_FROM, HOUR, NODE_FILE, task_file

# A CPU task leaves a node of 32 CPUs too few for a GPU task.
TASKS = [("8000,1024,1,1000", 8 * HOUR), ("8000,1024,1,500", 8 * HOUR), ("28000,1024,0,0", 6 * HOUR)]


def write_trace(folder):
    (folder / NODE_FILE).write_text("sn,cpu_milli,memory_mib,gpu,model\n" + "node,32000,131072,2,T4\n" * 4)
    file = folder / task_file("default")
    file.write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time\n"
                    + "".join(f"task,{size},{COMPLETE_FROM},{COMPLETE_FROM + run},{COMPLETE_FROM}\n"
                              for size, run in TASKS))
    return file
