#include "controller/model/bisect/later_check.h"

#include <math.h>

/* The likelihood ratio that a point's runs must reach for each conclusion. Wrongly taking a change
 * as undone gives a wrong answer, so that needs the highest. */
static const double undone_odds = 2000;
static const double holds_odds = 20;
static const double holds_odds_despite_revert = 200;

/* A commit that fails this many times less often than its neighbours may still have the bug, in
 * code that has moved. But after a revert, it is taken to have only the failures of the other side.
 */
static const double slow_chance = 0.1;
static const double slow_factor = 8;

/* A point is left undecided after the runs that would give this many hits on the failing side. */
static const double most_hits = 100;

/* The check may cost this much of what the search did. */
static const double blind_share = 0.1;
static const double hinted_share = 0.25;
static const double doubted_share = 1;

/* The prior that an undone change keeps, in case the runs that said so were a fluke. */
static const double fluke_chance = 0.001;

static int64_t all_runs(const BisectPoint *point)
{
    return point_runs(point) + point->later_hits + point->later_passes;
}

static double log_likelihood(const BisectPoint *point, double rate)
{
    return (point->hits + point->later_hits) * log(rate) +
           (point->passes + point->later_passes) * log1p(-rate);
}

ChangeEffect later_check_effect_at(const BisectGraph *graph, const Belief *belief, int index)
{
    const BisectPoint *point = &graph->points[index];
    if (!all_runs(point))
        return CHANGE_EFFECT_UNKNOWN;
    double base = MAX(belief->base_rate, belief->rate / 1000);
    double slow = MAX(belief->rate / slow_factor, sqrt(belief->rate * base));
    double usual_odds = exp(log_likelihood(point, belief->rate) - log_likelihood(point, slow));
    double base_odds = exp(log_likelihood(point, base) - log_likelihood(point, slow));
    double odds_failing = point->hint == HINT_STRONG
                              ? usual_odds / ((1 - slow_chance) * base_odds + slow_chance)
                              : ((1 - slow_chance) * usual_odds + slow_chance) / base_odds;
    double odds_holds = graph->fix ? 1 / odds_failing : odds_failing;

    if (odds_holds >= (point->hint == HINT_STRONG ? holds_odds_despite_revert : holds_odds))
        return CHANGE_EFFECT_HOLDS;
    return odds_holds <= 1 / undone_odds ? CHANGE_EFFECT_UNDONE : CHANGE_EFFECT_UNKNOWN;
}

GArray *later_check_points(const BisectGraph *graph, int change)
{
    g_autofree bool *after = bisect_graph_descendants(graph, change);
    GArray *points = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = MAX(change, graph->last_undone) + 1; i < bisect_graph_newer_end(graph); i++)
        if (after[i] && !graph->points[i].excluded)
            g_array_append_val(points, i);
    return points;
}

/* For each of POINTS, the number of steps along the list to one that has been run or to an end. */
static int *distances_to_tested(const BisectGraph *graph, const GArray *points)
{
    int count = (int)points->len;
    int *distances = g_new(int, count);
    for (int i = 0, distance = 0; i < count; i++) {
        const BisectPoint *point = &graph->points[g_array_index(points, int, i)];
        distances[i] = distance = all_runs(point) || point->untestable ? 0 : distance + 1;
    }
    for (int i = count - 1, distance = 0; i >= 0; i--)
        distances[i] = distance = MIN(distances[i], distance + 1);
    return distances;
}

static bool must_check(const BisectPoint *point)
{
    return point->hint == HINT_STRONG || point->later_hits + point->later_passes > 0;
}

/* How much a check of POINT is wanted; 0 for not at all. Points with a hint come first, and then
 * those that halve the longest gap for the least cost. */
static double priority_of(const BisectGraph *graph, const Belief *belief, const BisectPoint *point,
                          int distance)
{
    const LaterCheckBudget *budget = &graph->later_budget;
    if (point->untestable || all_runs(point) >= most_hits / belief->rate)
        return 0;
    if (must_check(point))
        return INFINITY;
    double runs = MAX((graph->fix ? 4 : 1) / belief->rate, graph->min_runs);
    double cost = point->cost + runs * graph->run_cost;
    double share = budget->doubted ? doubted_share : point->hint ? hinted_share : blind_share;
    if (budget->spent + cost > MAX(budget->cheap, share * budget->search))
        return 0;
    return (distance + 1.0) * (point->hint ? graph->count : 1) / cost;
}

bool later_check_next(const BisectGraph *graph, const Belief *belief, BisectStep *step)
{
    if (!graph->later_budget.enabled)
        return false;
    g_autoptr(GArray) points = later_check_points(graph, belief->best);
    g_autofree int *distances = distances_to_tested(graph, points);
    double best = 0;
    *step = (BisectStep){.phase = PHASE_LATER};
    /* Newest first, since it is the last change that is sought. */
    for (int i = (int)points->len - 1; i >= 0; i--) {
        int index = g_array_index(points, int, i);
        ChangeEffect effect = later_check_effect_at(graph, belief, index);
        if (effect == CHANGE_EFFECT_UNDONE) {
            *step = (BisectStep){.phase = PHASE_LATER, .point = index, .undone = true};
            return true;
        }
        double priority = effect == CHANGE_EFFECT_UNKNOWN
                              ? priority_of(graph, belief, &graph->points[index], distances[i])
                              : 0;
        if (priority > best) {
            best = priority;
            step->point = index;
        }
    }
    const BisectPoint *point = &graph->points[step->point];
    step->runs = MAX(MAX((int64_t)(1 / belief->rate), all_runs(point) / 2), graph->min_runs);
    step->enough_hits = !graph->fix && !point->hits && !point->later_hits;
    step->optional = !must_check(point);
    return best > 0;
}

void later_check_move_older_end(BisectGraph *graph, int change, int undone_at)
{
    g_autofree bool *has_change = bisect_graph_descendants(graph, change);
    g_autofree bool *after = bisect_graph_descendants(graph, undone_at);
    g_autofree bool *before = bisect_graph_ancestors(graph, undone_at);
    double left = 0;
    for (int i = 0; i < graph->count; i++) {
        BisectPoint *point = &graph->points[i];
        point->excluded |= has_change[i] && !after[i];
        if (point->excluded)
            point->hits = point->passes = 0;
        if (point->excluded || before[i])
            point->prior = 0;
        left += point->prior;
    }
    graph->points[change].prior = left * fluke_chance;
    graph->last_undone = undone_at;
    *(graph->fix ? &graph->failing_end : &graph->passing_end) = undone_at;

    BisectPoint *end = &graph->points[undone_at];
    end->hits += end->later_hits;
    end->passes += end->later_passes;
    end->later_hits = end->later_passes = 0;
}
