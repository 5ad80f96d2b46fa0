#include "controller/stalls/scouting.h"

#include <math.h>

enum {
    FIRST_TIME = 60 * MILLISECOND, /* For branches. It doubles while there is more to try. */
    MOST_TIME = 10 * SECOND,
    SLOWDOWN = 8, /* A scout's time against an ordinary run's, before `scout_time`. */
    LONGEST_LINGER = 100 * MILLISECOND,
    PAST_A_BREAKDOWN = 1000000, /* Instructions. */
};

struct Scouting {
    Profile *profile;
    Random random;
    GQueue proposals; /* SteeredRun, with no trace. */
    Micros time;
    int rounds;
    /* A scout that stopped short, whose run the next one takes up. */
    SteeredRun *unfinished;
};

Scouting *scouting_new(Profile *profile)
{
    Scouting *scouting = g_new0(Scouting, 1);

    scouting->profile = profile;
    scouting->random.state = g_random_int();
    scouting->time = FIRST_TIME;
    return scouting;
}

void scouting_free(Scouting *scouting)
{
    g_queue_clear_full(&scouting->proposals, (GDestroyNotify)steered_run_free);
    steered_run_free(scouting->unfinished);
    g_free(scouting);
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

/* Each switch has its own share, so nothing else is to end its hold. Half of the scouts let
 * sleepers overtake a held thread. */
static SteeredRun *first_scout(Scouting *scouting, const ScoutOrder *order, uint64_t seed)
{
    SteeredRun *run = run_new(seed, order->header);
    PlanHeader *header = &run->plan->header;
    bool lingers = scouting->profile->tried->len > 0 && random_below(&scouting->random, 2);

    header->flags |= PLAN_SCOUT;
    header->run_ahead = header->budget = header->wall_limit = LONGEST_STALL;
    header->linger = lingers ? (uint32_t)(MILLISECOND * pow((double)LONGEST_LINGER / MILLISECOND,
                                                            random_unit(&scouting->random)))
                             : 0;
    return run;
}

Micros scouting_plan(Scouting *scouting, const ScoutOrder *order, RunSpec *spec)
{
    g_autoptr(SteeredRun) run =
        g_steal_pointer(&scouting->unfinished) ?: first_scout(scouting, order, spec->seed);
    StallPlan *plan = run->plan;

    plan->header.seed = order->header.seed;
    plan->header.scout_time = MIN(scouting->time, order->most_cpu);
    plan->header.learn_limit = order->most_cpu;
    plan->header.length = order->length;
    g_array_append_vals(plan->tried, scouting->profile->tried->data, scouting->profile->tried->len);
    each_record (ProfileSite, site, scouting->profile->sites)
        if (site->flags & order->scope)
            stall_plan_add(plan, (PlanPoint){site->place, .role = ROLE_WATCH});
    hand_out(run, spec);
    return MIN(SLOWDOWN * order->run_cpu + scouting->time, order->most_cpu);
}

static void add_proposal(Scouting *scouting, const SteeredRun *scout)
{
    const ScoutReport *report = &scout->trace->scout;
    SteeredRun *run = run_new(scout->seed, scout->plan->header);
    PlanHeader *header = &run->plan->header;

    header->flags &= ~(uint64_t)PLAN_SCOUT;
    header->learn_limit = header->scout_time = header->length = 0;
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
    scouting->unfinished->plan->header.start = report->reached + (is_stuck ? PAST_A_BREAKDOWN : 0);
}

static bool left_first_switches(const ScoutReport *report)
{
    uint64_t left = 0;

    for (Way way = 0; way < WAY_PAIR; way++)
        left += report->skipped[way];
    return left > 0;
}

void scouting_observe(Scouting *scouting, const SteeredRun *scout)
{
    const ScoutReport *report = &scout->trace->scout;
    GArray *tried = scouting->profile->tried;
    bool is_whole = report->ending == SCOUT_REACHED_END;

    g_array_append_vals(tried, scout->trace->tried->data, scout->trace->tried->len);
    if (report->proposes)
        add_proposal(scouting, scout);
    if (!is_whole && (report->ending != SCOUT_FOUND || report->switch_count > 0))
        take_up_later(scouting, scout);
    if (is_whole &&
        (report->skipped[WAY_NESTED] || report->skipped[WAY_STATE] || left_first_switches(report)))
        scouting->time = MIN(2 * scouting->time, MOST_TIME);

    bool ends_round = is_whole && !left_first_switches(report) && !report->skipped[WAY_PAIR];
    scouting->rounds += ends_round;
    if (ends_round || tried->len > MAX_TRIED)
        g_array_set_size(tried, 0);
}

void scouting_start_afresh(Scouting *scouting)
{
    g_queue_clear_full(&scouting->proposals, (GDestroyNotify)steered_run_free);
    g_clear_pointer(&scouting->unfinished, steered_run_free);
    g_array_set_size(scouting->profile->tried, 0);
}

int scouting_rounds(const Scouting *scouting)
{
    return scouting->rounds;
}
