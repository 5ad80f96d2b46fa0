/* A recipe that passes proves little: the fix may only have moved the stalled line. So most of the
 * weight is on a fresh search near the bug, whose power is measured by making the very same search
 * on the build that failed. Where that search can run out of untried orders, each round of it is
 * one trial. Where it cannot, each run is.
 *
 * A fix can work on one architecture or config only, so this is done in one cell of each. The
 * confidence is that of the weakest, since a bug that is left in any one must have passed there. */
#include "controller/investigate/verify.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "controller/investigate/binary_changes.h"
#include "controller/investigate/kept_program.h"

enum {
    RECIPE_RUNS = 10,
    FIRST_QUOTA = 40,
    CONTROL_HITS = 6,
    RECIPE_HITS = 4,
    RECIPE_MISSES = 2, /* On the control, which show that varied replays are a poor test. */
    RECIPE_TRIES = 4,  /* On the candidate, within which one must reach the recipe's stalls. */
    OTHER_RUNS = 100,  /* On the control, for each failure that only the candidate has shown. */
    /* A wrong fix often narrows the window, so the candidate is assumed to fail this many times
     * less often than the control. */
    NARROWING = 4,
};

static const double chance_recipe_moved = 0.2;

typedef struct {
    const char *label;
    const char *role; /* In progress lines. */
    Target *target;
    Steering *steering;
    Summary *summary;
    VerifyTallies *tallies;
} TestedBuild;

static void tested_build_clear(TestedBuild *tested)
{
    steering_free(tested->steering);
    target_unref(tested->target);
    g_clear_pointer(&tested->summary, summary_free);
}

/* The work on one cell. */
typedef struct {
    ReproSource *source;
    CellVerification *result;
    TestedBuild control;
    TestedBuild candidate;
    GError *problem; /* Why it cannot be tried. */
    int64_t quota;   /* Of each build's search runs so far; 0 before it is opened. */
    bool left_out;
    bool has_new_failure;
    bool finished;
} CellTrial;

static void cell_trial_free(CellTrial *trial)
{
    tested_build_clear(&trial->control);
    tested_build_clear(&trial->candidate);
    repro_source_free(trial->source);
    g_clear_error(&trial->problem);
    g_free(trial);
}

static void cell_verification_free(CellVerification *cell)
{
    g_free(cell->reason);
    g_free(cell->cell);
    g_free(cell->test);
    g_strfreev(cell->changed_binaries);
    g_free(cell);
}

void verification_clear(Verification *verification)
{
    g_clear_pointer(&verification->cells, g_ptr_array_unref);
    g_clear_pointer(&verification->others, g_array_unref);
    g_clear_pointer(&verification->shared, g_array_unref);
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

    double by_runs = chance_of_passes(&control->nearby, candidate->nearby.passes / NARROWING);
    /* A round tries every order, so it finds a narrow window as surely as a wide one. */
    double by_rounds = chance_of_passes(
        &(Tally){.hits = control->rounds.failed, .passes = control->rounds.exhausted},
        candidate->rounds.exhausted);

    return (moved + (1 - moved) * recipe) * MIN(by_runs, by_rounds);
}

typedef struct {
    Farm *farm;
    const VerifySpec *spec;
    Verification *result;
    Micros deadline;
    bool failed_again; /* In any cell. */
} Verifier;

/* The time of a build is added to the deadline. */
static bool open_build(Verifier *verifier, const ReproSource *source, const Revision *revision,
                       TestedBuild *tested, GError **error)
{
    Farm *farm = verifier->farm;
    Micros started = clock_now();

    tested->summary = summary_new(farm);
    tested->target = target_of_failure(farm, source->failure, revision, farm->cancel, error);
    verifier->deadline += clock_now() - started;
    if (!tested->target)
        return false;
    if (!tested->target->job)
        return error_fail(error, "%s cannot be tested: %s", tested->label,
                          tested->target->untested);
    tested->steering =
        steering_new(farm, tested->target, source, tested->role, verifier->deadline, error);
    return tested->steering != NULL;
}

