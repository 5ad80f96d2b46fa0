/* A failing run's trace is turned into a script of its holds, in the order in which they ended.
 * Running that again gives the same order on any host, so holds can be taken away as in delta
 * debugging. A program that never runs the same way twice has its rules cut down instead, and is
 * then tried as a script again. A cut can pass by luck, so every script that passed is kept, and
 * the smallest that proves reliable is the recipe. */
#include "controller/investigate/shrink.h"

#include "base/error.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/investigate/repro_source.h"
#include "controller/investigate/source_lines.h"
#include "controller/stalls/suspects.h"

enum {
    PROOF_RUNS = 10,
    PLAIN_RUNS = 8,
    PLAIN_HANGS = 3, /* Each may take a whole timeout. */
    SEARCH_RUNS = 300,
    ROUNDS = 4,
    REPLAY_TRIES = 3,
    RULE_TRIES = 5,
    FEW_HOLDS = 6,
    CONTROL_RUNS = 4,
    BRIEF_PATIENCE = MILLISECOND,
    BUSY_DELAY = 10 * MILLISECOND,
    LONG_HOLD = 200 * MILLISECOND,
};

static const ShrinkSpec chore = {.least = 5 * MINUTE, .most = 2 * HOUR, .share = 0.5};

/* A script that has failed, and a run in which it did. */
typedef struct {
    Script *script;
    SteeredRun *take;
    int hits;
    int runs;
} Candidate;

typedef struct {
    TrialContext context;
    Micros start;
    Micros budget;
    Explorer *explorer;
    GPtrArray *candidates; /* Each is smaller or firmer than the one before. */
    GError *error;         /* The first. After it, nothing runs. */
} Shrinker;

static void candidate_free(Candidate *candidate)
{
    script_free(candidate->script);
    steered_run_free(candidate->take);
    g_free(candidate);
}

static Candidate *latest(const Shrinker *shrinker)
{
    return shrinker->candidates->pdata[shrinker->candidates->len - 1];
}

/* What follows may go on until this part of the budget is spent. */
static void allow(Shrinker *shrinker, double part)
{
    shrinker->context.deadline = shrinker->start + (Micros)(part * (double)shrinker->budget);
}

static bool has_time(const Shrinker *shrinker)
{
    return !shrinker->error && clock_now() < shrinker->context.deadline;
}

static bool run(Shrinker *shrinker, Attempt *attempt)
{
    return has_time(shrinker) && attempt_run(&shrinker->context, attempt, &shrinker->error) &&
           attempt->hits >= attempt->most_hits;
}

static Place clock_place(void)
{
    return place_make(MODULE_MOMENTS, MOMENT_CLOCK);
}

static bool run_script(Shrinker *shrinker, const Script *script, Attempt *attempt)
{
    g_autoptr(StallPlan) plan = script_plan(script);

    strategy_watch(plan, explorer_profile(shrinker->explorer));
    stall_plan_add(plan, (PlanPoint){clock_place(), .role = ROLE_WATCH});
    attempt->plan = plan;
    bool reached = run(shrinker, attempt);
    attempt->plan = NULL;
    return reached;
}

static void keep(Shrinker *shrinker, Script *script, SteeredRun *take, int hits, int runs)
{
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){script, take, hits, runs};
    g_ptr_array_add(shrinker->candidates, candidate);
}

/* Takes SCRIPT, and keeps it if it fails HITS times before it has passed MISSES times. */
static bool try_script(Shrinker *shrinker, Script *script, int hits, int misses)
{
    g_auto(Attempt) attempt = {.most_hits = hits, .most_misses = misses};

    if (!run_script(shrinker, script, &attempt) || !attempt.take) {
        script_free(script);
        return false;
    }
    keep(shrinker, script, g_steal_pointer(&attempt.take), attempt.hits,
         attempt.hits + attempt.misses);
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
    const Profile *profile = explorer_profile(shrinker->explorer);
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

    for (guint size = latest(shrinker)->script->holds->len; size > 1 && has_time(shrinker);) {
        size = (MIN(size, latest(shrinker)->script->holds->len) + 1) / 2;
        for (guint at = 0; at < latest(shrinker)->script->holds->len && has_time(shrinker);) {
            script = latest(shrinker)->script;
            log_progress("shrinking: %u stall%s left", script->holds->len,
                         text_plural(script->holds->len));
            if (!try_cut(shrinker, script_without(script, at, size)))
                at += size;
        }
    }
}

