-- SPDX-License-Identifier: GPL-2.0-or-later
-- The module and the hook library under a plain Lua, with tables in place of Slurm's.
local logged, told
local function collect(lines)
    return function(...) lines[#lines + 1] = string.format(...) end
end
local function reset_slurm()
    logged, told = {}, {}
    slurm = { log_info = collect(logged), log_error = collect(logged), log_user = collect(told),
              reservations = { talk = { partition = "gpu" } } }
end
reset_slurm()
local partcap = require("partcap")

local dir = io.popen("mktemp -d"):read("*l")
local function write(name, text)
    local file = assert(io.open(dir .. "/" .. name, "w"))
    file:write(text)
    file:close()
end
local SNAPSHOT = assert(io.open("tests/cases/sites/nomax/partcap.cluster.json")):read("*a")
local POLICY = '{"version": 1, %s "partitions": {"cpu": {"share": {"cpus": 152, "memory": "608G"}}}}'

local function parts(cpu_cap)
    return { cpu = { flag_default = 1.0, max_cpus_per_node = cpu_cap or 152.0, nodes = "n[1-2]", def_mem_per_node = 0.0 },
             gpu = { flag_default = 0.0, max_cpus_per_node = 4294967295.0, nodes = "n1,n2" } }
end
local function job(fields)
    local desc = { user_id = 1000.0, min_cpus = 1.0, num_tasks = 4294967294.0, cpus_per_task = 65534.0, script = "#!" }
    for key, value in pairs(fields) do
        desc[key] = value
    end
    return desc
end
local function equal(got, wanted)
    assert(got == wanted, tostring(got) .. " is not " .. tostring(wanted))
end
local function mentions(lines, text)
    assert(table.concat(lines, "\n"):find(text, 1, true), table.concat(lines, "\n") .. "\nlacks " .. text)
end
local BAD_MEMORY, UNAVAILABLE = 2044, 2070

local tests = {}

function tests.a_rewrite_is_applied_told_logged_and_noted()
    local desc = job { min_mem_per_node = 102400.0, admin_comment = "ours", name = "100%s" }
    equal(partcap.submit(desc, parts(), 0), 0)
    equal(desc.cpus_per_task, 25)
    equal(desc.admin_comment, "ours; partcap: cpus-raised cpus_per_task=25 pn_min_cpus=25 min_cpus=25"
        .. ' cpus_for_memory=25 asked="--mem=100G"')
    mentions(told, "now holds 26 CPUs instead of 2. [cpus-raised]")
    mentions(logged, 'partcap: mode=enforce verdict=rewrite code=cpus-raised partition=cpu uid=1000 name="100%s"')
end

function tests.unset_fields_and_the_environment_are_written_as_slurm_wants_them()
    local desc = job { cpus_per_task = 4, min_cpus = 4, threads_per_core = 1, environment = { SLURM_THREADS_PER_CORE = "1" } }
    partcap.submit(desc, parts(), 0)
    equal(desc.threads_per_core, 65534)
    equal(desc.environment.SLURM_THREADS_PER_CORE, "2")
end

function tests.a_verdict_and_a_footprint_change_nothing()
    local desc = job { min_mem_per_node = 102400 }
    local verdict, footprint = partcap.verdict(desc, parts()), partcap.footprint(desc, parts())
    equal(verdict.verdict .. " " .. verdict.edits.cpus_per_task .. " " .. verdict.footprint.cpus.most, "rewrite 25 26")
    equal(footprint.cpus.most .. " " .. footprint.memory_mb.least .. " " .. footprint.shapes[1].node_count, "2 102400 2")
    equal(desc.cpus_per_task, 65534)
    equal(#told, 0)
end

function tests.a_reservation_names_the_partition()
    equal(partcap.submit(job { min_mem_per_node = 716800, reservation = "talk" }, parts(), 0), 0)
    equal(partcap.submit(job { min_mem_per_node = 716800, reservation = "new" }, parts(), 0), UNAVAILABLE)
    equal(partcap.submit(job { min_mem_per_node = 716800, reservation = "new", partition = "gpu" }, parts(), 0), 0)
end

function tests.hooks_exempt_choose_the_mode_and_reword()
    local function submit(hooks)
        return partcap.submit(job { min_mem_per_node = 716800 }, parts(), 0, hooks)
    end
    equal(submit { exempt = function() return "deadline" end }, 0)
    mentions(logged, "code=exempt")
    mentions(logged, "deadline")
    equal(submit { mode = function() return "warn" end }, 0)
    mentions(told, "partcap: warning")
    equal(submit { message = function(_, verdict) return "No: " .. verdict.code end }, BAD_MEMORY)
    equal(told[#told], "No: memory-over-share")
    equal(submit { before = function() return 2051 end }, 2051)
end

function tests.an_error_in_a_hook_keeps_a_job_out_of_capped_partitions_only()
    local broken = { { exempt = function() error("boom") end }, { mode = function() return "strict" end },
                     { before = function() return true end }, { message = function() error({}) end }, 7 }
    for _, hooks in ipairs(broken) do
        equal(partcap.submit(job { min_mem_per_node = 102400 }, parts(), 0, hooks), UNAVAILABLE)
        equal(partcap.submit(job { partition = "gpu" }, parts(), 0, hooks), 0)
    end
    mentions(told, "boom")
    write("partcap.json", POLICY:format('"on_error": "accept",'))
    partcap.setup { dir = dir }
    equal(partcap.submit(job {}, parts(), 0, broken[1]), 0)
end

function tests.a_missing_or_stale_snapshot_is_reported_with_its_remedy()
    local moved = parts()
    moved.cpu.nodes = "n[1-3]"
    for _, part_list in ipairs { parts(100), moved } do
        equal(partcap.submit(job {}, part_list, 0), UNAVAILABLE)
        equal(partcap.submit(job { partition = "gpu" }, part_list, 0), 0)
    end
    mentions(told, "(MaxCPUsPerNode of partition cpu); run `partcap snapshot " .. dir .. "/partcap.cluster.json`")
    mentions(told, "(Nodes of partition cpu)")
    os.remove(dir .. "/partcap.cluster.json")
    os.execute("sleep 0.2")
    equal(partcap.submit(job {}, parts(), 0), UNAVAILABLE)
    equal(partcap.modify({ comment = "x" }, { partition = "cpu", job_id = 5 }, parts(), 0), 0)
    mentions(logged, "cannot read: No such file")
    write("partcap.cluster.json", SNAPSHOT)
    os.execute("sleep 0.2")
    equal(partcap.submit(job {}, parts(), 0), 0)
end

function tests.an_update_passes_only_where_it_is_safe_whatever_lua_cannot_see()
    local function update(desc, partition)
        return partcap.modify(desc, { partition = partition or "cpu", job_id = 5, min_mem_per_node = 102400 }, parts(), 0) == 0
    end
    assert(update { min_mem_per_node = 50000 } and update { partition = "gpu", num_tasks = 9 } and update { time_limit = 5 })
    assert(not update { min_mem_per_node = 102401 } and not update { num_tasks = 9 } and not update { min_mem_per_node = 0 })
    assert(not update({ partition = "cpu" }, "gpu"))
    mentions(told, "[update-unseen]")
end

function tests.without_the_module_only_partitions_of_the_policy_are_closed()
    local module = package.loaded["partcap.core"]
    package.loaded.partcap, package.loaded["partcap.core"] = nil, nil
    package.preload["partcap.core"] = function() error("wrong Lua") end
    local lame = require("partcap")
    package.loaded.partcap, package.loaded["partcap.core"], package.preload["partcap.core"] = partcap, module, nil
    lame.setup { dir = dir }
    equal(lame.submit(job {}, parts(), 0), -1)
    equal(lame.submit(job { partition = "gpu" }, parts(), 0), 0)
    mentions(told, "wrong Lua")
end

local passed, failed = 0, 0
for name, test in pairs(tests) do
    reset_slurm()
    write("partcap.json", POLICY:format(""))
    write("partcap.cluster.json", SNAPSHOT)
    partcap.setup { dir = dir }
    local ok, cause = xpcall(test, debug.traceback)
    passed, failed = passed + (ok and 1 or 0), failed + (ok and 0 or 1)
    io.write(ok and "" or name .. ": " .. cause .. "\n")
end
os.execute("rm -r '" .. dir .. "'")
print(_VERSION:gsub(" ", "") .. ": " .. passed .. " passed, " .. failed .. " failed")
os.exit(failed == 0 and 0 or 1)
