#include "controller/roster.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/chaos/steering.h"
#include "controller/manner.h"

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
    Manner manner;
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

struct Roster {
    Farm *farm;
    RosterOptions options;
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
static void release_if_unused(Roster *roster, Kit *kit)
{
    if (!kit->discarded || kit->turns)
        return;
    if (kit->steering && !roster->closing)
        g_thread_pool_push(roster->preparers, kit, NULL);
    else
        kit_free(kit);
}

static void discard(Roster *roster, Kit *kit)
{
    if (kit->discarded)
        return;
    kit->discarded = true;
    kit->seat->kit = NULL;
    g_queue_unlink(&roster->recent, &kit->link);
    release_if_unused(roster, kit);
}

static void end_turn(Roster *roster, Kit *kit, const RunResult *result, bool discovery)
{
    scheduler_report(roster->scheduler, kit->seat->arm, result, discovery);
    roster->turns--;
    kit->turns--;
    release_if_unused(roster, kit);
}

static char *obstacle_key(const Seat *seat)
{
    return g_strdup_printf("%p %d %d", (const void *)cell_image(&seat->cell), seat->cell.arch,
                           seat->engine);
}

/* A target that the farm itself cannot make is one too, with OUTCOME_INFRA. */
static Target *make_target(Roster *roster, const Kit *kit, Outcome *outcome, GError **error)
{
    const Seat *seat = kit->seat;
    g_autofree char *key = obstacle_key(seat);
    g_mutex_lock(&roster->lock);
    g_autofree char *obstacle = g_strdup(g_hash_table_lookup(roster->obstacles, key));
    g_mutex_unlock(&roster->lock);

    if (!obstacle) {
        g_autoptr(GError) cause = NULL;
        Target *target = NULL;
        do {
            g_clear_error(&cause);
            target = target_new(roster->farm, &seat->cell, kit->product, &seat->engine,
                                roster->cancel, &cause);
        } while (error_is(cause, ERROR_NO_SPACE) && cancel_sleep(roster->cancel, 5 * SECOND));
        if (!cause)
            return target;
        if (error_is(cause, ERROR_USAGE) || cancel_is_set(roster->cancel)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        obstacle = g_strdup(cause->message);
    }
    g_mutex_lock(&roster->lock);
    g_hash_table_insert(roster->obstacles, g_steal_pointer(&key), g_strdup(obstacle));
    g_mutex_unlock(&roster->lock);
    *outcome = OUTCOME_INFRA;
    return target_untested(roster->farm, &seat->cell, kit->product, obstacle, error);
}

static Report *record_untested(Roster *roster, const Seat *seat, const Target *target,
                               Outcome outcome, GError **error)
{
    g_autoptr(Report) report = report_new();
    g_autoptr(RunSpec) spec = run_spec_new(NULL, PURPOSE_SEARCH, 0, target->timeout);
    report->result.outcome = outcome;
    report->result.reason = g_strdup(target->untested);

    RunRecord record = {.cell = target->cell,
                        .arch = seat->cell.arch,
                        .commit = target->commit,
                        .worker = WORKER_LOCAL,
                        .finished = farm_now(roster->farm),
                        .spec = spec,
                        .report = report};
    return store_record(roster->farm->store, &record, NULL, roster->cancel, error)
               ? g_steal_pointer(&report)
               : NULL;
}

static void admit(Roster *roster, Kit *kit, const Report *untested)
{
    int waiting = kit->waiting;
    kit->waiting = 0;
    if (kit->target && kit->target->job) {
        while (waiting--)
            g_queue_push_tail(&roster->ready, kit);
        return;
    }
    if (untested)
        summary_add(roster->summary, kit->target, &(Ending){.report = untested});
    if (kit->product == kit->seat->product)
        scheduler_retire(roster->scheduler, kit->seat->arm);
    discard(roster, kit);
    roster->waiting -= waiting;
    while (waiting--)
        end_turn(roster, kit, NULL, false);
}

static void prepare(void *item, void *data)
{
    Roster *roster = data;
    Kit *kit = item;
    if (kit->target) {
        kit_free(kit);
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Report) untested = NULL;
    Outcome outcome = OUTCOME_SKIP;
    Target *target = make_target(roster, kit, &outcome, &error);
    Steering *steering = NULL;

    if (target && !target->job)
        untested = record_untested(roster, kit->seat, target, outcome, &error);
    else if (target && target->abilities.stalls && roster->options.stall_share > 0)
        steering = steering_search(roster->farm, target, &error);

    g_mutex_lock(&roster->lock);
    kit->target = target;
    kit->steering = steering;
    if (error && !roster->error && !cancel_is_set(roster->cancel))
        roster->error = g_steal_pointer(&error);
    admit(roster, kit, untested);
    g_mutex_unlock(&roster->lock);
    loop_wake(roster->farm->loop);
}

static void seat_free(void *data)
{
    Seat *seat = data;
    product_unref(seat->product);
    g_free(seat);
}

Roster *roster_new(Farm *farm, const RosterOptions *options, Summary *summary, Cancel *cancel)
{
    Roster *roster = g_new0(Roster, 1);
    roster->farm = farm;
    roster->options = *options;
    roster->summary = summary;
    roster->cancel = cancel_new(cancel);
    roster->preparers = g_thread_pool_new(prepare, roster, PREPARERS, FALSE, NULL);
    roster->scheduler = scheduler_new();
    roster->seats = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, seat_free);
    roster->obstacles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&roster->lock);
    return roster;
}

