/* What the plugin saw and did in one run. */
#pragma once

#include <glib.h>

#include "workers/stalls/conflict_log.h"
#include "workers/stalls/scout_format.h"

typedef struct {
    TraceSummary summary;
    GArray *checkpoints; /* RunCheckpoint */
    GArray *modules;     /* StallModule: every file that code ran from. */
    GArray *events;      /* StallEvent, by arrival. Their points are the plan's. */
    GArray *candidates;  /* DelayCandidate, from a survey. */
    /* From a run that learned: */
    GArray *sites;   /* StallSite, by rising place. */
    GArray *touches; /* StallTouch, by object and then site. */
    ConflictLog log; /* From a run with PLAN_CONFLICTS. */
    /* From a scout: */
    ScoutReport scout;
    GArray *tried; /* uint32_t */
} StallTrace;

StallTrace *stall_trace_new(void);
void stall_trace_free(StallTrace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StallTrace, stall_trace_free)

/* Makes a trace of the board's raw tables: drops what a killed or wild guest left half written,
 * joins the sites of each instruction, and leaves out most of those that share nothing. */
void stall_trace_tidy(StallTrace *trace, uint32_t points);

/* Whether two runs differ. If so, they were the same for at least *AFTER instructions. */
bool stall_trace_divergence(const StallTrace *a, const StallTrace *b, uint64_t *after);

GBytes *stall_trace_encode(const StallTrace *trace);

/* For a plan with POINTS points. Checks every index; NULL if BYTES is NULL or damaged. */
StallTrace *stall_trace_decode(GBytes *bytes, uint32_t points);
