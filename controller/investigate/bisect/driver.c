#include "controller/investigate/bisect/driver.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/investigate/bisect/reporter.h"
#include "controller/model/bisect/later_check.h"

static const Micros save_every = 20 * SECOND;
static const Micros report_every = 2 * SECOND;

/* Confirming the answer may take as long as one build, or this many seconds if that is longer. */
static const double min_confirm_budget = 10;

/* Checking the commits after the answer counts as cheap if it takes twice as long as the search,
 * within these bounds in seconds. */
static const double least_cheap_check = 10;
static const double most_cheap_check = 60;

/* Runs of another series may be of a test that has since changed. So they can lower a point's prior
 * to this fraction, but no further. */
static const double min_prior_factor = 1e-3;

/* A revert gets the runs that would give this many hits at the failing rate. */
static const double revert_hits = 6;

typedef struct {
    const Bisection *bisection;
    BisectGraph *graph;
    Cancel *cancel;
    double *initial_priors; /* Before other series are folded in. */
    char *series;
    GPtrArray *counts;
    GHashTable *tallies; /* By ProbeTarget name: the Tally of its runs in this call. */
    BisectBudget spent;
    Micros started;
    Micros last_report_time;
    int last_point;
    int hinted_change; /* The point that the graph's hints are for. */
    unsigned undoings; /* How many have been applied to the graph. */
} Driver;

static void driver_clear(Driver *driver)
{
    g_free(driver->initial_priors);
    g_free(driver->series);
    g_clear_pointer(&driver->counts, g_ptr_array_unref);
    g_hash_table_unref(driver->tallies);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Driver, driver_clear)

static char *point_name(const Driver *driver, int point)
{
    const CommitRange *commit_range = driver->bisection->commit_range;
    return commit_range ? g_strdup(commit_range_sha(commit_range, point))
                        : g_strdup_printf("%d", point);
}

static int find_point(const Driver *driver, const char *name)
{
    const CommitRange *commit_range = driver->bisection->commit_range;
    int point = commit_range ? commit_range_find(commit_range, name) : (int)strtol(name, NULL, 10);
    return point < driver->graph->count ? point : -1;
}

/* Makes the points' hits and passes those of one series of COUNTS. */
static void load_series(Driver *driver, const GPtrArray *counts, const char *series)
{
    BisectPoint *points = driver->graph->points;
    for (int i = 0; i < driver->graph->count; i++)
        points[i].hits = points[i].passes = points[i].later_hits = points[i].later_passes = 0;
    each_in (const PointCounts, row, counts) {
        int point = g_str_equal(row->series, series) ? find_point(driver, row->point) : -1;
        if (point < 0 || points[point].excluded)
            continue;
        bool apart = row->phase == PHASE_LATER && point != bisect_graph_older_end(driver->graph);
        *(apart ? &points[point].later_hits : &points[point].hits) += row->hits;
        *(apart ? &points[point].later_passes : &points[point].passes) += row->passes;
    }
}

/* Moves the older end past each change that has been found to be undone. */
static void apply_undoings(Driver *driver)
{
    BisectGraph *graph = driver->graph;
    g_autoptr(GArray) undoings =
        commit_range_undoings(driver->bisection->commit_range, driver->counts);
    if (undoings->len == driver->undoings)
        return;
    for (int i = 0; i < graph->count; i++)
        graph->points[i].prior = driver->initial_priors[i];
    for (unsigned i = 0; i < undoings->len; i++) {
        const Undoing *undoing = &g_array_index(undoings, Undoing, i);
        later_check_move_older_end(graph, undoing->change, undoing->undone_at);
    }
    for (int i = 0; i < graph->count; i++)
        driver->initial_priors[i] = graph->points[i].prior;
    driver->undoings = undoings->len;
    g_clear_pointer(&driver->series, g_free); /* So that the other series are folded in again. */
}

/* Each series has its own failure rate, so the runs of other series cannot be added to the current
 * one's. Instead, the probabilities that each gives become the priors for the next. COUNTS, which
 * may be NULL, are sorted by series. */
static void fold_other_series_into_priors(Driver *driver, const GPtrArray *counts)
{
    BisectGraph *graph = driver->graph;
    const char *last_series = "\n";
    for (unsigned i = 0; counts && i < counts->len; i++) {
        const char *series = ((const PointCounts *)counts->pdata[i])->series;
        if (g_str_equal(series, last_series) || g_str_equal(series, driver->series))
            continue;
        last_series = series;
        load_series(driver, counts, series);
        g_autoptr(Belief) belief = belief_new(graph);
        double greatest_ratio = 0;
        for (int p = 0; p < graph->count; p++)
            if (graph->points[p].prior > 0)
                greatest_ratio =
                    MAX(greatest_ratio, belief->probability[p] / graph->points[p].prior);
        for (int p = 0; p < graph->count; p++)
            graph->points[p].prior = MAX(belief->probability[p] / greatest_ratio,
                                         graph->points[p].prior * min_prior_factor);
    }
}

