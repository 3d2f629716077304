-- SPDX-License-Identifier: GPL-2.0-or-later
-- partcap for job_submit.lua. It only calls partcap.core and does what the verdict says.

---@alias partcap.Mode "off"|"dry-run"|"warn"|"enforce"

---@class partcap.Range
---@field least integer
---@field most integer

---@class partcap.Footprint What a job can hold of one node.
---@field cpus partcap.Range
---@field memory_mb partcap.Range
---@field gpus partcap.Range

---@class partcap.ShapeFootprint: partcap.Footprint
---@field node string One node of the shape.
---@field node_count integer
---@field lands boolean Whether Slurm can place the job there.

---@class partcap.FullFootprint: partcap.Footprint
---@field partition string
---@field shapes partcap.ShapeFootprint[]

---@class partcap.Verdict
---@field verdict "accept"|"rewrite"|"reject"
---@field mode partcap.Mode
---@field code string
---@field message string
---@field partition? string
---@field footprint partcap.Footprint Of a rewrite, after the edits.
---@field edits table<string, integer|string> By job_desc's field names.
---@field note string For AdminComment.
---@field text string What the user is told, given the mode.
---@field status integer What the hook returns, given the mode.
---@field milder partcap.Verdict[] Of rules in milder modes; without text, status and milder.

---@class partcap.Hooks `job_rec` is nil at submission.
---@field before? fun(job_desc: table, job_rec: table?, part_list: table): integer? An error code refuses the job.
---@field exempt? fun(job_desc: table, job_rec: table?): string|boolean|nil The reason.
---@field mode? fun(job_desc: table, job_rec: table?): partcap.Mode?
---@field message? fun(text: string, verdict: partcap.Verdict, job_desc: table): string?

---@class (private) partcap.Call
---@field job_desc table
---@field job_rec? table
---@field part_list? table
---@field reservation_partition? string
---@field reservation_unknown? boolean
---@field mode? partcap.Mode
---@field exempt? string
---@field fault? string Why the job cannot be judged.
---@field record? boolean Log the decision.

local partcap = {}

local SUCCESS, ERROR = 0, -1
local UNSET_16 = 65534
local COMMENT_LIMIT = 1024
local NO_HOOKS = {}

---@param level integer
---@return string? folder Of the function that runs at that level of the stack.
local function folder_at(level)
    local frame = debug.getinfo(level + 1, "S")
    return frame and frame.source:match("^@(.*)/[^/]*$")
end

-- Slurm loads job_submit.lua from beside slurm.conf, so the outermost script tells where that is.
---@return string
local function find_conf_dir()
    local level, found = 3, nil
    while debug.getinfo(level, "S") do
        found = folder_at(level) or found
        level = level + 1
    end
    return found or (os.getenv("SLURM_CONF") or ""):match("^(.*)/") or "/etc/slurm"
end

-- The C module is beside this file, or in lib/ where this file is in share/.
local here = folder_at(1)
if here then
    package.cpath = table.concat({ package.cpath, here .. "/?.so", here:gsub("/share/lua/", "/lib/lua/") .. "/?.so" }, ";")
end
local has_core, core = pcall(require, "partcap.core")
local conf_dir = find_conf_dir()
local conf_file = os.getenv("SLURM_CONF") or conf_dir .. "/slurm.conf"

---@param file string
---@return string? plugins The last JobSubmitPlugins in that slurm.conf and the files that it includes.
local function submit_plugins(file)
    local stream, found = io.open(file), nil
    if not stream then
        return nil
    end
    for line in stream:lines() do
        local word, rest = line:match("^%s*(%a+)%s+([^#%s]+)")
        if word and word:lower() == "include" then
            found = submit_plugins(rest:find("^/") and rest or file:gsub("[^/]*$", "") .. rest) or found
        else
            found = line:lower():match("^[^#]*jobsubmitplugins%s*=%s*([^#%s]+)") or found
        end
    end
    stream:close()
    return found