/* A runtime's runs are slow, and hundreds of its holds have nothing to do with a user's library. */
static bool try_added(Shrinker *shrinker, const Script *script)
{
    const Profile *profile = explorer_profile(shrinker->explorer);
    g_autoptr(Script) cut = script_copy(script);

    records_keep(Hold, hold, cut->holds,
                 site_of(profile, hold) && site_of(profile, hold)->flags & SITE_ADDED);
    return cut->holds->len > 0 && cut->holds->len < script->holds->len &&
           try_script(shrinker, g_steal_pointer(&cut), 2, 1);
}

static bool try_replay(Shrinker *shrinker, const SteeredRun *take)
{
    g_autoptr(Script) holds = script_of_holds(take);
    g_autoptr(Script) events = script_of_events(take);
    guint count = holds->holds->len;

    if (try_added(shrinker, holds) ||
        (count > 0 && try_script(shrinker, g_steal_pointer(&holds), 2, 2)))
        return true;
    return events->holds->len > count && try_script(shrinker, g_steal_pointer(&events), 2, 2);
}

static bool try_rules(Shrinker *shrinker, const SteeredRun *take)
{
    g_autoptr(Script) rules = script_of_rules(take);

    if (rules->holds->len == 0 || !try_script(shrinker, g_steal_pointer(&rules), 1, 2 * RULE_TRIES))
        return false;
    cut_down(shrinker);
    const Candidate *smallest = latest(shrinker);
    if (!try_replay(shrinker, smallest->take))
        try_script(shrinker, script_firmer(smallest->script), 2, 3);
    return true;
}

/* Takes TAKE, which may be NULL. False if no stalls were found that bring the failure on. */
static bool find_script(Shrinker *shrinker, SteeredRun *take)
{
    for (int i = 0; i < REPLAY_TRIES && has_time(shrinker); i++) {
        g_autoptr(SteeredRun) failed = g_steal_pointer(&take);
        g_auto(Attempt) search = {
            .explorer = shrinker->explorer, .most_hits = 1, .most_misses = SEARCH_RUNS};

        /* Where a search is quick, it is better to find a cleaner failure than to cut rules. */
        bool by_rule =
            i > 0 || strategy_count(explorer_profile(shrinker->explorer), 0) > LARGE_PROFILE;
        if (failed && (try_replay(shrinker, failed) || (by_rule && try_rules(shrinker, failed))))
            return true;
        if (!run(shrinker, &search))
            break;
        take = g_steal_pointer(&search.take);
    }
    steered_run_free(take);
    return false;
}

/* A script that is as small as can be leans on this host's timing. */
static void make_firm(Shrinker *shrinker)
{
    const Candidate *smallest = latest(shrinker);
    g_autoptr(Script) pinned =
        script_pinned(smallest->script, smallest->take, explorer_profile(shrinker->explorer));

    if (!try_script(shrinker, script_firmer(pinned), 2, 1))
        try_script(shrinker, script_firmer(smallest->script), 2, 1);
}

static bool is_good(const Candidate *candidate)
{
    return candidate && candidate->runs - candidate->hits <= 1 && candidate->hits >= PROOF_RUNS / 2;
}

static const Candidate *better(const Candidate *old, const Candidate *new)
{
    return !old || (new->hits + 1) * (old->runs + 2) > (old->hits + 1) * (new->runs + 2) ? new
                                                                                         : old;
}

/* The runs that got a candidate kept are not counted, since they were picked for having failed. */
static const Candidate *prove(Shrinker *shrinker, guint first)
{
    const Candidate *best = NULL;

    for (guint i = shrinker->candidates->len; i-- > first && !is_good(best);) {
        Candidate *candidate = shrinker->candidates->pdata[i];
        g_auto(Attempt) attempt = {.most_hits = PROOF_RUNS, .most_misses = 2};

        run_script(shrinker, candidate->script, &attempt);
        if (attempt.hits + attempt.misses == 0)
            break;
        candidate->hits = attempt.hits;
        candidate->runs = attempt.hits + attempt.misses;
        best = better(best, candidate);
    }
    return best ? best : latest(shrinker);
}

