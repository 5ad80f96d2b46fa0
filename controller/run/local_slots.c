#include "controller/run/local_slots.h"

#include "base/error.h"
#include "base/host.h"

enum {
    SLOTS_PER_CORE = 4
};
static const Micros adjust_interval = 200 * MILLISECOND;

struct LocalSlots {
    WorkSource source;
    const Farm *farm;
    SlotRequest request; /* What all the slots have in common. */
    Slots *threads;
    GThread *adjuster;  /* NULL if the number of slots is fixed. */
    CellId *last_cells; /* For each slot. */
    int least;
    int most;
    Cancel *stop;

    GMutex lock;
    GCond changed;
    int enabled; /* Slots with a lower index take work. */
};

/* False when the slots are being stopped. */
static bool await_enabled(LocalSlots *local, int slot)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&local->lock);
    while (slot >= local->enabled && !cancel_is_set(local->stop))
        g_cond_wait(&local->changed, &local->lock);
    return !cancel_is_set(local->stop);
}

static Work *take(WorkSource *source, int slot)
{
    LocalSlots *local = (LocalSlots *)source;
    SlotRequest request = local->request;
    Assignment *assignment = NULL;

    request.last = local->last_cells[slot];
    while (!assignment && await_enabled(local, slot))
        assignment = loop_take(local->farm->loop, &request, SECOND);
    if (!assignment)
        return NULL;
    local->last_cells[slot] = assignment_record(assignment, NULL).cell;
    return assignment_work(assignment);
}

/* A pass is only queued in memory, so it never waits for the store. Any other result does. */
static void finish(WorkSource *source, Work *work, RunReport *report)
{
    const Farm *farm = ((LocalSlots *)source)->farm;
    Assignment *assignment = (Assignment *)work;
    g_autoptr(GArray) clusters = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    RunRecord record = assignment_record(assignment, report);
    g_autoptr(GError) error = NULL;

    bool recorded = report && store_record(farm->store, &record, clusters, work->cancel, &error);
    if (error && !error_is(error, ERROR_CANCELLED))
        loop_fail(farm->loop, g_steal_pointer(&error));
    loop_finish(farm->loop, assignment, &(RunCompletion){recorded ? report : NULL, clusters});
}

/* Enables more slots while cores are idle, and one fewer while none is. */
static void *adjust(void *data)
{
    LocalSlots *local = data;
    CpuTicks ticks = {0};

    host_idle_cores(&ticks);
    while (cancel_sleep(local->stop, adjust_interval)) {
        double idle = host_idle_cores(&ticks);
        int step = idle > 0.05 * local->least ? MAX((int)idle, 1) : idle < 0.01 ? -1 : 0;
        if (!loop_is_running(local->farm->loop))
            continue;
        g_mutex_lock(&local->lock);
        local->enabled = CLAMP(local->enabled + step, local->least, local->most);
        g_cond_broadcast(&local->changed);
        g_mutex_unlock(&local->lock);
    }
    return NULL;
}

/* How many slots are enabled at first, for JOBS as in FarmOptions. */
static int local_slots_width(int jobs)
{
    return jobs < 0 ? host_cores() + 1 : jobs;
}

LocalSlots *local_slots_start(const Farm *farm)
{
    int jobs = farm->options.jobs;
    LocalSlots *local = g_new0(LocalSlots, 1);

    local->source = (WorkSource){take, finish};
    local->farm = farm;
    local->request.worker = WORKER_LOCAL;
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        for (Arch arch = 0; arch < ARCH_COUNT; arch++)
            local->request.archs[engine] |= (unsigned)farm_runs_here(farm, engine, arch) << arch;
    local->enabled = local_slots_width(jobs);
    local->least = jobs < 0 ? host_cores() : jobs;
    local->most = jobs < 0 ? host_cores() * SLOTS_PER_CORE : jobs;
    local->last_cells = g_new0(CellId, local->most);
    local->stop = cancel_new(NULL);
    g_mutex_init(&local->lock);
    g_cond_init(&local->changed);

    loop_add_slots(farm->loop, &local->request, local->enabled);
    local->threads = slots_start(&local->source, local->most, farm->scratch);
    if (local->least < local->most)
        local->adjuster = g_thread_new("adjust slots", adjust, local);
    return local;
}

void local_slots_stop(LocalSlots *local)
{
    g_mutex_lock(&local->lock);
    cancel_trigger(local->stop);
    g_cond_broadcast(&local->changed);
    g_mutex_unlock(&local->lock);

    g_clear_pointer(&local->adjuster, g_thread_join);
    slots_join(local->threads);
    cancel_free(local->stop);
    g_mutex_clear(&local->lock);
    g_cond_clear(&local->changed);
    g_free(local->last_cells);
    g_free(local);
}