static int64_t hits_of(const VerifyTallies *tallies)
{
    return tallies->recipe.hits + tallies->nearby.hits;
}

static bool has_time(const Verifier *verifier)
{
    return clock_now() < verifier->deadline;
}

static char *progress_label(const CellTrial *trial, const TestedBuild *tested,
                            SteeringMethod method)
{
    const TestedBuild *other = tested == &trial->control ? &trial->candidate : &trial->control;
    const VerifyTallies *tallies = other->tallies;

    return g_strdup_printf(
        "%s: %s of %s failed; %s, %s", other->role, units_count(hits_of(tallies)).text,
        units_count(tally_runs(&tallies->recipe) + tally_runs(&tallies->nearby)).text, tested->role,
        method == STEER_BY_RECIPE ? "replaying" : "searching");
}

/* Brings one tally up to RUNS runs, or to HITS hits. A search also stops at the end of a round. */
static bool run_until(const Verifier *verifier, const CellTrial *trial, TestedBuild *tested,
                      SteeringMethod method, int64_t runs, int64_t hits, GError **error)
{
    Tally *tally = method == STEER_BY_RECIPE ? &tested->tallies->recipe : &tested->tallies->nearby;
    g_autofree char *label = progress_label(trial, tested, method);
    TrialSpec spec = {
        .target = tested->target,
        .purpose = PURPOSE_VERIFY,
        .cluster = verifier->spec->cluster,
        .planner = steering_planner(tested->steering),
        .runs = runs - tally_runs(tally),
        .enough_hits = hits - tally->hits,
        .deadline = verifier->deadline,
        .summary = tested->summary,
        .label = label,
    };
    if (spec.runs <= 0 || spec.enough_hits <= 0 || !has_time(verifier))
        return true;
    steering_use(tested->steering, method);
    bool ran = trials_run(verifier->farm, &spec, tally, verifier->farm->cancel, error);
    tested->tallies->rounds = steering_rounds(tested->steering);
    return ran;
}

/* The candidate's first replay is the failing order itself. Varied ones are worth their time only
 * if they often fail on the control. */
static bool run_replays(const Verifier *verifier, CellTrial *trial, GError **error)
{
    const Tally *control = &trial->control.tallies->recipe;
    int64_t runs = MAX(RECIPE_RUNS, trial->quota / 4);
    bool has_stalls = steering_has_stalls(trial->control.steering);

    if (!run_until(verifier, trial, &trial->candidate, STEER_BY_RECIPE, 1, 1, error))
        return false;
    while (!hits_of(trial->candidate.tallies) && has_time(verifier) &&
           control->hits < RECIPE_HITS && tally_runs(control) < runs &&
           (!has_stalls ||
            tally_runs(control) - control->hits < RECIPE_MISSES * MAX(control->hits, 1)))
        if (!run_until(verifier, trial, &trial->control, STEER_BY_RECIPE, tally_runs(control) + 1,
                       RECIPE_HITS, error))
            return false;
    if (control->hits < 2)
        return true;
    if (!run_until(verifier, trial, &trial->candidate, STEER_BY_RECIPE, RECIPE_TRIES, 1, error))
        return false;
    return !trial->candidate.tallies->recipe.passes ||
           run_until(verifier, trial, &trial->candidate, STEER_BY_RECIPE, runs, 1, error);
}

/* The control keeps one round ahead of the candidate. While that has ended none, the control only
 * has to show its rate. */
static bool control_is_behind(const CellTrial *trial)
{
    const VerifyTallies *control = trial->control.tallies;
    int64_t rounds = trial->candidate.tallies->rounds.exhausted;

    return tally_runs(&control->nearby) < trial->quota &&
           (rounds ? control->rounds.failed + control->rounds.exhausted <= rounds
                   : control->nearby.hits < CONTROL_HITS);
}

