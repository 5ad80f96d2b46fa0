#include "controller/search/cell_queue.h"

#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "controller/model/scheduler.h"
#include "controller/search/cell_setup.h"
#include "controller/search/cell_tuning.h"
#include "controller/search/search_steering.h"

enum {
    MOST_PREPARED_CELLS = 256,
    PREPARERS = 4,
    /* The scheduler has a lane for each engine and architecture. Cells that use the host's root,
     * which workers cannot run, have a second set of lanes that starts here. */
    LOCAL_LANES = ENGINE_COUNT * ARCH_COUNT,
};

typedef struct PreparedCell PreparedCell;

typedef struct {
    CellId id;
    Cell spec;
    EngineKind engine;
    ScheduledCell *scheduled;
    Product *product; /* NULL once the cell has left the matrix. */
    CellTuning tuning;
    PreparedCell *prepared; /* NULL if it is not prepared. */
    GSequenceIter *retry;   /* In `retries`; NULL unless it is waiting to be tried again. */
    Micros retry_at;
    bool fault_recorded; /* An infra error has been stored for it, on this product. */
} QueuedCell;

/* A cell on one build, with what it takes to run it. */
struct PreparedCell {
    QueuedCell *cell;
    Product *product;
    Target *target;           /* NULL while it is being made. */
    SearchSteering *steering; /* NULL if its runs get no stalls. */
    int turns;                /* Under way or waiting. */
    int waiting;              /* For the target to be made. */
    bool discarded;           /* It is freed when its last turn ends. */
    GList link;               /* In `recent`. */
};

struct CellQueue {
    Farm *farm;
    CellQueueOptions options;
    Summary *summary;
    Cancel *cancel;
    GThreadPool *preparers;

    GMutex lock;
    Scheduler *scheduler;
    GHashTable *cells; /* By id. */
    GQueue recent;     /* PreparedCell, the least recently used first. */
    GQueue ready;      /* PreparedCell, once for each turn that was waiting for it. */
    int64_t turns;
    int64_t waiting;
    SetupFaults *faults;
    GSequence *retries; /* QueuedCell, the soonest first. */
    int64_t setup_errors;
    GArray *newly_cold; /* CellId: not yet marked in the store. */
    bool closing;
    GError *error;
};

static void prepared_cell_free(PreparedCell *prepared)
{
    g_clear_pointer(&prepared->steering, search_steering_free);
    target_unref(prepared->target);
    product_unref(prepared->product);
    g_free(prepared);
}

/* Freeing a steering writes its profile to disk, so a preparer does it, outside the lock. */
static void release_if_unused(CellQueue *queue, PreparedCell *prepared)
{
    if (!prepared->discarded || prepared->turns)
        return;
    if (prepared->steering && !queue->closing)
        g_thread_pool_push(queue->preparers, prepared, NULL);
    else
        prepared_cell_free(prepared);
}

static void discard(CellQueue *queue, PreparedCell *prepared)
{
    if (prepared->discarded)
        return;
    prepared->discarded = true;
    prepared->cell->prepared = NULL;
    g_queue_unlink(&queue->recent, &prepared->link);
    release_if_unused(queue, prepared);
}

static void end_turn(CellQueue *queue, PreparedCell *prepared, const RunResult *result,
                     bool discovery)
{
    scheduler_report(queue->scheduler, prepared->cell->scheduled, result, discovery);
    queue->turns--;
    prepared->turns--;
    release_if_unused(queue, prepared);
}

static int by_retry_time(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    Micros first = ((const QueuedCell *)a)->retry_at;
    Micros second = ((const QueuedCell *)b)->retry_at;
    return (first > second) - (first < second);
}

/* Takes a cell that cannot be tested out of the schedule: until RETRY_AT, or if that is 0, until
 * its next build. */
static void set_aside(CellQueue *queue, PreparedCell *prepared, Micros retry_at)
{
    QueuedCell *cell = prepared->cell;
    int waiting = prepared->waiting;

    if (prepared->product == cell->product) {
        scheduler_retire(queue->scheduler, cell->scheduled);
        g_clear_pointer(&cell->retry, g_sequence_remove);
        cell->retry_at = retry_at;
        if (retry_at)
            cell->retry = g_sequence_insert_sorted(queue->retries, cell, by_retry_time, NULL);
    }
    discard(queue, prepared);
    queue->waiting -= waiting;
    while (waiting--)
        end_turn(queue, prepared, NULL, false);
}

/* However often it is tried, a cell counts as one infra error on each build. */
static bool is_first_fault(CellQueue *queue, const PreparedCell *prepared)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&queue->lock);
    if (prepared->product != prepared->cell->product)
        return true;
    bool first = !prepared->cell->fault_recorded;
    prepared->cell->fault_recorded = true;
    return first;
}

