#include "controller/stalls/explorer.h"

#include <math.h>

#include "controller/stalls/libc_filter.h"
#include "controller/stalls/reorderer.h"
#include "controller/stalls/scouting.h"
#include "controller/stalls/starts.h"

enum {
    MOST_ORDERS = 1 << 16,
    LEAST_LEARNING = 10 * SECOND, /* Of processor time, unless the timeout is less. */
    LEARNING_SLOWDOWN = 5,
    NEW_FAILURE_REWARD = 8, /* Against 1 for a new order. */
    MEAN_WINDOW = 40,       /* The records are means of about this many runs. */
    /* The profile's records: one for each strategy, and then these. */
    RECORD_ORDINARY = STRATEGY_COUNT,
    RECORD_LEARNING,
    RECORD_COUNT,
    STRATEGY_MASK = 0xff, /* A plan's seed ends in its strategy, so nothing need be kept aside. */
};

/* What a user loads into a runtime has had far less testing than the runtime. */
static const double added_share = 0.9;

struct Explorer {
    Profile *profile;
    Random random;
    LibcFilter *libc_filter;
    Aim *aim;
    double aim_share;
    bool trusts_aim;
    uint64_t scouts_start;
    uint32_t poisoned_quarters; /* Of all seeds. */
    GHashTable *orders;         /* Pairs of places at which one thread followed another. */
    Starts starts;
    Micros sleep; /* The geometric mean, in the last run that passed. */
    Reorderer *reorderer;
    Scouting *scouting;
    int64_t runs;
    int64_t learn_at;    /* A count of runs. */
    uint64_t learn_from; /* The instruction at which the last learning run ran out of time. */
    int64_t learn_added_at;
    int64_t learn_gap;
    int64_t stale_gap; /* Grows while learning does not bring the profile up to date. */
    int learning;      /* Runs under way. */
};

static Record *record_of(const Explorer *explorer, int index)
{
    return records_at(explorer->profile->records, Record, index);
}

Explorer *explorer_new(Profile *profile, Job *job)
{
    Explorer *explorer = g_new0(Explorer, 1);

    explorer->profile = profile;
    explorer->random.state = (uint64_t)g_random_int() << 32 | g_random_int();
    explorer->libc_filter = libc_filter_new(job);
    explorer->orders = g_hash_table_new(NULL, NULL);
    explorer->scouting = scouting_new(profile);
    explorer->reorderer = reorderer_new(job->arch);
    g_array_set_size(profile->records, RECORD_COUNT);
    explorer->learn_gap = 1;
    explorer->poisoned_quarters = 1;
    if (record_of(explorer, RECORD_LEARNING)->runs >= 3)
        explorer->learn_at = explorer->learn_gap = MEAN_WINDOW;
    return explorer;
}

