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
/* POINT, which is at SITE, moved to the next instruction. */
PlanPoint plan_point_after_site(const ProfileSite *site, PlanPoint point);
/* When its thread went on; after all others if it never did. */
uint32_t event_departure(const StallEvent *event);

typedef struct {
    PlanPoint point;
    StallEvent event;
    bool pin; /* Not needed, but keeps another thread from coming too early. */
} Hold;

typedef struct {
    PlanHeader header;
    GArray *holds; /* Hold, in the order in which they end. */
    bool by_rule;  /* Each is a point under its own rule, not one visit to it. */
} Script;

/* Every hold that was made. */
Script *script_of_holds(const SteeredRun *run);
/* With a hold for each watched visit too, for a failure that owed something to chance. */
Script *script_of_events(const SteeredRun *run);
/* The rule of every point that held a thread, for a program that never runs the same way twice. */
Script *script_of_rules(const SteeredRun *run);

Script *script_copy(const Script *script);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

/* Only the holds at which one thread gave way to another. The rest merely happened in between. */
Script *script_switches(const Script *script);
Script *script_without(const Script *script, guint start, guint count);

/* With a pin for each thread that got in during a hold in TAKE, which is a run of SCRIPT. */
Script *script_pinned(const Script *script, const SteeredRun *run, const Profile *profile);

/* Waits longer, and by rule more often. */
Script *script_firmer(const Script *script);

StallPlan *script_plan(const Script *script);
