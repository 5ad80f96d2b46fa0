#include "controller/model/bisect/method.h"

#include <math.h>

enum {
    END_HITS = 8, /* Gives the rate to within a third. */
    LEAST_END_HITS = 3,
    PASSING_END_HITS = 12, /* Expected at the full rate, so a tenth of it most often shows. */
    MOST_BROKEN = 16, /* After so many in a row, those between them are taken to be broken too. */
};

/* Lengths of a step, in runs for each expected hit. */
static const double lengths[] = {0.35, 0.7, 1.4, 2.8, 5.6};

/* What is to spare is spent on doubt until there is only this much. */
static const double least_doubt = 0.0005;

static int64_t runs_for(const BisectGraph *graph, const Belief *belief, double hits)
{
    return MAX((int64_t)ceil(hits / belief->rate), graph->least_runs);
}

static bool check_ends(const BisectGraph *graph, const Belief *belief, BisectStep *step)
{
    const Point *failing = &graph->points[graph->failing_end];
    bool out_of_patience = failing->untestable || point_runs(failing) >= graph->patience;
    *step = (BisectStep){.phase = PHASE_ENDS, .point = graph->failing_end};
    /* A high rate is known as well from fewer, which matters where each hit is a hang. */
    int64_t wanted = MAX(lround((double)END_HITS * failing->passes / MAX(point_runs(failing), 1)),
                         LEAST_END_HITS);
    if (failing->hits < wanted && !out_of_patience) {
        step->runs = MIN(MAX(point_runs(failing), 16), graph->patience - point_runs(failing));
        step->enough_hits = wanted - failing->hits;
        return true;
    }
    if (!failing->hits) {
        step->verdict = BISECT_NOT_REPRODUCED;
        return true;
    }
    if (graph->passing_end < 0)
        return false;

    /* A rate above zero here would mislead every later step, so it is worth a longer look. */
    const Point *passing = &graph->points[graph->passing_end];
    step->point = graph->passing_end;
    step->runs = runs_for(graph, belief, PASSING_END_HITS);
    step->enough_hits = END_HITS / 2;
    return !passing->untestable && !point_runs(passing);
}

/* Broken commits come in stretches. One that runs from FIRST to LAST, with COUNT known to be
 * broken, lowers the chances of the untried points between BEFORE and AFTER. */
static void discount_stretch(const BisectGraph *graph, double *chances, int before, int first,
                             int last, int after, int count)
{
    double reach = last - first + 2;
    for (int i = before + 1; i < after; i++) {
        if (i >= first && i <= last) {
            chances[i] = count >= MOST_BROKEN ? 0 : 0.3 / count;
            continue;
        }
        double distance = i < first ? first - i : i - last;
        double gap = i < first ? first - before : after - last;
        bool sound_beyond = i < first ? before >= 0 : after < graph->count;
        chances[i] = MAX(distance / (distance + reach), sound_beyond ? distance / gap : 0);
        if (count >= 2 * MOST_BROKEN && !sound_beyond)
            chances[i] = 0;
    }
}

/* For each point, how likely it is that it can be tested. */
static double *testable_chances(const BisectGraph *graph)
{
    double *chances = g_new(double, graph->count);
    int before = -1, first = -1, last = -1, count = 0;
    for (int i = 0; i <= graph->count; i++) {
        const Point *point = i < graph->count ? &graph->points[i] : NULL;
        if (point)
            chances[i] = 1;
        if (point && point->untestable) {
            first = count++ ? first : i;
            last = i;
        } else if (!point || point_runs(point)) {
            if (count)
                discount_stretch(graph, chances, before, first, last, i, count);
            before = i;
            count = 0;
        }
    }
    return chances;
}

typedef struct {
    BisectStep step;
    double worth; /* Bits for each unit of cost. */
    double bits;
    double split; /* The most probability that an untried point could set apart. */
} Choice;

static void consider(Choice *choice, const BisectGraph *graph, int index, int64_t runs, Yield yield,
                     double testable)
{
    const Point *point = &graph->points[index];
    double cost = point->cost + testable * MAX(yield.runs, graph->least_runs) * graph->run_cost;
    double worth = testable * yield.bits / cost;
    if (worth > choice->worth) {
        choice->worth = worth;
        choice->bits = yield.bits;
        choice->step = (BisectStep){
            .phase = PHASE_SEARCH, .point = index, .runs = runs, .enough_hits = !point->hits};
    }
}

