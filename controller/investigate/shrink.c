/* A steered run repeats exactly, so a failing one is a recipe already. Shrinking replaces it with
 * shorter ones, names the suspects, and then asks what the failure depends on. */
#include "controller/investigate/shrink.h"

#include "base/error.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "controller/investigate/chance.h"
#include "controller/investigate/minimize.h"
#include "controller/investigate/reorderings.h"
#include "controller/investigate/repro_source.h"
#include "controller/investigate/source_lines.h"
#include "controller/investigate/timeouts.h"
#include "controller/stalls/race_steps.h"
#include "controller/stalls/reorder_story.h"
#include "controller/stalls/replay.h"
#include "controller/stalls/suspects.h"

enum {
    LEAST_CPU = 2 * SECOND,
    PLAIN_RUNS = 8,
    PLAIN_HANGS = 3, /* Each may take a whole timeout. */
    MOST_PLAIN_RUNS = 100,
    SEARCH_RUNS = 300,
    MOST_SEARCHES = 3,
    LOGGING_GRACE = 30 * SECOND,
};

/* Of the budget. The rest is for the explanation, and the questions about the cause. */
static const double cutting_share = 0.6;

/* Of the budget. Each of the last two questions could take all of it, when runs are slow. */
static const double question_share = 0.1;

static const ShrinkSpec background_spec = {.time = 2 * HOUR, .share = 0.5};

typedef struct {
    Checker checker;
    const StoredFailure *failure;
    SteeredRun *run; /* The shortest that has failed; NULL if no steered one has. */
    Tally plain;
    bool needs_reordering; /* That run passes if nothing is reordered. */
} Shrinker;

/* Whether plain runs with the failure's seed fail every time. One is made whatever is left of the
 * budget, or a slow test that always fails would be explained as a race. */
static bool fails_plainly(Shrinker *shrinker)
{
    Checker *checker = &shrinker->checker;
    Micros limit = checker->cpu_limit;
    int runs = shrinker->failure->outcome == OUTCOME_HANG ? PLAIN_HANGS : PLAIN_RUNS;

    checker->phase = "trying it without stalls";
    checker->cpu_limit = 0;
    bool tested = checker_run_plain(checker, 1, &shrinker->plain);
    checker->cpu_limit = limit;
    if (tested && !shrinker->plain.misses)
        checker_run_plain(checker, runs - 1, &shrinker->plain);
    return shrinker->plain.hits > 0 && !shrinker->plain.misses;
}

static void prepare_profile(Shrinker *shrinker)
{
    Explorer *explorer = shrinker->checker.explorer;
    const SteeredRun *run = shrinker->run;

    shrinker->checker.phase = "learning where its threads meet";
    if (!run || (steered_run_holds(run) > RECIPE_SHORT &&
                 profile_is_stale(explorer_profile(explorer), run->trace)))
        checker_learn(&shrinker->checker);
    explorer_await_aim(explorer);
}

/* NULL if the failure did not come. */
static SteeredRun *search(Checker *checker)
{
    checker->phase = "searching for stalls that bring it on";
    for (int i = 0; i < SEARCH_RUNS && checker_can_run(checker); i++) {
        g_autoptr(SteeredRun) run = NULL;
        if (checker_run_search(checker, &run) == CHECK_HIT)
            return g_steal_pointer(&run);
    }
    return NULL;
}

/* A run that cannot be cut far often owed something to luck, so a cleaner one is looked for. */
static void cut_down(Shrinker *shrinker)
{
    Checker *checker = &shrinker->checker;
    bool is_clean = shrinker->run && minimize_holds(checker, &shrinker->run) &&
                    steered_run_holds(shrinker->run) <= RECIPE_SHORT;

    for (int i = 0; i < MOST_SEARCHES && !is_clean; i++) {
        g_autoptr(SteeredRun) run = search(checker);
        if (!run)
            return;
        is_clean = (minimize_to_nothing(checker, &run) || minimize_holds(checker, &run)) &&
                   steered_run_holds(run) <= RECIPE_SHORT;
        if (!shrinker->run || steered_run_holds(run) <= steered_run_holds(shrinker->run)) {
            steered_run_free(shrinker->run);
            shrinker->run = g_steal_pointer(&run);
        }
    }
}

