#include "workers/agent/watch.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/channel.h"
#include "workers/agent/memory.h"
#include "workers/agent/view.h"
#include "workers/agent/waits.h"

enum {
    LOOKS_PER_HELD_MEMORY = 5
};

void watch_clear(Watch *watch)
{
    free(watch->processes);
    free(watch->tasks);
}

Cut watch_limits(Watch *watch)
{
    const Agent *agent = watch->agent;
    free(watch->processes);
    watch->processes = proc_descendants(agent, &watch->process_count);

    int threads = 0;
    for (size_t i = 0; i < watch->process_count; i++)
        threads += watch->processes[i].threads;
    if (threads > agent->setup.processes)
        return CUT_PROCESSES;

    int64_t held = ++watch->looks % LOOKS_PER_HELD_MEMORY == 0
                       ? memory_held(agent, watch->processes, watch->process_count)
                       : 0;
    int64_t memory = memory_in_use(agent, watch->processes, watch->process_count, held);
    if (memory > watch->peak_memory)
        watch->peak_memory = memory;
    return memory > agent->setup.memory ? CUT_MEMORY : view_limit_reached(agent->view);
}

static int compare_tids(const void *a, const void *b)
{
    return ((const Task *)a)->tid - ((const Task *)b)->tid;
}

/* As it was at the last sample; NULL if it is new. */
static const Task *known_task(const Watch *watch, pid_t tid)
{
    return watch->tasks ? bsearch(&(Task){.tid = tid}, watch->tasks, watch->task_count,
                                  sizeof(Task), compare_tids)
                        : NULL;
}

static Task *list_tasks(const Watch *watch, size_t *count)
{
    Task *tasks = with_room(NULL, 0, sizeof *tasks);
    *count = 0;
    for (size_t i = 0; i < watch->process_count; i++) {
        pid_t pid = watch->processes[i].pid;
        size_t listed = 0;
        int *tids = proc_list(&listed, "%d/task", pid);
        for (size_t t = 0; t < listed; t++) {
            Task task = {.pid = pid, .tid = tids[t]};
            sscanf(proc_read("%d/task/%d/schedstat", pid, task.tid).text,
                   "%" SCNu64 " %" SCNu64 " %" SCNu64, &task.ran, &task.queued, &task.turns);
            tasks = with_room(tasks, *count, sizeof *tasks);
            tasks[(*count)++] = task;
        }
        free(tids);
    }
    qsort(tasks, *count, sizeof *tasks, compare_tids);
    return tasks;
}

/* With the host to itself, the run would have had all the processor time that it asked for, up to
 * what the host has. */
static int64_t progress_of(int64_t elapsed, int64_t ran, int64_t queued)
{
    cpu_set_t cpus;
    int64_t available =
        elapsed * (sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE);
    int64_t wanted = ran + queued < available ? ran + queued : available;
    return ran + queued <= elapsed ? elapsed - queued
                                   : (int64_t)((double)elapsed * (double)ran / (double)wanted);
}

/* For when no thread has run since the last sample, so that what is seen of each holds of all at
 * once. */
static void explain_stillness(const Watch *watch, Sample *sample)
{
    const Agent *agent = watch->agent;
    bool own_stop = view_has_note(agent->view, NOTE_STOPPED, NOTE_NO_PID);
    sample->stuck = watch->task_count > 0;
    for (size_t i = 0; i < watch->task_count; i++) {
        const Task *task = &watch->tasks[i];
        Process thread;
        proc_stat(task->pid, task->tid, &thread);
        sample->stopped |= thread.state == 'T';
        /* Starved, or stopped from outside. */
        if (thread.state == 'R' || (thread.state == 'T' && agent->setup.hooks && !own_stop))
            sample->progress = 0;
        sample->stuck =
            sample->stuck && (thread.state == 'Z' || (thread.state == 'T' && own_stop) ||
                              (thread.state == 'S' && waits_forever(task->pid, task->tid)));
    }
    for (size_t i = 0; sample->stuck && i < watch->process_count; i++) {
        const Process *process = &watch->processes[i];
        bool ended = process->state == 'Z' && process->threads == 1;
        sample->stuck = ended || !waits_has_timer(agent, process, watch->first);
    }
}

static bool is_writing_core(const Watch *watch)
{
    for (size_t i = 0; watch->agent->setup.hooks && i < watch->process_count; i++)
        if (watch->processes[i].state == 'R' &&
            view_has_note(watch->agent->view, NOTE_CORE, watch->processes[i].pid))
            return true;
    return false;
}

/* Processes that come and go between samples take their waiting with them, and leave only their
 * processor time. If a new one wants a processor now, that time is all that the run got on by. */
static void allow_for_brief_processes(Watch *watch, Sample *sample)
{
    int64_t cpu = 0;
    bool wanting = false;
    for (size_t i = 0; i < watch->process_count; i++) {
        const Process *process = &watch->processes[i];
        cpu += process->cpu;
        wanting |= process->state == 'R' && !known_task(watch, process->pid);
    }
    if (wanting && cpu - watch->cpu > sample->cpu)
        sample->cpu = cpu - watch->cpu;
    if (wanting && sample->progress > sample->cpu)
        sample->progress = sample->cpu;
    watch->cpu = cpu;
}

Sample watch_sample(Watch *watch)
{
    size_t count = 0;
    Task *tasks = list_tasks(watch, &count);
    int64_t now = time_now();
    Sample sample = {.elapsed = now - watch->sampled_at};
    int64_t queued = 0;
    bool still = count == watch->task_count;

    for (Task *task = tasks; task < tasks + count; task++) {
        const Task *before = known_task(watch, task->tid);
        still = still && before && before->ran == task->ran && before->turns == task->turns;
        const Task since = before && before->ran <= task->ran ? *before : (Task){0};
        int64_t ran = (int64_t)(task->ran - since.ran) / 1000;
        int64_t waited = (int64_t)(task->queued - since.queued) / 1000;
        /* On a crowded host, wanting the processor is as good as having it. */
        task->lately = since.lately / 2 + ran + (ran > waited / 100 ? waited : 0);
        sample.cpu += ran;
        queued += waited;
    }
    sample.progress = progress_of(sample.elapsed, sample.cpu, queued);
    if (watch->dumping < LONGEST_DUMP && is_writing_core(watch)) {
        watch->dumping += sample.progress;
        sample.progress = 0;
    }
    allow_for_brief_processes(watch, &sample);

    free(watch->tasks);
    watch->tasks = tasks;
    watch->task_count = count;
    watch->sampled_at = now;
    if (still)
        explain_stillness(watch, &sample);
    return sample;
}

bool watch_is_busy(const Task *task)
{
    return task->lately > SAMPLE_INTERVAL / 2;
}
