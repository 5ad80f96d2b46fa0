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

/* How strongly the history suggests that the change was undone at a point (see later_check.h). */
typedef enum {
    HINT_NONE,
    HINT_WEAK,   /* It edits the same files, or comes just before a revert of something else. */
    HINT_STRONG, /* It reverts the change, or comes just before a commit that repeats it. */
} UndoHint;

typedef struct {
    const int *parents; /* Each is less than the point's own index. */
    int parent_count;
    double prior; /* Its chance of being the change, before any run; on any scale. */
    double cost;  /* Of building or checking it out; 0 if that is done. */
    bool untestable;
    int64_t hits;
    int64_t passes;

    UndoHint hint;
    bool excluded; /* It has an earlier change that was later undone, so its runs would mislead. */
    int64_t later_hits; /* In PHASE_LATER. They are not part of `hits` and `passes`. */
    int64_t later_passes;
} BisectPoint;

/* The costs that decide how many of the commits after the answer are checked. */
typedef struct {
    bool enabled;
    bool doubted;  /* Reverting the answer on the newer end did not confirm it. */
    double cheap;  /* This much may always be spent. */
    double search; /* What has been spent on all else. */
    double spent;
} LaterCheckBudget;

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
    LaterCheckBudget later_budget;
    int last_undone; /* The newest point at which a change was found undone; 0 for none. */
} BisectGraph;

/* -1 if none is known. */
static inline int bisect_graph_older_end(const BisectGraph *graph)
{
    return graph->fix ? graph->failing_end : graph->passing_end;
}

static inline int bisect_graph_newer_end(const BisectGraph *graph)
{
    return graph->fix ? graph->passing_end : graph->failing_end;
}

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