end

-- Ends a slurmctld that would start the queue without the wrapper that the policy needs. An error
-- would not do, since job_submit.lua catches it. Where the plugin follows, it loads the wrapper.
---@return userdata?
local function open_engine()
    local opened = has_core and core.open(conf_dir) or nil
    local message = opened and opened:stop_message()
    if message and not (submit_plugins(conf_file) or ""):find("partcap") then
        slurm.log_error("partcap: %s", message)
        os.exit(1)
    end
    return opened
end

local engine = open_engine()

---@type string?
partcap.version = has_core and core.version or nil

--- Reads partcap.json and partcap.cluster.json from another folder than the script's.
---@param options { dir: string }
function partcap.setup(options)
    conf_dir = options.dir
    engine = open_engine()
end

local function flush_log()
    for level, line in (engine and engine:lines() or ""):gmatch("(%d)([^\n]*)") do
        (level == "1" and slurm.log_error or slurm.log_info)("partcap: %s", line)
    end
end

---@param job_desc table
---@param job_rec table?
---@param part_list table?
---@return partcap.Call
local function new_call(job_desc, job_rec, part_list)
    local name = not job_rec and (job_desc.reservation or ""):match("^[^,]+$")
    local reservation = name and (slurm.reservations or {})[name]
    return { job_desc = job_desc, job_rec = job_rec, part_list = part_list, reservation_unknown = name and not reservation,
             reservation_partition = reservation and reservation.partition or nil }
end

---@param method "decide"|"footprint"
---@param call partcap.Call
---@return any, string?
local function ask(method, call)
    if not engine then
        error("partcap.core did not load: " .. tostring(core):match("[^\n]*"), 0)
    end
    local result, cause = engine[method](engine, call)
    flush_log()
    return result, cause
end

--- The verdict on a new job, or with `job_rec` on an update. It changes and records nothing.
---@param job_desc table
---@param part_list table?
---@param job_rec table?
---@return partcap.Verdict? verdict nil if there never was a good policy.
function partcap.verdict(job_desc, part_list, job_rec)
    return (ask("decide", new_call(job_desc, job_rec, part_list)))
end

--- What stock Slurm would allocate on one node, in the job's first partition.
---@param job_desc table
---@param part_list table?
---@return partcap.FullFootprint? footprint
---@return string? cause
function partcap.footprint(job_desc, part_list)
    return ask("footprint", new_call(job_desc, nil, part_list))
end

--- Writes a verdict's edits into the job, whatever its mode.
---@param job_desc table
---@param verdict partcap.Verdict
function partcap.apply(job_desc, verdict)
    for field, value in pairs(verdict.edits) do
        if field:match("^SLURM_") then
            if job_desc.environment and job_desc.environment[field] then
                job_desc.environment[field] = tostring(value)
            end
        else
            job_desc[field] = value == 0 and UNSET_16 or value
        end
    end
    local comment = job_desc.admin_comment or ""
    if verdict.note ~= "" and #comment + 2 < COMMENT_LIMIT then
        job_desc.admin_comment = ((comment == "" and "" or comment .. "; ") .. verdict.note):sub(1, COMMENT_LIMIT - 1)
    end
end

---@param text string?
local function tell(text)
    if text and text ~= "" then
        slurm.log_user("%s", text)
    end
end

