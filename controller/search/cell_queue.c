#include "controller/search/cell_queue.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/investigate/steering.h"
#include "controller/search/cell_tuning.h"

enum {
    MOST_KEPT_TARGETS = 256,
    PREPARERS = 4,
    /* A lane for each engine and architecture, and those again for the host's root. */
    LOCAL_LANES = ENGINE_COUNT * ARCH_COUNT,
};

typedef struct Kit Kit;

typedef struct {
    CellId id;
    Cell cell;
    EngineKind engine;
    Arm *arm;
    Product *product; /* NULL once the cell has left the matrix. */
    CellTuning tuning;
    Kit *kit;
} Seat;

/* What running a cell on one build takes. */
struct Kit {
    Seat *seat;
    Product *product;
    Target *target; /* NULL while it is being made. */
    Steering *steering;
    int turns; /* Under way or waiting. */
    int waiting;
    bool discarded; /* Goes when its last turn ends. */
    GList link;     /* In `recent`. */
};

struct CellQueue {
    Farm *farm;
    CellQueueOptions options;
    Summary *summary;
    Cancel *cancel;
    GThreadPool *preparers;

    GMutex lock;
    Scheduler *scheduler;
    GHashTable *seats; /* By id. */
    GQueue recent;     /* Kits, the least recently used first. */
    GQueue ready;      /* A kit for each turn that has waited for it. */
    int64_t turns;
    int64_t waiting;
    GHashTable *obstacles; /* Why an image or engine is not to be had, so that it is tried once. */
    bool closing;
    GError *error;
};

static void kit_free(Kit *kit)
{
    g_clear_pointer(&kit->steering, steering_free);
    target_unref(kit->target);
    product_unref(kit->product);
    g_free(kit);
}

/* A steering saves its profile as it goes, so that is left to a preparer. */
static void release_if_unused(CellQueue *queue, Kit *kit)
{
    if (!kit->discarded || kit->turns)
        return;
    if (kit->steering && !queue->closing)
        g_thread_pool_push(queue->preparers, kit, NULL);
    else
        kit_free(kit);
}

static void discard(CellQueue *queue, Kit *kit)
{
    if (kit->discarded)
        return;
    kit->discarded = true;
    kit->seat->kit = NULL;
    g_queue_unlink(&queue->recent, &kit->link);
    release_if_unused(queue, kit);
}

static void end_turn(CellQueue *queue, Kit *kit, const RunResult *result, bool discovery)
{
    scheduler_report(queue->scheduler, kit->seat->arm, result, discovery);
    queue->turns--;
    kit->turns--;
    release_if_unused(queue, kit);
}

static char *obstacle_key(const Seat *seat)
{
    return g_strdup_printf("%p %d %d", (const void *)cell_image(&seat->cell), seat->cell.arch,
                           seat->engine);
}

