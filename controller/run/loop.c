#include "controller/run/loop.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/host.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "controller/model/cluster.h"
#include "workers/remote/wire.h"

static const Micros tick_interval = 200 * MILLISECOND;
static const int64_t least_free_disk = 32 * MIB;

/* Passes wait in memory while the store is busy. No run starts while this many results are waiting.
 * A run counts as one result, and each of its test cases as one more. */
static const int64_t most_unstored_results = 250000;

typedef struct {
    Policy *policy;
    double share;
    double
        usage; /* Its slot time divided by its share. The policy with the least is asked first. */
    Micros usual_wall;
    int under_way;
    bool ending;
    Cancel *cancel;
} ActivePolicy;

struct Assignment {
    Work work;
    PlannedRun run;
    ActivePolicy *owner;
    WorkerId worker;
    Micros expected_wall; /* Added to the owner's usage at the start, and corrected at the end. */
};

struct Loop {
    Store *store;
    atomic_int width;
    atomic_int native_slots[ARCH_COUNT];
    atomic_bool begun;

    GMutex lock;
    GCond work_offered; /* There may be a run to take. */
    GCond policy_ended;
    GPtrArray *policies; /* ActivePolicy */
    double latest_usage; /* Of the last policy to be given a slot. */
    int64_t memory;
    int64_t memory_taken;
    int64_t results;        /* So far. */
    int64_t stored_results; /* How many of them are known to be stored. */
    bool flush_failed;
    bool disk_full;
    bool closed;
    GError *error;
};

bool slot_can_run(const SlotRequest *slot, const Job *job)
{
    return (slot->archs[job->engine] >> job->arch & 1) &&
           (slot->worker == WORKER_LOCAL || !wire_stays_local(job));
}

bool completion_has_cluster(const RunCompletion *completion, ClusterId cluster)
{
    return completion->report && cluster_ids_contain(completion->clusters, cluster);
}

Loop *loop_new(Store *store)
{
    Loop *loop = g_new0(Loop, 1);
    loop->store = store;
    loop->policies = g_ptr_array_new();
    loop->memory = host_memory() / 4 * 3;
    g_mutex_init(&loop->lock);
    g_cond_init(&loop->work_offered);
    g_cond_init(&loop->policy_ended);
    return loop;
}

void loop_close(Loop *loop)
{
    g_mutex_lock(&loop->lock);
    loop->closed = true;
    g_cond_broadcast(&loop->work_offered);
    g_mutex_unlock(&loop->lock);
}

void loop_free(Loop *loop)
{
    g_clear_error(&loop->error);
    g_ptr_array_unref(loop->policies);
    g_mutex_clear(&loop->lock);
    g_cond_clear(&loop->work_offered);
    g_cond_clear(&loop->policy_ended);
    g_free(loop);
}

static void apply_step(Loop *loop, ActivePolicy *active, PolicyStep step)
{
    if (step == POLICY_STOP)
        cancel_trigger(active->cancel);
    active->ending |= step == POLICY_STOP || step == POLICY_DONE || cancel_is_set(active->cancel);
    if (active->ending && !active->under_way)
        g_cond_broadcast(&loop->policy_ended);
}

static int by_usage(const void *a, const void *b)
{
    double first = (*(const ActivePolicy *const *)a)->usage;
    double second = (*(const ActivePolicy *const *)b)->usage;
    return (first > second) - (first < second);
}

static Assignment *assign(Loop *loop, ActivePolicy *active, const PlannedRun *run, WorkerId worker)
{
    Assignment *assignment = g_new(Assignment, 1);
    *assignment =
        (Assignment){{run->spec, active->cancel}, *run, active, worker, active->usual_wall};

    /* A policy that was idle must not take every slot until its usage has caught up. */
    loop->latest_usage = active->usage = MAX(active->usage, loop->latest_usage);
    active->usage += (double)assignment->expected_wall / active->share;
    active->under_way++;
    if (worker == WORKER_LOCAL)
        loop->memory_taken += run->memory;
    return assignment;
}

static bool is_paused(const Loop *loop)
{
    return loop->disk_full || loop->results - loop->stored_results >= most_unstored_results;
}

static Assignment *ask_policies(Loop *loop, SlotRequest slot)
{
    if (is_paused(loop))
        return NULL;
    /* A run that needs more memory than the limit may still start when no other is using any. */
    if (slot.worker == WORKER_LOCAL)
        slot.memory = loop->memory_taken ? MAX(loop->memory - loop->memory_taken, 0) : INT64_MAX;

    g_ptr_array_sort(loop->policies, by_usage);
    each_in (ActivePolicy, active, loop->policies) {
        if (active->ending || cancel_is_set(active->cancel))
            continue;
        PlannedRun run = {0};
        PolicyStep step = active->policy->next(active->policy, &slot, &run);
        if (step == POLICY_RUN)
            return assign(loop, active, &run, slot.worker);
        apply_step(loop, active, step);
    }
    return NULL;
}

Assignment *loop_take(Loop *loop, const SlotRequest *slot, Micros timeout)
{
    Micros deadline = clock_now() + timeout;
    Assignment *assignment = NULL;

    g_mutex_lock(&loop->lock);
    while (!loop->closed && !(assignment = ask_policies(loop, *slot)) && timeout &&
           g_cond_wait_until(&loop->work_offered, &loop->lock, deadline))
        continue;
    g_mutex_unlock(&loop->lock);

    /* The policy is safe to use here: loop_run() does not return while it has a run under way. */
    Policy *policy = assignment ? assignment->owner->policy : NULL;
    if (policy && policy->plan)
        policy->plan(policy, &assignment->run);
    return assignment;
}

