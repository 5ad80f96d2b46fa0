/* What a bisection knows: a graph of points, what each would cost, and the outcomes so far. A point
 * is a commit, or a value of a knob. The method (belief.h, method.h) is a pure function of this, so
 * it can be simulated, and resumed from stored counts. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const int *parents; /* Each is less than the point's own index. */
    int parent_count;
    double prior; /* In proportion to its chance of being the change. */
    double cost;  /* Of getting it ready to run; 0 if it is. */
    bool untestable;
    int64_t hits;
    int64_t passes;
} Point;

typedef struct {
    Point *points;
    int count;
    bool fix;           /* The change ends the failure, instead of bringing it in. */
    int failing_end;    /* Said to fail. */
    int passing_end;    /* Said not to; -1 if none is known. */
    double run_cost;    /* Of one run that says something, with all workers at it. */
    int64_t least_runs; /* Fewer would leave workers idle. */
    int64_t patience;   /* The runs after which a failing end that has not failed is given up. */
    double confidence;  /* At which the search ends. */
    double spare;       /* What may still be spent after that, on making surer. */
} BisectGraph;

static inline int64_t point_runs(const Point *point)
{
    return point->hits + point->passes;
}

/* For each point, whether it is FROM or an ancestor of it. */
bool *bisect_graph_ancestors(const BisectGraph *graph, int from);

/* For each point, whether it is FROM or descends from it. */
bool *bisect_graph_descendants(const BisectGraph *graph, int from);

/* Sets every prior from the ends. The range between them is level. Beyond a passing end, or with
 * none, the chance falls with age, so that halving it steps back by growing distances. In a search
 * for a fix, a last point that descends from the passing end stands for "not fixed". */
void bisect_graph_set_priors(BisectGraph *graph);