void explorer_free(Explorer *explorer)
{
    if (!explorer)
        return;
    aim_free(explorer->aim);
    reorderer_free(explorer->reorderer);
    scouting_free(explorer->scouting);
    libc_filter_free(explorer->libc_filter);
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

void explorer_trust_aim(Explorer *explorer)
{
    explorer->trusts_aim = true;
}

void explorer_start_scouts_at(Explorer *explorer, uint64_t instruction)
{
    explorer->scouts_start = instruction;
}

void explorer_set_poison(Explorer *explorer, bool poison)
{
    explorer->poisoned_quarters = poison ? 4 : 0;
}

void explorer_set_reordering(Explorer *explorer, bool needed)
{
    reorderer_focus(explorer->reorderer, needed);
}

void explorer_share_with_scouts(Explorer *explorer, double share)
{
    scouting_set_share(explorer->scouting, share);
}

void explorer_start_afresh(Explorer *explorer)
{
    scouting_start_afresh(explorer->scouting);
    each_record (ProfileSite, site, explorer->profile->sites)
        site->tried = 0;
}

int explorer_rounds(const Explorer *explorer)
{
    return scouting_rounds(explorer->scouting);
}

static void update_lookups(Explorer *explorer, bool changed, bool wait)
{
    libc_filter_update(explorer->libc_filter, explorer->profile, changed, wait);
    if (explorer->aim)
        aim_update(explorer->aim, explorer->profile, changed, wait);
}

void explorer_await_aim(Explorer *explorer)
{
    update_lookups(explorer, false, true);
}

static uint16_t choose_scope(Explorer *explorer, double aim_share)
{
    if (random_unit(&explorer->random) < aim_share)
        return SITE_AIMED;
    if (random_unit(&explorer->random) < added_share &&
        strategy_count(explorer->profile, SITE_ADDED) > 0)
        return SITE_ADDED;
    return 0;
}

static Terrain survey(Explorer *explorer)
{
    const Record *ordinary = record_of(explorer, RECORD_ORDINARY);
    const Record *known = ordinary->runs > 0 ? ordinary : record_of(explorer, RECORD_LEARNING);
    double scale = known == ordinary ? 1 : 0.5;

    update_lookups(explorer, false, false);
    return (Terrain){
        .profile = explorer->profile,
        .random = &explorer->random,
        .cpu = (Micros)(known->cpu * scale),
        .work = (Micros)(explorer->starts.length / INSTRUCTIONS_PER_WORK)
                    ?: (Micros)(known->cpu * scale),
        .duration = (Micros)(explorer->starts.duration / 1000),
        .sleep = explorer->sleep,
    };
}

/* No strategy is ever dropped: the next bug may be of the kind that only it finds. */
static Strategy choose_strategy(Explorer *explorer, const Terrain *terrain)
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
        total += strategy_prior(strategy, terrain) * (1 - trust + trust * CLAMP(pay, 0.3, 4));
        sums[strategy] = total;
    }
    double target = random_unit(&explorer->random) * total;
    Strategy chosen = 0;
    while (chosen + 1 < STRATEGY_COUNT && sums[chosen] <= target)
        chosen++;
    return chosen;
}

static void mark_module(StallPlan *plan, uint32_t identity)
{
    stall_plan_add(plan, (PlanPoint){place_make(identity, 0), .role = ROLE_WATCH});
}

/* Learning a whole runtime is too slow to do often, but a small library in it, and the C library
 * that it locks with, cost little. */
static void mark_added(StallPlan *plan, const Profile *profile)
{
    uint32_t marked = 0;

    plan->header.flags |= PLAN_LEARN | PLAN_MARKED;
    each_record (StallModule, module, profile->modules)
        if (module_is_runtime(module->path))
            mark_module(plan, module->identity);
    each_record (ProfileSite, site, profile->sites)
        if ((site->flags & SITE_ADDED) && place_module(site->place) != marked)
            mark_module(plan, marked = place_module(site->place));
}

static bool is_poisoned(const Explorer *explorer, const RunSpec *spec)
{
    return random_mix(spec->seed) % 4 < explorer->poisoned_quarters;
}

static void plan_run(Explorer *explorer, RunSpec *spec, bool learns, bool steers)
{
    Terrain terrain = survey(explorer);
    bool has_aim = strategy_count(explorer->profile, SITE_AIMED) > 0;
    terrain.scope = choose_scope(explorer, has_aim ? explorer->aim_share : 0);
    Strategy strategy = choose_strategy(explorer, &terrain);
    uint64_t start = learns ? explorer->learn_from
                            : starts_choose(&explorer->starts, explorer->profile, terrain.scope,
                                            &explorer->random, spec);

    terrain.skipped = starts_skipped(&explorer->starts, start, terrain.scope);
    g_autoptr(StallPlan) plan =
        steers ? strategy_plan(strategy, &terrain) : strategy_empty_plan(&terrain);

    plan->header.seed = (plan->header.seed & ~(uint64_t)STRATEGY_MASK) | strategy;
    plan->header.start = start;
    plan->header.poison = is_poisoned(explorer, spec);
    if (steers)
        starts_watch(&explorer->starts, explorer->profile, plan);
    if (learns) {
        plan->header.flags |= PLAN_LEARN;
        explorer->learning++;
    } else if (terrain.scope == SITE_ADDED && explorer->runs >= explorer->learn_added_at) {
        mark_added(plan, explorer->profile);
        explorer->learn_added_at = explorer->runs + 1 + explorer->runs / 2;
    }
    if (plan->header.flags & PLAN_LEARN) {
        Micros enough = CLAMP(LEARNING_SLOWDOWN * terrain.cpu, LEAST_LEARNING, LONGEST_STALL);
        plan->header.learn_limit = MIN(enough, spec->timeout);
    } else
        reorderer_amend(explorer->reorderer, &terrain, spec->timeout, plan);
    explorer->runs++;
    g_clear_pointer(&spec->stalls, g_bytes_unref);
    spec->stalls = stall_plan_encode(plan);
}

