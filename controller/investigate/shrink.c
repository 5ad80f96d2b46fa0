/* A failing run's trace is turned into a script of its holds, in the order in which they ended.
 * Running that again gives the same order on any host, so holds can be taken away as in delta
 * debugging. A program that never runs the same way twice has its rules cut down instead, and is
 * then tried as a script again. A cut can work by luck, so every script that worked is kept, and
 * the smallest that proves reliable is the recipe. */
#include "controller/investigate/shrink.h"

#include "base/error.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/investigate/chance.h"
#include "controller/investigate/own_deadline.h"
#include "controller/investigate/repro_source.h"
#include "controller/investigate/source_lines.h"
#include "controller/stalls/suspects.h"

enum {
    MEASURING_RUNS = 10,
    PLAIN_RUNS = 8,
    PLAIN_HANGS = 3, /* Each may take a whole timeout. */
    SEARCH_RUNS = 300,
    ROUNDS = 4,
    REPLAY_TRIES = 3,
    RULE_TRIES = 5,
    FEW_HOLDS = 6,
};

static const ShrinkSpec background_spec = {.least = 5 * MINUTE, .most = 2 * HOUR, .share = 0.5};

/* A script that has failed, and a run in which it did. */
typedef struct {
    Script *script;
    SteeredRun *failed_run;
    int hits;
    int runs;
} Candidate;

typedef struct {
    Checker checker;
    Micros start;
    Micros budget;
    GPtrArray *candidates; /* Each is smaller or firmer than the one before. */
} Shrinker;

static void candidate_free(Candidate *candidate)
{
    script_free(candidate->script);
    steered_run_free(candidate->failed_run);
    g_free(candidate);
}

static Candidate *latest(const Shrinker *shrinker)
{
    return shrinker->candidates->pdata[shrinker->candidates->len - 1];
}

/* The next stage may go on until PART of the whole budget is spent. */
static void set_deadline(Shrinker *shrinker, double part)
{
    shrinker->checker.deadline = shrinker->start + (Micros)(part * (double)shrinker->budget);
}

static void add_candidate(Shrinker *shrinker, Script *script, SteeredRun *failed_run, int hits,
                          int runs)
{
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){script, failed_run, hits, runs};
    g_ptr_array_add(shrinker->candidates, candidate);
}

/* Takes SCRIPT, and keeps it if it fails HITS times before it has passed MISSES times. */
static bool try_script(Shrinker *shrinker, Script *script, int hits, int misses)
{
    g_auto(Check) check = {.enough_hits = hits, .enough_misses = misses};

    if (!checker_run_script(&shrinker->checker, script, &check) || !check.last_hit) {
        script_free(script);
        return false;
    }
    add_candidate(shrinker, script, g_steal_pointer(&check.last_hit), check.hits,
                  check.hits + check.misses);
    return true;
}

/* Takes CUT, which is the latest script with less in it. */
static bool try_cut(Shrinker *shrinker, Script *cut)
{
    guint before = latest(shrinker)->script->holds->len, after = cut->holds->len;

    if (after == 0 || after >= before) {
        script_free(cut);
        return false;
    }
    if (cut->by_rule)
        return try_script(shrinker, cut, 1, RULE_TRIES);
    return try_script(shrinker, cut, after > FEW_HOLDS ? 2 : 3, 1);
}

static const ProfileSite *site_of(const Profile *profile, const Hold *hold)
{
    return profile_site(profile, hold->point.place - hold->point.after);
}

/* The holds in the functions of the failure's stacks, and at what shares memory with them. */
static Script *near_the_failure(const Shrinker *shrinker, const Script *script)
{
    const Profile *profile = explorer_profile(shrinker->checker.explorer);
    g_autoptr(GPtrArray) near = g_ptr_array_new();
    Script *cut = script_copy(script);

    each_record (Hold, hold, script->holds) {
        const ProfileSite *site = site_of(profile, hold);
        if (site && (site->flags & SITE_AIMED) && !g_ptr_array_find(near, site, NULL))
            profile_peers(profile, site, NULL, near);
    }
    records_keep(Hold, hold, cut->holds, g_ptr_array_find(near, site_of(profile, hold), NULL));
    return cut;
}

