-- SPDX-License-Identifier: GPL-2.0-or-later
-- The job_submit.lua that a site would write for one split, to time partcap against: partition cpu
-- holds 152 CPUs at 4G each, on nodes with two threads a core. It refuses what it cannot work out.
local CAP, MB_PER_CPU, THREADS = 152, 4096, 2

local function given(value, unset)
    return value and value > 0 and value < unset and value or nil
end
local function short(value) return given(value, 65534) end
local function long(value) return given(value, 4294967294) end

local function refuse(why)
    slurm.log_user("partition cpu: %s", why)
    return slurm.ERROR
end

local function is_capped(partition)
    return not partition or ("," .. partition .. ","):find(",cpu,", 1, true)
end

-- The fewest tasks on any node. Several tasks with no node count are pinned to one node.
local function fewest_tasks(job, tasks)
    local nodes = long(job.min_nodes)
    if not tasks then
        return short(job.ntasks_per_node) or 1
    elseif nodes and nodes > 1 then
        return 1
    end
    job.min_nodes, job.max_nodes = 1, 1
    return tasks
end

function slurm_job_submit(job)
    if not is_capped(job.partition) then
        return slurm.SUCCESS
    end
    local asked, tasks = short(job.cpus_per_task) or 1, long(job.num_tasks)
    local per_node, per_cpu = job.min_mem_per_node, job.min_mem_per_cpu
    if per_node == 0 or per_cpu == 0 then
        return refuse("--mem=0 takes the whole node")
    elseif job.mem_per_tres or job.cpus_per_tres or short(job.ntasks_per_tres) then
        return refuse("ask for CPUs and memory by node, not by GPU")
    elseif short(job.threads_per_core) then
        return refuse("ask for whole cores with --cpus-per-task")
    end
    local cpus, need = asked, short(job.pn_min_cpus) or 1
    if per_cpu and per_cpu > MB_PER_CPU then
        local factor = math.ceil(per_cpu / MB_PER_CPU)
        cpus, job.min_mem_per_cpu = cpus * factor, math.ceil(per_cpu / factor)
    end
    need = math.max(need, math.ceil((per_node or 0) / MB_PER_CPU))
    local fewest = need > cpus and fewest_tasks(job, tasks) or 1
    if need > cpus and tasks and (long(job.min_cpus) or 1) < tasks * asked then
        return refuse("--overcommit does not go with --mem")
    end
    cpus = math.max(cpus, math.ceil(need / fewest))
    if short(job.ntasks_per_core) then
        cpus = math.ceil(cpus / THREADS) * THREADS
    end
    if cpus * fewest > CAP then
        return refuse("more than 152 CPUs or 608G of one node")
    elseif cpus ~= asked then
        job.cpus_per_task, job.pn_min_cpus = cpus, cpus * fewest
        job.min_cpus = cpus * (tasks or fewest * (long(job.min_nodes) or 1))
        if job.tres_per_task then
            job.tres_per_task = job.tres_per_task:gsub("cpu([:=])%d+", "cpu%1" .. cpus)
        end
    end
    return slurm.SUCCESS
end

function slurm_job_modify(_, record, _, uid)
    return uid ~= 0 and is_capped(record.partition) and refuse("submit the job again") or slurm.SUCCESS
end
