/* Checks the numbers of TAP's test lines against its plan, the line "1..N". Several streams may
 * follow one another, each with a plan of its own at its start or its end. */
#pragma once

#include "jobs/results/cases.h"

typedef struct {
    Results *results; /* Gets the problems. */
    GArray *numbers;  /* uint64_t: those of the current stream's test lines. */
    bool has_plan;
    uint64_t planned;
    bool any_stream;
    bool cut_off; /* Some stream lacked its plan, or some of its tests. */
} TapPlan;

TapPlan tap_plan_new(Results *results);
void tap_plan_clear(TapPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TapPlan, tap_plan_clear)

void tap_plan_set(TapPlan *plan, uint64_t planned);
void tap_plan_add_test(TapPlan *plan, uint64_t number);

/* The number of a test line that gives none. */
uint64_t tap_plan_next(const TapPlan *plan);

/* Ends the current stream. Returns whether there has been one, and none was cut off. */
bool tap_plan_end(TapPlan *plan);
