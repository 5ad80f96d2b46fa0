#include "controller/investigate/chance.h"

#include <math.h>

#include "base/stats.h"

enum {
    MOST_PAIRS = 100,
    HOPELESS_PAIRS = 20, /* A script that is not well ahead after this many is given up. */
    LEAST_PLAIN_RUNS = 20,
    MOST_RUNS = 1000,
    ENOUGH = 3, /* Hits, and misses, to say that a failure comes and goes. */
    SERIAL_PATIENCE = 2 * SECOND,
    SERIAL_BUDGET = 30 * SECOND,
};

/* The comparison is looked at after every pair of runs, so its p-value must be small. */
static const double significant = 0.001;
static const double promising = 0.1;

/* Plain runs go on until they would have had this many hits at the rate under stalls. */
static const double expected_hits = 10;

typedef struct {
    int hits;
    int misses;
} Score;

static int runs_of(Score score)
{
    return score.hits + score.misses;
}

/* False if CHECK made no run that counts. */
static bool score_add(Score *score, const Check *check)
{
    score->hits += check->hits;
    score->misses += check->misses;
    return check->hits + check->misses > 0;
}

static bool run_once(Checker *checker, const Script *script, Score *score)
{
    g_auto(Check) check = {.enough_hits = 1, .enough_misses = 1, .varies_date = true};
    if (script)
        checker_run_script(checker, script, &check);
    else
        checker_run_plain(checker, &check);
    return score_add(score, &check);
}

/* The two kinds of run take turns, so that whatever changes with time affects both alike. */
static bool script_beats_plain(Checker *checker, const Script *script, Score *steered, Score *plain)
{
    while (runs_of(*steered) < MOST_PAIRS && run_once(checker, script, steered) &&
           run_once(checker, NULL, plain)) {
        ContingencyTable table = {steered->hits, runs_of(*steered), plain->hits, runs_of(*plain)};
        double chance = exp(stats_log_chance(&table, 1));
        if (chance <= significant)
            return true;
        if (runs_of(*steered) >= HOPELESS_PAIRS && chance > promising)
            break;
    }
    return false;
}

static void run_plain_until(Checker *checker, int runs, Score *plain)
{
    g_auto(Check) check = {.enough_hits = ENOUGH - plain->hits,
                           .enough_misses = runs - runs_of(*plain)};
    if (check.enough_hits > 0 && check.enough_misses > 0)
        checker_run_plain(checker, &check);
    score_add(plain, &check);
}

/* Threads run one at a time, each until it blocks or ends, in the order in which they became ready.
 */
static Script *serial_script(void)
{
    static const Moment moments[] = {MOMENT_THREAD_START, MOMENT_SPAWNED, MOMENT_WOKEN};
    Script *script = g_new(Script, 1);
    *script = (Script){.header = {.order = ORDER_BY_ARRIVAL,
                                  .patience = SERIAL_PATIENCE,
                                  .budget = SERIAL_BUDGET,
                                  .wall_limit = SERIAL_BUDGET},
                       .holds = records_new(Hold),
                       .by_rule = true};
    for (size_t i = 0; i < G_N_ELEMENTS(moments); i++) {
        PlanPoint point = {place_make(MODULE_MOMENTS, moments[i]), ROLE_LEAD, .count = MAX_EVENTS};
        records_add(script->holds, Hold, {.point = point});
    }
    return script;
}

/* Past any of these limits, threads were let go while another was still running. */
static bool was_serial(const SteeredRun *run)
{
    uint64_t held = 0;
    each_record (StallEvent, event, run->trace->events) {
        held += event->time;
        if (event->time >= SERIAL_PATIENCE || event->kind == EVENT_SIGNALLED)
            return false;
    }
    return held < SERIAL_BUDGET && run->trace->events->len < MAX_EVENTS;
}

/* A race has the same outcome whenever its threads run in the same order. */
static Score run_serially(Checker *checker, int most_runs)
{
    g_autoptr(Script) script = serial_script();
    Score score = {0};
    while (MIN(score.hits, score.misses) < ENOUGH && runs_of(score) < most_runs) {
        g_auto(Check) check = {.enough_hits = 1, .enough_misses = 1, .varies_date = true};
        checker_run_script(checker, script, &check);
        if (check.hits && (!check.last_hit || !was_serial(check.last_hit)))
            return (Score){0};
        if (!score_add(&score, &check))
            break;
    }
    return score;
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

ChanceResult chance_judge(Checker *checker, const Script *script, double stalled_rate)
{
    Score steered = {0}, plain = {0}, serial = {0};
    bool helps = script && script_beats_plain(checker, script, &steered, &plain);

    double wanted = helps ? 0 : expected_hits / MAX(stalled_rate, expected_hits / MOST_RUNS);
    run_plain_until(checker, MAX((int)wanted, LEAST_PLAIN_RUNS), &plain);

    bool forces = steered.hits > 0 && steered.misses < ENOUGH;
    if (!helps && !forces && plain.hits > 0 &&
        !has_signal_handler(explorer_profile(checker->explorer)))
        serial = run_serially(checker, MOST_RUNS);

    bool varies_anyway = serial.hits > 0 && serial.misses > 0;
    bool never_works = runs_of(steered) >= HOPELESS_PAIRS && !steered.hits;
    return (ChanceResult){.stalls_matter = script && (helps || (!varies_anyway && !never_works)),
                          .not_a_race = MIN(serial.hits, serial.misses) >= ENOUGH,
                          .plain_hits = plain.hits,
                          .plain_runs = runs_of(plain)};
}

bool chance_ends_with_the_second(Checker *checker)
{
    g_autoptr(Script) watching = serial_script();
    g_auto(Check) watched = {.enough_hits = 1, .enough_misses = 1, .varies_date = true};
    g_auto(Check) later = {.enough_hits = 1, .enough_misses = 1};

    g_array_set_size(watching->holds, 0);
    checker_run_script(checker, watching, &watched);
    if (!watched.last_hit || !checker_saw_clock_read(watched.last_hit))
        return watched.misses > 0;
    if (cancel_sleep(checker->cancel, SECOND))
        checker_run_plain(checker, &later);
    return later.misses > 0;
}