static void cut_down(Shrinker *shrinker)
{
    const Script *script = latest(shrinker)->script;

    if (!script->by_rule)
        try_cut(shrinker, script_switches(script));
    script = latest(shrinker)->script;
    if (script->holds->len > FEW_HOLDS)
        try_cut(shrinker, near_the_failure(shrinker, script));
    script = latest(shrinker)->script;
    if (script->holds->len > 2 * FEW_HOLDS)
        try_cut(shrinker, script_without(script, 0, script->holds->len - FEW_HOLDS));

    for (guint size = latest(shrinker)->script->holds->len;
         size > 1 && checker_has_time(&shrinker->checker);) {
        size = (MIN(size, latest(shrinker)->script->holds->len) + 1) / 2;
        for (guint at = 0;
             at < latest(shrinker)->script->holds->len && checker_has_time(&shrinker->checker);) {
            script = latest(shrinker)->script;
            log_progress("shrinking: %u stall%s left", script->holds->len,
                         text_plural(script->holds->len));
            if (!try_cut(shrinker, script_without(script, at, size)))
                at += size;
        }
    }
}

/* Tries only the holds in a library that the user has loaded into a runtime. Cutting the runtime's
 * hundreds of holds one by one would take many slow runs. */
static bool try_user_library(Shrinker *shrinker, const Script *script)
{
    const Profile *profile = explorer_profile(shrinker->checker.explorer);
    g_autoptr(Script) cut = script_copy(script);

    records_keep(Hold, hold, cut->holds,
                 site_of(profile, hold) && site_of(profile, hold)->flags & SITE_ADDED);
    return cut->holds->len > 0 && cut->holds->len < script->holds->len &&
           try_script(shrinker, g_steal_pointer(&cut), 2, 1);
}

static bool try_replay(Shrinker *shrinker, const SteeredRun *failed_run)
{
    g_autoptr(Script) holds = script_of_holds(failed_run);
    g_autoptr(Script) events = script_of_events(failed_run);
    guint count = holds->holds->len;

    if (try_user_library(shrinker, holds) ||
        (count > 0 && try_script(shrinker, g_steal_pointer(&holds), 2, 2)))
        return true;
    return events->holds->len > count && try_script(shrinker, g_steal_pointer(&events), 2, 2);
}

static bool try_rules(Shrinker *shrinker, const SteeredRun *failed_run)
{
    g_autoptr(Script) rules = script_of_rules(failed_run);

    if (rules->holds->len == 0 || !try_script(shrinker, g_steal_pointer(&rules), 1, 2 * RULE_TRIES))
        return false;
    cut_down(shrinker);
    const Candidate *smallest = latest(shrinker);
    if (!try_replay(shrinker, smallest->failed_run))
        try_script(shrinker, script_firmer(smallest->script), 2, 3);
    return true;
}

/* Takes FAILED_RUN, which may be NULL. False if no stalls were found that bring the failure on. */
static bool find_script(Shrinker *shrinker, SteeredRun *failed_run)
{
    for (int i = 0; i < REPLAY_TRIES && checker_has_time(&shrinker->checker); i++) {
        g_autoptr(SteeredRun) failed = g_steal_pointer(&failed_run);
        g_auto(Check) search = {.enough_hits = 1, .enough_misses = SEARCH_RUNS};

        /* Where a search is quick, it is better to find a cleaner failure than to cut rules. */
        bool by_rule = i > 0 || strategy_count(explorer_profile(shrinker->checker.explorer), 0) >
                                    LARGE_PROFILE;
        if (failed && (try_replay(shrinker, failed) || (by_rule && try_rules(shrinker, failed))))
            return true;
        if (!checker_run_search(&shrinker->checker, &search))
            break;
        failed_run = g_steal_pointer(&search.last_hit);
    }
    steered_run_free(failed_run);
    return false;
}