static void consider_tested(Choice *choice, const BisectGraph *graph, const Belief *belief)
{
    for (int i = 0; i < graph->count; i++) {
        const Point *point = &graph->points[i];
        if (point->untestable || !point_runs(point))
            continue;
        /* With nothing to pay first, the shortest step is always the best buy. */
        for (size_t l = 0; l < (point->cost > 0 ? G_N_ELEMENTS(lengths) : 1); l++) {
            int64_t runs = runs_for(graph, belief, lengths[l]);
            consider(choice, graph, i, runs, belief_yield_again(belief, i, runs), 1);
        }
    }
}

static void consider_untried(Choice *choice, const BisectGraph *graph, const Belief *belief)
{
    g_autofree double *shares = belief_shares(belief);
    g_autofree double *testable = testable_chances(graph);
    for (size_t l = 0; l < G_N_ELEMENTS(lengths); l++) {
        int64_t runs = runs_for(graph, belief, lengths[l]);
        g_autofree Yield *yields = belief_yields_anew(belief, runs);
        for (int i = 0; i < graph->count; i++) {
            if (graph->points[i].untestable || point_runs(&graph->points[i]) || testable[i] <= 0)
                continue;
            choice->split = MAX(choice->split, MIN(shares[i], 1 - shares[i]));
            consider(choice, graph, i, runs, yields[i], testable[i]);
        }
    }
}

/* Once the point is ready the step can be short: the next choice sees whether to go on. But steps
 * grow with the runs so far, so that telling two close rates apart does not take thousands. */
static BisectStep shorten(const BisectGraph *graph, const Belief *belief, BisectStep step)
{
    step.runs =
        MAX(runs_for(graph, belief, lengths[0]), point_runs(&graph->points[step.point]) / 8);
    return step;
}

static bool is_outside(const BisectGraph *graph, int index)
{
    return graph->fix ? index == graph->count - 1 : !graph->points[index].parent_count;
}

/* The change and its first parent are each run directly, whatever was inferred about them. */
static bool confirm(const BisectGraph *graph, const Belief *belief, BisectStep *step)
{
    int sides[] = {belief->best, graph->points[belief->best].parents[0]};
    const Point *failing = &graph->points[sides[graph->fix]];
    const Point *passing = &graph->points[sides[!graph->fix]];
    int64_t enough = runs_for(graph, belief, 3);

    *step = (BisectStep){
        .phase = PHASE_CONFIRM, .point = sides[graph->fix], .runs = enough, .enough_hits = 1};
    if (!failing->untestable && !failing->hits && point_runs(failing) < 10 * enough)
        return true;
    step->point = sides[!graph->fix];
    if (!passing->untestable && !point_runs(passing))
        return true;

    double doubt = 1 - belief->probability[belief->best];
    Choice choice = {0};
    consider_tested(&choice, graph, belief);
    *step = shorten(graph, belief, choice.step);
    step->phase = PHASE_CONFIRM;
    step->optional = true;
    /* What doubt is left may be of a kind that only more builds would remove. */
    return doubt > least_doubt && choice.bits > doubt / 100 &&
           graph->points[step->point].cost + step->runs * graph->run_cost <= graph->spare;
}

BisectStep method_next(const BisectGraph *graph, const Belief *belief)
{
    BisectStep step;
    if (check_ends(graph, belief, &step))
        return step;
    if (belief->probability[belief->best] >= graph->confidence) {
        if (is_outside(graph, belief->best))
            return (BisectStep){.verdict = BISECT_NOT_IN_HISTORY};
        return confirm(graph, belief, &step) ? step : (BisectStep){.verdict = BISECT_FOUND};
    }

    Choice choice = {0};
    consider_tested(&choice, graph, belief);
    consider_untried(&choice, graph, belief);
    double doubt = 1 - graph->confidence;
    if ((1 - belief->settled < doubt / 4 && choice.split < doubt / 4) || choice.bits < 1e-7)
        return (BisectStep){.verdict = BISECT_AMBIGUOUS};

    step = shorten(graph, belief, choice.step);
    step.cost_left =
        belief_entropy(belief, graph->count) / choice.worth + 6 * graph->run_cost / belief->rate;
    return step;
}