void explorer_next_learning(Explorer *explorer, RunSpec *spec)
{
    plan_run(explorer, spec, true, explorer->profile->sites->len > 0);
}

/* A scout needs no sites, so it can be aimed at code that learning has not yet got to. */
static GArray *choose_scouts_aim(Explorer *explorer)
{
    bool has_aim = explorer->aim && aim_ranges(explorer->aim)->len > 0;
    double share = explorer->trusts_aim ? 1 : explorer->aim_share;
    uint16_t scope = choose_scope(explorer, has_aim ? share : 0);

    if (scope != SITE_ADDED)
        return scope == SITE_AIMED ? g_array_ref((GArray *)aim_ranges(explorer->aim)) : NULL;
    GArray *ranges = records_new(AddressRange);
    each_record (ProfileSite, site, explorer->profile->sites)
        if (site->flags & SITE_ADDED)
            records_add(ranges, AddressRange, {site->place, site->place + 1});
    return ranges;
}

static void plan_scout(Explorer *explorer, RunSpec *spec)
{
    Terrain terrain = survey(explorer);
    g_autoptr(StallPlan) empty = strategy_empty_plan(&terrain);
    g_autoptr(GArray) aim = choose_scouts_aim(explorer);

    empty->header.poison = is_poisoned(explorer, spec);
    empty->header.start = explorer->scouts_start;
    empty->header.flags |= explorer->trusts_aim ? PLAN_AIMED_CALLS : 0;
    scouting_plan(
        explorer->scouting,
        &(ScoutOrder){empty->header, aim, terrain.cpu, explorer->starts.length, terrain.sleep},
        spec);
}

static bool scout_is_due(const Explorer *explorer)
{
    return scouting_is_due(explorer->scouting) && explorer->starts.earliest[START_CONCURRENT] &&
           !(explorer->aim && aim_is_looking(explorer->aim));
}

/* Later learning runs are steered too, since odd orders reach code that ordinary ones do not. */
void explorer_next(Explorer *explorer, RunSpec *spec)
{
    if (scouting_next_proposal(explorer->scouting, spec))
        return;
    if (scout_is_due(explorer))
        plan_scout(explorer, spec);
    else if (explorer->learning == 0 && explorer->runs >= explorer->learn_at)
        explorer_next_learning(explorer, spec);
    else
        plan_run(explorer, spec, false, true);
}

static void add_to_means(Record *record, const RunResult *result, double reward)
{
    record->runs = MIN(record->runs + 1, MEAN_WINDOW);
    record->cpu += ((double)result->cpu - record->cpu) / record->runs;
    record->reward += (reward - record->reward) / record->runs;
}

static bool has_new_order(Explorer *explorer, const SteeredRun *run)
{
    g_autoptr(Script) script = script_of_holds(run);
    const Hold *before = NULL;
    bool any_new = false;

    if (g_hash_table_size(explorer->orders) > MOST_ORDERS)
        g_hash_table_remove_all(explorer->orders);
    each_record (Hold, hold, script->holds) {
        if (before && before->event.thread != hold->event.thread) {
            uint64_t pair = random_mix(before->point.place) ^ hold->point.place;
            any_new |= g_hash_table_add(explorer->orders, GSIZE_TO_POINTER(pair));
        }
        before = hold;
    }
    return any_new;
}

void explorer_learn(Explorer *explorer, const StallTrace *trace)
{
    bool fruitful = profile_learn(explorer->profile, trace) > explorer->profile->sites->len / 400;

    explorer->learn_gap = MIN(fruitful ? explorer->learn_gap + 1 : explorer->learn_gap * 2, 1000);
    update_lookups(explorer, true, false);
}