---@param job_desc table
---@param job_rec table?
---@param part_list table?
---@param hooks partcap.Hooks
---@return integer status
local function enforce(job_desc, job_rec, part_list, hooks)
    local status = hooks.before and hooks.before(job_desc, job_rec, part_list or {})
    if status and status ~= SUCCESS then
        -- Slurm would take anything but a number for consent.
        return tonumber(status) or error("the before hook returned a " .. type(status), 0)
    end
    local call = new_call(job_desc, job_rec, part_list)
    local reason = hooks.exempt and hooks.exempt(job_desc, job_rec)
    call.exempt = reason and (type(reason) == "string" and reason or "no reason given") or nil
    local mode = hooks.mode and hooks.mode(job_desc, job_rec)
    call.mode = mode and tostring(mode) or nil
    call.record = true

    ---@type partcap.Verdict?
    local verdict = ask("decide", call)
    if not verdict then
        return SUCCESS
    end
    local text = verdict.text
    if hooks.message and text ~= "" then
        text = hooks.message(text, verdict, job_desc) or text
    end
    tell(text)
    if verdict.mode == "enforce" or verdict.verdict == "accept" then
        partcap.apply(job_desc, verdict)
    end
    return verdict.status
end

-- Without the module not even the policy can be parsed, so go by what its text mentions.
---@param call partcap.Call
---@return boolean
local function policy_may_cover(call)
    local file = io.open(conf_dir .. "/partcap.json")
    local text = file and file:read("*a") or ""
    if file then
        file:close()
    end
    if text:find('"mode"') and not text:find('"enforce"') then
        return false
    end
    if text:find('"gpu_nodes"') then
        return true
    end
    local names = call.job_desc.partition or call.job_rec and call.job_rec.partition
    for name in (names or ""):gmatch("[^,]+") do
        local alternate = ((call.part_list or {})[name] or {}).alternate
        if text:find('"' .. name .. '"', 1, true) or alternate then
            return true
        end
    end
    return text ~= "" and not (names or ""):find("[^,]")
end

---@param job_desc table
---@param job_rec table?
---@param part_list table?
---@param cause any
---@return integer status
local function enforce_blind(job_desc, job_rec, part_list, cause)
    local call = new_call(job_desc, job_rec, part_list)
    call.fault, call.record = "error in job_submit.lua: " .. tostring(cause), true
    slurm.log_error("partcap: %s", (call.fault:gsub("%c", " ")))
    if not engine and not policy_may_cover(call) then
        return SUCCESS
    end
    local verdict = ask("decide", call)
    tell(verdict and verdict.text)
    return verdict and verdict.status or SUCCESS
end

---@param cause any
local function tell_failure(cause)
    tell("partcap: The job cannot be judged: " .. tostring(cause) .. " [cannot-judge]")
end

-- Slurm accepts a job whose script raises an error, so none may leave this function. Outside pcall
-- it does not even allocate.
---@param job_desc table
---@param job_rec table?
---@param part_list table?
---@param hooks partcap.Hooks?
---@return integer status
local function guard(job_desc, job_rec, part_list, hooks)
    local ok, result = pcall(enforce, job_desc, job_rec, part_list, hooks or NO_HOOKS)
    if not ok then
        ok, result = pcall(enforce_blind, job_desc, job_rec, part_list, result)
    end
    if ok then
        return result
    end
    pcall(tell_failure, result)
    return ERROR
end

---@param job_desc table
---@return integer answer For the command's question about the wrapper; 0 for a real job.
local function probe_answer(job_desc)
    return core.probe_answer(job_desc.partition)
end

--- Call this last in slurm_job_submit, and return its result.
---@param job_desc table
---@param part_list table
---@param _ integer? The submitting uid, which decides nothing: a job is judged by its owner.
---@param hooks partcap.Hooks?
---@return integer status
function partcap.submit(job_desc, part_list, _, hooks)
    local ok, answer = pcall(probe_answer, job_desc)
    if ok and answer ~= 0 then
        return answer
    end
    return guard(job_desc, nil, part_list, hooks)
end

--- Call this last in slurm_job_modify, and return its result.
---@param job_desc table
---@param job_rec table
---@param part_list table
---@param _ integer?
---@param hooks partcap.Hooks?
---@return integer status
function partcap.modify(job_desc, job_rec, part_list, _, hooks)
    local status = guard(job_desc, job_rec, part_list, hooks)
    if has_core then
        core.clear_errno()
    end
    return status
end

return partcap
