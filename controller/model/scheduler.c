#include "controller/model/scheduler.h"

#include "base/list.h"

enum {
    LANES = 32,
    MOST_PASSED_OVER = 64, /* How many cells are skipped, at most, to find one that fits in
                            * memory. */
    REORDER_COST = 8,      /* Turns that must pass, for each 64 cells, between two reorderings. */
};
static const double wanted_boost = 4;
static const double least_usefulness = 0.1;
/* Added to both sides of group_factor(), so that a single discovery counts for little. */
static const double prior_discoveries = 1;
static const double most_group_factor = 8;
static const Micros unknown_cost = SECOND;
static const Micros longest_slice = 2 * SECOND;

/* The cells of one test, or of one config. */
typedef struct {
    size_t cells;
    int discoveries;
} Group;

struct ScheduledCell {
    CellStats spec;
    Group *test;
    Group *config;
    int under_way;
    Micros charged; /* In `spec.spent`, for the turns under way. */
    bool covered;
    bool retired;
    double rank; /* Time spent divided by priority; the lowest goes first. */
    GSequenceIter *by_age;
    GSequenceIter *by_rank; /* NULL until it is covered. */
};

typedef struct {
    GSequence *by_age; /* Those not yet covered come first. */
    GSequence *by_rank;
} Lane;

struct Scheduler {
    Lane lanes[LANES];
    GPtrArray *cells;
    GHashTable *groups;
    size_t size;
    size_t uncovered;
    int discoveries;
    Micros clock; /* Later than every last_run. */
    Micros timed_wall;
    int64_t timed_runs;
    double floor_credit;
    bool ranks_stale;
    size_t turns_since_reorder;
};

Scheduler *scheduler_new(void)
{
    Scheduler *scheduler = g_new0(Scheduler, 1);
    scheduler->cells = list_new(g_free);
    scheduler->groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    for (int i = 0; i < LANES; i++) {
        g_clear_pointer(&scheduler->lanes[i].by_age, g_sequence_free);
        g_clear_pointer(&scheduler->lanes[i].by_rank, g_sequence_free);
    }
    g_ptr_array_unref(scheduler->cells);
    g_hash_table_unref(scheduler->groups);
    g_free(scheduler);
}

Micros scheduler_cost(const Scheduler *scheduler, const ScheduledCell *cell)
{
    if (cell->spec.runs && cell->spec.wall)
        return MAX(cell->spec.wall / cell->spec.runs, 1);
    return scheduler->timed_runs ? MAX(scheduler->timed_wall / scheduler->timed_runs, 1)
                                 : unknown_cost;
}

/* The group's discoveries, divided by the number that so many cells would have if all were
 * alike. */
static double group_factor(const Scheduler *scheduler, const Group *group)
{
    double expected = scheduler->discoveries * (double)group->cells / scheduler->cells->len;
    return MIN((prior_discoveries + group->discoveries) / (prior_discoveries + expected),
               most_group_factor);
}

double scheduler_priority(const Scheduler *scheduler, const ScheduledCell *cell)
{
    double usefulness = (double)(cell->spec.passed + 2) / (double)(cell->spec.runs + 2);
    return cell->spec.weight * MAX(usefulness, least_usefulness) *
           group_factor(scheduler, cell->test) * group_factor(scheduler, cell->config) *
           (cell->spec.wanted ? wanted_boost : 1);
}

static int compare_ages(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    const ScheduledCell *first = a;
    const ScheduledCell *second = b;
    if (first->covered != second->covered)
        return first->covered - second->covered;
    return (first->spec.last_run > second->spec.last_run) -
           (first->spec.last_run < second->spec.last_run);
}

static int compare_ranks(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    double first = ((const ScheduledCell *)a)->rank;
    double second = ((const ScheduledCell *)b)->rank;
    return (first > second) - (first < second);
}

static double rank_of(const Scheduler *scheduler, const ScheduledCell *cell)
{
    return (double)(cell->spec.spent + scheduler_cost(scheduler, cell)) /
           scheduler_priority(scheduler, cell);
}