/* Reloads the counts, to which other processes may also add, and estimates the costs again. */
static bool update_graph(Driver *driver, GError **error)
{
    const Bisection *bisection = driver->bisection;
    BisectGraph *graph = driver->graph;
    g_clear_pointer(&driver->counts, g_ptr_array_unref);
    if (!(driver->counts = store_bisection_counts(bisection->store, bisection->id, error)))
        return false;

    if (bisection->commit_range)
        apply_undoings(driver);

    Prober *prober = bisection->prober;
    const char *series = prober->series ? prober->series(prober) : "";
    if (g_strcmp0(series, driver->series) != 0) {
        g_free(driver->series);
        driver->series = g_strdup(series);
        for (int i = 0; i < graph->count; i++)
            graph->points[i].prior = driver->initial_priors[i];
        fold_other_series_into_priors(driver, bisection->search_counts);
        fold_other_series_into_priors(driver, driver->counts);
    }
    load_series(driver, driver->counts, series);
    prober->estimate_costs(prober, graph);

    graph->confirm_budget = min_confirm_budget;
    for (int i = 0; i < graph->count; i++)
        graph->confirm_budget = MAX(graph->confirm_budget, graph->points[i].cost);
    each_in (const PointCounts, row, driver->counts) {
        graph->confirm_budget -= row->phase == PHASE_CONFIRM ? (double)row->time / SECOND : 0;
    }
    return true;
}

/* Tells the graph what it needs to check the commits after the likeliest point. */
static void prepare_later_check(Driver *driver, const Belief *belief)
{
    BisectGraph *graph = driver->graph;
    CommitRange *commit_range = driver->bisection->commit_range;
    const char *sha = commit_range_sha(commit_range, belief->best);
    if (!sha)
        return;
    if (driver->hinted_change != belief->best)
        commit_range_hint_undoing(commit_range, belief->best);
    driver->hinted_change = belief->best;

    g_autofree char *name = point_counts_revert_name(sha);
    PointCounts revert = point_counts_sum(driver->counts, name, driver->series);
    LaterCheckBudget budget = {.enabled = true,
                               .doubted = reporter_judge_revert(graph, belief, &revert) ==
                                          REVERT_DOES_NOT_CONFIRM};
    each_in (const PointCounts, row, driver->counts)
        *(row->phase == PHASE_LATER ? &budget.spent : &budget.search) += (double)row->time / SECOND;
    budget.cheap = CLAMP(2 * budget.search, least_cheap_check, most_cheap_check);
    graph->later_budget = budget;
}

static BisectStep next_step(Driver *driver, const Belief *belief)
{
    if (driver->bisection->commit_range &&
        belief->probability[belief->best] >= driver->graph->confidence)
        prepare_later_check(driver, belief);
    return method_next(driver->graph, belief);
}

static bool within_budget(const Driver *driver)
{
    const BisectBudget *budget = &driver->bisection->budget;
    return (!budget->time || clock_now() - driver->started < budget->time) &&
           (!budget->runs || driver->spent.runs < budget->runs);
}

static bool save_counts(Driver *driver, const ProbeTarget *probe, PointCounts counts,
                        GError **error)
{
    counts.point = (char *)probe->name;
    counts.series = driver->series;
    driver->spent.runs += counts.hits + counts.passes + counts.others;
    driver->spent.builds += counts.builds;
    return store_bisection_add(driver->bisection->store, driver->bisection->id, &counts, error);
}

static bool mark_untestable(Driver *driver, const ProbeTarget *probe, BisectPhase phase,
                            const char *problem, GError **error)
{
    if (probe->point >= 0)
        driver->graph->points[probe->point].untestable = true;
    if (!driver->bisection->quiet)
        log_notice("Skipping %.12s: %s", probe->name, problem);
    return save_counts(driver, probe, (PointCounts){.phase = phase, .problem = (char *)problem},
                       error);
}

/* A step is run in batches, so that its counts are saved often. The number of runs is raised to
 * allow for the share that has been inconclusive so far. */
static TrialSpec next_batch_limits(const Driver *driver, const BisectStep *step,
                                   const Tally *in_step, const Tally *in_all)
{
    const BisectBudget *budget = &driver->bisection->budget;
    TrialSpec limits = {.runs = step->runs - in_step->hits - in_step->passes,
                        .enough_hits = step->enough_hits ? step->enough_hits - in_step->hits : 0,
                        .time = save_every};
    if (!in_all->hits && !in_all->passes)
        limits.runs = MIN(limits.runs, driver->bisection->prober->max_inconclusive);
    else
        limits.runs += limits.runs * in_all->others / (in_all->hits + in_all->passes);
    if (budget->runs)
        limits.runs = MIN(limits.runs, budget->runs - driver->spent.runs);
    if (budget->time)
        limits.time = CLAMP(driver->started + budget->time - clock_now(), 1, save_every);
    return limits;
}