static bool run_searches(const Verifier *verifier, CellTrial *trial, GError **error)
{
    if (!hits_of(trial->candidate.tallies) &&
        !run_until(verifier, trial, &trial->candidate, STEER_NEARBY, trial->quota, 1, error))
        return false;
    while (!hits_of(trial->candidate.tallies) && has_time(verifier) && control_is_behind(trial))
        if (!run_until(verifier, trial, &trial->control, STEER_NEARBY, trial->quota,
                       trial->control.tallies->nearby.hits + 1, error))
            return false;
    return true;
}

static bool has_shown(const TestedBuild *tested, ClusterId cluster)
{
    return g_hash_table_contains(tested->summary->clusters, GSIZE_TO_POINTER(cluster));
}

/* Adds the other clusters that the candidate has shown, unless they are there already: with SHARED
 * those that the control has shown too, and without it the rest. */
static void add_other_failures(const CellTrial *trial, bool shared, GArray *clusters)
{
    g_autoptr(GList) keys = g_hash_table_get_keys(trial->candidate.summary->clusters);

    for (const GList *key = keys; key; key = key->next) {
        ClusterId other = (ClusterId)GPOINTER_TO_SIZE(key->data);
        bool is_known =
            other == trial->source->failure->cluster || has_shown(&trial->control, other) != shared;
        each_record (ClusterId, listed, clusters)
            is_known |= *listed == other;
        if (!is_known)
            g_array_append_val(clusters, other);
    }
}

static bool look_on_control(const Verifier *verifier, const CellTrial *trial, ClusterId other,
                            GError **error)
{
    Farm *farm = verifier->farm;
    g_autoptr(Steering) steering =
        steering_for_cluster(farm, trial->control.target, other, verifier->deadline, error);
    g_autofree char *label = g_strdup_printf(
        "control, looking for cluster %s, which the candidate has", units_id(other).text);
    TrialSpec spec = {
        .target = trial->control.target,
        .purpose = PURPOSE_VERIFY,
        .cluster = other,
        .planner = steering_planner(steering),
        .runs = OTHER_RUNS,
        .enough_hits = 1,
        .deadline = verifier->deadline,
        .summary = trial->control.summary,
        .label = label,
    };
    return steering && trials_run(farm, &spec, &(Tally){0}, farm->cancel, error);
}

/* A bug that now fails in another way has not been fixed. But the control's search stops at the bug
 * itself, so it may only have missed a second one that both builds have. */
static bool check_other_failures(const Verifier *verifier, CellTrial *trial, GError **error)
{
    g_autoptr(GArray) others = records_new(ClusterId);

    add_other_failures(trial, false, others);
    each_record (ClusterId, other, others) {
        if (!has_shown(&trial->control, *other) && !hits_of(trial->candidate.tallies) &&
            has_time(verifier) && !look_on_control(verifier, trial, *other, error)) {
            trial->has_new_failure = true;
            return false;
        }
        if ((trial->has_new_failure = !has_shown(&trial->control, *other)))
            break;
    }
    return true;
}

static bool open_cell(Verifier *verifier, CellTrial *trial, GError **error)
{
    Farm *farm = verifier->farm;
    const StoredFailure *failure = trial->source->failure;
    g_autofree char *program = NULL;

    if (!open_build(verifier, trial->source, verifier->spec->revision, &trial->candidate, error) ||
        !kept_program_restore(farm, failure, &program, error) ||
        !open_build(verifier, trial->source, program ? &(Revision){.folder = program} : NULL,
                    &trial->control, error))
        return false;
    g_autoptr(SteeredRun) run = steered_run_new(failure->spec, failure->trace);
    g_autoptr(GPtrArray) loaded = g_ptr_array_new();
    for (guint i = 0; run && i < run->trace->modules->len; i++)
        g_ptr_array_add(loaded, records_at(run->trace->modules, StallModule, i)->path);
    trial->result->changed_binaries =
        binary_changes(trial->control.target->job, trial->candidate.target->job, loaded);
    return true;
}

