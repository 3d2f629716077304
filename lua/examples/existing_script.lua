-- SPDX-License-Identifier: GPL-2.0-or-later
-- partcap added to a script that a site already has: three lines, each marked.
local partcap = require("partcap") -- added

function slurm_job_submit(job_desc, part_list, submit_uid)
    if job_desc.time_limit == slurm.NO_VAL then
        job_desc.time_limit = 60
        slurm.log_user("No --time given, so the job gets one hour.")
    end
    return partcap.submit(job_desc, part_list, submit_uid) -- was: return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return partcap.modify(job_desc, job_rec, part_list, modify_uid) -- was: return slurm.SUCCESS
end

return slurm.SUCCESS