static void tally_add(Tally *sum, const Tally *part)
{
    sum->hits += part->hits;
    sum->passes += part->passes;
    sum->others += part->others;
}

/* Runs what was prepared until the step has its hits and passes. Inconclusive runs do not count. */
static bool run_step(Driver *driver, const ProbeTarget *probe, const BisectStep *step,
                     GError **error)
{
    Prober *prober = driver->bisection->prober;
    Tally *in_all = g_hash_table_lookup(driver->tallies, probe->name);
    if (!in_all)
        g_hash_table_insert(driver->tallies, g_strdup(probe->name), in_all = g_new0(Tally, 1));

    Tally in_step = {0};
    while (in_step.hits + in_step.passes < step->runs && within_budget(driver) &&
           (!step->enough_hits || in_step.hits < step->enough_hits)) {
        Tally tally = {0};
        TrialSpec limits = next_batch_limits(driver, step, &in_step, in_all);
        Micros started = clock_now();
        bool ran = prober->run(prober, &limits, &tally, driver->cancel, error);
        PointCounts counts = {.phase = step->phase,
                              .hits = tally.hits,
                              .passes = tally.passes,
                              .others = tally.others,
                              .time = clock_now() - started};
        if (!save_counts(driver, probe, counts, ran ? error : NULL) || !ran)
            return false;
        tally_add(&in_step, &tally);
        tally_add(in_all, &tally);
        if (in_all->others >= prober->max_inconclusive * (1 + in_all->hits + in_all->passes))
            return mark_untestable(driver, probe, step->phase,
                                   "its runs are skipped, or end in some other way", error);
    }
    return true;
}

static bool take_step(Driver *driver, const ProbeTarget *probe, const BisectStep *step,
                      GError **error)
{
    Prober *prober = driver->bisection->prober;
    PrepareResult prepared = {0};
    Micros started = clock_now();
    bool succeeded = prober->prepare(prober, probe, &prepared, driver->cancel, error);
    g_autofree char *problem = prepared.problem;
    if (!succeeded || prepared.cost_rose)
        return succeeded;

    PointCounts counts = {
        .phase = step->phase, .builds = prepared.built, .time = clock_now() - started};
    if (prepared.built && !save_counts(driver, probe, counts, error))
        return false;
    return problem ? mark_untestable(driver, probe, step->phase, problem, error)
                   : run_step(driver, probe, step, error);
}

static bool test_point(Driver *driver, const BisectStep *step, GError **error)
{
    const CommitRange *commit_range = driver->bisection->commit_range;
    g_autofree char *name = point_name(driver, step->point);
    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) commits =
        commit_range ? commit_range_commits(commit_range, step->point, &cause) : NULL;
    ProbeTarget probe = {name, step->point, (const char *const *)commits};
    return cause ? mark_untestable(driver, &probe, step->phase, cause->message, error)
                 : take_step(driver, &probe, step, error);
}

/* Reverts the change on the newer end, to see whether its effect goes away too. */
static bool test_revert(Driver *driver, const Belief *belief, GError **error)
{
    const CommitRange *commit_range = driver->bisection->commit_range;
    const BisectGraph *graph = driver->graph;
    g_autofree char *name = point_counts_revert_name(commit_range_sha(commit_range, belief->best));
    PointCounts before = point_counts_sum(driver->counts, name, driver->series);
    BisectStep step = {.phase = PHASE_REVERT,
                       .runs =
                           (int64_t)ceil(revert_hits / belief->rate) - before.hits - before.passes,
                       .enough_hits = belief->base_rate > belief->rate / 100 ? 0 : 2};
    if (belief->best == bisect_graph_newer_end(graph) || before.problem ||
        (step.enough_hits && before.hits >= step.enough_hits) || step.runs <= 0)
        return true;

    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) commits = commit_range_commits_reverted(commit_range, belief->best, &cause);
    ProbeTarget probe = {name, -1, (const char *const *)commits};
    if (!commits)
        return save_counts(driver, &probe,
                           (PointCounts){.phase = step.phase, .problem = cause->message}, error);
    if (!driver->bisection->quiet)
        log_progress("Reverting %.12s on the newer end",
                     commit_range_sha(commit_range, belief->best));
    return take_step(driver, &probe, &step, error);
}