/* A program that fails even in order needs more than a barrier, so that failure is the one to show.
 * The search for it gets half of what is left of the budget. */
static void prefer_no_reordering(Shrinker *shrinker)
{
    Checker *checker = &shrinker->checker;
    Micros limit = checker->cpu_limit;

    explorer_set_reordering(checker->explorer, false);
    checker->cpu_limit = (checker->cpu + limit) / 2;
    g_autoptr(SteeredRun) run = search(checker);
    checker->cpu_limit = limit;
    if (run && minimize_holds(checker, &run) && steered_run_holds(run) <= RECIPE_SHORT) {
        steered_run_free(shrinker->run);
        shrinker->run = g_steal_pointer(&run);
    }
}

static void settle_reordering(Shrinker *shrinker)
{
    if (shrinker->run->plan->steps->len > 0)
        reorderings_minimize(&shrinker->checker, &shrinker->run);
    if (reorderings_were_made(shrinker->run))
        prefer_no_reordering(shrinker);
    shrinker->needs_reordering = reorderings_are_needed(&shrinker->checker, shrinker->run);
}

/* A count of instructions, and random turns, mean nothing on another build. */
static void make_portable(Shrinker *shrinker)
{
    g_autoptr(StallPlan) plan = stall_plan_copy(shrinker->run->plan);

    if (!plan->header.start && !plan->header.disorder)
        return;
    plan->header.start = plan->header.disorder = 0;
    checker_try_plan(&shrinker->checker, plan, &shrinker->run);
}

static void try_without_poison(Shrinker *shrinker, Recipe *recipe)
{
    g_autoptr(StallPlan) plan = stall_plan_copy(shrinker->run->plan);

    if (!plan->header.poison)
        return;
    plan->header.poison = 0;
    recipe->needs_poison = checker_try_plan(&shrinker->checker, plan, &shrinker->run) == CHECK_MISS;
}

static SourceExcerpt *source_at(const Shrinker *shrinker, const CodeLocation *location)
{
    const char *sha = shrinker->failure->sha;
    return sha ? source_from_commit(shrinker->checker.farm->store, sha, location)
               : source_from_disk(location);
}

static void name_lines(Shrinker *shrinker, const SteeredRun *run, const Evidence *evidence,
                       Recipe *recipe)
{
    Symbolizer symbolizer = {shrinker->checker.trials.target->job,
                             explorer_profile(shrinker->checker.explorer), run->trace->modules,
                             NULL};
    log_progress("looking up the lines of the race");
    g_auto(Explanation) explanation = explanation_new(&symbolizer, run, evidence);

    symbolize_holds(&symbolizer, run, recipe->stalls);
    explanation_place_stalls(&explanation, recipe->stalls);
    suspects_find(&explanation, recipe->stalls, recipe->suspects);
    recipe->race = shrinker->needs_reordering && reorderings_were_made(run)
                       ? reorder_story_tell(&explanation, recipe->suspects)
                       : race_steps_find(&explanation);
    each_in (Suspect, suspect, recipe->suspects)
        suspect->source = source_at(shrinker, &suspect->location);
    if (!recipe->race)
        return;
    each_in (RaceStep, step, recipe->race->steps) {
        g_autoptr(SourceExcerpt) source = source_at(shrinker, &step->location);
        step->code = race_code_in(source, &step->location);
    }
}

/* One replay logs the conflicts that explain the failure. It also shows whether replays differ for
 * a reason that the emulator does not know. */