/* The smallest script may work only with this host's timing, so a firmer one is tried. */
static void make_robust(Shrinker *shrinker)
{
    const Candidate *smallest = latest(shrinker);
    g_autoptr(Script) pinned = script_pinned(smallest->script, smallest->failed_run,
                                             explorer_profile(shrinker->checker.explorer));

    if (!try_script(shrinker, script_firmer(pinned), 2, 1))
        try_script(shrinker, script_firmer(smallest->script), 2, 1);
}

static bool is_good(const Candidate *candidate)
{
    return candidate && candidate->runs - candidate->hits <= 1 &&
           candidate->hits >= MEASURING_RUNS / 2;
}

static const Candidate *better(const Candidate *old, const Candidate *new)
{
    return !old || (new->hits + 1) * (old->runs + 2) > (old->hits + 1) * (new->runs + 2) ? new
                                                                                         : old;
}

/* The runs that got a candidate kept are not counted, since they were picked for having failed. */
static const Candidate *measure_candidates(Shrinker *shrinker, guint first)
{
    const Candidate *best = NULL;

    for (guint i = shrinker->candidates->len; i-- > first && !is_good(best);) {
        Candidate *candidate = shrinker->candidates->pdata[i];
        g_auto(Check) check = {.enough_hits = MEASURING_RUNS, .enough_misses = 2};

        checker_run_script(&shrinker->checker, candidate->script, &check);
        if (check.hits + check.misses == 0)
            break;
        candidate->hits = check.hits;
        candidate->runs = check.hits + check.misses;
        best = better(best, candidate);
    }
    return best ? best : latest(shrinker);
}

static void write_recipe(Shrinker *shrinker, const Candidate *best, const StoredFailure *failure,
                         Recipe *recipe)
{
    Symbolizer symbolizer = {shrinker->checker.trials.target->job,
                             explorer_profile(shrinker->checker.explorer),
                             best->failed_run->trace->modules, NULL};
    g_autoptr(StallPlan) plan = script_plan(best->script);

    recipe->plan = stall_plan_encode(plan);
    recipe->hits = best->hits;
    recipe->runs = best->runs;
    symbolize_script(&symbolizer, best->script, recipe->stalls);
    suspects_find(&symbolizer, best->script, best->failed_run, failure->evidence, recipe->suspects);
    each_in (Suspect, suspect, recipe->suspects)
        suspect->source = failure->sha ? source_from_commit(shrinker->checker.farm->store,
                                                            failure->sha, &suspect->location)
                                       : source_from_disk(&suspect->location);
}

static void prepare(Shrinker *shrinker, const SteeredRun *failed_run)
{
    Profile *profile = explorer_profile(shrinker->checker.explorer);

    if (failed_run && failed_run->trace->sites->len > 0)
        explorer_learn(shrinker->checker.explorer, failed_run->trace);
    else if (!failed_run || profile_is_stale(profile, failed_run->trace))
        checker_learn(&shrinker->checker);
    explorer_await_aim(shrinker->checker.explorer);
}

/* Takes FAILED_RUN, which may be NULL. */
static const Candidate *shrink_once(Shrinker *shrinker, SteeredRun *failed_run)
{
    guint first = shrinker->candidates->len;

    set_deadline(shrinker, 0.6);
    if (!find_script(shrinker, failed_run))
        return NULL;
    set_deadline(shrinker, 0.7);
    if (!latest(shrinker)->script->by_rule) {
        cut_down(shrinker);
        set_deadline(shrinker, 0.8);
        make_robust(shrinker);
    }
    set_deadline(shrinker, 0.92);
    return measure_candidates(shrinker, first);
}

/* Writes what fresh runs say of BEST, which is NULL if no stalls were found. This may go over the
 * budget, since a check that is cut short would leave the cause unknown. */