static bool record_undoing(Driver *driver, int change, int undone_at, GError **error)
{
    g_autofree char *change_name = point_name(driver, change);
    g_autofree char *later_name = point_name(driver, undone_at);
    g_autofree char *name = point_counts_undone_name(change_name, later_name);
    if (!driver->bisection->quiet)
        log_notice("What %.12s did is undone in %.12s; searching on from there", change_name,
                   later_name);
    return save_counts(driver, &(ProbeTarget){.name = name}, (PointCounts){.phase = PHASE_LATER},
                       error);
}

static BisectionReport *save_report(Driver *driver, const Belief *belief, const BisectStep *step,
                                    GError **error)
{
    const Bisection *bisection = driver->bisection;
    g_autoptr(BisectionReport) report =
        reporter_build(bisection->commit_range, belief, step, driver->counts, driver->series);
    report->cluster = bisection->cluster;
    report->cell = g_strdup(bisection->cell);
    driver->last_report_time = clock_now();
    return store_bisection_save_report(bisection->store, bisection->id, report, error)
               ? g_steal_pointer(&report)
               : NULL;
}

static bool show_progress(Driver *driver, const Belief *belief, const BisectStep *step,
                          GError **error)
{
    const Bisection *bisection = driver->bisection;
    g_autofree char *name = point_name(driver, step->point);
    g_autofree char *state = reporter_progress(driver->graph, belief, step);
    g_autofree char *line = bisection->commit_range
                                ? g_strdup_printf("Testing %.12s: %s", name, state)
                                : g_strdup_printf("Narrowing the knob: %s", state);
    if (!bisection->quiet && step->point != driver->last_point && step->phase != PHASE_LATER &&
        !point_runs(&driver->graph->points[step->point]) && bisection->commit_range)
        log_notice("%s", line);
    else if (!bisection->quiet)
        log_progress("%s", line);
    driver->last_point = step->point;
    if (bisection->activity)
        activity_report(bisection->activity, line, NULL);
    if (!bisection->commit_range || clock_now() < driver->last_report_time + report_every)
        return true;
    g_autoptr(BisectionReport) saved = save_report(driver, belief, step, error);
    return saved != NULL;
}

static bool can_afford(const Driver *driver, int point)
{
    int64_t builds = driver->bisection->budget.builds;
    bool needs_build = point < 0 || (!point_runs(&driver->graph->points[point]) &&
                                     driver->graph->points[point].cost > 0);
    return within_budget(driver) && (!builds || !needs_build || driver->spent.builds < builds);
}

static bool search_to_the_end(Driver *driver, GError **error)
{
    for (int reverted = -1;;) {
        if (!update_graph(driver, error))
            return false;
        g_autoptr(Belief) belief = belief_new(driver->graph);
        BisectStep step = next_step(driver, belief);
        /* The revert is tested before any optional check of later commits, since it tells more, and
         * its result sets their budget. */
        bool revert_due = (step.verdict || (step.optional && step.phase == PHASE_LATER)) &&
                          driver->bisection->commit_range && reverted != belief->best &&
                          can_afford(driver, -1) &&
                          (step.verdict ?: method_verdict(driver->graph, belief)) == BISECT_FOUND;
        bool done;
        if (step.undone) {
            done = record_undoing(driver, belief->best, step.point, error);
        } else if (revert_due) {
            reverted = belief->best;
            done = test_revert(driver, belief, error);
        } else if (step.verdict || !can_afford(driver, step.point)) {
            return true;
        } else if (cancel_is_set(driver->cancel)) {
            return error_cancelled(error);
        } else {
            done = show_progress(driver, belief, &step, error) && test_point(driver, &step, error);
        }
        if (!done)
            return false;
    }
}

static bool make_result(Driver *driver, BisectResult *result, GError **error)
{
    if (!update_graph(driver, error))
        return false;
    g_autoptr(Belief) belief = belief_new(driver->graph);
    BisectStep step = next_step(driver, belief);
    /* If only optional checks are left when the budget runs out, the answer stands. */
    if (!step.verdict && step.optional)
        step.verdict = method_verdict(driver->graph, belief);
    *result = (BisectResult){step.verdict, belief->best, belief->probability[belief->best], NULL};
    return !driver->bisection->commit_range ||
           (result->report = save_report(driver, belief, &step, error));
}

bool bisection_run(const Bisection *bisection, BisectResult *result, Cancel *cancel, GError **error)
{
    BisectGraph *graph = bisection->graph;
    g_auto(Driver) driver = {.bisection = bisection,
                             .graph = graph,
                             .cancel = cancel,
                             .initial_priors = g_new(double, graph->count),
                             .tallies =
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                             .started = clock_now(),
                             .last_point = -1,
                             .hinted_change = -1};
    for (int i = 0; i < graph->count; i++)
        driver.initial_priors[i] = graph->points[i].prior;
    bool searched = search_to_the_end(&driver, error);
    return make_result(&driver, result, searched ? error : NULL) && searched;
}