void roster_free(Roster *roster)
{
    cancel_trigger(roster->cancel);
    g_mutex_lock(&roster->lock);
    roster->closing = true;
    g_mutex_unlock(&roster->lock);
    g_thread_pool_free(roster->preparers, FALSE, TRUE);

    while (roster->ready.length)
        end_turn(roster, g_queue_pop_head(&roster->ready), NULL, false);
    while (roster->recent.length)
        discard(roster, g_queue_peek_head(&roster->recent));
    scheduler_free(roster->scheduler);
    g_hash_table_unref(roster->seats);
    g_hash_table_unref(roster->obstacles);
    g_clear_error(&roster->error);
    g_mutex_clear(&roster->lock);
    cancel_free(roster->cancel);
    g_free(roster);
}

GMutex *roster_lock(Roster *roster)
{
    return &roster->lock;
}

static void vacate_variant(Roster *roster, Variant variant)
{
    GHashTableIter at;
    Seat *seat = NULL;

    g_hash_table_iter_init(&at, roster->seats);
    while (g_hash_table_iter_next(&at, NULL, (void **)&seat)) {
        if (seat->cell.arch != variant.arch || seat->cell.flavour != variant.flavour)
            continue;
        scheduler_retire(roster->scheduler, seat->arm);
        g_clear_pointer(&seat->product, product_unref);
        if (seat->kit)
            discard(roster, seat->kit);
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

static Seat *add_seat(Roster *roster, const Cell *cell, CellHistory *history)
{
    const EngineKind *engine = roster->options.engine;
    Seat *seat = g_new(Seat, 1);

    *seat = (Seat){.id = history->id,
                   .cell = *cell,
                   .engine = engine ? *engine : cell_engine(cell),
                   .manner = manner_from(history)};
    history->arm.lane = lane_of(roster->farm, seat);
    history->arm.data = seat;
    seat->arm = scheduler_add(roster->scheduler, &history->arm);
    g_hash_table_insert(roster->seats, &seat->id, seat);
    return seat;
}

bool roster_set_cells(Roster *roster, Product *product, const GArray *cells, GError **error)
{
    g_autoptr(GArray) histories = store_history(roster->farm->store, cells, product->commit, error);
    if (!histories || !store_enrol(roster->farm->store, cells, histories, error))
        return false;

    g_mutex_lock(&roster->lock);
    g_hash_table_remove_all(roster->obstacles);
    vacate_variant(roster, product->variant);
    for (guint i = 0; i < cells->len; i++) {
        CellHistory *history = &g_array_index(histories, CellHistory, i);
        Seat *seat = g_hash_table_lookup(roster->seats, &history->id);
        if (seat)
            scheduler_renew(roster->scheduler, seat->arm);
        else
            seat = add_seat(roster, &g_array_index(cells, Cell, i), history);
        product_unref(seat->product);
        seat->product = product_ref(product);
    }
    g_mutex_unlock(&roster->lock);
    return true;
}

/* The kit for a turn that the scheduler has just given, which is made if need be. */
static Kit *begin_turn(Roster *roster, Seat *seat)
{
    Kit *kit = seat->kit;
    if (kit) {
        g_queue_unlink(&roster->recent, &kit->link);
    } else {
        kit = seat->kit = g_new(Kit, 1);
        *kit = (Kit){.seat = seat, .product = product_ref(seat->product), .link.data = kit};
        g_thread_pool_push(roster->preparers, kit, NULL);
    }
    g_queue_push_tail_link(&roster->recent, &kit->link);
    kit->turns++;
    roster->turns++;
    if (roster->recent.length > (guint)(MOST_KEPT_TARGETS + loop_width(roster->farm->loop)))
        discard(roster, g_queue_peek_head(&roster->recent));
    return kit;
}

static Kit *take_ready(Roster *roster, const Asker *asker)
{
    for (GList *link = roster->ready.head; link; link = link->next) {
        Kit *kit = link->data;
        if (asker_can_run(asker, kit->target->job) &&
            arm_spec(kit->seat->arm)->memory <= asker->memory) {
            g_queue_delete_link(&roster->ready, link);
            roster->waiting--;
            return kit;
        }
    }
    return NULL;
}

static Kit *take_next(Roster *roster, const Asker *asker, RosterLimits limits)
{
    const Seat *last = g_hash_table_lookup(roster->seats, &asker->last);
    Request request = {0, asker->memory, last ? last->arm : NULL, limits.first_runs_only};
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        request.lanes |= (asker->archs[engine] & ((1U << ARCH_COUNT) - 1)) << (engine * ARCH_COUNT);
    if (asker->worker == WORKER_LOCAL)
        request.lanes |= request.lanes << LOCAL_LANES;

    while (roster->turns < limits.most_turns && roster->waiting < loop_width(roster->farm->loop)) {
        /* No cell gets a second turn while one has yet to start its first. */
        request.first_runs_only |= roster->waiting && limits.most_turns < INT64_MAX;
        Arm *arm = scheduler_next(roster->scheduler, &request);
        if (!arm)
            break;
        Kit *kit = begin_turn(roster, arm_spec(arm)->data);
        if (kit->target)
            return kit;
        kit->waiting++;
        roster->waiting++;
    }
    return NULL;
}

bool roster_order(Roster *roster, const Asker *asker, RosterLimits limits, Order *order)
{
    Kit *kit = take_ready(roster, asker) ?: take_next(roster, asker, limits);
    if (!kit)
        return false;

    Manner *manner = &kit->seat->manner;
    *order = (Order){.target = kit->target,
                     .spec = target_spec(kit->target, PURPOSE_SEARCH),
                     .memory = arm_spec(kit->seat->arm)->memory,
                     .tag = kit};
    if (kit->steering &&
        manner_wants_stalls(manner, roster->options.stall_share, !roster->options.hunt))
        steering_next(kit->steering, order->spec);
    manner_apply(manner, order->spec, !roster->options.hunt);
    return true;
}

bool roster_finish(Roster *roster, const Order *order, const Ending *ending)
{
    Kit *kit = order->tag;
    const RunResult *result = ending->report ? &ending->report->result : NULL;
    bool first = result && summary_add(roster->summary, kit->target, ending);

    if (kit->steering)
        steering_observe(kit->steering, order->spec, ending);
    if (result && manner_learn(&kit->seat->manner, order->spec, result)) {
        log_notice(
            "%s fails at different rates when started warm and cold: it stays cold from now on",
            kit->target->name);
        store_set_cold(roster->farm->store, kit->seat->id, NULL);
    }
    end_turn(roster, kit, result, first);
    return first;
}

RosterState roster_state(const Roster *roster)
{
    return (RosterState){scheduler_size(roster->scheduler), scheduler_uncovered(roster->scheduler),
                         roster->turns, roster->error};
}