Assignment *loop_adopt(Loop *loop, Target *target, RunSpec *spec, WorkerId worker)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&loop->lock);
    each_in (ActivePolicy, active, loop->policies) {
        if (!active->ending && active->policy->adopt && active->policy->adopt(active->policy))
            return assign(loop, active, &(PlannedRun){.target = target, .spec = spec}, worker);
    }
    return NULL;
}

bool loop_has_begun(Loop *loop)
{
    return loop->begun;
}

bool loop_is_running(Loop *loop)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&loop->lock);
    return loop->policies->len > 0;
}

Work *assignment_work(Assignment *assignment)
{
    return &assignment->work;
}

RunRecord assignment_record(const Assignment *assignment, RunReport *report)
{
    return target_record(assignment->run.target, assignment->run.spec, assignment->worker, report);
}

void loop_finish(Loop *loop, Assignment *assignment, const RunCompletion *completion)
{
    ActivePolicy *active = assignment->owner;
    Policy *policy = active->policy;
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    Micros wall = result ? MAX(result->wall, MILLISECOND) : 0;

    if (policy->observe)
        policy->observe(policy, &assignment->run, completion);

    g_mutex_lock(&loop->lock);
    active->usage += (double)(wall - assignment->expected_wall) / active->share;
    active->usual_wall = wall ? (active->usual_wall + wall) / 2 : active->usual_wall;
    active->under_way--;
    if (assignment->worker == WORKER_LOCAL)
        loop->memory_taken -= assignment->run.memory;
    if (result)
        loop->results += 1 + (result->cases ? result->cases->len : 0);
    apply_step(loop, active, policy->finished(policy, &assignment->run, completion));
    g_cond_broadcast(&loop->work_offered);
    g_mutex_unlock(&loop->lock);

    run_spec_free(assignment->run.spec);
    g_free(assignment);
}

void loop_fail(Loop *loop, GError *error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&loop->lock);
    if (loop->error)
        g_error_free(error);
    else
        loop->error = error;
    each_in (ActivePolicy, active, loop->policies)
        apply_step(loop, active, POLICY_STOP);
}

/* Stores the first RESULTS results, and pauses the farm for as long as the disk is full. It can
 * wait long for another process's write, so the caller must not hold the lock. */
static bool flush(Loop *loop, int64_t results)
{
    g_autoptr(GError) error = NULL;
    bool stored = store_flush(loop->store, &error);
    if (!stored && !error_is(error, ERROR_NO_SPACE)) {
        loop_fail(loop, g_steal_pointer(&error));
        return false;
    }
    const char *state = store_state(loop->store);
    bool full = !stored || host_free_disk(state) < least_free_disk;

    g_mutex_lock(&loop->lock);
    bool was_full = loop->disk_full;
    bool was_paused = is_paused(loop);
    loop->disk_full = full;
    loop->flush_failed = !stored;
    if (stored)
        loop->stored_results = MAX(loop->stored_results, results);
    if (was_paused && !is_paused(loop))
        g_cond_broadcast(&loop->work_offered);
    g_mutex_unlock(&loop->lock);

    if (full && !was_full)
        log_notice("The disk that holds %s is full: paused until there is room", state);
    if (!full && was_full)
        log_notice("There is room on the disk again: going on");
    return stored;
}

/* Called with the lock held, which it gives up for the slow part. */
static void tick(Loop *loop, ActivePolicy *active)
{
    Policy *policy = active->policy;
    int64_t results = loop->results;

    /* A time limit must not end the policy while its passes cannot be stored: they would be lost.
     */
    apply_step(loop, active,
               policy->tick && !loop->flush_failed ? policy->tick(policy) : POLICY_RUN);
    g_mutex_unlock(&loop->lock);
    if (flush(loop, results) && policy->stored)
        policy->stored(policy);
    g_mutex_lock(&loop->lock);
}

bool loop_run(Loop *loop, Policy *policy, double share, Cancel *cancel, GError **error)
{
    g_autoptr(Cancel) cancel_runs = cancel_new(cancel);
    ActivePolicy active = {.policy = policy,
                           .share = share > 0 ? share : 1,
                           .usual_wall = 50 * MILLISECOND,
                           .cancel = cancel_runs};

    g_mutex_lock(&loop->lock);
    active.usage = loop->latest_usage;
    active.ending = loop->error != NULL;
    g_ptr_array_add(loop->policies, &active);
    loop->begun = true;
    g_cond_broadcast(&loop->work_offered);

    for (Micros next_tick = clock_now() + tick_interval; !active.ending || active.under_way;) {
        if (g_cond_wait_until(&loop->policy_ended, &loop->lock, next_tick))
            continue;
        tick(loop, &active);
        next_tick = clock_now() + tick_interval;
    }
    g_ptr_array_remove(loop->policies, &active);
    GError *loop_error = loop->error ? g_error_copy(loop->error) : NULL;
    g_mutex_unlock(&loop->lock);

    if (loop_error) {
        g_propagate_error(error, loop_error);
        return false;
    }
    return store_flush(loop->store, error) && (!cancel_is_set(cancel) || error_cancelled(error));
}

void loop_wake(Loop *loop)
{
    g_mutex_lock(&loop->lock);
    g_cond_broadcast(&loop->work_offered);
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
    unsigned archs = 0;
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        archs |= (unsigned)(loop->native_slots[arch] > 0) << arch;
    return archs;
}

int loop_width(Loop *loop)
{
    int width = loop->width;
    return MAX(width, 1);
}