static void leave_queues(Scheduler *scheduler, ScheduledCell *cell)
{
    if (!cell->by_age)
        return;
    g_clear_pointer(&cell->by_age, g_sequence_remove);
    g_clear_pointer(&cell->by_rank, g_sequence_remove);
    scheduler->size--;
    scheduler->uncovered -= !cell->covered;
}

static void join_queues(Scheduler *scheduler, ScheduledCell *cell)
{
    Lane *lane = &scheduler->lanes[cell->spec.lane];
    if (cell->retired)
        return;
    if (!lane->by_age)
        *lane = (Lane){g_sequence_new(NULL), g_sequence_new(NULL)};

    cell->by_age = g_sequence_insert_sorted(lane->by_age, cell, compare_ages, NULL);
    if (cell->covered) {
        cell->rank = rank_of(scheduler, cell);
        cell->by_rank = g_sequence_insert_sorted(lane->by_rank, cell, compare_ranks, NULL);
    }
    scheduler->size++;
    scheduler->uncovered += !cell->covered;
}

static Group *join_group(Scheduler *scheduler, const void *key)
{
    Group *group = g_hash_table_lookup(scheduler->groups, key);
    if (!group)
        g_hash_table_insert(scheduler->groups, (void *)key, group = g_new0(Group, 1));
    group->cells++;
    return group;
}

static void note_discoveries(Scheduler *scheduler, ScheduledCell *cell, int count)
{
    scheduler->discoveries += count;
    cell->test->discoveries += count;
    cell->config->discoveries += count;
    scheduler->ranks_stale |= count > 0;
}

ScheduledCell *scheduler_add(Scheduler *scheduler, const CellStats *spec)
{
    ScheduledCell *cell = g_new0(ScheduledCell, 1);
    cell->spec = *spec;
    cell->test = join_group(scheduler, spec->test);
    cell->config = join_group(scheduler, spec->config);
    g_ptr_array_add(scheduler->cells, cell);

    note_discoveries(scheduler, cell, spec->discoveries);
    scheduler->clock = MAX(scheduler->clock, spec->last_run);
    if (spec->runs && spec->wall) {
        scheduler->timed_wall += spec->wall / spec->runs;
        scheduler->timed_runs++;
    }
    join_queues(scheduler, cell);
    return cell;
}

void scheduler_retire(Scheduler *scheduler, ScheduledCell *cell)
{
    leave_queues(scheduler, cell);
    cell->retired = true;
}

void scheduler_renew(Scheduler *scheduler, ScheduledCell *cell)
{
    leave_queues(scheduler, cell);
    cell->retired = cell->covered = false;
    cell->spec.spent =
        cell->charged + (Micros)((double)(cell->spec.spent - cell->charged) * TIME_CARRY_OVER);
    join_queues(scheduler, cell);
}

/* A discovery changes every rank, so on a large farm several may share one reordering. */
static void reorder(Scheduler *scheduler)
{
    scheduler->turns_since_reorder++;
    if (!scheduler->ranks_stale ||
        scheduler->turns_since_reorder < scheduler->size / 64 * REORDER_COST)
        return;
    each_in (ScheduledCell, cell, scheduler->cells)
        cell->rank = rank_of(scheduler, cell);
    for (int i = 0; i < LANES; i++)
        if (scheduler->lanes[i].by_rank)
            g_sequence_sort(scheduler->lanes[i].by_rank, compare_ranks, NULL);
    scheduler->ranks_stale = false;
    scheduler->turns_since_reorder = 0;
}

static bool fits(const ScheduledCell *cell, const TurnRequest *request)
{
    return !cell->retired && (request->lanes >> cell->spec.lane & 1) &&
           cell->spec.memory <= request->memory;
}

static ScheduledCell *first_that_fits(GSequence *queue, const TurnRequest *request)
{
    GSequenceIter *at = g_sequence_get_begin_iter(queue);
    for (int i = 0; i < MOST_PASSED_OVER && !g_sequence_iter_is_end(at); i++) {
        if (fits(g_sequence_get(at), request))
            return g_sequence_get(at);
        at = g_sequence_iter_next(at);
    }
    return NULL;
}