static void prepare(CellQueue *queue, PreparedCell *prepared)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RunReport) untested = NULL;
    g_auto(SetupFault) fault = {0};
    CellSetup setup = {.farm = queue->farm,
                       .faults = queue->faults,
                       .cell = &prepared->cell->spec,
                       .engine = prepared->cell->engine,
                       .product = prepared->product,
                       .cancel = queue->cancel};
    Target *target = cell_setup_make_target(&setup, &fault, &error);
    SearchSteering *steering = NULL;

    if (fault.reason && is_first_fault(queue, prepared))
        target = target_untested(queue->farm, setup.cell, setup.product, fault.reason, &error);
    if (target && !target->job)
        untested = cell_setup_record_untested(&setup, target,
                                              fault.reason ? OUTCOME_INFRA : OUTCOME_SKIP, &error);
    else if (target && target->features.stalls && queue->options.stall_share > 0)
        steering = search_steering_new(queue->farm, target, queue->options.hunt, &error);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&queue->lock);
    prepared->target = target;
    prepared->steering = steering;
    if (error && !queue->error && !cancel_is_set(queue->cancel))
        queue->error = g_steal_pointer(&error);
    if (untested)
        summary_add(queue->summary, target, &(RunCompletion){.report = untested});
    queue->setup_errors += untested && fault.reason;
    if (!target || !target->job) {
        set_aside(queue, prepared, fault.retry_at);
        return;
    }
    for (; prepared->waiting; prepared->waiting--)
        g_queue_push_tail(&queue->ready, prepared);
}

/* A cell comes here twice: to be prepared, and, with its target, to be freed. */
static void preparer_main(void *item, void *data)
{
    CellQueue *queue = data;
    PreparedCell *prepared = item;
    if (prepared->target) {
        prepared_cell_free(prepared);
        return;
    }
    prepare(queue, prepared);
    loop_wake(queue->farm->loop);
}

/* True if it put any cell back in the schedule. */
static bool retry_due_cells(CellQueue *queue)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&queue->lock);
    Micros now = clock_now();
    bool due = false;

    for (GSequenceIter *at = g_sequence_get_begin_iter(queue->retries); !g_sequence_iter_is_end(at);
         at = g_sequence_get_begin_iter(queue->retries)) {
        QueuedCell *cell = g_sequence_get(at);
        if (cell->retry_at > now)
            break;
        g_clear_pointer(&cell->retry, g_sequence_remove);
        scheduler_renew(queue->scheduler, cell->scheduled);
        due = true;
    }
    return due;
}

static void store_cold_cells(CellQueue *queue)
{
    g_mutex_lock(&queue->lock);
    gsize count = 0;
    g_autofree CellId *cells = g_array_steal(queue->newly_cold, &count);
    g_mutex_unlock(&queue->lock);

    for (gsize i = 0; i < count; i++) {
        g_autoptr(GError) error = NULL;
        if (!store_set_cold(queue->farm->store, cells[i], &error))
            log_notice("It could not be stored that a cell stays cold, so a later search will "
                       "start it warm: %s",
                       error->message);
    }
}

void cell_queue_maintain(CellQueue *queue)
{
    if (retry_due_cells(queue))
        loop_wake(queue->farm->loop);
    store_cold_cells(queue);
}

static void queued_cell_free(void *data)
{
    QueuedCell *cell = data;
    product_unref(cell->product);
    g_free(cell);
}

CellQueue *cell_queue_new(Farm *farm, const CellQueueOptions *options, Summary *summary,
                          Cancel *cancel)
{
    CellQueue *queue = g_new0(CellQueue, 1);
    queue->farm = farm;
    queue->options = *options;
    queue->summary = summary;
    queue->cancel = cancel_new(cancel);
    queue->preparers = g_thread_pool_new(preparer_main, queue, PREPARERS, FALSE, NULL);
    queue->scheduler = scheduler_new();
    queue->cells = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, queued_cell_free);
    queue->faults = setup_faults_new();
    queue->retries = g_sequence_new(NULL);
    queue->newly_cold = g_array_new(FALSE, FALSE, sizeof(CellId));
    g_mutex_init(&queue->lock);
    return queue;
}