/* Takes the cell one step further. A cell that cannot be opened is no reason to leave the rest. */
static bool advance_cell(Verifier *verifier, CellTrial *trial, GError **error)
{
    CellVerification *cell = trial->result;
    const ReproSource *source = trial->source;

    if (!trial->quota) {
        trial->quota = FIRST_QUOTA;
        if ((trial->finished = !open_cell(verifier, trial, &trial->problem)))
            return !cancel_is_set(verifier->farm->cancel) || error_cancelled(error);
    }
    bool ran = run_replays(verifier, trial, error) && run_searches(verifier, trial, error);
    ran = check_other_failures(verifier, trial, ran ? error : NULL) && ran;
    bool movable =
        source->recipe ? !recipe_is_plain(source->recipe) : source->failure->trace != NULL;
    int64_t runs = tally_runs(&cell->candidate.nearby);

    cell->confidence = 1 - verify_doubt(&cell->control, &cell->candidate, movable);
    verifier->failed_again |= hits_of(&cell->candidate) > 0;
    trial->finished = cell->confidence >= verifier->spec->confidence ||
                      (cell->candidate.nearby.passes == 0 && runs >= FIRST_QUOTA) ||
                      trial->has_new_failure;
    if (MAX(runs, tally_runs(&cell->control.nearby)) >= trial->quota)
        trial->quota += trial->quota / 2;
    return ran;
}

/* The cells take turns, so that one which is slow to decide does not use up the time of the rest.
 */
static bool run_cells(Verifier *verifier, const GPtrArray *trials, GError **error)
{
    for (bool unfinished = true; unfinished && !verifier->failed_again;) {
        unfinished = false;
        each_in (CellTrial, trial, trials) {
            if (trial->finished || !has_time(verifier))
                continue;
            if (!advance_cell(verifier, trial, error))
                return false;
            unfinished |= !trial->finished;
        }
    }
    return true;
}

static void conclude_cell(const Verifier *verifier, const CellTrial *trial)
{
    CellVerification *cell = trial->result;
    const char *reason = "it did not fail again";

    if (trial->control.summary)
        add_other_failures(trial, true, verifier->result->shared);
    cell->verdict = VERIFY_INCONCLUSIVE;
    if (trial->left_out) {
        cell->verdict = VERIFY_LEFT_OUT;
        reason = "it was not asked for";
    } else if (trial->problem) {
        reason = trial->problem->message;
    } else if (hits_of(&cell->candidate) > 0) {
        cell->verdict = VERIFY_NOT_FIXED;
        cell->confidence = 1;
        reason = "it failed again in the same way";
    } else if (trial->has_new_failure) {
        add_other_failures(trial, false, verifier->result->others);
        reason = "it now fails in a way that the control did not";
    } else if (cell->confidence >= verifier->spec->confidence) {
        cell->verdict = VERIFY_FIXED;
    } else if (cancel_is_set(verifier->farm->cancel)) {
        reason = "it was interrupted";
    } else if (verifier->failed_again) {
        reason = "it was stopped when another cell failed";
    } else if (!hits_of(&cell->control) &&
               cell->control.recipe.passes + cell->control.nearby.passes > 0) {
        reason = farm_uses_chaos(verifier->farm)
                     ? "the control did not fail either, so passes prove nothing"
                     : "the control did not fail either; leave out --no-chaos";
    } else if (!cell->candidate.nearby.passes && cell->candidate.nearby.others >= FIRST_QUOTA) {
        reason = "none of its runs really tested anything";
    } else {
        reason = "too few runs passed in the time; give it longer with --for";
    }
    cell->reason = g_strdup(reason);
}

