/* What one command's runs came to. Its calls are serialised by the caller. */
#pragma once

#include "controller/run/loop.h"

typedef struct {
    Farm *farm;
    Micros started; /* By clock_now(). */
    Micros ended;   /* 0 while it goes on. */
    int64_t runs;
    int64_t passed;
    int64_t failed;
    int64_t skipped;
    int64_t infra_errors;
    int64_t excused; /* Failures of quarantined tests; they are in `failed` too. */
    Micros cpu;
    GHashTable *clusters; /* The failures of each, by ClusterId. */
    GHashTable *untested; /* Each reason for which a run tested nothing, and where. */
    GArray *unannounced;  /* ClusterId */
} Summary;

Summary *summary_new(Farm *farm);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* True if the run showed a cluster for the first time in this summary. */
bool summary_add(Summary *summary, const Target *target, const RunCompletion *completion);

/* Announces clusters not yet announced, and shows the counts, followed by MORE unless it is NULL.
 */
void summary_show_progress(Summary *summary, const char *more);

/* Stops its clock, and makes the last announcements. */
void summary_end(Summary *summary);
Micros summary_elapsed(const Summary *summary);

/* {"runs", "passed", "failed", "skipped", "infra_errors", "clusters": [{"id", "title", "count"}],
 * "not_tested": [{"reason", "outcome", "runs", "cells"}], "seconds", "cpu_seconds"} */
json_t *summary_to_json(const Summary *summary, GError **error);