static bool consults_clock(const SteeredRun *take)
{
    each_record (StallEvent, event, take->trace->events)
        if (steered_run_point(take, event).place == clock_place())
            return true;
    return false;
}

static uint32_t longest_hold(const SteeredRun *take)
{
    uint32_t longest = 0;
    each_record (StallEvent, event, take->trace->events)
        longest = MAX(longest, event->time);
    return longest;
}

/* On a busy host even a brief hold can last long, and then its failing proves nothing. */
static bool fails_briefly(Shrinker *shrinker, const Script *script, uint32_t lengthy)
{
    int hits = 0;

    for (int i = 0; i < CONTROL_RUNS && hits < 2; i++) {
        g_auto(Attempt) brief = {.most_hits = 1, .most_misses = 1};
        if (run_script(shrinker, script, &brief) && brief.take)
            hits += longest_hold(brief.take) < MAX(lengthy / 4, BUSY_DELAY);
    }
    return hits >= 2 || !has_time(shrinker);
}

/* Many brief holds can pass a deadline by themselves, so the longest stands for them all. */
static void merge_holds(Script *script)
{
    Hold longest = *records_at(script->holds, Hold, 0);
    uint64_t total = 0;

    each_record (Hold, hold, script->holds) {
        total += hold->event.time;
        longest = hold->event.time > longest.event.time ? *hold : longest;
    }
    longest.event.time = MIN(total, LONGEST_STALL);
    g_array_set_size(script->holds, 0);
    g_array_append_val(script->holds, longest);
}

/* The holds are made brief, just long enough for threads whose waits have run out to notice. If it
 * then fails only when the whole process is also paused, time is the cause and not the order of
 * threads. A timer's signal comes during a pause too: that is a deadline only if it is slow to. */
static bool is_own_deadline(Shrinker *shrinker, const Candidate *candidate)
{
    g_autoptr(Script) script = script_of_holds(candidate->take);
    g_auto(Attempt) paused = {.most_hits = 3, .most_misses = 3};

    each_record (Hold, hold, script->holds) {
        if (hold->event.kind == EVENT_SIGNALLED && hold->event.time < LONG_HOLD)
            return false;
        if (hold->event.kind == EVENT_HELD)
            hold->event.time = script->header.linger + script->header.patience;
    }
    uint32_t lengthy = MAX(longest_hold(candidate->take), script->header.linger);
    if (script->holds->len > FEW_HOLDS) {
        merge_holds(script);
        lengthy = MAX(lengthy, records_at(script->holds, Hold, 0)->event.time);
    }
    script->header.linger = 0;
    script->header.patience = BRIEF_PATIENCE;
    script->header.wall_limit = MIN(4 * (uint64_t)script->header.wall_limit, LONGEST_STALL);
    script->header.flags = PLAN_PAUSE;
    if (!consults_clock(candidate->take) || !run_script(shrinker, script, &paused))
        return false;
    script->header.flags = 0;
    return !fails_briefly(shrinker, script, lengthy);
}

static void write_recipe(Shrinker *shrinker, const Candidate *best, const StoredFailure *failure,
                         Recipe *recipe)
{
    Naming naming = {shrinker->context.target->job, explorer_profile(shrinker->explorer),
                     best->take->trace->modules, NULL};
    g_autoptr(StallPlan) plan = script_plan(best->script);

    recipe->plan = stall_plan_encode(plan);
    recipe->hits = best->hits;
    recipe->runs = best->runs;
    recipe->stalls = naming_script(&naming, best->script);
    recipe->suspects = suspects_find(&naming, best->script, best->take, failure->evidence);
    for (size_t i = 0; i < json_array_size(recipe->suspects); i++) {
        json_t *suspect = json_array_get(recipe->suspects, i);
        if (failure->sha)
            source_from_commit(shrinker->context.farm->store, failure->sha, suspect);
        else
            source_from_disk(suspect);
    }
}

static void prepare(Shrinker *shrinker, const SteeredRun *take)
{
    Profile *profile = explorer_profile(shrinker->explorer);

    if (take && take->trace->sites->len > 0)
        explorer_learn(shrinker->explorer, take->trace);
    else if (!take || profile_is_stale(profile, take->trace))
        attempt_learn(&shrinker->context, shrinker->explorer, &shrinker->error);
    explorer_await_aim(shrinker->explorer);
}