void cell_queue_free(CellQueue *queue)
{
    cancel_trigger(queue->cancel);
    g_mutex_lock(&queue->lock);
    queue->closing = true;
    g_mutex_unlock(&queue->lock);
    g_thread_pool_free(queue->preparers, FALSE, TRUE);
    store_cold_cells(queue);

    while (queue->ready.length)
        end_turn(queue, g_queue_pop_head(&queue->ready), NULL, false);
    while (queue->recent.length)
        discard(queue, g_queue_peek_head(&queue->recent));
    scheduler_free(queue->scheduler);
    g_hash_table_unref(queue->cells);
    setup_faults_free(queue->faults);
    g_sequence_free(queue->retries);
    g_array_unref(queue->newly_cold);
    g_clear_error(&queue->error);
    g_mutex_clear(&queue->lock);
    cancel_free(queue->cancel);
    g_free(queue);
}

GMutex *cell_queue_lock(CellQueue *queue)
{
    return &queue->lock;
}

static void remove_variant(CellQueue *queue, Variant variant)
{
    GHashTableIter at;
    QueuedCell *cell = NULL;

    g_hash_table_iter_init(&at, queue->cells);
    while (g_hash_table_iter_next(&at, NULL, (void **)&cell)) {
        if (cell->spec.arch != variant.arch || cell->spec.flavour != variant.flavour)
            continue;
        scheduler_retire(queue->scheduler, cell->scheduled);
        g_clear_pointer(&cell->product, product_unref);
        g_clear_pointer(&cell->retry, g_sequence_remove);
        cell->fault_recorded = false;
        if (cell->prepared)
            discard(queue, cell->prepared);
    }
}

static int lane_of(const Farm *farm, const QueuedCell *cell)
{
    const ImageSpec *image = cell_image(&cell->spec);
    bool local_only = image->kind == IMAGE_FOLDER && g_str_equal(image->path, "/");
    Arch arch = cell->spec.arch;

    /* A cell that no slot can run goes in a lane that every slot asks for. It then gets a turn, and
     * preparing it records why it cannot be tested. */
    if (!farm_runs_here(farm, cell->engine, arch) && (local_only || !farm->workers))
        return (int)(ENGINE_QEMU_USER * ARCH_COUNT + arch);
    return (int)(cell->engine * ARCH_COUNT + arch) + (local_only ? LOCAL_LANES : 0);
}

static QueuedCell *add_cell(CellQueue *queue, const Cell *spec, CellHistory *history)
{
    const EngineKind *engine = queue->options.engine;
    QueuedCell *cell = g_new(QueuedCell, 1);

    *cell = (QueuedCell){.id = history->id,
                         .spec = *spec,
                         .engine = engine ? *engine : cell_engine(spec),
                         .tuning = cell_tuning_from(history)};
    history->scheduled.lane = lane_of(queue->farm, cell);
    history->scheduled.data = cell;
    cell->scheduled = scheduler_add(queue->scheduler, &history->scheduled);
    g_hash_table_insert(queue->cells, &cell->id, cell);
    return cell;
}

bool cell_queue_set_cells(CellQueue *queue, Product *product, const GArray *cells, GError **error)
{
    g_autoptr(GArray) histories = store_history(queue->farm->store, cells, product->commit, error);
    if (!histories || !store_register_cells(queue->farm->store, cells, histories, error))
        return false;

    setup_faults_forget(queue->faults);
    g_mutex_lock(&queue->lock);
    remove_variant(queue, product->variant);
    for (guint i = 0; i < cells->len; i++) {
        CellHistory *history = &g_array_index(histories, CellHistory, i);
        QueuedCell *cell = g_hash_table_lookup(queue->cells, &history->id);
        if (cell)
            scheduler_renew(queue->scheduler, cell->scheduled);
        else
            cell = add_cell(queue, &g_array_index(cells, Cell, i), history);
        product_unref(cell->product);
        cell->product = product_ref(product);
    }
    g_mutex_unlock(&queue->lock);
    return true;
}

/* Starts a turn that the scheduler has just granted, and has the cell prepared if need be. */
static PreparedCell *begin_turn(CellQueue *queue, QueuedCell *cell)
{
    PreparedCell *prepared = cell->prepared;
    if (prepared) {
        g_queue_unlink(&queue->recent, &prepared->link);
    } else {
        prepared = cell->prepared = g_new(PreparedCell, 1);
        *prepared = (PreparedCell){
            .cell = cell, .product = product_ref(cell->product), .link.data = prepared};
        g_thread_pool_push(queue->preparers, prepared, NULL);
    }
    g_queue_push_tail_link(&queue->recent, &prepared->link);
    prepared->turns++;
    queue->turns++;
    if (queue->recent.length > (guint)(MOST_PREPARED_CELLS + loop_width(queue->farm->loop)))
        discard(queue, g_queue_peek_head(&queue->recent));
    return prepared;
}