static bool is_weaker(const CellVerification *cell, const CellVerification *other)
{
    static const int badness[] = {[VERIFY_LEFT_OUT] = 0,
                                  [VERIFY_FIXED] = 1,
                                  [VERIFY_INCONCLUSIVE] = 2,
                                  [VERIFY_NOT_FIXED] = 3};
    return cell->verdict == other->verdict ? cell->confidence < other->confidence
                                           : badness[cell->verdict] > badness[other->verdict];
}

/* Takes SOURCE. */
static void add_trial(const Verifier *verifier, ReproSource *source, GPtrArray *trials)
{
    const StoredFailure *failure = source->failure;
    const VerifySpec *spec = verifier->spec;
    CellVerification *cell = g_new0(CellVerification, 1);
    CellTrial *trial = g_new(CellTrial, 1);
    bool left_out = (spec->archs && !g_strv_contains(spec->archs, arch_name(failure->arch))) ||
                    (spec->configs && !g_strv_contains(spec->configs, failure->config));

    cell->test = g_strdup(failure->test);
    cell->cell = target_name(failure->test, failure->arch, failure->config, failure->flavour);
    *trial = (CellTrial){source,
                         cell,
                         {"the build that failed", "control", .tallies = &cell->control},
                         {"the revision to verify", "candidate", .tallies = &cell->candidate},
                         .left_out = left_out,
                         .finished = left_out};
    g_ptr_array_add(verifier->result->cells, cell);
    g_ptr_array_add(trials, trial);
}

/* The cell of the cluster's recipe comes first. */
static GPtrArray *list_trials(const Verifier *verifier, GError **error)
{
    Farm *farm = verifier->farm;
    g_autoptr(GPtrArray) trials = list_new(cell_trial_free);
    g_autoptr(GArray) failures =
        store_failure_per_setting(farm->store, verifier->spec->cluster, error);
    ReproSource *best = failures ? repro_source_load(farm, verifier->spec->cluster, error) : NULL;

    if (!best)
        return NULL;
    add_trial(verifier, best, trials);
    each_record (FailureId, id, failures) {
        g_autoptr(ReproSource) source = repro_source_of_failure(farm, *id, error);
        if (!source)
            return NULL;
        const StoredFailure *failure = source->failure;
        if (failure->arch != best->failure->arch ||
            !g_str_equal(failure->config, best->failure->config) ||
            !g_str_equal(failure->flavour, best->failure->flavour))
            add_trial(verifier, g_steal_pointer(&source), trials);
    }
    return g_steal_pointer(&trials);
}

/* With no cell to run there is no verdict, only an error. */
static bool check_any_tried(const GPtrArray *trials, GError **error)
{
    const GError *first = NULL;

    each_in (const CellTrial, trial, trials) {
        if (!trial->left_out && !trial->problem)
            return true;
        first = first ?: trial->problem;
    }
    if (!first)
        return error_usage(error, "the cluster was not seen with that --arch and --config");
    g_propagate_error(error, g_error_copy(first));
    return false;
}

bool verify_cluster(Farm *farm, const VerifySpec *spec, Verification *result, GError **error)
{
    Verifier verifier = {farm, spec, result, clock_now() + spec->time, false};

    *result = (Verification){list_new(cell_verification_free), NULL, records_new(ClusterId),
                             records_new(ClusterId)};
    g_autoptr(GPtrArray) trials = list_trials(&verifier, error);
    if (!trials)
        return false;
    bool ran = run_cells(&verifier, trials, error);
    if (!ran && cancel_is_set(farm->cancel))
        g_clear_error(error);
    else if (!ran || !check_any_tried(trials, error))
        return false;
    each_in (const CellTrial, trial, trials) {
        conclude_cell(&verifier, trial);
        if (!result->weakest || is_weaker(trial->result, result->weakest))
            result->weakest = trial->result;
    }
    return true;
}