static ScheduledCell *best_in_lanes(const Scheduler *scheduler, const TurnRequest *request,
                                    bool by_age)
{
    GCompareDataFunc compare = by_age ? compare_ages : compare_ranks;
    ScheduledCell *best = NULL;

    for (int i = 0; i < LANES; i++) {
        const Lane *lane = &scheduler->lanes[i];
        if (!lane->by_age || !(request->lanes >> i & 1))
            continue;
        ScheduledCell *cell = first_that_fits(by_age ? lane->by_age : lane->by_rank, request);
        if (cell && (!best || compare(cell, best, NULL) < 0))
            best = cell;
    }
    return best;
}

static bool nearly_as_good(const Scheduler *scheduler, const ScheduledCell *last,
                           const ScheduledCell *best)
{
    double lead = last->rank - best->rank;
    return lead < best->rank / 8 &&
           lead * scheduler_priority(scheduler, last) < (double)longest_slice;
}

static ScheduledCell *choose(Scheduler *scheduler, const TurnRequest *request)
{
    ScheduledCell *oldest = best_in_lanes(scheduler, request, true);
    if (!oldest || !oldest->covered)
        return oldest;
    if (request->first_runs_only)
        return NULL;

    double oldest_cost = (double)scheduler_cost(scheduler, oldest);
    if (scheduler->floor_credit >= oldest_cost) {
        scheduler->floor_credit -= oldest_cost;
        return oldest;
    }
    reorder(scheduler);
    ScheduledCell *best = best_in_lanes(scheduler, request, false) ?: oldest;
    ScheduledCell *last = (ScheduledCell *)request->last;
    if (last && last->covered && fits(last, request) && nearly_as_good(scheduler, last, best))
        best = last;
    scheduler->floor_credit += (double)scheduler_cost(scheduler, best) * SCHEDULER_FLOOR_SHARE /
                               (1 - SCHEDULER_FLOOR_SHARE);
    return best;
}

ScheduledCell *scheduler_next(Scheduler *scheduler, const TurnRequest *request)
{
    ScheduledCell *cell = choose(scheduler, request);
    if (!cell)
        return NULL;

    /* Charged in advance, so that slots which ask at once spread out. */
    Micros cost = scheduler_cost(scheduler, cell);
    leave_queues(scheduler, cell);
    cell->covered = true;
    cell->under_way++;
    cell->charged += cost;
    cell->spec.spent += cost;
    cell->spec.last_run = ++scheduler->clock;
    join_queues(scheduler, cell);
    return cell;
}

void scheduler_report(Scheduler *scheduler, ScheduledCell *cell, const RunResult *result,
                      bool discovery)
{
    Micros refund = cell->charged / cell->under_way--;

    leave_queues(scheduler, cell);
    cell->charged -= refund;
    cell->spec.spent -= refund;
    if (result && result->outcome == OUTCOME_SCOUTED) {
        cell->spec.spent += result->wall;
    } else if (result) {
        /* Even a run that ends at once takes a slot's time. */
        Micros wall = MAX(result->wall, MILLISECOND);
        if (!cell->spec.runs++) {
            scheduler->timed_wall += wall;
            scheduler->timed_runs++;
        }
        cell->spec.passed += result->outcome == OUTCOME_PASS;
        cell->spec.wall += wall;
        cell->spec.spent += wall;
        cell->spec.memory = MAX(cell->spec.memory, result->peak_memory);
        note_discoveries(scheduler, cell, discovery);
    } else if (!cell->under_way) {
        cell->covered = false;
    }
    join_queues(scheduler, cell);
}

size_t scheduler_size(const Scheduler *scheduler)
{
    return scheduler->size;
}

size_t scheduler_uncovered(const Scheduler *scheduler)
{
    return scheduler->uncovered;
}

const CellStats *scheduled_cell_spec(const ScheduledCell *cell)
{
    return &cell->spec;
}
