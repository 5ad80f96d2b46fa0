#include "controller/model/bisect/method.h"

#include <math.h>

#include "controller/model/bisect/later_check.h"

enum {
    /* Hits wanted at the failing end. 8 give its rate to within about a third. */
    END_HITS = 8,
    MIN_END_HITS = 3,
    /* The passing end gets the runs that would give this many hits at the failing end's rate. Then
     * even a tenth of that rate usually shows. */
    PASSING_END_HITS = 12,
    /* After this many untestable commits with no testable one among them, the commits between them
     * are assumed to be untestable too. */
    MAX_BROKEN = 16,
};

/* The lengths of step that are compared, in expected hits. At a rate of 1%, 0.35 is 35 runs. */
static const double step_lengths[] = {0.35, 0.7, 1.4, 2.8, 5.6};

/* Confirmation stops once the chance of a wrong answer is this low, even with budget left. */
static const double min_doubt = 0.0005;

static int64_t runs_for_hits(const BisectGraph *graph, const Belief *belief, double hits)
{
    return MAX((int64_t)ceil(hits / belief->rate), graph->min_runs);
}

static bool can_run(const BisectPoint *point)
{
    return !point->untestable && !point->excluded;
}

/* Sets STEP and is true if an end needs more runs, or if the failing end does not fail. */
static bool check_ends(const BisectGraph *graph, const Belief *belief, BisectStep *step)
{
    const BisectPoint *failing = &graph->points[graph->failing_end];
    bool gave_up = failing->untestable || point_runs(failing) >= graph->max_runs_to_reproduce;
    *step = (BisectStep){.phase = PHASE_ENDS, .point = graph->failing_end};
    /* A high rate can be estimated from fewer hits. That saves time when each hit is a hang. */
    int64_t wanted =
        MAX(lround((double)END_HITS * failing->passes / MAX(point_runs(failing), 1)), MIN_END_HITS);
    if (failing->hits < wanted && !gave_up) {
        step->runs =
            MIN(MAX(point_runs(failing), 16), graph->max_runs_to_reproduce - point_runs(failing));
        step->enough_hits = wanted - failing->hits;
        return true;
    }
    if (!failing->hits) {
        step->verdict = BISECT_NOT_REPRODUCED;
        return true;
    }
    if (graph->passing_end < 0)
        return false;

    /* If this end fails too, every later step would be misled, so it gets a long test. */
    const BisectPoint *passing = &graph->points[graph->passing_end];
    step->point = graph->passing_end;
    step->runs = runs_for_hits(graph, belief, PASSING_END_HITS);
    step->enough_hits = END_HITS / 2;
    return !passing->untestable && !point_runs(passing);
}

/* Commits that cannot be tested tend to be neighbours. COUNT such points are known from FIRST to
 * LAST, and BEFORE and AFTER are the nearest testable ones. This lowers the CHANCES of being
 * testable of the points between those two, the more so the nearer they are to the broken ones. */
static void lower_chances_near_broken(const BisectGraph *graph, double *chances, int before,
                                      int first, int last, int after, int count)
{
    double reach = last - first + 2;
    for (int i = before + 1; i < after; i++) {
        if (i >= first && i <= last) {
            chances[i] = count >= MAX_BROKEN ? 0 : 0.3 / count;
            continue;
        }
        double distance = i < first ? first - i : i - last;
        double gap = i < first ? first - before : after - last;
        bool tested_beyond = i < first ? before >= 0 : after < graph->count;
        chances[i] = MAX(distance / (distance + reach), tested_beyond ? distance / gap : 0);
        if (count >= 2 * MAX_BROKEN && !tested_beyond)
            chances[i] = 0;
    }
}

/* For each point, how likely it is that it can be tested. */
static double *testable_chances(const BisectGraph *graph)
{
    double *chances = g_new(double, graph->count);
    int before = -1, first = -1, last = -1, count = 0;
    for (int i = 0; i <= graph->count; i++) {
        const BisectPoint *point = i < graph->count ? &graph->points[i] : NULL;
        if (point)
            chances[i] = 1;
        if (point && point->untestable) {
            first = count++ ? first : i;
            last = i;
        } else if (!point || point_runs(point)) {
            if (count)
                lower_chances_near_broken(graph, chances, before, first, last, i, count);
            before = i;
            count = 0;
        }
    }
    return chances;
}

typedef struct {
    BisectStep step;
    double bits_per_cost; /* Information for each unit of cost. */
    double bits;
    double largest_split; /* The most probability that testing a new point could split off. */
} BestStep;

static void consider(BestStep *best, const BisectGraph *graph, int index, int64_t runs,
                     ExpectedGain gain, double testable)
{
    const BisectPoint *point = &graph->points[index];
    double cost = point->cost + testable * MAX(gain.runs, graph->min_runs) * graph->run_cost;
    double bits_per_cost = testable * gain.bits / cost;
    if (bits_per_cost > best->bits_per_cost) {
        best->bits_per_cost = bits_per_cost;
        best->bits = gain.bits;
        best->step = (BisectStep){
            .phase = PHASE_SEARCH, .point = index, .runs = runs, .enough_hits = !point->hits};
    }
}

