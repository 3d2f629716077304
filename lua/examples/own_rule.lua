-- SPDX-License-Identifier: GPL-2.0-or-later
-- A site's own rule on the footprint: a job with over 256G of a node may run a day at most.
local partcap = require("partcap")

local LARGE_MB, MINUTES = 256 * 1024, 24 * 60

---@type partcap.Hooks
local hooks = {
    before = function(job_desc, _, part_list)
        local footprint = partcap.footprint(job_desc, part_list)
        if footprint and footprint.memory_mb.least > LARGE_MB and job_desc.time_limit > MINUTES then
            slurm.log_user("A job with over 256G of a node needs --time=1-0 or less.")
            return slurm.ESLURM_INVALID_TIME_LIMIT
        end
        return slurm.SUCCESS
    end,
    message = function(text, verdict)
        return verdict.verdict == "reject" and text .. "\nQuestions go to the help desk." or text
    end,
}

function slurm_job_submit(job_desc, part_list, submit_uid)
    return partcap.submit(job_desc, part_list, submit_uid, hooks)
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return partcap.modify(job_desc, job_rec, part_list, modify_uid)
end

return slurm.SUCCESS
