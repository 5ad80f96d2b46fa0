/* A recipe that passes proves little: the fix may only have moved the stalled line. So most of the
 * weight is on a fresh search near the bug, whose power is measured by making the very same search
 * on the build that failed. */
#include "controller/investigate/verify.h"

#include <sys/stat.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/investigate/binary_changes.h"
#include "controller/investigate/steering.h"

enum {
    RECIPE_RUNS = 10,
    FIRST_ROUND = 40,
    CONTROL_HITS = 6,
    RECIPE_HITS = 4,
    /* A wrong fix often narrows the window, so the candidate is assumed to fail this many times
     * less often than the control. */
    NARROWING = 4,
};

static const double chance_recipe_moved = 0.2;

typedef struct {
    const char *label;
    Target *target;
    Steering *recipe;
    Steering *nearby;
    Summary *summary;
    VerifyTallies *tallies;
} TestedBuild;

static void tested_build_clear(TestedBuild *tested)
{
    steering_free(tested->recipe);
    steering_free(tested->nearby);
    target_unref(tested->target);
    summary_free(tested->summary);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TestedBuild, tested_build_clear)

void verification_clear(Verification *verification)
{
    g_clear_pointer(&verification->reason, g_free);
    g_clear_pointer(&verification->cell, g_free);
    g_clear_pointer(&verification->changed_binaries, g_strfreev);
    g_clear_pointer(&verification->others, g_array_unref);
}

/* The chance of PASSES in a row, averaged over every rate that the control's runs allow. */
static double chance_of_passes(const Tally *control, int64_t passes)
{
    double chance = 1;
    for (int64_t i = 0; i < passes && control->hits > 0; i++)
        chance *=
            (double)(control->passes + 1 + i) / ((double)(control->passes + control->hits + i) + 1);
    return chance;
}

double verify_doubt(const VerifyTallies *control, const VerifyTallies *candidate, bool movable)
{
    double moved = movable ? chance_recipe_moved : 0;
    double recipe = chance_of_passes(&control->recipe, candidate->recipe.passes / 2);

    return (moved + (1 - moved) * recipe) *
           chance_of_passes(&control->nearby, candidate->nearby.passes / NARROWING);
}

/* A hunted program has usually been rebuilt in place since it failed. If so, this extracts the copy
 * that was kept with its core, and sets PATH. */
static bool restore_program(Farm *farm, const StoredFailure *failure, char **path, GError **error)
{
    g_autoptr(StoredFailure) shown =
        store_pick_failure(farm->store, failure->cluster, PICK_TO_SHOW, error);
    g_autoptr(GPtrArray) own = shown ? store_artifacts(farm->store, failure->run, error) : NULL;
    g_autoptr(GPtrArray) artifacts =
        own ? store_artifacts(farm->store, shown->cell == failure->cell ? shown->run : 0, error)
            : NULL;
    if (!artifacts)
        return false;

    g_ptr_array_extend_and_steal(artifacts, g_steal_pointer(&own));
    for (guint i = artifacts->len; i-- > 0;) {
        const StoredArtifact *artifact = artifacts->pdata[i];
        Hash now;
        if (artifact->kind != ARTIFACT_EXE ||
            !g_str_equal(module_name(artifact->name), module_name(failure->spec->job->command[0])))
            continue;
        g_autofree char *current = aim_host_path(failure->spec->job, artifact->name);
        if (hash_file(current, &now, NULL) && g_str_equal(now.hex, artifact->hash.hex))
            break;
        g_autofree char *folder = g_build_filename(farm->scratch, "control", NULL);
        *path = g_build_filename(folder, module_name(artifact->name), NULL);
        return files_make_folder(folder, error) &&
               blobs_extract(store_blobs(farm->store), &artifact->hash, *path, error) &&
               (chmod(*path, 0755) == 0 || error_errno(error, "cannot make %s executable", *path));
    }
    return true;
}

static bool open_build(Farm *farm, const StoredFailure *failure, const Revision *revision,
                       TestedBuild *tested, GError **error)
{
    tested->summary = summary_new(farm);
    tested->target = target_of_failure(farm, failure, revision, farm->cancel, error);
    if (!tested->target)
        return false;
    if (!tested->target->job)
        return error_fail(error, "%s cannot be tested: %s", tested->label,
                          tested->target->untested);
    tested->recipe =
        steering_by_method(farm, tested->target, failure->cluster, STEER_BY_RECIPE, error);
    if (tested->recipe)
        tested->nearby =
            steering_by_method(farm, tested->target, failure->cluster, STEER_NEARBY, error);
    return tested->nearby != NULL;
}

typedef struct {
    Farm *farm;
    ClusterId cluster;
    Micros deadline;
} Verifier;

