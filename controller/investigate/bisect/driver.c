#include "controller/investigate/bisect/driver.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/investigate/bisect/reporter.h"

static const Micros save_every = 20 * SECOND;
static const Micros report_every = 2 * SECOND;

/* Making surer may take as long as a build, and always this many seconds. */
static const double least_spare = 10;

/* Earlier runs may be of a test that has changed since, so they never rule a point out by more. */
static const double least_weight = 1e-3;

/* Passes on a revert count as confirmation after this many hits were to be expected. */
static const double revert_hits = 6;

typedef struct {
    const Bisection *bisection;
    BisectGraph *graph;
    Cancel *cancel;
    double *priors; /* Before any runs are weighed in. */
    char *series;
    GPtrArray *counts;
    GHashTable *silent; /* For each name, the Tally of this call. */
    Budget spent;
    Micros started;
    Micros reported;
    int last_point;
} Driver;

static void driver_clear(Driver *driver)
{
    g_free(driver->priors);
    g_free(driver->series);
    g_clear_pointer(&driver->counts, g_ptr_array_unref);
    g_hash_table_unref(driver->silent);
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
    Point *points = driver->graph->points;
    for (int i = 0; i < driver->graph->count; i++)
        points[i].hits = points[i].passes = 0;
    each_in (const PointCounts, row, counts) {
        int point = g_str_equal(row->series, series) ? find_point(driver, row->point) : -1;
        if (point >= 0) {
            points[point].hits += row->hits;
            points[point].passes += row->passes;
        }
    }
}

/* Every series but the present one has a rate of its own, so each is weighed into the priors. */
static void weigh_in(Driver *driver, const GPtrArray *counts)
{
    BisectGraph *graph = driver->graph;
    const char *last = "\n";
    for (unsigned i = 0; counts && i < counts->len; i++) {
        const char *series = (*(PointCounts *)counts->pdata[i]).series;
        if (g_str_equal(series, last) || g_str_equal(series, driver->series))
            continue;
        last = series;
        load_series(driver, counts, series);
        g_autoptr(Belief) belief = belief_new(graph);
        double greatest = 0;
        for (int p = 0; p < graph->count; p++)
            if (graph->points[p].prior > 0)
                greatest = MAX(greatest, belief->probability[p] / graph->points[p].prior);
        for (int p = 0; p < graph->count; p++)
            graph->points[p].prior =
                MAX(belief->probability[p] / greatest, graph->points[p].prior * least_weight);
    }
}

static bool refresh(Driver *driver, GError **error)
{
    const Bisection *bisection = driver->bisection;
    BisectGraph *graph = driver->graph;
    g_clear_pointer(&driver->counts, g_ptr_array_unref);
    if (!(driver->counts = store_bisection_counts(bisection->store, bisection->id, error)))
        return false;

    Prober *prober = bisection->prober;
    const char *series = prober->series ? prober->series(prober) : "";
    if (g_strcmp0(series, driver->series) != 0) {
        g_free(driver->series);
        driver->series = g_strdup(series);
        for (int i = 0; i < graph->count; i++)
            graph->points[i].prior = driver->priors[i];
        weigh_in(driver, bisection->head_start);
        weigh_in(driver, driver->counts);
    }
    load_series(driver, driver->counts, series);
    prober->price(prober, graph);

    graph->spare = least_spare;
    for (int i = 0; i < graph->count; i++)
        graph->spare = MAX(graph->spare, graph->points[i].cost);
    each_in (const PointCounts, row, driver->counts) {
        graph->spare -= row->phase == PHASE_CONFIRM ? (double)row->time / SECOND : 0;
    }
    return true;
}

static bool within_budget(const Driver *driver)
{
    const Budget *budget = &driver->bisection->budget;
    return (!budget->time || clock_now() - driver->started < budget->time) &&
           (!budget->runs || driver->spent.runs < budget->runs);
}

static bool save(Driver *driver, const Subject *subject, PointCounts counts, GError **error)
{
    counts.point = (char *)subject->name;
    counts.series = driver->series;
    driver->spent.runs += counts.hits + counts.passes + counts.others;
    driver->spent.builds += counts.builds;
    return store_bisection_add(driver->bisection->store, driver->bisection->id, &counts, error);
}

static bool give_up(Driver *driver, const Subject *subject, BisectPhase phase, const char *problem,
                    GError **error)
{
    if (subject->point >= 0)
        driver->graph->points[subject->point].untestable = true;
    if (!driver->bisection->quiet)
        log_notice("Skipping %.12s: %s", subject->name, problem);
    return save(driver, subject, (PointCounts){.phase = phase, .problem = (char *)problem}, error);
}

