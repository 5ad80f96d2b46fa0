#include "controller/chaos/explorer.h"

enum {
    MOST_ORDERS = 1 << 16,
    MEMORY = 40, /* Runs. */
    /* The profile's records: one for each strategy, and then these. */
    RECORD_ORDINARY = STRATEGY_COUNT,
    RECORD_LEARNING,
    RECORD_COUNT,
    STRATEGY_MASK = 0xff, /* A plan's seed ends in its strategy, so nothing need be kept aside. */
};

struct Explorer {
    Profile *profile;
    Random random;
    Aim *aim;
    double aim_share;
    GHashTable *orders; /* Pairs of places at which one thread followed another. */
    int64_t runs;
    int64_t learn_at; /* A count of runs. */
    int64_t learn_gap;
    int learning; /* Runs under way. */
};

static Record *record_of(const Explorer *explorer, int index)
{
    return records_at(explorer->profile->records, Record, index);
}

Explorer *explorer_new(Profile *profile, uint64_t seed)
{
    Explorer *explorer = g_new0(Explorer, 1);

    explorer->profile = profile;
    explorer->random.state = seed;
    explorer->orders = g_hash_table_new(NULL, NULL);
    g_array_set_size(profile->records, RECORD_COUNT);
    explorer->learn_gap = 1;
    if (record_of(explorer, RECORD_LEARNING)->runs >= 3)
        explorer->learn_at = explorer->learn_gap = MEMORY;
    return explorer;
}

void explorer_free(Explorer *explorer)
{
    if (!explorer)
        return;
    aim_free(explorer->aim);
    profile_free(explorer->profile);
    g_hash_table_unref(explorer->orders);
    g_free(explorer);
}

Profile *explorer_profile(Explorer *explorer)
{
    return explorer->profile;
}

void explorer_aim(Explorer *explorer, Aim *aim, double share)
{
    explorer->aim = aim;
    explorer->aim_share = share;
    aim_update(aim, explorer->profile, true, false);
}

void explorer_await_aim(Explorer *explorer)
{
    if (explorer->aim)
        aim_update(explorer->aim, explorer->profile, false, true);
}

static Terrain survey(Explorer *explorer)
{
    const Record *ordinary = record_of(explorer, RECORD_ORDINARY);
    const Record *known = ordinary->runs > 0 ? ordinary : record_of(explorer, RECORD_LEARNING);
    double scale = known == ordinary ? 1 : 0.5;

    if (explorer->aim)
        aim_update(explorer->aim, explorer->profile, false, false);
    return (Terrain){explorer->profile, &explorer->random, (Micros)(known->cpu * scale),
                     (Micros)(known->wall * scale),
                     random_unit(&explorer->random) < explorer->aim_share};
}

/* No strategy is ever dropped: the next bug may be of the kind that only it finds. */
static Strategy choose_strategy(Explorer *explorer)
{
    const Record *ordinary = record_of(explorer, RECORD_ORDINARY);
    double sums[STRATEGY_COUNT], total = 0;

    if (explorer->profile->sites->len == 0)
        return STRATEGY_THREADS;
    for (Strategy strategy = 0; strategy < STRATEGY_COUNT; strategy++) {
        const Record *record = record_of(explorer, strategy);
        double trust = record->runs / (record->runs + 5);
        double pay = (0.3 + record->reward) / (0.3 + ordinary->reward) * (ordinary->cpu + 1) /
                     (record->cpu + 1);
        total +=
            strategy_prior(strategy, explorer->profile) * (1 - trust + trust * CLAMP(pay, 0.3, 4));
        sums[strategy] = total;
    }
    double target = random_unit(&explorer->random) * total;
    Strategy chosen = 0;
    while (chosen + 1 < STRATEGY_COUNT && sums[chosen] <= target)
        chosen++;
    return chosen;
}

static void hand_out(Explorer *explorer, RunSpec *spec, bool learns, bool steers)
{
    Terrain terrain = survey(explorer);
    Strategy strategy = choose_strategy(explorer);
    g_autoptr(StallPlan) plan =
        steers ? strategy_plan(strategy, &terrain) : strategy_empty_plan(&terrain);

    plan->header.seed = (plan->header.seed & ~(uint64_t)STRATEGY_MASK) | strategy;
    if (learns) {
        plan->header.flags |= PLAN_LEARN;
        explorer->learning++;
    }
    explorer->runs++;
    g_clear_pointer(&spec->stalls, g_bytes_unref);
    spec->stalls = stall_plan_encode(plan);
}

