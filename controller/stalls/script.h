/* A run's holds as a list that can be cut down and run again. */
#pragma once

#include "controller/stalls/profile.h"
#include "jobs/run.h"
#include "workers/stalls/plan.h"

/* A run under stalls, decoded. */
typedef struct {
    uint64_t seed;
    StallPlan *plan;
    StallTrace *trace;
} SteeredRun;

/* NULL if the run had no stalls, or left no trace. */
SteeredRun *steered_run_new(const RunSpec *spec, GBytes *trace);
void steered_run_free(SteeredRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SteeredRun, steered_run_free)

PlanPoint steered_run_point(const SteeredRun *run, const StallEvent *event);
guint steered_run_holds(const SteeredRun *run);
/* Whether a timer or a timeout expired, or the clock jumped, during any hold. */
bool steered_run_was_overtaken(const SteeredRun *run);
/* POINT, which is at SITE, moved to the next instruction. */
PlanPoint plan_point_after_site(const ProfileSite *site, PlanPoint point);
/* When its thread went on; after all others if it never did. */
uint32_t event_departure(const StallEvent *event);

typedef struct {
    PlanPoint point;
    StallEvent event;
    uint32_t next; /* These two are its step's, if it had one. */
    uint32_t share;
} Hold;

typedef struct {
    PlanHeader header;
    GArray *holds; /* Hold, in the order in which they end. */
    bool by_rule;  /* Each is a point under its own rule, not one visit to it. */
} Script;

/* Every hold that was made. */
Script *script_of_holds(const SteeredRun *run);
/* The rule of every point that held a thread. */
Script *script_of_rules(const SteeredRun *run);

Script *script_copy(const Script *script);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

/* Only the holds at which one thread gave way to another. The rest merely happened in between. */
Script *script_switches(const Script *script);
Script *script_without(const Script *script, guint start, guint count);

StallPlan *script_plan(const Script *script);