/* Brings one tally up to RUNS runs, or to HITS hits. */
static bool run_until(const Verifier *verifier, TestedBuild *tested, SteeringMethod method,
                      int64_t runs, int64_t hits, GError **error)
{
    Tally *tally = method == STEER_BY_RECIPE ? &tested->tallies->recipe : &tested->tallies->nearby;
    TrialSpec spec = {
        .target = tested->target,
        .purpose = PURPOSE_VERIFY,
        .cluster = verifier->cluster,
        .planner = steering_planner(method == STEER_BY_RECIPE ? tested->recipe : tested->nearby),
        .runs = runs - tally->hits - tally->passes - tally->others,
        .enough_hits = hits - tally->hits,
        .time = verifier->deadline - clock_now(),
        .summary = tested->summary,
    };
    return spec.runs <= 0 || spec.enough_hits <= 0 || spec.time <= 0 ||
           trials_run(verifier->farm, &spec, tally, verifier->farm->cancel, error);
}

static int64_t hits_of(const VerifyTallies *tallies)
{
    return tallies->recipe.hits + tallies->nearby.hits;
}

static bool run_round(const Verifier *verifier, TestedBuild *control, TestedBuild *candidate,
                      int64_t runs, GError **error)
{
    int64_t recipe_runs = MAX(RECIPE_RUNS, runs / 4);

    if (!run_until(verifier, candidate, STEER_BY_RECIPE, recipe_runs, 1, error) ||
        (!hits_of(candidate->tallies) &&
         !run_until(verifier, candidate, STEER_NEARBY, runs, 1, error)))
        return false;
    return hits_of(candidate->tallies) ||
           (run_until(verifier, control, STEER_BY_RECIPE, recipe_runs, RECIPE_HITS, error) &&
            run_until(verifier, control, STEER_NEARBY, runs, CONTROL_HITS, error));
}

/* A bug that now fails in another way has not been fixed. */
static GArray *new_failures(const TestedBuild *control, const TestedBuild *candidate,
                            ClusterId cluster)
{
    GArray *others = records_new(ClusterId);
    g_autoptr(GList) keys = g_hash_table_get_keys(candidate->summary->clusters);

    for (const GList *key = keys; key; key = key->next)
        if ((ClusterId)GPOINTER_TO_SIZE(key->data) != cluster &&
            !g_hash_table_contains(control->summary->clusters, key->data))
            records_add(others, ClusterId, (ClusterId)GPOINTER_TO_SIZE(key->data));
    return others;
}

static void conclude(Verification *result, double wanted)
{
    const char *reason = "it did not fail again";

    result->verdict = VERIFY_INCONCLUSIVE;
    if (hits_of(&result->candidate) > 0) {
        result->verdict = VERIFY_NOT_FIXED;
        result->confidence = 1;
        reason = "it failed again in the same way";
    } else if (result->others->len > 0) {
        reason = "it now fails in a way that the control did not";
    } else if (hits_of(&result->control) == 0) {
        reason = "the control did not fail either, so passes prove nothing";
    } else if (result->confidence < wanted) {
        reason = "too few runs passed in the time; give it longer with --for";
    } else {
        result->verdict = VERIFY_FIXED;
    }
    result->reason = g_strdup(reason);
}

bool verify_cluster(Farm *farm, const VerifySpec *spec, Verification *result, GError **error)
{
    g_auto(TestedBuild) control = {"the build that failed", .tallies = &result->control};
    g_auto(TestedBuild) candidate = {"the revision to verify", .tallies = &result->candidate};
    g_autoptr(ReproSource) source = repro_source_load(farm, spec->cluster, error);
    g_autofree char *program = NULL;

    if (!source)
        return false;
    const StoredFailure *failure = source->failure;
    if (!open_build(farm, failure, spec->revision, &candidate, error) ||
        (failure->commit == COMMIT_NONE && !restore_program(farm, failure, &program, error)) ||
        !open_build(farm, failure, program ? &(Revision){.folder = program} : NULL, &control,
                    error))
        return false;

    result->changed_binaries = binary_changes(control.target->job, candidate.target->job);
    Verifier verifier = {farm, spec->cluster, clock_now() + spec->time};
    bool movable = source->recipe ? source->recipe->plan != NULL : failure->trace != NULL;
    for (int64_t runs = FIRST_ROUND; clock_now() < verifier.deadline; runs += runs / 2) {
        if (!run_round(&verifier, &control, &candidate, runs, error))
            return false;
        result->confidence = 1 - verify_doubt(&result->control, &result->candidate, movable);
        g_clear_pointer(&result->others, g_array_unref);
        result->others = new_failures(&control, &candidate, spec->cluster);
        bool untested = result->candidate.nearby.passes == 0;
        bool changed = result->others->len > 0 && runs > FIRST_ROUND;
        if (hits_of(&result->candidate) || result->confidence >= spec->confidence || untested ||
            changed)
            break;
    }
    if (!result->others)
        result->others = records_new(ClusterId);
    result->cell = g_strdup(candidate.target->name);
    conclude(result, spec->confidence);
    return true;
}