static void replay_and_explain(Shrinker *shrinker, Recipe *recipe)
{
    g_autoptr(StallPlan) plan = replay_plan(shrinker->run);
    g_autoptr(SteeredRun) again = NULL;
    g_autoptr(Evidence) evidence = NULL;
    bool hangs = shrinker->failure->outcome == OUTCOME_HANG;

    shrinker->checker.phase = "replaying it to find the two sides of the race";
    if (!recipe->plain)
        windows_watch(shrinker->run, plan);
    CheckResult result =
        checker_run_logged(&shrinker->checker, plan, hangs ? 0 : LOGGING_GRACE, &again, &evidence);
    recipe->hits += result == CHECK_HIT;
    recipe->runs += result != CHECK_UNKNOWN;
    if (again && !recipe->fingerprint->inexact)
        recipe->fingerprint->inexact =
            replay_divergence(recipe->fingerprint, again, hangs && result == CHECK_HIT);
    if (!recipe->plain)
        name_lines(shrinker, evidence ? again : shrinker->run,
                   evidence ?: shrinker->failure->evidence, recipe);
}

static void forget_lines(Recipe *recipe)
{
    g_ptr_array_set_size(recipe->stalls, 0);
    g_ptr_array_set_size(recipe->suspects, 0);
    g_clear_pointer(&recipe->race, race_free);
}

/* Makes enough plain runs for a report to say whether the failure needs stalls. */
static void compare_with_plain(Shrinker *shrinker)
{
    Checker *checker = &shrinker->checker;
    ContingencyTable seen = {0};

    while (shrinker->plain.misses < MOST_PLAIN_RUNS && checker_can_run(checker) &&
           store_stall_comparison(checker->farm->store, checker->trials.cluster, &seen,
                                  &checker->error) &&
           !seen.other_hits && !chance_only_under_stalls(&seen) &&
           checker_run_plain(checker, PLAIN_RUNS, &shrinker->plain))
        continue;
}

static void limit_to_a_question(Checker *checker, Micros budget)
{
    checker->cpu_limit =
        MIN(budget, checker->cpu + MAX(LEAST_CPU, (Micros)(question_share * (double)budget)));
}

static void conclude(Shrinker *shrinker, double search_rate, Recipe *recipe)
{
    Checker *checker = &shrinker->checker;
    Micros budget = checker->cpu_limit;

    checker->phase = "testing what it depends on";
    if (shrinker->run) {
        checker->seed = shrinker->run->seed;
        try_without_poison(shrinker, recipe);
        recipe->timeout = timeouts_judge(checker, &shrinker->run);
        recipe->deadline = recipe->timeout == TIMEOUT_NEEDED &&
                           timeouts_blame_deadline(checker, shrinker->failure, shrinker->run);
        make_portable(shrinker);
        replay_record(shrinker->run, recipe);
        replay_and_explain(shrinker, recipe);
    }
    checker->phase = "checking that the order of threads is its cause";
    g_autoptr(StallPlan) plan = shrinker->run && !recipe->plain ? replay_plan(shrinker->run) : NULL;
    limit_to_a_question(checker, budget);
    ChanceResult chance = chance_judge(checker, plan, search_rate, &shrinker->plain);
    g_autoptr(SteeredRun) by_chance = chance.by_chance;

    limit_to_a_question(checker, budget);
    recipe->unfinished |= !checker_can_run(checker);
    recipe->not_a_race = chance.not_a_race;
    if (by_chance) {
        replay_record(by_chance, recipe);
        forget_lines(recipe);
        recipe->plain = true;
        recipe->needs_poison = false;
        recipe->deadline = false;
        recipe->timeout = TIMEOUT_UNKNOWN;
    } else if (!shrinker->run) {
        recipe->hits = (int)shrinker->plain.hits;
        recipe->runs = (int)(shrinker->plain.hits + shrinker->plain.misses);
    } else if (!recipe->plain) {
        compare_with_plain(shrinker);
    }
}