static TrialSpec limits_of(const Driver *driver, const BisectStep *step, const Tally *done,
                           const Tally *ever)
{
    const Budget *budget = &driver->bisection->budget;
    TrialSpec limits = {.runs = step->runs - done->hits - done->passes,
                        .enough_hits = step->enough_hits ? step->enough_hits - done->hits : 0,
                        .time = save_every};
    if (!ever->hits && !ever->passes)
        limits.runs = MIN(limits.runs, driver->bisection->prober->most_silent);
    else
        limits.runs += limits.runs * ever->others / (ever->hits + ever->passes);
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

/* Runs what was prepared until the step has had its runs that say something. */
static bool run_step(Driver *driver, const Subject *subject, const BisectStep *step, GError **error)
{
    Prober *prober = driver->bisection->prober;
    Tally *ever = g_hash_table_lookup(driver->silent, subject->name);
    if (!ever)
        g_hash_table_insert(driver->silent, g_strdup(subject->name), ever = g_new0(Tally, 1));

    Tally done = {0};
    while (done.hits + done.passes < step->runs && within_budget(driver) &&
           (!step->enough_hits || done.hits < step->enough_hits)) {
        Tally tally = {0};
        TrialSpec limits = limits_of(driver, step, &done, ever);
        Micros started = clock_now();
        bool ran = prober->run(prober, &limits, &tally, driver->cancel, error);
        PointCounts counts = {.phase = step->phase,
                              .hits = tally.hits,
                              .passes = tally.passes,
                              .others = tally.others,
                              .time = clock_now() - started};
        if (!save(driver, subject, counts, ran ? error : NULL) || !ran)
            return false;
        tally_add(&done, &tally);
        tally_add(ever, &tally);
        if (ever->others >= prober->most_silent * (1 + ever->hits + ever->passes))
            return give_up(driver, subject, step->phase,
                           "its runs are skipped, or end in some other way", error);
    }
    return true;
}

static bool take_step(Driver *driver, const Subject *subject, const BisectStep *step,
                      GError **error)
{
    Prober *prober = driver->bisection->prober;
    Readiness readiness = {0};
    Micros started = clock_now();
    bool prepared = prober->prepare(prober, subject, &readiness, driver->cancel, error);
    g_autofree char *problem = readiness.problem;
    if (!prepared || readiness.dearer)
        return prepared;

    PointCounts counts = {
        .phase = step->phase, .builds = readiness.built, .time = clock_now() - started};
    if (readiness.built && !save(driver, subject, counts, error))
        return false;
    return problem ? give_up(driver, subject, step->phase, problem, error)
                   : run_step(driver, subject, step, error);
}

static bool test_point(Driver *driver, const BisectStep *step, GError **error)
{
    const CommitRange *commit_range = driver->bisection->commit_range;
    g_autofree char *name = point_name(driver, step->point);
    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) commits =
        commit_range ? commit_range_commits(commit_range, step->point, &cause) : NULL;
    Subject subject = {name, step->point, (const char *const *)commits};
    return cause ? give_up(driver, &subject, step->phase, cause->message, error)
                 : take_step(driver, &subject, step, error);
}

/* Undoes the change on the newer end, and sees whether that undoes what it did. */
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
    if (belief->best == (graph->fix ? graph->passing_end : graph->failing_end) || before.problem ||
        (step.enough_hits && before.hits >= step.enough_hits) || step.runs <= 0)
        return true;

    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) commits = commit_range_commits_without(commit_range, belief->best, &cause);
    Subject subject = {name, -1, (const char *const *)commits};
    if (!commits)
        return save(driver, &subject, (PointCounts){.phase = step.phase, .problem = cause->message},
                    error);
    if (!driver->bisection->quiet)
        log_progress("Reverting %.12s on the newer end",
                     commit_range_sha(commit_range, belief->best));
    return take_step(driver, &subject, &step, error);
}

static BisectionReport *save_report(Driver *driver, const Belief *belief, const BisectStep *step,
                                    GError **error)
{
    const Bisection *bisection = driver->bisection;
    g_autoptr(BisectionReport) report =
        reporter_build(bisection->commit_range, belief, step, driver->counts, driver->series);
    report->cluster = bisection->cluster;
    report->cell = g_strdup(bisection->cell);
    driver->reported = clock_now();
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
    if (!bisection->quiet && step->point != driver->last_point &&
        !point_runs(&driver->graph->points[step->point]) && bisection->commit_range)
        log_notice("%s", line);
    else if (!bisection->quiet)
        log_progress("%s", line);
    driver->last_point = step->point;
    if (bisection->activity)
        activity_report(bisection->activity, line, NULL);
    if (!bisection->commit_range || clock_now() < driver->reported + report_every)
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
    for (;;) {
        if (!refresh(driver, error))
            return false;
        g_autoptr(Belief) belief = belief_new(driver->graph);
        BisectStep step = method_next(driver->graph, belief);
        if (step.verdict == BISECT_FOUND && driver->bisection->commit_range &&
            can_afford(driver, -1))
            return test_revert(driver, belief, error);
        if (step.verdict || !can_afford(driver, step.point))
            return true;
        if (cancel_is_set(driver->cancel))
            return error_cancelled(error);
        if (!show_progress(driver, belief, &step, error) || !test_point(driver, &step, error))
            return false;
    }
}

static bool conclude(Driver *driver, Conclusion *conclusion, GError **error)
{
    if (!refresh(driver, error))
        return false;
    g_autoptr(Belief) belief = belief_new(driver->graph);
    BisectStep step = method_next(driver->graph, belief);
    /* With the budget gone, an answer that lacks only the last polish is still the answer. */
    if (!step.verdict && step.optional)
        step.verdict = BISECT_FOUND;
    *conclusion = (Conclusion){step.verdict, belief->best, belief->probability[belief->best], NULL};
    return !driver->bisection->commit_range ||
           (conclusion->report = save_report(driver, belief, &step, error));
}

bool bisection_run(const Bisection *bisection, Conclusion *conclusion, Cancel *cancel,
                   GError **error)
{
    BisectGraph *graph = bisection->graph;
    g_auto(Driver) driver = {.bisection = bisection,
                             .graph = graph,
                             .cancel = cancel,
                             .priors = g_new(double, graph->count),
                             .silent =
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                             .started = clock_now(),
                             .last_point = -1};
    for (int i = 0; i < graph->count; i++)
        driver.priors[i] = graph->points[i].prior;
    bool searched = search_to_the_end(&driver, error);
    return conclude(&driver, conclusion, searched ? error : NULL) && searched;
}
