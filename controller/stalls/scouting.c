#include "controller/stalls/scouting.h"

#include <string.h>

enum {
    FIRST_TIME = 150 * MILLISECOND, /* For branches. It doubles while there is more to try. */
    MOST_TIME = 20 * SECOND,
    SLOWDOWN = 8, /* A scout's time against an ordinary run's, before `scout_time`. */
    LEAST_LIMIT = 30 * SECOND,
    LIMIT_IN_RUNS = 16,
    LONGEST_LINGER = SECOND,
    PAST_A_BREAKDOWN = 1000000, /* Instructions. */
    BRANCHES_IN_RUNS = 12,      /* The time for branches that watching a whole run earns a scout. */
    DRIFT_DIVISOR = 32, /* Counts of instructions differ between seeds by up to this part. */
};

struct Scouting {
    Profile *profile;
    Random random;
    GQueue proposals; /* SteeredRun, with no trace. */
    ScoutRecord *record;
    double share;
    bool cannot_finish; /* The run is short, but no branch could be taken to its end, so whole runs
                           pay better. */
    GHashTable *under_way; /* The time that each RunSpec was charged. */
    Micros time;
    int rounds;
    /* A scout that stopped short, whose run the next one takes up. */
    SteeredRun *unfinished;
    uint64_t skipped[WAY_COUNT]; /* By all the scouts of that run. */
    uint64_t first_left;         /* Likewise. */
    /* Where this round has first switches left, for scouts with no aim and for those with one. */
    uint64_t resume_at[2];
};

Scouting *scouting_new(Profile *profile)
{
    Scouting *scouting = g_new0(Scouting, 1);

    scouting->profile = profile;
    scouting->random.state = g_random_int();
    g_array_set_size(profile->scouts, 1);
    scouting->record = records_at(profile->scouts, ScoutRecord, 0);
    scouting->share = 0.5;
    scouting->under_way = g_hash_table_new(NULL, NULL);
    scouting->time = FIRST_TIME;
    return scouting;
}

void scouting_free(Scouting *scouting)
{
    g_queue_clear_full(&scouting->proposals, (GDestroyNotify)steered_run_free);
    steered_run_free(scouting->unfinished);
    g_hash_table_unref(scouting->under_way);
    g_free(scouting);
}

void scouting_set_share(Scouting *scouting, double share)
{
    scouting->share = share;
}

bool scouting_is_due(const Scouting *scouting)
{
    return scouting->share > 0 && scouting->record->credit > 0;
}

static void hand_out(SteeredRun *run, RunSpec *spec)
{
    g_clear_pointer(&spec->stalls, g_bytes_unref);
    spec->stalls = stall_plan_encode(run->plan);
    spec->seed = run->seed;
}

bool scouting_next_proposal(Scouting *scouting, RunSpec *spec)
{
    g_autoptr(SteeredRun) run = g_queue_pop_head(&scouting->proposals);

    if (run)
        hand_out(run, spec);
    return run != NULL;
}

static SteeredRun *run_new(uint64_t seed, PlanHeader header)
{
    SteeredRun *run = g_new0(SteeredRun, 1);

    run->seed = seed;
    run->plan = stall_plan_new();
    run->plan->header = header;
    return run;
}

/* Each switch has its own share, so nothing else is to end its hold. Most scouts let sleepers
 * overtake a held thread. */
static SteeredRun *first_scout(Scouting *scouting, const ScoutOrder *order, uint64_t seed)
{
    SteeredRun *run = run_new(seed, order->header);
    PlanHeader *header = &run->plan->header;
    bool lingers = order->sleep > 0 && random_below(&scouting->random, 3);

    memset(scouting->skipped, 0, sizeof scouting->skipped);
    scouting->first_left = 0;
    header->start = MAX(header->start, scouting->resume_at[order->aim != NULL]);
    header->flags |= PLAN_SCOUT;
    header->run_ahead = header->budget = header->wall_limit = LONGEST_STALL;
    header->linger =
        lingers ? MIN(order->sleep << (1 + random_below(&scouting->random, 5)), LONGEST_LINGER) : 0;
    for (guint i = 0; order->aim && i < order->aim->len; i++) {
        const AddressRange *range = &g_array_index(order->aim, AddressRange, i);
        stall_plan_add(run->plan, (PlanPoint){range->start, ROLE_WATCH,
                                              .count = MIN(range->end - range->start, UINT32_MAX)});
    }
    if (!order->aim)
        header->flags &= ~(uint64_t)PLAN_AIMED_CALLS;
    return run;
}

/* In a long run, half of what watching it all earns is given in advance. So is all that the part
 * before a late start would have earned. */
static Micros time_for_branches(const Scouting *scouting, const ScoutOrder *order, uint64_t start)
{
    if (order->length < SHORT_RUN)
        return scouting->time;
    double left_out = (double)MIN(start, order->length) / (double)order->length;
    return scouting->time + (Micros)(BRANCHES_IN_RUNS * (double)order->cpu * (0.5 + left_out));
}

