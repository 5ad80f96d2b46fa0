#include "controller/run/loop.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/host.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "controller/run/local_slots.h"
#include "workers/remote/wire.h"

static const Micros tick_interval = 200 * MILLISECOND;
static const int64_t least_free_disk = 32 * MIB;

/* A policy that is running. */
typedef struct {
    Policy *policy;
    double share;
    double used; /* Slot time over its share; the least is asked first. */
    Micros usual_wall;
    int under_way;
    bool ending;
    Cancel *cancel;
} Entry;

struct Ticket {
    Work work;
    Order order;
    Entry *entry;
    WorkerId worker;
    Micros charged;
};

struct Loop {
    Store *store;
    int jobs;
    char *scratch;
    atomic_int width;
    atomic_int native_slots[ARCH_COUNT]; /* Of remote workers. */
    atomic_bool begun;

    GMutex lock;
    GCond work;     /* There may be something to take. */
    GCond progress; /* An entry may have ended. */
    GPtrArray *entries;
    LocalSlots *local;
    double now; /* The `used` of the last entry to be given a slot. */
    int64_t memory;
    int64_t memory_taken;
    bool paused;
    bool closing;
    GError *failure;
};

bool slot_can_run(const SlotRequest *slot, const Job *job)
{
    return (slot->archs[job->engine] >> job->arch & 1) &&
           (slot->worker == WORKER_LOCAL || !wire_stays_local(job));
}

bool completion_has_cluster(const RunCompletion *ending, ClusterId cluster)
{
    for (guint i = 0; ending->report && i < ending->clusters->len; i++)
        if (g_array_index(ending->clusters, ClusterId, i) == cluster)
            return true;
    return false;
}

Loop *loop_new(Store *store, int jobs, const char *scratch)
{
    Loop *loop = g_new0(Loop, 1);
    loop->store = store;
    loop->jobs = jobs;
    loop->scratch = g_strdup(scratch);
    loop->entries = g_ptr_array_new();
    loop->width = local_slots_width(jobs);
    loop->memory = host_memory() / 4 * 3;
    g_mutex_init(&loop->lock);
    g_cond_init(&loop->work);
    g_cond_init(&loop->progress);
    return loop;
}

void loop_free(Loop *loop)
{
    g_mutex_lock(&loop->lock);
    loop->closing = true;
    g_cond_broadcast(&loop->work);
    g_mutex_unlock(&loop->lock);

    g_clear_pointer(&loop->local, local_slots_stop);
    g_clear_error(&loop->failure);
    g_ptr_array_unref(loop->entries);
    g_mutex_clear(&loop->lock);
    g_cond_clear(&loop->work);
    g_cond_clear(&loop->progress);
    g_free(loop->scratch);
    g_free(loop);
}

static void obey(Loop *loop, Entry *entry, PolicyStep step)
{
    if (step == POLICY_STOP)
        cancel_trigger(entry->cancel);
    entry->ending |= step == POLICY_STOP || step == POLICY_DONE || cancel_is_set(entry->cancel);
    if (entry->ending && !entry->under_way)
        g_cond_broadcast(&loop->progress);
}

static int by_use(const void *a, const void *b)
{
    double first = (*(const Entry *const *)a)->used;
    double second = (*(const Entry *const *)b)->used;
    return (first > second) - (first < second);
}

static Ticket *issue(Loop *loop, Entry *entry, const Order *order, WorkerId worker)
{
    Ticket *ticket = g_new(Ticket, 1);
    *ticket = (Ticket){{order->spec, entry->cancel}, *order, entry, worker, entry->usual_wall};

    /* A policy that had nothing to run has not saved up time. */
    loop->now = entry->used = MAX(entry->used, loop->now);
    entry->used += (double)ticket->charged / entry->share;
    entry->under_way++;
    if (worker == WORKER_LOCAL)
        loop->memory_taken += order->memory;
    return ticket;
}

static Ticket *ask_policies(Loop *loop, SlotRequest slot)
{
    if (loop->paused)
        return NULL;
    /* Whatever its size, a run may have the host to itself. */
    if (slot.worker == WORKER_LOCAL)
        slot.memory = loop->memory_taken ? MAX(loop->memory - loop->memory_taken, 0) : INT64_MAX;

    g_ptr_array_sort(loop->entries, by_use);
    each_in (Entry, entry, loop->entries) {
        if (entry->ending || cancel_is_set(entry->cancel))
            continue;
        Order order = {0};
        PolicyStep step = entry->policy->next(entry->policy, &slot, &order);
        if (step == POLICY_RUN)
            return issue(loop, entry, &order, slot.worker);
        obey(loop, entry, step);
    }
    return NULL;
}

Ticket *loop_take(Loop *loop, const SlotRequest *slot, Micros patience)
{
    Micros deadline = clock_now() + patience;
    Ticket *ticket = NULL;

    g_mutex_lock(&loop->lock);
    while (!loop->closing && !(ticket = ask_policies(loop, *slot)) && patience &&
           g_cond_wait_until(&loop->work, &loop->lock, deadline))
        continue;
    g_mutex_unlock(&loop->lock);
    return ticket;
}

