-- SPDX-License-Identifier: GPL-2.0-or-later
-- Sends a job that names no partition to gpu if it asks for a GPU, and else to cpu.
local partcap = require("partcap")

---@type partcap.Hooks
local hooks = {
    -- In a hook, an error of ours cannot let a job past partcap.
    before = function(job_desc, _, part_list)
        if not job_desc.partition and not job_desc.reservation then
            local footprint = partcap.footprint(job_desc, part_list)
            job_desc.partition = footprint and footprint.gpus.most > 0 and "gpu" or "cpu"
        end
    end,
}

function slurm_job_submit(job_desc, part_list, submit_uid)
    return partcap.submit(job_desc, part_list, submit_uid, hooks)
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return partcap.modify(job_desc, job_rec, part_list, modify_uid)
end

return slurm.SUCCESS