void scouting_plan(Scouting *scouting, const ScoutOrder *order, RunSpec *spec)
{
    g_autoptr(SteeredRun) run =
        g_steal_pointer(&scouting->unfinished) ?: first_scout(scouting, order, spec->seed);
    StallPlan *plan = run->plan;

    plan->header.seed = order->header.seed;
    plan->header.scout_time = time_for_branches(scouting, order, plan->header.start);
    plan->header.learn_limit = CLAMP(LIMIT_IN_RUNS * order->cpu, LEAST_LIMIT, LONGEST_STALL);
    plan->header.round = scouting->record->round;
    plan->header.length = order->length;
    g_array_append_vals(plan->tried, scouting->profile->tried->data, scouting->profile->tried->len);
    hand_out(run, spec);

    Micros estimate = SLOWDOWN * order->cpu + scouting->time;
    scouting->record->credit -= estimate;
    g_hash_table_insert(scouting->under_way, spec, GSIZE_TO_POINTER(estimate));
}

static void add_proposal(Scouting *scouting, const SteeredRun *scout)
{
    const ScoutReport *report = &scout->trace->scout;
    SteeredRun *run = run_new(scout->seed, scout->plan->header);
    PlanHeader *header = &run->plan->header;

    header->flags &= ~(uint64_t)(PLAN_SCOUT | PLAN_AIMED_CALLS);
    header->learn_limit = header->scout_time = header->length = header->round = 0;
    for (const ScoutSwitch *made = report->switches; made < report->switches + report->switch_count;
         made++)
        stall_plan_add_step(run->plan, (PlanPoint){.place = made->place}, made->step);
    g_queue_push_tail(&scouting->proposals, run);
}

static void take_up_later(Scouting *scouting, const SteeredRun *scout)
{
    const ScoutReport *report = &scout->trace->scout;
    bool is_stuck =
        report->ending != SCOUT_FOUND && report->reached <= scout->plan->header.start + 1;

    steered_run_free(scouting->unfinished);
    scouting->unfinished = run_new(scout->seed, scout->plan->header);
    g_array_append_vals(scouting->unfinished->plan->points, scout->plan->points->data,
                        scout->plan->points->len);
    scouting->unfinished->plan->header.start = report->reached + (is_stuck ? PAST_A_BREAKDOWN : 0);
}

/* In the ways before END. */
static uint64_t count_skipped(const Scouting *scouting, Way end)
{
    uint64_t skipped = 0;

    for (Way way = 0; way < end; way++)
        skipped += scouting->skipped[way];
    return skipped;
}

static void observe_scout(Scouting *scouting, const SteeredRun *scout)
{
    const ScoutReport *report = &scout->trace->scout;
    GArray *tried = scouting->profile->tried;
    bool is_whole = report->ending == SCOUT_REACHED_END;

    g_array_append_vals(tried, scout->trace->tried->data, scout->trace->tried->len);
    for (Way way = 0; way < WAY_COUNT; way++)
        scouting->skipped[way] += report->skipped[way];
    scouting->first_left = scouting->first_left ?: report->first_left;
    if (is_whole)
        scouting->resume_at[scout->plan->points->len > 0] =
            scouting->first_left < SHORT_RUN
                ? 0
                : scouting->first_left - scouting->first_left / DRIFT_DIVISOR;
    if (report->proposes)
        add_proposal(scouting, scout);
    if (!is_whole && (report->ending != SCOUT_FOUND || report->switch_count > 0))
        take_up_later(scouting, scout);
    if (is_whole)
        scouting->cannot_finish = scout->plan->header.length < SHORT_RUN && report->cut_short > 0 &&
                                  !report->branches[WAY_FINISH];
    if (is_whole && count_skipped(scouting, WAY_COUNT) > 0 && !scouting->cannot_finish)
        scouting->time = MIN(2 * scouting->time, MOST_TIME);
    if (is_whole && count_skipped(scouting, WAY_PAIR) == 0) {
        scouting->rounds++;
        scouting->record->round++;
    }
    if ((is_whole && count_skipped(scouting, WAY_NESTED) == 0) || tried->len > MAX_TRIED)
        g_array_set_size(tried, 0);
}

void scouting_start_afresh(Scouting *scouting)
{
    g_queue_clear_full(&scouting->proposals, (GDestroyNotify)steered_run_free);
    g_clear_pointer(&scouting->unfinished, steered_run_free);
    g_array_set_size(scouting->profile->tried, 0);
    *scouting->record = (ScoutRecord){0};
    memset(scouting->resume_at, 0, sizeof scouting->resume_at);
}

bool scouting_observe(Scouting *scouting, const RunSpec *spec, const RunResult *result)
{
    Micros cpu = result ? result->cpu : 0;
    bool scouted = result && result->outcome == OUTCOME_SCOUTED;
    void *estimate = NULL;

    if (!g_hash_table_steal_extended(scouting->under_way, spec, NULL, &estimate)) {
        double share = scouting->cannot_finish ? scouting->share / 3 : scouting->share;
        scouting->record->credit += (Micros)((double)cpu * share / (1 - share));
        return scouted;
    }
    scouting->record->credit += (Micros)GPOINTER_TO_SIZE(estimate) - cpu;
    g_autoptr(SteeredRun) scout = scouted ? steered_run_new(spec, result->trace) : NULL;
    if (scout)
        observe_scout(scouting, scout);
    return true;
}

int scouting_rounds(const Scouting *scouting)
{
    return scouting->rounds;
}