static PreparedCell *take_ready(CellQueue *queue, const SlotRequest *slot)
{
    for (GList *link = queue->ready.head; link; link = link->next) {
        PreparedCell *prepared = link->data;
        if (slot_can_run(slot, prepared->target->job) &&
            scheduled_cell_spec(prepared->cell->scheduled)->memory <= slot->memory) {
            g_queue_delete_link(&queue->ready, link);
            queue->waiting--;
            return prepared;
        }
    }
    return NULL;
}

static PreparedCell *take_next(CellQueue *queue, const SlotRequest *slot, CellQueueLimits limits)
{
    const QueuedCell *last = g_hash_table_lookup(queue->cells, &slot->last);
    TurnRequest request = {0, slot->memory, last ? last->scheduled : NULL, limits.first_runs_only};
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        request.lanes |= (slot->archs[engine] & ARCHS_ALL) << (engine * ARCH_COUNT);
    if (slot->worker == WORKER_LOCAL)
        request.lanes |= request.lanes << LOCAL_LANES;

    while (queue->turns < limits.most_turns && queue->waiting < loop_width(queue->farm->loop)) {
        /* No cell gets a second turn while one has yet to start its first. */
        request.first_runs_only |= queue->waiting && limits.most_turns < INT64_MAX;
        ScheduledCell *scheduled = scheduler_next(queue->scheduler, &request);
        if (!scheduled)
            break;
        PreparedCell *prepared = begin_turn(queue, scheduled_cell_spec(scheduled)->data);
        if (prepared->target)
            return prepared;
        prepared->waiting++;
        queue->waiting++;
    }
    return NULL;
}

bool cell_queue_next(CellQueue *queue, const SlotRequest *slot, CellQueueLimits limits,
                     PlannedRun *run)
{
    PreparedCell *prepared = take_ready(queue, slot) ?: take_next(queue, slot, limits);
    if (!prepared)
        return false;
    *run = (PlannedRun){.target = prepared->target,
                        .spec = target_spec(prepared->target, PURPOSE_SEARCH),
                        .memory = scheduled_cell_spec(prepared->cell->scheduled)->memory,
                        .policy_data = prepared};
    return true;
}

/* A timeout that the user wrote is a limit. Only the default adapts to a slow cell. */
static bool may_extend_timeout(const CellQueue *queue, const QueuedCell *cell)
{
    return !queue->options.hunt && !cell->spec.test->timeout_given;
}

static void announce_timeout(const CellQueue *queue, const PreparedCell *prepared)
{
    QueuedCell *cell = prepared->cell;
    const Target *target = prepared->target;
    Micros timeout = may_extend_timeout(queue, cell)
                         ? cell_tuning_timeout_to_announce(&cell->tuning, target->timeout)
                         : 0;
    if (timeout)
        log_notice("%s has taken %s to pass, so its default timeout has grown to %s; a `timeout` "
                   "in farm.toml never grows",
                   target->name, units_time(cell->tuning.longest_pass).text,
                   units_time(timeout).text);
}

void cell_queue_plan(CellQueue *queue, const PlannedRun *run)
{
    const PreparedCell *prepared = run->policy_data;
    CellTuning *tuning = &prepared->cell->tuning;

    g_mutex_lock(&queue->lock);
    if (prepared->steering &&
        cell_tuning_wants_stalls(tuning, queue->options.stall_share, queue->options.hunt)) {
        g_mutex_unlock(&queue->lock);
        search_steering_plan(prepared->steering, run->spec);
        g_mutex_lock(&queue->lock);
    }
    cell_tuning_apply(tuning, run->spec, may_extend_timeout(queue, prepared->cell));
    announce_timeout(queue, prepared);
    g_mutex_unlock(&queue->lock);
}

void cell_queue_observe(const PlannedRun *run, const RunCompletion *completion)
{
    const PreparedCell *prepared = run->policy_data;
    if (prepared->steering)
        search_steering_observe(prepared->steering, run->spec, completion);
}

void cell_queue_finish(CellQueue *queue, const PlannedRun *run, const RunCompletion *completion,
                       bool new_cluster)
{
    PreparedCell *prepared = run->policy_data;
    const RunResult *result = completion->report ? &completion->report->result : NULL;

    if (result && cell_tuning_learn(&prepared->cell->tuning, run->spec, result)) {
        log_notice(
            "%s fails at different rates when started warm and cold: it stays cold from now on",
            prepared->target->name);
        g_array_append_val(queue->newly_cold, prepared->cell->id);
    }
    announce_timeout(queue, prepared);
    end_turn(queue, prepared, result, new_cluster);
}

CellQueueState cell_queue_state(const CellQueue *queue)
{
    return (CellQueueState){scheduler_size(queue->scheduler),
                            scheduler_uncovered(queue->scheduler),
                            (size_t)g_sequence_get_length(queue->retries),
                            queue->setup_errors,
                            queue->turns,
                            queue->error};
}
