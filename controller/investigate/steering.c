/* A Steering has two sources of stalls. The *replay* is the recipe, with its places found again in
 * this build. The explorer searches near those places, in case the replay no longer works.
 *
 * The first replay has the recipe's own seed and plan, so on the build that failed it is the very
 * same run. Making that run again would prove nothing new, so later replays are varied. Only
 * `farm repro` repeats a run for as long as it fails.
 *
 * On another build a replay may pass merely because its threads came in another order. So where
 * both are used, a pass is reported as evidence only once the search has also run out of untried
 * orders, or has had many runs. */
#include "controller/investigate/steering.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/investigate/checker.h"
#include "controller/stalls/relocate.h"
#include "controller/stalls/replay.h"
#include "controller/stalls/starts.h"

enum {
    /* Values of `passes_per_evidence`, by how well the recipe's places were found again. */
    PASSES_IF_EXACT = 4,
    PASSES_IF_ROUGH = 8,
    PASSES_IF_LOST = 16,
    PASSES_IF_ENDLESS = 48, /* For a search that does not run out. */
    /* A test that is so slow has few passes in each round, so whole rounds do in their place. */
    SLOW_PASS = SECOND,
    ROUNDS_IF_SLOW = 2,
    QUICK_LEARNING = SECOND, /* A learning run that takes less is followed by another. */
    VARIED_DISORDER = 32,
    /* The search starts this many instructions before the replay's first hold, and earlier still by
     * a share of the run so far, since counts differ between seeds. */
    LEAD_IN = 32 << 20,
    LEAD_IN_DIVISOR = 8,
};

/* A cluster that shows in this share of plain runs needs no stalls. */
static const double ample_plain_rate = 0.2;

struct Steering {
    RunPlanner planner;
    ClusterId cluster;
    SteeringMethod method;
    Explorer *explorer;    /* NULL if plain runs are enough, or are all that there can be. */
    GHashTable *searching; /* The RunSpecs under way that the explorer planned. */
    uint64_t seed;
    GBytes *replay;           /* May be NULL. */
    RunFingerprint *expected; /* Of the replay; NULL unless it has been run on this build. */
    guint stalls;             /* That the replay should make. */
    int replay_every;         /* One run in this many is a replay; 0 for none. */
    bool plain;               /* Plain runs do as well as replays, except to repeat one exactly. */
    bool repeats;             /* The replay has not passed yet. */
    bool recipe_lost;         /* The recipe's places are not in this build. */
    bool has_diverged;
    bool knows_window; /* A replay has shown when this build reaches the recipe's stalls. */
    int passes_per_evidence;
    int64_t runs;
    int64_t replays;
    int passes; /* Since the last that was evidence. */
    SearchRounds rounds;
    int64_t exhausted_before; /* The last pass that was evidence. */
};

static void plan_run(RunPlanner *planner, RunSpec *spec)
{
    steering_next((Steering *)planner, spec);
}

static bool observe_run(RunPlanner *planner, const RunSpec *spec, const RunCompletion *completion)
{
    return steering_observe((Steering *)planner, spec, completion);
}

RunPlanner *steering_planner(Steering *steering)
{
    return steering ? &steering->planner : NULL;
}

void steering_free(Steering *steering)
{
    if (!steering)
        return;
    explorer_free(steering->explorer);
    g_hash_table_unref(steering->searching);
    g_clear_pointer(&steering->replay, g_bytes_unref);
    run_fingerprint_free(steering->expected);
    g_free(steering);
}