static void consider_tested(BestStep *best, const BisectGraph *graph, const Belief *belief)
{
    for (int i = 0; i < graph->count; i++) {
        const BisectPoint *point = &graph->points[i];
        if (point->untestable || !point_runs(point))
            continue;
        /* With no build to pay for, the shortest step gives the most per cost. */
        for (size_t l = 0; l < (point->cost > 0 ? G_N_ELEMENTS(step_lengths) : 1); l++) {
            int64_t runs = runs_for_hits(graph, belief, step_lengths[l]);
            consider(best, graph, i, runs, belief_gain_if_rerun(belief, i, runs), 1);
        }
    }
}

static void consider_untested(BestStep *best, const BisectGraph *graph, const Belief *belief)
{
    g_autofree double *at_or_before = belief_ancestor_probabilities(belief);
    g_autofree double *testable = testable_chances(graph);
    for (size_t l = 0; l < G_N_ELEMENTS(step_lengths); l++) {
        int64_t runs = runs_for_hits(graph, belief, step_lengths[l]);
        g_autofree ExpectedGain *gains = belief_gains_if_untested(belief, runs);
        for (int i = 0; i < graph->count; i++) {
            if (!can_run(&graph->points[i]) || point_runs(&graph->points[i]) || testable[i] <= 0)
                continue;
            best->largest_split =
                MAX(best->largest_split, MIN(at_or_before[i], 1 - at_or_before[i]));
            consider(best, graph, i, runs, gains[i], testable[i]);
        }
    }
}

/* Once the point is built, a short step costs nothing extra, since the next choice can pick the
 * same point again. But steps grow with the point's runs so far, or else telling two close rates
 * apart would take thousands of steps. */
static BisectStep with_short_length(const BisectGraph *graph, const Belief *belief, BisectStep step)
{
    step.runs = MAX(runs_for_hits(graph, belief, step_lengths[0]),
                    point_runs(&graph->points[step.point]) / 8);
    return step;
}

/* The oldest point stands for "it was always there", and the extra last one for "not fixed". */
BisectVerdict method_verdict(const BisectGraph *graph, const Belief *belief)
{
    int best = belief->best;
    return (graph->fix ? best == graph->count - 1 : !graph->points[best].parent_count)
               ? BISECT_NOT_IN_HISTORY
               : BISECT_FOUND;
}

/* Sets STEP to the next check of the likeliest point, and is false if none is left. That point and
 * its first parent must each be run, whatever was inferred about them. After that, points that are
 * already tested are run again while the budget for confirmation lasts. */
static bool next_confirmation(const BisectGraph *graph, const Belief *belief, BisectStep *step)
{
    int sides[] = {belief->best, graph->points[belief->best].parents[0]};
    const BisectPoint *failing = &graph->points[sides[graph->fix]];
    const BisectPoint *passing = &graph->points[sides[!graph->fix]];
    int64_t enough = runs_for_hits(graph, belief, 3);

    *step = (BisectStep){
        .phase = PHASE_CONFIRM, .point = sides[graph->fix], .runs = enough, .enough_hits = 1};
    if (can_run(failing) && !failing->hits && point_runs(failing) < 10 * enough)
        return true;
    step->point = sides[!graph->fix];
    if (can_run(passing) && !point_runs(passing))
        return true;

    double doubt = 1 - belief->probability[belief->best];
    BestStep best = {0};
    consider_tested(&best, graph, belief);
    *step = with_short_length(graph, belief, best.step);
    step->phase = PHASE_CONFIRM;
    step->optional = true;
    /* Stop if more runs would hardly help: some doubt can only be removed by new builds. */
    return doubt > min_doubt && best.bits > doubt / 100 &&
           graph->points[step->point].cost + step->runs * graph->run_cost <= graph->confirm_budget;
}

/* The likeliest point is likely enough. Checks that it needs come before those that are optional.
 */
static BisectStep next_check(const BisectGraph *graph, const Belief *belief)
{
    BisectVerdict verdict = method_verdict(graph, belief);
    BisectStep confirmation, later;
    bool confirming = verdict == BISECT_FOUND && next_confirmation(graph, belief, &confirmation);
    if (confirming && !confirmation.optional)
        return confirmation;
    if (later_check_next(graph, belief, &later) && (!later.optional || !confirming))
        return later;
    return confirming ? confirmation : (BisectStep){.verdict = verdict};
}

BisectStep method_next(const BisectGraph *graph, const Belief *belief)
{
    BisectStep step;
    if (check_ends(graph, belief, &step))
        return step;
    if (belief->probability[belief->best] >= graph->confidence)
        return next_check(graph, belief);

    BestStep best = {0};
    consider_tested(&best, graph, belief);
    consider_untested(&best, graph, belief);
    double doubt = 1 - graph->confidence;
    /* It is ambiguous if one group is all but certain and no testable point divides it. */
    if ((1 - belief->best_group_probability < doubt / 4 && best.largest_split < doubt / 4) ||
        best.bits < 1e-7)
        return (BisectStep){.verdict = BISECT_AMBIGUOUS};

    step = with_short_length(graph, belief, best.step);
    step.cost_left = belief_entropy(belief, graph->count) / best.bits_per_cost +
                     6 * graph->run_cost / belief->rate;
    return step;
}