/* Takes TAKE, which may be NULL. */
static const Candidate *shrink_once(Shrinker *shrinker, SteeredRun *take)
{
    guint first = shrinker->candidates->len;

    allow(shrinker, 0.6);
    if (!find_script(shrinker, take))
        return NULL;
    allow(shrinker, 0.7);
    if (!latest(shrinker)->script->by_rule) {
        cut_down(shrinker);
        allow(shrinker, 0.8);
        make_firm(shrinker);
    }
    allow(shrinker, 0.92);
    return prove(shrinker, first);
}

static void shrink(Shrinker *shrinker, const StoredFailure *failure, Recipe *recipe)
{
    g_autoptr(SteeredRun) take = steered_run_new(failure->spec, failure->trace);
    g_auto(Attempt) plain = {.most_hits = shrinker->context.idles ? PLAIN_HANGS : PLAIN_RUNS,
                             .most_misses = 1};

    log_progress("trying it without stalls");
    allow(shrinker, 0.6);
    run(shrinker, &plain);
    recipe->hits = plain.hits;
    recipe->runs = plain.hits + plain.misses;
    if (plain.misses == 0)
        return;
    prepare(shrinker, take);

    const Candidate *best = NULL;
    for (int round = 0; round < ROUNDS && !is_good(best); round++) {
        const Candidate *found = shrink_once(shrinker, g_steal_pointer(&take));
        if (!found)
            break;
        best = better(best, found);
    }
    if (!best)
        return;
    allow(shrinker, 1.5); /* A wrong label misleads more than a late one annoys. */
    recipe->deadline = is_own_deadline(shrinker, best);
    write_recipe(shrinker, best, failure, recipe);
}

static bool shrink_on(const TrialContext *context, const ReproSource *source, Micros budget,
                      Recipe *recipe, GError **error)
{
    g_autoptr(Explorer) explorer = repro_source_explorer(source, context->farm, context->target);
    g_autoptr(GPtrArray) candidates = list_new(candidate_free);
    Shrinker shrinker = {*context, clock_now(), budget, explorer, candidates, NULL};

    shrink(&shrinker, source->failure, recipe);
    if (!shrinker.error)
        return true;
    g_propagate_error(error, shrinker.error);
    return false;
}

/* An attempt that comes to nothing is stored too, or the chore would make it again and again. One
 * that was stopped is stored only if it got somewhere. */
bool shrink_cluster(Farm *farm, ClusterId cluster, const ShrinkSpec *spec, Cancel *cancel,
                    GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/locks/shrink-%" G_GINT64_FORMAT, farm->state, cluster);
    g_auto(Fd) lock = lock_take(path, cancel, error);
    g_autoptr(ReproSource) source =
        lock < 0 ? NULL : repro_source_load_latest(farm, cluster, error);
    if (!source || (source->recipe && recipe_is_reliable(source->recipe) &&
                    json_array_size(source->recipe->stalls) <= RECIPE_SHORT))
        return source != NULL;

    const StoredFailure *failure = source->failure;
    g_autoptr(GError) trouble = NULL;
    g_autoptr(Target) target = target_of_failure(farm, failure, NULL, cancel, &trouble);
    g_autoptr(Recipe) recipe = g_new(Recipe, 1);

    *recipe = (Recipe){failure->id, failure->cell, failure->commit, .seed = failure->spec->seed};
    if (target && target->job && target->abilities.stalls && farm_uses_chaos(farm)) {
        TrialContext context = {
            farm,  target, cluster, recipe->seed, spec->share, 0, failure->outcome == OUTCOME_HANG,
            cancel};
        Micros budget = CLAMP(failure->wall * SHRINK_RUNS, spec->least, spec->most);
        shrink_on(&context, source, budget, recipe, &trouble);
    }
    if ((recipe->plan || !error_is(trouble, ERROR_CANCELLED)) &&
        !store_recipe_offer(farm->store, cluster, recipe, error))
        return false;
    if (!trouble)
        return true;
    g_propagate_error(error, g_steal_pointer(&trouble));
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
        if (!shrink_cluster(farm, cluster, &chore, cancel, error))
            return false;
    }
    return true;
}