/* Existing binaries and local builds can change under one name. */
static bool is_unchanged(const Job *job, const char *path, uint32_t identity)
{
    g_autofree char *host_path = aim_host_path(job, path);
    g_auto(Fd) fd = open(host_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint8_t head[MODULE_HEAD] = {0};
    struct stat status;

    return fd >= 0 && fstat(fd, &status) == 0 && read(fd, head, sizeof head) > 0 &&
           module_identity(head, status.st_size) == identity;
}

static bool recipe_fits(const Recipe *recipe, const Target *target)
{
    each_in (const RecipeStall, stall, recipe->stalls) {
        const StallInstruction *at = stall->instruction;
        if (at && at->module_identity >= MODULE_FIRST_FILE &&
            !is_unchanged(target->job, at->location.module, at->module_identity))
            return false;
    }
    return recipe->cell == target->cell && recipe->commit == target->commit;
}

static void relocate_recipe(Steering *steering, const Recipe *recipe, const Target *target)
{
    g_autoptr(StallPlan) plan = stall_plan_decode(recipe->plan, NULL);
    Profile *profile = explorer_profile(steering->explorer);
    Symbolizer symbolizer = {target->job, profile, profile->modules, target->farm->cancel};
    Relocation relocation =
        plan ? relocate_plan(&symbolizer, recipe->stalls, plan) : RELOCATION_FAILED;

    steering->recipe_lost = relocation == RELOCATION_FAILED;
    steering->replay = steering->recipe_lost ? NULL : stall_plan_encode(plan);
    steering->passes_per_evidence = steering->recipe_lost ? PASSES_IF_LOST
                                    : relocation == RELOCATION_EXACT && recipe_is_reliable(recipe)
                                        ? PASSES_IF_EXACT
                                        : PASSES_IF_ROUGH;
    steering->replay_every = steering->recipe_lost ? 0 : 2;
}

/* Learns this build, and makes the replay if it can. */
static bool prepare_search(Steering *steering, const ReproSource *source, Farm *farm,
                           TrialSpec trials, GError **error)
{
    Target *target = trials.target;
    Checker checker = {farm, farm->cancel, trials, steering->seed, .explorer = steering->explorer};

    checker_learn(&checker);
    if (checker.cpu < QUICK_LEARNING)
        checker_learn(&checker);
    if (checker.error) {
        g_propagate_error(error, checker.error);
        return false;
    }
    explorer_await_aim(steering->explorer);
    if (source->recipe && source->recipe->plan) {
        relocate_recipe(steering, source->recipe, target);
        return true;
    }
    /* A failure of format 1 has a plan, but no trace to make a recipe from. */
    GBytes *own = source->failure->spec->stalls;
    if (own && target->commit == source->failure->commit)
        steering->replay = g_bytes_ref(own);
    steering->replay_every = steering->replay || !own ? 3 : 0;
    return true;
}

static bool needs_no_stalls(Farm *farm, const ReproSource *source, bool *plain, GError **error)
{
    const Recipe *recipe = source->recipe;
    double rate = 0;

    if (source->is_shrunk && (recipe->plan || recipe_is_final(recipe))) {
        *plain = recipe_is_plain(recipe);
        return true;
    }
    if (!store_plain_rate(farm->store, source->failure->cluster, source->failure->cell, &rate,
                          error))
        return false;
    *plain = rate >= ample_plain_rate;
    return true;
}

Steering *steering_new(Farm *farm, Target *target, const ReproSource *source, const char *label,
                       Micros deadline, GError **error)
{
    const Recipe *recipe = source->recipe;
    g_autoptr(Steering) steering = g_new(Steering, 1);

    *steering = (Steering){.planner = {.plan = plan_run, .observe = observe_run},
                           .cluster = source->failure->cluster,
                           .searching = g_hash_table_new(NULL, NULL),
                           .seed = recipe ? recipe->seed : source->failure->spec->seed,
                           .stalls = recipe ? recipe->stalls->len : 0,
                           .replay_every = 1,
                           .repeats = true,
                           .passes_per_evidence = 1};
    if (!target->job || !target->features.stalls || !farm_uses_chaos(farm))
        return g_steal_pointer(&steering);
    if (!needs_no_stalls(farm, source, &steering->plain, error))
        return NULL;
    if (!steering->plain)
        steering->explorer = repro_source_explorer(source, target);
    g_autofree char *learning =
        g_strconcat(label ?: "", label ? ", " : "", "learning where its threads meet", NULL);
    TrialSpec trials = {.target = target,
                        .purpose = PURPOSE_SHRINK,
                        .cluster = steering->cluster,
                        .deadline = deadline,
                        .label = learning};
    if (recipe && recipe->plan && recipe_fits(recipe, target)) {
        steering->replay = g_bytes_ref(recipe->plan);
        steering->expected = run_fingerprint_copy(recipe->fingerprint);
    } else if (!steering->plain && !prepare_search(steering, source, farm, trials, error)) {
        return NULL;
    }
    return g_steal_pointer(&steering);
}

Steering *steering_for_cluster(Farm *farm, Target *target, ClusterId cluster, Micros deadline,
                               GError **error)
{
    g_autoptr(ReproSource) source = repro_source_load(farm, cluster, error);
    return source ? steering_new(farm, target, source, NULL, deadline, error) : NULL;
}

void steering_use(Steering *steering, SteeringMethod method)
{
    steering->method = method;
    steering->passes_per_evidence = 1;
    if (!steering->explorer)
        return;
    steering->replay_every = method == STEER_BY_RECIPE;
    if (method == STEER_NEARBY)
        explorer_await_aim(steering->explorer);
}

SearchRounds steering_rounds(const Steering *steering)
{
    return steering->rounds;
}

bool steering_has_stalls(const Steering *steering)
{
    return steering->explorer != NULL;
}

/* The failure may need its seed; but on other code, the same bug may need another. */
static void plan_varied_replay(Steering *steering, RunSpec *spec, bool keeps_seed)
{
    g_autoptr(StallPlan) plan = stall_plan_decode(steering->replay, NULL);

    if (!plan)
        return;
    plan->header.seed = g_random_int();
    plan->header.date = stall_plan_random_date();
    if (keeps_seed) {
        plan->header.disorder = VARIED_DISORDER;
        spec->seed = steering->seed;
    }
    spec->stalls = stall_plan_encode(plan);
}

/* A seed also sets the threads' turns, but only on the build that failed would it set those that
 * failed. So where builds are compared, a search has the recipe's seed only if the test is given
 * it. */
static bool may_need_seed(const Steering *steering, const RunSpec *spec)
{
    return spec->purpose != PURPOSE_BISECT &&
           (!steering->explorer || starts_job_is_given_seed(spec->job));
}

void steering_next(Steering *steering, RunSpec *spec)
{
    int64_t run = steering->runs++;
    bool is_repro = spec->purpose == PURPOSE_REPRO;
    bool replays = steering->replay && steering->replay_every && run % steering->replay_every == 0;

    if ((steering->replay && is_repro && steering->repeats) ||
        (replays && !steering->plain && steering->replays == 0)) {
        steering->replays++;
        spec->stalls = g_bytes_ref(steering->replay);
        spec->seed = steering->seed;
    } else if (replays && !steering->plain) {
        plan_varied_replay(steering, spec, steering->replays++ % 2 == 1 || is_repro);
    } else {
        if (steering->method == STEER_BY_RECIPE || is_repro ||
            (run % 4 < 2 && may_need_seed(steering, spec)))
            spec->seed = steering->seed;
        if (steering->explorer && (!steering->replay_every || run % steering->replay_every)) {
            explorer_next(steering->explorer, spec);
            g_hash_table_add(steering->searching, spec);
        }
    }
}

static bool made_all_stalls(const Steering *steering, const SteeredRun *run)
{
    guint holds = steered_run_holds(run);

    /* A delay that a barrier has cut short holds no thread. */
    each_record (const StallEvent, event, run->trace->events)
        holds += event->kind == EVENT_PASSED && event->step != NO_STEP;
    return holds >= (run->plan->steps->len ? steering->stalls : MIN(steering->stalls, 1));
}

static void check_divergence(Steering *steering, const SteeredRun *run, bool cut_short)
{
    g_autofree char *divergence = steering->expected && !steering->has_diverged
                                      ? replay_divergence(steering->expected, run, cut_short)
                                      : NULL;
    if (!divergence)
        return;
    steering->has_diverged = true;
    const char *reason =
        *run->trace->summary.inexact ? run->trace->summary.inexact : steering->expected->inexact;
    log_notice("Not exact: %s. %s%s", divergence,
               reason ? "The likely cause: " : "Has a file that the test reads changed?",
               reason ?: "");
}

/* Only `farm repro` takes a new hit as its replay. Other commands compare builds, and it would make
 * one that has failed once look far worse than one that has not. */
static void follow_repro(Steering *steering, const RunSpec *spec, const RunResult *result, bool hit)
{
    g_autoptr(SteeredRun) run = result ? steered_run_new(spec, result->trace) : NULL;

    if (spec->stalls == steering->replay && spec->seed == steering->seed) {
        if (run && outcome_tested(result->outcome))
            check_divergence(steering, run, hit && result->outcome == OUTCOME_HANG);
        if (run)
            steering->repeats = hit;
    } else if (hit && run && (!steering->repeats || !steering->replay)) {
        g_autoptr(StallPlan) plan = replay_plan(run);
        g_clear_pointer(&steering->replay, g_bytes_unref);
        run_fingerprint_free(steering->expected);
        steering->replay = stall_plan_encode(plan);
        steering->expected = replay_fingerprint(run);
        steering->seed = run->seed;
        steering->repeats = true;
    }
}

/* Gives true if the replay made all its stalls. */
static bool observe_replay(Steering *steering, const RunSpec *spec, const RunResult *result)
{
    g_autoptr(SteeredRun) run = steered_run_new(spec, result->trace);
    uint64_t first = UINT64_MAX;

    if (!run || !made_all_stalls(steering, run))
        return false;
    each_record (const StallEvent, event, run->trace->events)
        if (event->kind != EVENT_PASSED)
            first = MIN(first, event->position - event->position / LEAD_IN_DIVISOR);
    if (steering->explorer && !steering->knows_window && first != UINT64_MAX && first > LEAD_IN)
        explorer_start_scouts_at(steering->explorer, first - LEAD_IN);
    steering->knows_window = true;
    return true;
}

/* A hit ends the round too, so that each round is a trial of its own. */
static bool observe_search(Steering *steering, const RunSpec *spec, const RunResult *result,
                           bool hit)
{
    int before = explorer_rounds(steering->explorer);
    bool steered = explorer_observe(steering->explorer, spec, result, hit);
    bool exhausted = explorer_rounds(steering->explorer) > before;

    steering->rounds.failed += hit;
    steering->rounds.exhausted += exhausted;
    if (hit)
        explorer_start_afresh(steering->explorer);
    if ((hit || exhausted) && steering->method == STEER_NEARBY)
        steering->planner.enough = true;
    return steered;
}

static bool completes_evidence(Steering *steering, const RunResult *pass)
{
    int64_t rounds = steering->rounds.exhausted - steering->exhausted_before;
    bool searched = rounds > 0 || steering->passes >= PASSES_IF_ENDLESS;
    bool has_enough = ++steering->passes >= steering->passes_per_evidence ||
                      (pass->cpu >= SLOW_PASS && rounds >= ROUNDS_IF_SLOW);

    if (!has_enough || (steering->passes_per_evidence > 1 && !searched))
        return false;
    steering->passes = 0;
    steering->exhausted_before = steering->rounds.exhausted;
    return true;
}

bool steering_observe(Steering *steering, const RunSpec *spec, const RunCompletion *completion)
{
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool hit = completion_has_cluster(completion, steering->cluster);
    bool passed = result && !hit && outcome_tested(result->outcome);
    bool is_evidence = result != NULL;

    if (g_hash_table_remove(steering->searching, spec)) {
        is_evidence = observe_search(steering, spec, result, hit);
    } else if (result && (spec->stalls || steering->recipe_lost)) {
        is_evidence = observe_replay(steering, spec, result) || steering->method != STEER_BY_RECIPE;
    }
    if (spec->stalls && spec->purpose == PURPOSE_REPRO)
        follow_repro(steering, spec, result, hit);

    /* Even on the build that failed, replays alone are not enough once one has passed. */
    if (passed && steering->explorer && steering->method == STEER_BOTH_WAYS &&
        steering->replay_every == 1) {
        steering->replay_every = 2;
        steering->passes_per_evidence = PASSES_IF_EXACT;
    }
    return is_evidence && (!passed || completes_evidence(steering, result));
}
