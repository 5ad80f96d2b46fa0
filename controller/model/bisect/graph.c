#include "controller/model/bisect/graph.h"

#include <math.h>

/* The prior chance that the end which is said to pass has the bug after all. */
static const double wrong_end_chance = 0.02;

/* The prior chance that no commit is the change: the first one has the bug already or, in a search
 * for a fix, the last one has it still. */
static const double no_change_chance = 0.1;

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

/* Divides the prior TOTAL among FROM and its ancestors, less to each older one. About three
 * quarters of it goes to the newest 120. */
static void spread_by_age(BisectGraph *graph, int from, double total)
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
            graph->points[i].prior *= total * (1 - no_change_chance) / sum;
    graph->points[oldest].prior += total * no_change_chance;
}

void bisect_graph_set_priors(BisectGraph *graph)
{
    int old_end = bisect_graph_older_end(graph);
    int new_end = bisect_graph_newer_end(graph);
    for (int i = 0; i < graph->count; i++)
        graph->points[i].prior = 0;
    if (old_end < 0) {
        spread_by_age(graph, new_end, 1);
        return;
    }
    g_autofree bool *before = bisect_graph_ancestors(graph, old_end);
    g_autofree bool *within = bisect_graph_ancestors(graph, new_end);
    double between_ends = 0;
    for (int i = 0; i < graph->count; i++)
        between_ends += graph->points[i].prior = within[i] && !before[i];
    if (graph->fix)
        graph->points[graph->count - 1].prior = MAX(between_ends, 1) * no_change_chance;
    else
        spread_by_age(graph, old_end, MAX(between_ends, 1) * wrong_end_chance);
}
