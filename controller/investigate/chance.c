/* Every steered run here has a new date, and so new clock readings, random bytes and addresses. Its
 * seed, which decides how threads take turns, stays the same. */
#include "controller/investigate/chance.h"

#include <math.h>

enum {
    MOST_PAIRS = 20,
    LEAST_SERIAL_RUNS = 16,
    MOST_SERIAL_RUNS = 1000,
    ENOUGH = 3, /* Hits, and misses, to say that a failure comes and goes. */
    ALWAYS = 9, /* Hits with no miss, to say that it does not. */
    SERIAL_RUN_AHEAD = 2 * SECOND,
    SERIAL_BUDGET = 30 * SECOND,
};

/* The comparison is looked at after every pair of runs, so its p-value must be small. */
static const double significant = 0.0001;

/* Serial runs that all pass go on until they would have had this many hits at the search's rate. */
static const double expected_hits = 10;

static int64_t runs_of(const Tally *tally)
{
    return tally->hits + tally->misses + tally->others;
}

/* One race may end in several ways, so a run that fails in another is not taken for a pass. */
static CheckResult run_at_new_date(Checker *checker, StallPlan *plan, Tally *tally,
                                   SteeredRun **run)
{
    plan->header.date = stall_plan_random_date();
    CheckResult result = checker_run_plan(checker, plan, run);

    tally->hits += result == CHECK_HIT;
    tally->misses += result == CHECK_MISS && !checker->failed_otherwise;
    tally->others += checker->failed_otherwise;
    return result;
}

/* Whether PLAN brings the failure on at any date: far more often than plain runs, or always. The
 * two kinds of run take turns, so that whatever changes with time affects both alike. */
static bool plan_is_cause(Checker *checker, const StallPlan *plan, Tally *plain)
{
    g_autoptr(StallPlan) varied = stall_plan_copy(plan);
    Tally steered = {0};

    while (runs_of(&steered) < MOST_PAIRS && steered.misses < ENOUGH &&
           run_at_new_date(checker, varied, &steered, NULL) != CHECK_UNKNOWN &&
           checker_run_plain(checker, 1, plain)) {
        ContingencyTable table = {steered.hits + steered.others, runs_of(&steered), plain->hits,
                                  runs_of(plain)};
        if (exp(stats_log_chance(&table, 1)) <= significant ||
            (!steered.misses && !plain->misses && steered.hits >= ALWAYS))
            return true;
    }
    return steered.misses < ENOUGH;
}

/* Threads run one at a time, each until it blocks or ends, in the order in which they became ready.
 */
static StallPlan *serial_plan(void)
{
    static const Moment moments[] = {MOMENT_THREAD_START, MOMENT_SPAWNED, MOMENT_WOKEN};
    StallPlan *plan = stall_plan_new();

    plan->header = (PlanHeader){.order = ORDER_BY_ARRIVAL,
                                .run_ahead = SERIAL_RUN_AHEAD,
                                .budget = SERIAL_BUDGET,
                                .wall_limit = SERIAL_BUDGET};
    for (size_t i = 0; i < G_N_ELEMENTS(moments); i++)
        stall_plan_add(plan, (PlanPoint){place_make(MODULE_MOMENTS, moments[i]), ROLE_LEAD,
                                         .count = MAX_EVENTS});
    return plan;
}

static bool was_serial(const SteeredRun *run)
{
    each_record (StallEvent, event, run->trace->events)
        if (event->kind == EVENT_SIGNALLED)
            return false;
    return run->trace->summary.preemptions == 0;
}

/* A race has the same outcome whenever its threads run in the same order. */
static void run_serially(Checker *checker, int64_t most_passes, ChanceResult *result)
{
    g_autoptr(StallPlan) plan = serial_plan();
    g_autoptr(SteeredRun) hit = NULL;
    Tally tally = {0};

    while (MIN(tally.hits, tally.misses) < ENOUGH && (tally.misses || tally.hits < ALWAYS) &&
           runs_of(&tally) < (tally.hits ? MOST_SERIAL_RUNS : most_passes)) {
        g_autoptr(SteeredRun) run = NULL;
        CheckResult check = run_at_new_date(checker, plan, &tally, &run);
        if (check == CHECK_UNKNOWN)
            break;
        if (check == CHECK_HIT && !was_serial(run))
            return;
        if (check == CHECK_HIT && !hit)
            hit = g_steal_pointer(&run);
    }
    result->not_a_race = MIN(tally.hits, tally.misses) >= ENOUGH;
    if (tally.misses > 0)
        result->by_chance = g_steal_pointer(&hit);
}

/* A signal handler can race with the code that it interrupts, however threads are ordered. Only
 * handlers in the failing code's modules count, since a shell that starts the test has some too. */
static bool has_signal_handler(const Profile *profile)
{
    g_autoptr(GHashTable) failing = g_hash_table_new(NULL, NULL);
    each_record (ProfileSite, site, profile->sites)
        if ((site->flags & SITE_AIMED) && !(site->flags & SITE_RUNTIME))
            g_hash_table_add(failing, GUINT_TO_POINTER(place_module(site->place)));
    each_record (ProfileSite, site, profile->sites)
        if ((site->flags & SITE_HANDLER) && !(site->flags & SITE_RUNTIME) &&
            g_hash_table_contains(failing, GUINT_TO_POINTER(place_module(site->place))))
            return true;
    return false;
}

ChanceResult chance_judge(Checker *checker, const StallPlan *plan, double search_rate, Tally *plain)
{
    ChanceResult result = {0};
    double most_passes = expected_hits / MAX(search_rate, expected_hits / MOST_SERIAL_RUNS);

    if ((!plan || !plan_is_cause(checker, plan, plain)) &&
        !has_signal_handler(explorer_profile(checker->explorer)))
        run_serially(checker, MAX((int64_t)most_passes, LEAST_SERIAL_RUNS), &result);
    return result;
}

bool chance_only_under_stalls(const ContingencyTable *runs)
{
    return runs->other_runs > 0 && !runs->other_hits && stats_log_chance(runs, 1) <= log(0.01);
}
