/* A stall plan: all that the plugin needs for one run. */
#pragma once

#include <glib.h>

#include "workers/stalls/format.h"

typedef struct {
    PlanHeader header; /* Its counts are filled in by stall_plan_encode(). */
    GArray *points;    /* PlanPoint */
    GArray *steps;     /* PlanStep */
    GArray *tried;     /* uint32_t */
} StallPlan;

StallPlan *stall_plan_new(void);
StallPlan *stall_plan_copy(const StallPlan *plan);
void stall_plan_free(StallPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StallPlan, stall_plan_free)

/* Points may be added in any order. Where two have one place, the later one stands. */
void stall_plan_add(StallPlan *plan, PlanPoint point);

/* Adds STEP, at POINT, which it watches. */
void stall_plan_add_step(StallPlan *plan, PlanPoint point, PlanStep step);

/* Adds points that watch PLACES, but leaves those that PLAN has. */
void stall_plan_watch(StallPlan *plan, const Place *places, guint count);

/* For a header: one that no file is newer than, and that other runs are unlikely to have had. */
uint32_t stall_plan_random_date(void);

Place stall_plan_place(const StallPlan *plan, uint32_t point);

/* Also puts PLAN's points in order, and drops those past MAX_POINTS that no step is at. */
GBytes *stall_plan_encode(StallPlan *plan);

/* Also reads the plans of format 1. Checks every field, so BYTES may come from anywhere. */
StallPlan *stall_plan_decode(GBytes *bytes, GError **error);
