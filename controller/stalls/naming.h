/* Between a plan's places and the source: for people to read, and so that a recipe can find its
 * places again in another commit or on another architecture. These are slow. */
#pragma once

#include "controller/stalls/aim.h"
#include "controller/stalls/script.h"

typedef struct {
    const Job *job;
    const Profile *profile;
    GArray *modules; /* StallModule */
    Cancel *cancel;
} Naming;

/* Whether FRAME, in the file MODULE, is a line of the program's own source. */
bool naming_is_own(const Frame *frame, const char *module);

/* An object for each of POINTS (PlanPoint): "module", "offset", "symbol", "symbol_offset",
 * "function", "file" and "line" as far as they are known, or else "moment"; and "when". "own" is
 * true for a line of the program's own source. */
json_t *naming_points(const Naming *naming, GArray *points);

/* The same for SCRIPT's holds, with each one's "thread" and "visit". */
json_t *naming_script(const Naming *naming, const Script *script);

typedef enum {
    CARRIED_NOT,     /* A place is gone. */
    CARRIED_ROUGHLY, /* To the likeliest site in the same function. */
    CARRIED_SURELY,  /* To the same instructions. */
} Carried;

/* Moves PLAN's stalls to this build. STALLS is what naming_script() gave for it. */
Carried naming_carry(const Naming *naming, const json_t *stalls, StallPlan *plan);