/* Learning goes on while it finds more, but never takes more than a small part of the time.
 * A large or slow program always has more to find, so there the part shrinks. */
static void learn(Explorer *explorer, const StallTrace *trace, const RunResult *result)
{
    Record *learning = record_of(explorer, RECORD_LEARNING);
    const Record *ordinary = record_of(explorer, RECORD_ORDINARY);

    explorer_learn(explorer, trace);
    add_to_means(learning, result, 0);
    double extra = ordinary->runs > 0 ? learning->cpu / (ordinary->cpu + 1) - 1 : 0;
    if (strategy_count(explorer->profile, 0) > LARGE_PROFILE || learning->cpu > 4 * LONG_RUN)
        extra = MAX(extra, 4) * MIN(learning->runs, 3);
    /* Counts differ a little between seeds. */
    explorer->learn_from = trace->summary.learned_until - trace->summary.learned_until / 64;
    extra = explorer->learn_from ? MIN(extra, 1) : extra;
    explorer->learn_at = explorer->runs + MAX(explorer->learn_gap, (int64_t)(4 * extra));
}

/* A failure is cut short or hangs, so its times say nothing about its strategy. */
static void score(Explorer *explorer, const SteeredRun *run, const RunResult *result,
                  bool new_failure)
{
    Record *ordinary = record_of(explorer, RECORD_ORDINARY);
    Record *own =
        record_of(explorer, (int)(run->plan->header.seed & STRATEGY_MASK) % STRATEGY_COUNT);
    double reward = (new_failure ? NEW_FAILURE_REWARD : 0) + has_new_order(explorer, run);

    if (result->outcome == OUTCOME_PASS) {
        add_to_means(own, result, reward);
        add_to_means(ordinary, result, reward);
    } else if (new_failure) {
        add_to_means(own, &(RunResult){.cpu = (Micros)ordinary->cpu}, reward);
    }
}

/* The logarithms were rounded down. */
static Micros usual_sleep(const TraceSummary *summary)
{
    double bits = (double)summary->sleep_bits / (double)MAX(summary->sleeps, 1) + 0.5;
    return summary->sleeps ? (Micros)fmin(exp2(bits) / 1000, LONGEST_STALL) : 0;
}

bool explorer_observe(Explorer *explorer, const RunSpec *spec, const RunResult *result,
                      bool new_failure)
{
    if (scouting_observe(explorer->scouting, spec, result))
        return false;
    g_autoptr(StallPlan) plan = spec->stalls ? stall_plan_decode(spec->stalls, NULL) : NULL;
    bool learned = plan && (plan->header.flags & (PLAN_LEARN | PLAN_MARKED)) == PLAN_LEARN;
    g_autoptr(SteeredRun) run =
        result && outcome_tested(result->outcome) ? steered_run_new(spec, result->trace) : NULL;

    explorer->learning -= learned && explorer->learning > 0;
    if (plan && plan->header.poison && result && result->outcome == OUTCOME_SKIP)
        explorer->poisoned_quarters = 0; /* It may be what stops the test. */
    if (!run)
        return false;
    bool stale = !learned && profile_is_stale(explorer->profile, run->trace);
    if (stale && explorer->learning == 0 &&
        explorer->learn_at > explorer->runs + explorer->stale_gap) {
        explorer->learn_at = explorer->runs + explorer->stale_gap;
        explorer->stale_gap = 2 * explorer->stale_gap + 1;
        explorer->learn_gap = 1;
    }
    if (stale && explorer->stale_gap <= 1)
        return false;
    if (learned)
        learn(explorer, run->trace, result);
    else if (!reorderer_observe(explorer->reorderer, run, result->cpu))
        score(explorer, run, result, new_failure);
    if ((plan->header.flags & PLAN_MARKED) && !stale) {
        profile_learn(explorer->profile, run->trace);
        update_lookups(explorer, true, false);
    }
    bool steered = run->plan->points->len > 0;
    if (result->outcome == OUTCOME_PASS) {
        starts_observe(&explorer->starts, explorer->profile, run);
        explorer->sleep = usual_sleep(&run->trace->summary);
    }
    return steered;
}
