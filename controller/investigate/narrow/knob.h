/* Bisects a number in a test's environment or arguments, by the method that bisects commits. */
#pragma once

#include "base/struct_type.h"
#include "controller/run/trials.h"

typedef struct {
    /* NAME=value, or an option that starts with a dash. It holds {n} for a threshold, or {lo} and
     * {hi} for a range; {n:x} and the like are in hexadecimal. */
    const char *pattern;
    int64_t from; /* The end at which the failure is thought not to come. It may be the greater. */
    int64_t to;
} Knob;

/* RANGE is FROM..TO. ERROR_USAGE if either is malformed. */
bool knob_parse(const char *pattern, const char *range, Knob *knob, GError **error);

typedef struct {
    Farm *farm;
    Target *target;
    ClusterId cluster;
    bool steered;
    bool certain;        /* Every run fails without the knob. */
    double runs_per_hit; /* Without the knob. */
    Micros deadline;     /* By clock_now(); 0 for none. */
} KnobContext;

typedef struct {
    char *setting; /* The pattern, filled in so that it fails; NULL if no value was found. */
    int64_t value; /* The first at which it fails, if `setting` is set. */
    double confidence;
    char *summary;
} KnobResult;
DECLARE_STRUCT_TYPE(KnobResult, knob_result)

/* Tries the two ends of the range. Sets REJECTION if there is nothing to search for between them.
 */
bool knob_check(const Knob *knob, const KnobContext *context, KnobResult **rejection,
                Cancel *cancel, GError **error);

KnobResult *knob_search(const Knob *knob, const KnobContext *context, Cancel *cancel,
                        GError **error);