/* A target that the farm itself cannot make is one too, with OUTCOME_INFRA. */
static Target *make_target(CellQueue *queue, const Kit *kit, Outcome *outcome, GError **error)
{
    const Seat *seat = kit->seat;
    g_autofree char *key = obstacle_key(seat);
    g_mutex_lock(&queue->lock);
    g_autofree char *obstacle = g_strdup(g_hash_table_lookup(queue->obstacles, key));
    g_mutex_unlock(&queue->lock);

    if (!obstacle) {
        g_autoptr(GError) cause = NULL;
        Target *target = NULL;
        do {
            g_clear_error(&cause);
            target = target_new(queue->farm, &seat->cell, kit->product, &seat->engine,
                                queue->cancel, &cause);
        } while (error_is(cause, ERROR_NO_SPACE) && cancel_sleep(queue->cancel, 5 * SECOND));
        if (!cause)
            return target;
        if (error_is(cause, ERROR_USAGE) || cancel_is_set(queue->cancel)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        obstacle = g_strdup(cause->message);
    }
    g_mutex_lock(&queue->lock);
    g_hash_table_insert(queue->obstacles, g_steal_pointer(&key), g_strdup(obstacle));
    g_mutex_unlock(&queue->lock);
    *outcome = OUTCOME_INFRA;
    return target_untested(queue->farm, &seat->cell, kit->product, obstacle, error);
}

static RunReport *record_untested(CellQueue *queue, const Seat *seat, const Target *target,
                                  Outcome outcome, GError **error)
{
    g_autoptr(RunReport) report = run_report_new();
    g_autoptr(RunSpec) spec = run_spec_new(NULL, PURPOSE_SEARCH, 0, target->timeout);
    report->result.outcome = outcome;
    report->result.reason = g_strdup(target->untested);

    RunRecord record = {.cell = target->cell,
                        .arch = seat->cell.arch,
                        .commit = target->commit,
                        .worker = WORKER_LOCAL,
                        .finished = farm_now(queue->farm),
                        .spec = spec,
                        .report = report};
    return store_record(queue->farm->store, &record, NULL, queue->cancel, error)
               ? g_steal_pointer(&report)
               : NULL;
}

static void admit(CellQueue *queue, Kit *kit, const RunReport *untested)
{
    int waiting = kit->waiting;
    kit->waiting = 0;
    if (kit->target && kit->target->job) {
        while (waiting--)
            g_queue_push_tail(&queue->ready, kit);
        return;
    }
    if (untested)
        summary_add(queue->summary, kit->target, &(RunCompletion){.report = untested});
    if (kit->product == kit->seat->product)
        scheduler_retire(queue->scheduler, kit->seat->arm);
    discard(queue, kit);
    queue->waiting -= waiting;
    while (waiting--)
        end_turn(queue, kit, NULL, false);
}

static void prepare(void *item, void *data)
{
    CellQueue *queue = data;
    Kit *kit = item;
    if (kit->target) {
        kit_free(kit);
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(RunReport) untested = NULL;
    Outcome outcome = OUTCOME_SKIP;
    Target *target = make_target(queue, kit, &outcome, &error);
    Steering *steering = NULL;

    if (target && !target->job)
        untested = record_untested(queue, kit->seat, target, outcome, &error);
    else if (target && target->abilities.stalls && queue->options.stall_share > 0)
        steering = steering_search(queue->farm, target, &error);

    g_mutex_lock(&queue->lock);
    kit->target = target;
    kit->steering = steering;
    if (error && !queue->error && !cancel_is_set(queue->cancel))
        queue->error = g_steal_pointer(&error);
    admit(queue, kit, untested);
    g_mutex_unlock(&queue->lock);
    loop_wake(queue->farm->loop);
}

static void seat_free(void *data)
{
    Seat *seat = data;
    product_unref(seat->product);
    g_free(seat);
}

CellQueue *cell_queue_new(Farm *farm, const CellQueueOptions *options, Summary *summary,
                          Cancel *cancel)
{
    CellQueue *queue = g_new0(CellQueue, 1);
    queue->farm = farm;
    queue->options = *options;
    queue->summary = summary;
    queue->cancel = cancel_new(cancel);
    queue->preparers = g_thread_pool_new(prepare, queue, PREPARERS, FALSE, NULL);
    queue->scheduler = scheduler_new();
    queue->seats = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, seat_free);
    queue->obstacles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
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

    while (queue->ready.length)
        end_turn(queue, g_queue_pop_head(&queue->ready), NULL, false);
    while (queue->recent.length)
        discard(queue, g_queue_peek_head(&queue->recent));
    scheduler_free(queue->scheduler);
    g_hash_table_unref(queue->seats);
    g_hash_table_unref(queue->obstacles);
    g_clear_error(&queue->error);
    g_mutex_clear(&queue->lock);
    cancel_free(queue->cancel);
    g_free(queue);
}

GMutex *cell_queue_lock(CellQueue *queue)
{
    return &queue->lock;
}

static void vacate_variant(CellQueue *queue, Variant variant)
{
    GHashTableIter at;
    Seat *seat = NULL;

    g_hash_table_iter_init(&at, queue->seats);
    while (g_hash_table_iter_next(&at, NULL, (void **)&seat)) {
        if (seat->cell.arch != variant.arch || seat->cell.flavour != variant.flavour)
            continue;
        scheduler_retire(queue->scheduler, seat->arm);
        g_clear_pointer(&seat->product, product_unref);
        if (seat->kit)
            discard(queue, seat->kit);
    }
}

static int lane_of(const Farm *farm, const Seat *seat)
{
    const ImageSpec *image = cell_image(&seat->cell);
    bool local_only = image->kind == IMAGE_FOLDER && g_str_equal(image->path, "/");
    Arch arch = seat->cell.arch;

    /* A cell that nobody can run needs a turn too, in which making its target says why. */
    if (!farm_runs_here(farm, seat->engine, arch) && (local_only || !farm->workers))
        return (int)(ENGINE_QEMU_USER * ARCH_COUNT + arch);
    return (int)(seat->engine * ARCH_COUNT + arch) + (local_only ? LOCAL_LANES : 0);
}

static Seat *add_seat(CellQueue *queue, const Cell *cell, CellHistory *history)
{
    const EngineKind *engine = queue->options.engine;
    Seat *seat = g_new(Seat, 1);

    *seat = (Seat){.id = history->id,
                   .cell = *cell,
                   .engine = engine ? *engine : cell_engine(cell),
                   .tuning = cell_tuning_from(history)};
    history->arm.lane = lane_of(queue->farm, seat);
    history->arm.data = seat;
    seat->arm = scheduler_add(queue->scheduler, &history->arm);
    g_hash_table_insert(queue->seats, &seat->id, seat);
    return seat;
}

bool cell_queue_set_cells(CellQueue *queue, Product *product, const GArray *cells, GError **error)
{
    g_autoptr(GArray) histories = store_history(queue->farm->store, cells, product->commit, error);
    if (!histories || !store_enrol(queue->farm->store, cells, histories, error))
        return false;

    g_mutex_lock(&queue->lock);
    g_hash_table_remove_all(queue->obstacles);
    vacate_variant(queue, product->variant);
    for (guint i = 0; i < cells->len; i++) {
        CellHistory *history = &g_array_index(histories, CellHistory, i);
        Seat *seat = g_hash_table_lookup(queue->seats, &history->id);
        if (seat)
            scheduler_renew(queue->scheduler, seat->arm);
        else
            seat = add_seat(queue, &g_array_index(cells, Cell, i), history);
        product_unref(seat->product);
        seat->product = product_ref(product);
    }
    g_mutex_unlock(&queue->lock);
    return true;
}

/* The kit for a turn that the scheduler has just given, which is made if need be. */
static Kit *begin_turn(CellQueue *queue, Seat *seat)
{
    Kit *kit = seat->kit;
    if (kit) {
        g_queue_unlink(&queue->recent, &kit->link);
    } else {
        kit = seat->kit = g_new(Kit, 1);
        *kit = (Kit){.seat = seat, .product = product_ref(seat->product), .link.data = kit};
        g_thread_pool_push(queue->preparers, kit, NULL);
    }
    g_queue_push_tail_link(&queue->recent, &kit->link);
    kit->turns++;
    queue->turns++;
    if (queue->recent.length > (guint)(MOST_KEPT_TARGETS + loop_width(queue->farm->loop)))
        discard(queue, g_queue_peek_head(&queue->recent));
    return kit;
}

static Kit *take_ready(CellQueue *queue, const SlotRequest *slot)
{
    for (GList *link = queue->ready.head; link; link = link->next) {
        Kit *kit = link->data;
        if (slot_can_run(slot, kit->target->job) &&
            arm_spec(kit->seat->arm)->memory <= slot->memory) {
            g_queue_delete_link(&queue->ready, link);
            queue->waiting--;
            return kit;
        }
    }
    return NULL;
}

static Kit *take_next(CellQueue *queue, const SlotRequest *slot, CellQueueLimits limits)
{
    const Seat *last = g_hash_table_lookup(queue->seats, &slot->last);
    Request request = {0, slot->memory, last ? last->arm : NULL, limits.first_runs_only};
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        request.lanes |= (slot->archs[engine] & ((1U << ARCH_COUNT) - 1)) << (engine * ARCH_COUNT);
    if (slot->worker == WORKER_LOCAL)
        request.lanes |= request.lanes << LOCAL_LANES;

    while (queue->turns < limits.most_turns && queue->waiting < loop_width(queue->farm->loop)) {
        /* No cell gets a second turn while one has yet to start its first. */
        request.first_runs_only |= queue->waiting && limits.most_turns < INT64_MAX;
        Arm *arm = scheduler_next(queue->scheduler, &request);
        if (!arm)
            break;
        Kit *kit = begin_turn(queue, arm_spec(arm)->data);
        if (kit->target)
            return kit;
        kit->waiting++;
        queue->waiting++;
    }
    return NULL;
}

bool cell_queue_order(CellQueue *queue, const SlotRequest *slot, CellQueueLimits limits,
                      Order *order)
{
    Kit *kit = take_ready(queue, slot) ?: take_next(queue, slot, limits);
    if (!kit)
        return false;

    CellTuning *tuning = &kit->seat->tuning;
    *order = (Order){.target = kit->target,
                     .spec = target_spec(kit->target, PURPOSE_SEARCH),
                     .memory = arm_spec(kit->seat->arm)->memory,
                     .tag = kit};
    if (kit->steering &&
        cell_tuning_wants_stalls(tuning, queue->options.stall_share, !queue->options.hunt))
        steering_next(kit->steering, order->spec);
    cell_tuning_apply(tuning, order->spec, !queue->options.hunt);
    return true;
}

bool cell_queue_finish(CellQueue *queue, const Order *order, const RunCompletion *completion)
{
    Kit *kit = order->tag;
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool first = result && summary_add(queue->summary, kit->target, completion);

    if (kit->steering)
        steering_observe(kit->steering, order->spec, completion);
    if (result && cell_tuning_learn(&kit->seat->tuning, order->spec, result)) {
        log_notice(
            "%s fails at different rates when started warm and cold: it stays cold from now on",
            kit->target->name);
        store_set_cold(queue->farm->store, kit->seat->id, NULL);
    }
    end_turn(queue, kit, result, first);
    return first;
}

CellQueueState cell_queue_state(const CellQueue *queue)
{
    return (CellQueueState){scheduler_size(queue->scheduler), scheduler_uncovered(queue->scheduler),
                            queue->turns, queue->error};
}