void explorer_next_learning(Explorer *explorer, RunSpec *spec)
{
    hand_out(explorer, spec, true, explorer->profile->sites->len > 0);
}

/* Later learning runs are steered too, since odd orders reach code that ordinary ones do not. */
void explorer_next(Explorer *explorer, RunSpec *spec)
{
    if (explorer->learning == 0 && explorer->runs >= explorer->learn_at)
        explorer_next_learning(explorer, spec);
    else
        hand_out(explorer, spec, false, true);
}

static void remember(Record *record, const RunResult *result, double reward)
{
    record->runs = MIN(record->runs + 1, MEMORY);
    record->cpu += ((double)result->cpu - record->cpu) / record->runs;
    record->wall += ((double)MAX(result->wall - result->stalled, result->cpu / 2) - record->wall) /
                    record->runs;
    record->reward += (reward - record->reward) / record->runs;
}

static int compare_departures(const void *a, const void *b)
{
    const StallEvent *first = a, *second = b;
    return (first->left > second->left) - (first->left < second->left);
}

static bool has_new_order(Explorer *explorer, const StallPlan *plan, StallTrace *trace)
{
    const StallEvent *before = NULL;
    bool news = false;

    if (g_hash_table_size(explorer->orders) > MOST_ORDERS)
        g_hash_table_remove_all(explorer->orders);
    g_array_sort(trace->events, compare_departures);
    each_record (StallEvent, event, trace->events) {
        if (before && before->thread != event->thread) {
            uint64_t pair = random_mix(stall_plan_place(plan, before->point)) ^
                            stall_plan_place(plan, event->point);
            news |= g_hash_table_add(explorer->orders, GSIZE_TO_POINTER(pair));
        }
        before = event;
    }
    return news;
}

void explorer_learn(Explorer *explorer, const StallTrace *trace)
{
    bool fruitful = profile_learn(explorer->profile, trace) > explorer->profile->sites->len / 200;

    explorer->learn_gap = MIN(explorer->learn_gap * (fruitful ? 2 : 3), 1000);
    if (explorer->aim)
        aim_update(explorer->aim, explorer->profile, true, false);
}

/* Learning goes on while it finds more, but never takes more than a small part of the time. */
static void learn(Explorer *explorer, const StallTrace *trace, const RunResult *result)
{
    Record *learning = record_of(explorer, RECORD_LEARNING);
    const Record *ordinary = record_of(explorer, RECORD_ORDINARY);

    explorer_learn(explorer, trace);
    remember(learning, result, 0);
    double extra = ordinary->runs > 0 ? learning->cpu / (ordinary->cpu + 1) - 1 : 0;
    explorer->learn_at = explorer->runs + MAX(explorer->learn_gap, (int64_t)(4 * extra));
}

bool explorer_observe(Explorer *explorer, const RunSpec *spec, const RunResult *result, bool news)
{
    g_autoptr(StallPlan) plan = spec->stalls ? stall_plan_decode(spec->stalls, NULL) : NULL;
    if (!plan)
        return false;
    bool learned = plan->header.flags & PLAN_LEARN;
    explorer->learning -= learned && explorer->learning > 0;
    g_autoptr(StallTrace) trace = result && outcome_tested(result->outcome)
                                      ? stall_trace_decode(result->trace, plan->points->len)
                                      : NULL;
    if (!trace)
        return false;

    if (learned) {
        learn(explorer, trace, result);
        return plan->points->len > 0;
    }
    if (profile_is_stale(explorer->profile, trace)) {
        explorer->learn_at = MIN(explorer->learn_at, explorer->runs);
        explorer->learn_gap = 1;
        return false;
    }
    double reward = (news ? 8 : 0) + has_new_order(explorer, plan, trace);
    if (result->outcome == OUTCOME_PASS || news) {
        RunResult typical = *result;
        if (result->outcome != OUTCOME_PASS) { /* It was cut short, or it hung. */
            typical = (RunResult){.cpu = (Micros)record_of(explorer, RECORD_ORDINARY)->cpu,
                                  .wall = (Micros)record_of(explorer, RECORD_ORDINARY)->wall};
        }
        remember(record_of(explorer, (plan->header.seed & STRATEGY_MASK) % STRATEGY_COUNT),
                 &typical, reward);
        if (result->outcome == OUTCOME_PASS)
            remember(record_of(explorer, RECORD_ORDINARY), result, reward);
    }
    return true;
}
