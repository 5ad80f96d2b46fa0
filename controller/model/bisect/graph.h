/* What a bisection knows: a graph of points, the cost of testing each, and the outcomes so far. A
 * point is a commit, or a value of a knob. The "change" is the point that is sought. A "hit" is a
 * run that shows the failure.
 *
 * The method (belief.h, method.h) is a pure function of this graph, so it can be simulated, and
 * resumed from stored counts. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const int *parents; /* Each is less than the point's own index. */
    int parent_count;
    double prior; /* Its chance of being the change, before any run; on any scale. */
    double cost;  /* Of building or checking it out; 0 if that is done. */
    bool untestable;
    int64_t hits;
    int64_t passes;
} BisectPoint;

typedef struct {
    BisectPoint *points;
    int count;
    bool fix;                      /* The change ends the failure, instead of bringing it in. */
    int failing_end;               /* The point that is said to fail. */
    int passing_end;               /* The one said to pass; -1 if none is known. */
    double run_cost;               /* Of one hit or pass, with all workers busy. */
    int64_t min_runs;              /* In a step. Fewer would leave workers idle. */
    int64_t max_runs_to_reproduce; /* The failing end is given at most this many. */
    double confidence;             /* The probability at which the search ends. */
    double confirm_budget;         /* The cost that may still go on raising it further. */
} BisectGraph;

static inline int64_t point_runs(const BisectPoint *point)
{
    return point->hits + point->passes;
}

/* For each point, whether it is FROM or an ancestor of it. */
bool *bisect_graph_ancestors(const BisectGraph *graph, int from);

/* For each point, whether it is FROM or descends from it. */
bool *bisect_graph_descendants(const BisectGraph *graph, int from);

/* Sets every point's prior from the ends. Points between the ends are equally likely. Before the
 * passing end, or if there is none, older points are less likely, so the search steps back by
 * growing distances. In a search for a fix, an extra last point stands for "not fixed". */
void bisect_graph_set_priors(BisectGraph *graph);
