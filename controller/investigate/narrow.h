/* What a cluster depends on, on the commit where it was seen: whether it is certain or flaky, which
 * stress settings matter, and at which value of a numeric knob it starts. */
#pragma once

#include "controller/investigate/knob.h"

typedef struct {
    Micros budget;    /* 0 for no limit. */
    const Knob *knob; /* May be NULL. */
} NarrowOptions;

/* {"cluster", "cell", "kind": "certain", "flaky" or "not-reproduced", "hits", "runs", "stalls",
 *  "settings": [{"setting", "effect": "needed", "helps", "none" or "unknown", "hits", "runs"}],
 *  "knob": see knob_search()} */
json_t *narrow_cluster(Farm *farm, ClusterId cluster, const NarrowOptions *options, Cancel *cancel,
                       GError **error);