static void shrink(Shrinker *shrinker, Micros budget, double search_rate, Recipe *recipe)
{
    Checker *checker = &shrinker->checker;

    checker->cpu_limit = (Micros)(cutting_share * (double)budget);
    if (shrinker->run && shrinker->run->trace->sites->len > 0)
        explorer_learn(checker->explorer, shrinker->run->trace);
    bool needs_holds = shrinker->run && !minimize_to_nothing(checker, &shrinker->run);
    recipe->plain = !needs_holds && fails_plainly(shrinker);
    if (!recipe->plain)
        prepare_profile(shrinker);
    if (!recipe->plain && (needs_holds || !shrinker->run))
        cut_down(shrinker);
    if (shrinker->run)
        settle_reordering(shrinker);
    recipe->unfinished = !checker_can_run(checker);
    checker->cpu_limit = budget;
    conclude(shrinker, search_rate, recipe);
}

static bool shrink_on(Farm *farm, Target *target, const ReproSource *source, ClusterId cluster,
                      const ShrinkSpec *spec, Recipe *recipe, Cancel *cancel, GError **error)
{
    const StoredFailure *failure = source->failure;
    Micros budget = spec->search_cpu;
    ContingencyTable seen = {0};

    if ((!budget && !store_search_cpu(farm->store, failure->cell, &budget, error)) ||
        !store_stall_comparison(farm->store, cluster, &seen, error))
        return false;

    g_autoptr(Explorer) explorer = repro_source_explorer(source, target);
    TrialSpec trials = {
        .target = target, .purpose = PURPOSE_SHRINK, .cluster = cluster, .share = spec->share};
    Shrinker shrinker = {
        .checker = {farm, cancel, trials, recipe->seed, explorer,
                    .deadline = clock_now() + spec->time},
        .failure = failure,
        .run = steered_run_new(failure->spec, failure->trace),
    };
    double rate = stats_interval(seen.hits + seen.other_hits, seen.runs + seen.other_runs).rate;

    shrink(&shrinker, MAX(budget, LEAST_CPU), rate, recipe);
    steered_run_free(shrinker.run);
    if (!shrinker.checker.error)
        return true;
    g_propagate_error(error, shrinker.checker.error);
    return false;
}

/* A recipe is stored even if nothing was found, or the background task would try again and again.
 * If the user stopped it, one is stored only if stalls were found. */
bool shrink_cluster(Farm *farm, ClusterId cluster, const ShrinkSpec *spec, Cancel *cancel,
                    GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/locks/shrink-%" G_GINT64_FORMAT, farm->state, cluster);
    g_auto(Fd) lock = lock_take(path, cancel, error);
    g_autoptr(ReproSource) source =
        lock < 0 ? NULL : repro_source_load_untried(farm, cluster, error);
    if (!source || (source->is_shrunk && recipe_is_final(source->recipe)))
        return source != NULL;

    const StoredFailure *failure = source->failure;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Target) target = target_of_failure(farm, failure, NULL, cancel, &cause);
    g_autoptr(Recipe) recipe =
        recipe_new(failure->id, failure->cell, failure->commit, failure->spec->seed);

    if (target && target->job && target->features.stalls && farm_uses_chaos(farm))
        shrink_on(farm, target, source, cluster, spec, recipe, cancel, &cause);
    if ((recipe->stalls->len > 0 || !error_is(cause, ERROR_CANCELLED)) &&
        !store_recipe_offer(farm->store, recipe, error))
        return false;
    if (!cause)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool shrink_next(Farm *farm, bool *found, Cancel *cancel, GError **error)
{
    ClusterId cluster = 0;

    if (!store_recipe_wanted(farm->store, &cluster, error))
        return false;
    *found = cluster != 0;
    return !cluster || shrink_cluster(farm, cluster, &background_spec, cancel, error);
}