Ticket *loop_adopt(Loop *loop, Target *target, RunSpec *spec, WorkerId worker)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&loop->lock);
    each_in (Entry, entry, loop->entries) {
        if (!entry->ending && entry->policy->adopt && entry->policy->adopt(entry->policy))
            return issue(loop, entry, &(Order){.target = target, .spec = spec}, worker);
    }
    return NULL;
}

bool loop_has_begun(Loop *loop)
{
    return loop->begun;
}

Work *ticket_work(Ticket *ticket)
{
    return &ticket->work;
}

RunRecord ticket_record(const Ticket *ticket, const RunReport *report)
{
    return target_record(ticket->order.target, ticket->order.spec, ticket->worker, report);
}

void loop_finish(Loop *loop, Ticket *ticket, const RunCompletion *ending)
{
    Entry *entry = ticket->entry;
    Micros wall = ending->report ? MAX(ending->report->result.wall, MILLISECOND) : 0;

    g_mutex_lock(&loop->lock);
    entry->used += (double)(wall - ticket->charged) / entry->share;
    entry->usual_wall = wall ? (entry->usual_wall + wall) / 2 : entry->usual_wall;
    entry->under_way--;
    if (ticket->worker == WORKER_LOCAL)
        loop->memory_taken -= ticket->order.memory;
    obey(loop, entry, entry->policy->finished(entry->policy, &ticket->order, ending));
    g_cond_broadcast(&loop->work);
    g_mutex_unlock(&loop->lock);

    run_spec_free(ticket->order.spec);
    g_free(ticket);
}

static void fail_locked(Loop *loop, GError *error)
{
    if (loop->failure)
        g_error_free(error);
    else
        loop->failure = error;
    each_in (Entry, entry, loop->entries)
        obey(loop, entry, POLICY_STOP);
}

void loop_fail(Loop *loop, GError *error)
{
    g_mutex_lock(&loop->lock);
    fail_locked(loop, error);
    g_mutex_unlock(&loop->lock);
}

/* Stores the results so far, and pauses the farm for as long as the disk is full. */
static bool save(Loop *loop)
{
    g_autoptr(GError) error = NULL;
    bool saved = store_flush(loop->store, &error);
    if (!saved && !error_is(error, ERROR_NO_SPACE)) {
        fail_locked(loop, g_steal_pointer(&error));
        return false;
    }
    const char *state = store_state(loop->store);
    bool full = !saved || host_free_disk(state) < least_free_disk;
    if (full && !loop->paused)
        log_notice("The disk that holds %s is full: paused until there is room", state);
    if (!full && loop->paused) {
        log_notice("There is room on the disk again: going on");
        g_cond_broadcast(&loop->work);
    }
    loop->paused = full;
    return saved;
}

static void tick(Loop *loop, Entry *entry)
{
    /* Most of the writing is done with the slots free to go on. */
    g_mutex_unlock(&loop->lock);
    store_flush(loop->store, NULL);
    g_mutex_lock(&loop->lock);

    bool saved = save(loop);
    obey(loop, entry,
         saved && entry->policy->tick ? entry->policy->tick(entry->policy) : POLICY_RUN);
    if (loop->local)
        local_slots_adjust(loop->local);
}

bool loop_run(Loop *loop, Policy *policy, double share, Cancel *cancel, GError **error)
{
    g_autoptr(Cancel) own = cancel_new(cancel);
    Entry entry = {.policy = policy,
                   .share = share > 0 ? share : 1,
                   .usual_wall = 50 * MILLISECOND,
                   .cancel = own};

    g_mutex_lock(&loop->lock);
    if (!loop->local && loop->jobs)
        loop->local = local_slots_start(loop, loop->store, loop->jobs, loop->scratch);
    entry.used = loop->now;
    entry.ending = loop->failure != NULL;
    g_ptr_array_add(loop->entries, &entry);
    loop->begun = true;
    g_cond_broadcast(&loop->work);

    for (Micros next_tick = clock_now() + tick_interval; !entry.ending || entry.under_way;) {
        if (g_cond_wait_until(&loop->progress, &loop->lock, next_tick))
            continue;
        tick(loop, &entry);
        next_tick = clock_now() + tick_interval;
    }
    g_ptr_array_remove(loop->entries, &entry);
    GError *failure = loop->failure ? g_error_copy(loop->failure) : NULL;
    g_mutex_unlock(&loop->lock);

    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    return store_flush(loop->store, error) && (!cancel_is_set(cancel) || error_cancelled(error));
}

void loop_wake(Loop *loop)
{
    g_mutex_lock(&loop->lock);
    g_cond_broadcast(&loop->work);
    g_mutex_unlock(&loop->lock);
}

void loop_add_slots(Loop *loop, const SlotRequest *worker, int slots)
{
    loop->width += slots;
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        if (worker->archs[ENGINE_NATIVE] >> arch & 1)
            loop->native_slots[arch] += slots;
}

unsigned loop_native_archs(Loop *loop)
{
    unsigned archs = loop->jobs ? local_slots_archs(ENGINE_NATIVE) : 0;
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        archs |= (unsigned)(loop->native_slots[arch] > 0) << arch;
    return archs;
}

int loop_width(Loop *loop)
{
    int width = loop->width;
    return MAX(width, 1);
}
