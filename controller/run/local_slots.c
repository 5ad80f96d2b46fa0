#include "controller/run/local_slots.h"

#include "base/error.h"
#include "base/host.h"
#include "workers/sandbox/host_features.h"

enum {
    SLOTS_PER_CORE = 4
};

struct LocalSlots {
    WorkSource source;
    Loop *loop;
    Store *store;
    Slots *threads;
    CellId *last; /* For each slot. */
    int least;
    int most;
    CpuTicks ticks;
    Micros adjusted;

    GMutex lock;
    GCond changed;
    int admitted;
    bool stopping;
};

static bool await_admission(LocalSlots *local, int slot)
{
    g_mutex_lock(&local->lock);
    while (slot >= local->admitted && !local->stopping)
        g_cond_wait(&local->changed, &local->lock);
    bool admitted = !local->stopping;
    g_mutex_unlock(&local->lock);
    return admitted;
}

unsigned local_slots_archs(EngineKind engine)
{
    unsigned archs = 0;
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        archs |= (unsigned)(engine != ENGINE_NATIVE || host_runs_natively(arch)) << arch;
    return archs;
}

static Work *take(WorkSource *source, int slot)
{
    LocalSlots *local = (LocalSlots *)source;
    SlotRequest request = {.worker = WORKER_LOCAL, .last = local->last[slot]};
    Ticket *ticket = NULL;

    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        request.archs[engine] = local_slots_archs(engine);
    while (!ticket && await_admission(local, slot))
        ticket = loop_take(local->loop, &request, SECOND);
    if (!ticket)
        return NULL;
    local->last[slot] = ticket_record(ticket, NULL).cell;
    return ticket_work(ticket);
}

static void finish(WorkSource *source, Work *work, const RunReport *report)
{
    LocalSlots *local = (LocalSlots *)source;
    Ticket *ticket = (Ticket *)work;
    g_autoptr(GArray) clusters = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    RunRecord record = ticket_record(ticket, report);
    g_autoptr(GError) error = NULL;

    bool stored = report && store_record(local->store, &record, clusters, work->cancel, &error);
    if (error && !error_is(error, ERROR_CANCELLED))
        loop_fail(local->loop, g_steal_pointer(&error));
    loop_finish(local->loop, ticket, &(RunCompletion){stored ? report : NULL, clusters});
}

int local_slots_width(int jobs)
{
    return jobs < 0 ? host_cores() + 1 : jobs;
}

LocalSlots *local_slots_start(Loop *loop, Store *store, int jobs, const char *scratch)
{
    LocalSlots *local = g_new0(LocalSlots, 1);
    local->source = (WorkSource){take, finish};
    local->loop = loop;
    local->store = store;
    local->admitted = local_slots_width(jobs);
    local->least = jobs < 0 ? host_cores() : jobs;
    local->most = jobs < 0 ? host_cores() * SLOTS_PER_CORE : jobs;
    local->last = g_new0(CellId, local->most);
    local->adjusted = clock_now();
    host_idle_cores(&local->ticks);
    g_mutex_init(&local->lock);
    g_cond_init(&local->changed);
    local->threads = slots_start(&local->source, local->most, scratch);
    return local;
}

void local_slots_adjust(LocalSlots *local)
{
    if (local->least == local->most || clock_now() - local->adjusted < 150 * MILLISECOND)
        return;
    local->adjusted = clock_now();
    double idle = host_idle_cores(&local->ticks);
    int step = idle > 0.05 * local->least ? MAX((int)idle, 1) : idle < 0.01 ? -1 : 0;

    g_mutex_lock(&local->lock);
    local->admitted = CLAMP(local->admitted + step, local->least, local->most);
    g_cond_broadcast(&local->changed);
    g_mutex_unlock(&local->lock);
}

void local_slots_stop(LocalSlots *local)
{
    g_mutex_lock(&local->lock);
    local->stopping = true;
    g_cond_broadcast(&local->changed);
    g_mutex_unlock(&local->lock);

    slots_join(local->threads);
    g_mutex_clear(&local->lock);
    g_cond_clear(&local->changed);
    g_free(local->last);
    g_free(local);
}
