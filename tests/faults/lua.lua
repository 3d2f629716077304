-- SPDX-License-Identifier: GPL-2.0-or-later
-- Fails each allocation of a hook in turn. No error may leave it, since Slurm would accept the job.
local dir, open_core, fail_at, skip = ...
package.preload["partcap.core"], package.path = open_core, "lua/?.lua"
local complained
local function ignore() end
slurm = { log_info = ignore, log_user = ignore, log_error = function() complained = true end }
local partcap = require("partcap")

assert(os.execute("cp tests/cases/sites/nomax/partcap*.json '" .. dir .. "'") == 0)
local PARTS = { cpu = { flag_default = 1, max_cpus_per_node = 152, nodes = "n[1-2]" } }
local RECORD = { partition = "cpu", job_id = 7, job_state = 0, min_cpus = 1, min_mem_per_node = 1024 }

---@return boolean safe The job was refused, or pays for its memory.
---@return integer status
---@return boolean reached
local function submit(mb, record, turn)
    local desc = { user_id = 1000, script = "#!", min_mem_per_node = mb }
    fail_at(turn)
    local ok, status
    if record then
        ok, status = pcall(partcap.modify, desc, record, PARTS, 0)
    else
        ok, status = pcall(partcap.submit, desc, PARTS, 0)
    end
    local reached = fail_at(-1)
    assert(ok, "allocation " .. turn .. " lets an error out")
    return status ~= 0 or desc.cpus_per_task == 25 and desc.min_cpus == 25, status, reached
end

local function sweep(mb, record, cold)
    partcap.setup { dir = dir }
    local _, usual = submit(mb, record, -1)
    for turn = 1, math.huge do
        if cold then
            partcap.setup { dir = dir }
        end
        complained = false
        local safe, _, reached = submit(mb, record, turn)
        -- With no policy ever loaded jobs pass, and the log says so.
        assert(safe or cold and complained, "allocation " .. turn .. " lets a job through")
        skip(11)
        local safe_again, status = submit(mb, record, -1)
        assert(safe_again and status == usual, "no recovery from allocation " .. turn)
        if not reached then
            assert(turn > 10)
            return turn - 1
        end
    end
end

local count = sweep(102400, nil, true) + sweep(102400) + sweep(716800) + sweep(102400, RECORD)
print("lua: " .. count .. " allocations failed in turn")
