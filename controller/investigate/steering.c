/* A Steering has two sources of stalls. The *replay* is the recipe, with its places found again in
 * this build. The explorer searches near those places, in case the replay no longer works.
 *
 * One such run is less likely to show the bug than one run of a good recipe. So only one pass in
 * every `passes_per_evidence` is reported as evidence: together they are about as likely to. */
#include "controller/investigate/steering.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "controller/investigate/checker.h"
#include "controller/stalls/relocate.h"

enum {
    /* Values of `passes_per_evidence`, by how well the recipe's places were found again. */
    PASSES_IF_EXACT = 4,
    PASSES_IF_ROUGH = 8,
    PASSES_IF_LOST = 16,
    LEARNING_RUNS = 2,
};

/* A cluster that shows in this share of plain runs needs no stalls. */
static const double ample_plain_rate = 0.2;

struct Steering {
    RunPlanner planner;
    ClusterId cluster;
    Explorer *explorer; /* NULL if every run is the replay. */
    uint64_t seed;
    bool always_seed; /* Otherwise every other run has a fresh one. */
    GBytes *replay;   /* NULL for a plain run. */
    int replay_every; /* One run in this many is the replay; 0 for none. */
    bool recipe_lost; /* The recipe's places are not in this build. */
    bool must_reach;  /* A pass of the replay is evidence only if it made all its stalls. */
    int passes_per_evidence;
    int64_t runs;
    int passes; /* Since the last that was evidence. */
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
    g_clear_pointer(&steering->replay, g_bytes_unref);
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

static GBytes *replay_of(const SteeredRun *steered)
{
    g_autoptr(Script) script = script_of_holds(steered);
    g_autoptr(StallPlan) plan = script_plan(script);
    return script->holds->len > 0 ? stall_plan_encode(plan) : NULL;
}

static Relocation relocate_recipe(Steering *steering, const Recipe *recipe, const Target *target)
{
    g_autoptr(StallPlan) plan = stall_plan_decode(recipe->plan, NULL);
    Profile *profile = explorer_profile(steering->explorer);
    Symbolizer symbolizer = {target->job, profile, profile->modules, target->farm->cancel};
    Relocation relocation =
        plan ? relocate_plan(&symbolizer, recipe->stalls, plan) : RELOCATION_FAILED;

    if (relocation != RELOCATION_FAILED)
        steering->replay = stall_plan_encode(plan);
    return relocation;
}

/* Learns this build, aims the explorer at the failure, and makes the replay if it can. */
static bool prepare_stalls(Steering *steering, const ReproSource *source, Farm *farm,
                           Target *target, GError **error)
{
    const Recipe *recipe = source->recipe;

    steering->explorer = repro_source_explorer(source, target);
    TrialSpec trials = {.target = target, .purpose = PURPOSE_SHRINK, .cluster = steering->cluster};
    Checker checker = {farm, farm->cancel, trials, steering->seed, .explorer = steering->explorer};
    for (int i = 0; i < LEARNING_RUNS; i++)
        checker_learn(&checker);
    if (checker.error) {
        g_propagate_error(error, checker.error);
        return false;
    }
    explorer_await_aim(steering->explorer);

    if (recipe && recipe->plan) {
        Relocation relocation = relocate_recipe(steering, recipe, target);
        bool reliable = recipe_is_reliable(recipe);
        steering->passes_per_evidence = relocation == RELOCATION_EXACT && reliable ? PASSES_IF_EXACT
                                        : relocation == RELOCATION_FAILED          ? PASSES_IF_LOST
                                                                          : PASSES_IF_ROUGH;
        steering->recipe_lost = relocation == RELOCATION_FAILED;
        steering->replay_every = steering->recipe_lost ? 0
                                 : reliable            ? steering->passes_per_evidence
                                                       : 2;
        return true;
    }
    /* With no recipe, the failure's own run is replayed, but only on the build that it ran on. */
    g_autoptr(SteeredRun) steered = steered_run_new(source->failure->spec, source->failure->trace);
    if (steered && target->commit == source->failure->commit)
        steering->replay = replay_of(steered);
    steering->replay_every = steering->replay || !steered ? 3 : 0;
    return true;
}

static bool needs_no_stalls(Farm *farm, const ReproSource *source, bool *plain, GError **error)
{
    double rate = 0;

    if (source->recipe && (source->recipe->plan || recipe_is_final(source->recipe))) {
        *plain = !source->recipe->plan;
        return true;
    }
    if (!store_plain_rate(farm->store, source->failure->cluster, source->failure->cell, &rate,
                          error))
        return false;
    *plain = rate >= ample_plain_rate;
    return true;
}

static Steering *steering_new(Farm *farm, Target *target, const ReproSource *source,
                              bool must_search, GError **error)
{
    g_autoptr(Steering) steering = g_new0(Steering, 1);
    bool plain = false;

    if (!needs_no_stalls(farm, source, &plain, error))
        return NULL;
    const Recipe *recipe = source->recipe;
    steering->planner = (RunPlanner){plan_run, observe_run};
    steering->cluster = source->failure->cluster;
    steering->passes_per_evidence = 1;
    steering->seed = recipe ? recipe->seed : source->failure->spec->seed;
    steering->replay_every = 1;
    if (plain || !target->job || !target->features.stalls || !farm_uses_chaos(farm))
        return g_steal_pointer(&steering);
    if (!must_search && recipe && recipe_is_reliable(recipe) && recipe_fits(recipe, target)) {
        steering->replay = g_bytes_ref(recipe->plan);
        return g_steal_pointer(&steering);
    }
    return prepare_stalls(steering, source, farm, target, error) ? g_steal_pointer(&steering)
                                                                 : NULL;
}

Steering *steering_for_cluster(Farm *farm, Target *target, ClusterId cluster, GError **error)
{
    g_autoptr(ReproSource) source = repro_source_load(farm, cluster, error);
    return source ? steering_new(farm, target, source, false, error) : NULL;
}

Steering *steering_by_method(Farm *farm, Target *target, const ReproSource *source,
                             SteeringMethod method, GError **error)
{
    Steering *steering = steering_new(farm, target, source, method == STEER_NEARBY, error);
    if (!steering)
        return NULL;
    steering->passes_per_evidence = 1;
    steering->always_seed = steering->must_reach = method == STEER_BY_RECIPE;
    if (steering->explorer)
        steering->replay_every = method == STEER_BY_RECIPE;
    return steering;
}

void steering_next(Steering *steering, RunSpec *spec)
{
    int64_t run = steering->runs++;
    bool replays = steering->replay_every && run % steering->replay_every == 0;

    if (!replays)
        explorer_next(steering->explorer, spec);
    else if (steering->replay)
        spec->stalls = g_bytes_ref(steering->replay);

    /* The failure may need its seed; but on other code, the same bug may need another. */
    if (steering->always_seed || spec->purpose == PURPOSE_REPRO || (replays && steering->replay) ||
        (run % 2 == 0 && spec->purpose != PURPOSE_BISECT))
        spec->seed = steering->seed;
}

static bool made_all_stalls(const SteeredRun *steered)
{
    guint steps = 0, holds = 0;

    each_record (StallEvent, event, steered->trace->events) {
        steps += event->step != NO_STEP;
        holds += event->kind != EVENT_PASSED;
    }
    return holds > 0 && steps == steered->plan->steps->len;
}

/* Makes a hit that the explorer found the new replay. Only `farm repro` does this. Other commands
 * compare builds, and it would make one that has failed once look far worse than one that has not.
 */
static void replay_new_hit(Steering *steering, const RunSpec *spec, const RunResult *result,
                           bool hit)
{
    bool replayed = spec->stalls == steering->replay;
    g_autoptr(SteeredRun) steered = hit && !replayed ? steered_run_new(spec, result->trace) : NULL;
    GBytes *replay = steered ? replay_of(steered) : NULL;

    if (replay) {
        g_clear_pointer(&steering->replay, g_bytes_unref);
        steering->replay = replay;
    }
    if (replay || replayed)
        steering->replay_every = hit ? 1 : MIN(steering->replay_every + 1, 3);
}

bool steering_observe(Steering *steering, const RunSpec *spec, const RunCompletion *completion)
{
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool hit = completion_has_cluster(completion, steering->cluster);
    bool replayed = spec->stalls == steering->replay;
    bool is_evidence = result != NULL;

    if (!replayed && steering->explorer) {
        is_evidence = explorer_observe(steering->explorer, spec, result, hit);
    } else if (result && steering->must_reach && (spec->stalls || steering->recipe_lost)) {
        g_autoptr(SteeredRun) steered = steered_run_new(spec, result->trace);
        is_evidence = steered && made_all_stalls(steered);
    }
    if (result && steering->explorer && spec->purpose == PURPOSE_REPRO)
        replay_new_hit(steering, spec, result, hit);

    if (!is_evidence || !result || hit || !outcome_tested(result->outcome))
        return is_evidence;
    steering->passes = (steering->passes + 1) % steering->passes_per_evidence;
    return steering->passes == 0;
}
