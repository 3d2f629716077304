-- SPDX-License-Identifier: GPL-2.0-or-later
-- A complete job_submit.lua that enforces partcap.json. It goes beside slurm.conf.

-- Finds partcap where `make install` puts it by default, or beside this script.
local here = debug.getinfo(1, "S").source:match("^@(.*)/") or "."
package.path = package.path .. ";" .. here .. "/?.lua"

-- An error at this point would keep slurmctld from starting.
local loaded, partcap = pcall(require, "partcap")

---@return integer
local function refuse()
    slurm.log_error("partcap: %s", (tostring(partcap):gsub("%c+", " ")))
    slurm.log_user("partcap: partcap.lua did not load, so no job can be judged. [cannot-judge]")
    return slurm.ERROR
end

function slurm_job_submit(job_desc, part_list, submit_uid)
    return loaded and partcap.submit(job_desc, part_list, submit_uid) or refuse()
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return loaded and partcap.modify(job_desc, job_rec, part_list, modify_uid) or refuse()
end

return slurm.SUCCESS
