#include "workers/agent/monitor.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/channel.h"
#include "workers/agent/memory.h"
#include "workers/agent/view.h"
#include "workers/agent/waits.h"

enum {
    CHECKS_PER_HELD_MEMORY = 5
};

void monitor_clear(Monitor *monitor)
{
    free(monitor->processes);
    free(monitor->tasks);
}

KillReason monitor_check_limits(Monitor *monitor)
{
    const Agent *agent = monitor->agent;
    free(monitor->processes);
    monitor->processes = proc_descendants(agent, &monitor->process_count);

    int threads = 0;
    for (size_t i = 0; i < monitor->process_count; i++)
        threads += monitor->processes[i].threads;
    if (threads > agent->setup.processes)
        return KILL_PROCESSES;

    int64_t held = ++monitor->checks % CHECKS_PER_HELD_MEMORY == 0
                       ? memory_held(agent, monitor->processes, monitor->process_count)
                       : 0;
    int64_t memory = memory_in_use(agent, monitor->processes, monitor->process_count, held);
    if (memory > monitor->peak_memory)
        monitor->peak_memory = memory;
    return memory > agent->setup.memory ? KILL_MEMORY : view_limit_reached(agent->view);
}

static int compare_tids(const void *a, const void *b)
{
    return ((const ThreadTimes *)a)->tid - ((const ThreadTimes *)b)->tid;
}

/* As it was at the last sample; NULL if it is new. */
static const ThreadTimes *known_task(const Monitor *monitor, pid_t tid)
{
    return monitor->tasks ? bsearch(&(ThreadTimes){.tid = tid}, monitor->tasks, monitor->task_count,
                                    sizeof(ThreadTimes), compare_tids)
                          : NULL;
}

static ThreadTimes *list_tasks(const Monitor *monitor, size_t *count)
{
    ThreadTimes *tasks = array_grow(NULL, 0, sizeof *tasks);
    *count = 0;
    for (size_t i = 0; i < monitor->process_count; i++) {
        pid_t pid = monitor->processes[i].pid;
        size_t listed = 0;
        int *tids = proc_list(&listed, "%d/task", pid);
        for (size_t t = 0; t < listed; t++) {
            ThreadTimes task = {.pid = pid, .tid = tids[t]};
            sscanf(proc_read("%d/task/%d/schedstat", pid, task.tid).text,
                   "%" SCNu64 " %" SCNu64 " %" SCNu64, &task.ran, &task.queued, &task.turns);
            tasks = array_grow(tasks, *count, sizeof *tasks);
            tasks[(*count)++] = task;
        }
        free(tids);
    }
    qsort(tasks, *count, sizeof *tasks, compare_tids);
    return tasks;
}

/* How long the work of the last ELAPSED would have taken on an idle host, where the run gets all
 * the processor time that it wants, up to the number of processors. For example, one thread that
 * ran for 25 ms and waited in the queue for 75 ms has made 25 ms of progress. */
static int64_t progress_of(int64_t elapsed, int64_t ran, int64_t queued)
{
    cpu_set_t cpus;
    int64_t available =
        elapsed * (sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE);
    int64_t wanted = ran + queued < available ? ran + queued : available;
    return ran + queued <= elapsed ? elapsed - queued
                                   : (int64_t)((double)elapsed * (double)ran / (double)wanted);
}

/* Called when no thread has run since the last sample. Their states are then a consistent snapshot,
 * although they are read one by one. */
static void examine_idle_threads(const Monitor *monitor, ProgressSample *sample)
{
    const Agent *agent = monitor->agent;
    bool own_stop = view_has_note(agent->view, NOTE_STOPPED, NOTE_NO_PID);
    sample->stuck = monitor->task_count > 0;
    for (size_t i = 0; i < monitor->task_count; i++) {
        const ThreadTimes *task = &monitor->tasks[i];
        Process thread;
        proc_stat(task->pid, task->tid, &thread);
        sample->stopped |= thread.state == 'T';
        /* It could not get a processor, or someone other than the run stopped it. */
        if (thread.state == 'R' || (thread.state == 'T' && agent->setup.hooks && !own_stop))
            sample->progress = 0;
        sample->stuck =
            sample->stuck && (thread.state == 'Z' || (thread.state == 'T' && own_stop) ||
                              (thread.state == 'S' && waits_forever(task->pid, task->tid)));
    }
    for (size_t i = 0; sample->stuck && i < monitor->process_count; i++) {
        const Process *process = &monitor->processes[i];
        bool ended = process->state == 'Z' && process->threads == 1;
        sample->stuck = ended || !waits_has_timer(agent, process, monitor->first);
    }
}

static bool is_writing_core(const Monitor *monitor)
{
    for (size_t i = 0; monitor->agent->setup.hooks && i < monitor->process_count; i++)
        if (monitor->processes[i].state == 'R' &&
            view_has_note(monitor->agent->view, NOTE_CORE, monitor->processes[i].pid))
            return true;
    return false;
}

/* A process that starts and ends between two samples leaves its CPU time in its parent's total, but
 * no record of its wait for a processor. So if a new process is runnable now, only CPU time is
 * counted as progress. */
static void allow_for_brief_processes(Monitor *monitor, ProgressSample *sample)
{
    int64_t cpu = 0;
    bool wanting = false;
    for (size_t i = 0; i < monitor->process_count; i++) {
        const Process *process = &monitor->processes[i];
        cpu += process->cpu;
        wanting |= process->state == 'R' && !known_task(monitor, process->pid);
    }
    if (wanting && cpu - monitor->cpu > sample->cpu)
        sample->cpu = cpu - monitor->cpu;
    if (wanting && sample->progress > sample->cpu)
        sample->progress = sample->cpu;
    monitor->cpu = cpu;
}

ProgressSample monitor_sample(Monitor *monitor)
{
    size_t count = 0;
    ThreadTimes *tasks = list_tasks(monitor, &count);
    int64_t now = time_now();
    ProgressSample sample = {.elapsed = now - monitor->sampled_at};
    int64_t queued = 0;
    bool still = count == monitor->task_count;

    for (ThreadTimes *task = tasks; task < tasks + count; task++) {
        const ThreadTimes *before = known_task(monitor, task->tid);
        still = still && before && before->ran == task->ran && before->turns == task->turns;
        const ThreadTimes since = before && before->ran <= task->ran ? *before : (ThreadTimes){0};
        int64_t ran = (int64_t)(task->ran - since.ran) / 1000;
        int64_t waited = (int64_t)(task->queued - since.queued) / 1000;
        /* Time in the queue counts as busy too, or a spinning thread would look idle on a crowded
         * host. */
        task->recent_cpu = since.recent_cpu / 2 + ran + (ran > waited / 100 ? waited : 0);
        sample.cpu += ran;
        queued += waited;
    }
    sample.progress = progress_of(sample.elapsed, sample.cpu, queued);
    if (monitor->dumping < LONGEST_DUMP && is_writing_core(monitor)) {
        monitor->dumping += sample.progress;
        sample.progress = 0;
    }
    allow_for_brief_processes(monitor, &sample);

    free(monitor->tasks);
    monitor->tasks = tasks;
    monitor->task_count = count;
    monitor->sampled_at = now;
    if (still)
        examine_idle_threads(monitor, &sample);
    return sample;
}

bool monitor_is_busy(const ThreadTimes *task)
{
    return task->recent_cpu > SAMPLE_INTERVAL / 2;
}
