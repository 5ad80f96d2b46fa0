#include "controller/model/bisect/graph.h"

#include <math.h>

/* How often the passing end is wrong, or the failure was there in the first commit. */
static const double wrong_end = 0.02;
static const double always_there = 0.1;

bool *bisect_graph_ancestors(const BisectGraph *graph, int from)
{
    bool *marked = g_new0(bool, graph->count);
    marked[from] = true;
    for (int i = from; i >= 0; i--)
        for (int p = 0; marked[i] && p < graph->points[i].parent_count; p++)
            marked[graph->points[i].parents[p]] = true;
    return marked;
}

bool *bisect_graph_descendants(const BisectGraph *graph, int from)
{
    bool *marked = g_new0(bool, graph->count);
    marked[from] = true;
    for (int i = from; i < graph->count; i++)
        for (int p = 0; p < graph->points[i].parent_count; p++)
            marked[i] |= marked[graph->points[i].parents[p]];
    return marked;
}

/* Divides MASS among FROM and its ancestors. Three quarters of it lie within the first 120. */
static void spread_by_age(BisectGraph *graph, int from, double mass)
{
    g_autofree bool *older = bisect_graph_ancestors(graph, from);
    double sum = 0;
    int oldest = from;
    for (int i = from, age = 0; i >= 0; i--) {
        if (older[i]) {
            sum += graph->points[i].prior = pow(8 + age++, -1.5);
            oldest = i;
        }
    }
    for (int i = 0; i <= from; i++)
        if (older[i])
            graph->points[i].prior *= mass * (1 - always_there) / sum;
    graph->points[oldest].prior += mass * always_there;
}

void bisect_graph_set_priors(BisectGraph *graph)
{
    int old_end = graph->fix ? graph->failing_end : graph->passing_end;
    int new_end = graph->fix ? graph->passing_end : graph->failing_end;
    for (int i = 0; i < graph->count; i++)
        graph->points[i].prior = 0;
    if (old_end < 0) {
        spread_by_age(graph, new_end, 1);
        return;
    }
    g_autofree bool *before = bisect_graph_ancestors(graph, old_end);
    g_autofree bool *within = bisect_graph_ancestors(graph, new_end);
    double range = 0;
    for (int i = 0; i < graph->count; i++)
        range += graph->points[i].prior = within[i] && !before[i];
    if (graph->fix)
        graph->points[graph->count - 1].prior = MAX(range, 1) * always_there;
    else
        spread_by_age(graph, old_end, MAX(range, 1) * wrong_end);
}
