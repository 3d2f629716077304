# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes histories as sacct does. Times are hours from the start of a day."""
COLUMNS = ("JobID Partition QOS Submit Eligible Start End Reason NodeList ReqTRES AllocTRES Reservation "
           "SubmitLine").split()


def job(node, hours, cpus, gigabytes, gpus=0, partition="cpu", gpu_type=None, **more):
    """`hours` is (start, end), or (submit, start, end). With no node, it was cancelled at its start."""
    submit, start, end = (1772323200 + int(3600 * hour) for hour in (hours[0], *hours[-2:]))
    tres = f"cpu={cpus},mem={gigabytes}G,node=1" + f",gres/gpu={gpus}" * bool(gpus)
    tres += f",gres/gpu:{gpu_type}={gpus}" * bool(gpu_type)
    ran = {"Start": start, "End": end, "NodeList": node, "AllocTRES": tres}
    return {"Partition": partition, "Submit": submit, "Eligible": submit, "Reason": "None", "ReqTRES": tres,
            **(ran if node else {"Start": "None", "End": start, "NodeList": "None assigned"}), **more}


def sacct(*jobs, without=()):
    columns = [column for column in COLUMNS if column not in without]
    rows = [[str({"JobID": number, **one}.get(column, "")) for column in columns]
            for number, one in enumerate(jobs, 1)]
    return "".join("|".join(row) + "\n" for row in [columns, *rows])