static void conclude(Shrinker *shrinker, const Candidate *best, const StoredFailure *failure,
                     Recipe *recipe)
{
    Checker *checker = &shrinker->checker;
    ContingencyTable seen = {0};

    if (!checker->error)
        store_stall_comparison(checker->farm->store, checker->trials.cluster, &seen,
                               &checker->error);
    checker->deadline = clock_now() + shrinker->budget;
    ChanceResult chance = chance_judge(checker, best ? best->script : NULL,
                                       stats_interval(seen.hits, seen.runs).rate);
    if (best && chance.stalls_matter) {
        checker->deadline = clock_now() + shrinker->budget / 2;
        recipe->deadline = own_deadline_is_cause(checker, failure, best->failed_run);
        write_recipe(shrinker, best, failure, recipe);
    } else if (chance.plain_runs > 0) {
        recipe->hits = chance.plain_hits;
        recipe->runs = chance.plain_runs;
        recipe->not_a_race = chance.not_a_race;
    }
}

static void shrink(Shrinker *shrinker, const StoredFailure *failure, Recipe *recipe)
{
    g_autoptr(SteeredRun) failed_run = steered_run_new(failure->spec, failure->trace);
    g_auto(Check) plain = {.enough_hits =
                               shrinker->checker.trials.hits_are_idle ? PLAIN_HANGS : PLAIN_RUNS,
                           .enough_misses = 1};

    log_progress("trying it without stalls");
    set_deadline(shrinker, 0.6);
    checker_run_plain(&shrinker->checker, &plain);
    recipe->hits = plain.hits;
    recipe->runs = plain.hits + plain.misses;
    if (plain.misses == 0 &&
        (failure->outcome == OUTCOME_HANG || !chance_ends_with_the_second(&shrinker->checker)))
        return;
    prepare(shrinker, failed_run);

    const Candidate *best = NULL;
    for (int round = 0; round < ROUNDS && !is_good(best); round++) {
        const Candidate *found = shrink_once(shrinker, g_steal_pointer(&failed_run));
        if (!found)
            break;
        best = better(best, found);
    }
    conclude(shrinker, best, failure, recipe);
}

static bool shrink_on(Farm *farm, Target *target, const ReproSource *source, ClusterId cluster,
                      const ShrinkSpec *spec, Recipe *recipe, Cancel *cancel, GError **error)
{
    const StoredFailure *failure = source->failure;
    g_autoptr(Explorer) explorer = repro_source_explorer(source, target);
    g_autoptr(GPtrArray) candidates = list_new(candidate_free);
    TrialSpec trials = {.target = target,
                        .purpose = PURPOSE_SHRINK,
                        .cluster = cluster,
                        .share = spec->share,
                        .hits_are_idle = failure->outcome == OUTCOME_HANG};
    Shrinker shrinker = {
        .checker = {farm, cancel, trials, recipe->seed, .explorer = explorer},
        .start = clock_now(),
        .budget = CLAMP(failure->wall * SHRINK_RUNS, spec->least, spec->most),
        .candidates = candidates,
    };

    shrink(&shrinker, failure, recipe);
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
        lock < 0 ? NULL : repro_source_load_latest(farm, cluster, error);
    if (!source || (source->recipe && recipe_is_final(source->recipe)))
        return source != NULL;

    const StoredFailure *failure = source->failure;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Target) target = target_of_failure(farm, failure, NULL, cancel, &cause);
    g_autoptr(Recipe) recipe =
        recipe_new(failure->id, failure->cell, failure->commit, failure->spec->seed);

    if (target && target->job && target->features.stalls && farm_uses_chaos(farm))
        shrink_on(farm, target, source, cluster, spec, recipe, cancel, &cause);
    if ((recipe->plan || !error_is(cause, ERROR_CANCELLED)) &&
        !store_recipe_offer(farm->store, recipe, error))
        return false;
    if (!cause)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool shrink_task(Farm *farm, Cancel *cancel, GError **error)
{
    ClusterId cluster = 0;

    while (farm_uses_chaos(farm) && !cancel_is_set(cancel)) {
        if (!store_recipe_wanted(farm->store, &cluster, error))
            return false;
        if (!cluster)
            break;
        if (!shrink_cluster(farm, cluster, &background_spec, cancel, error))
            return false;
    }
    return true;
}
