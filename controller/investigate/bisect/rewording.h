/* Recognises a cluster on a commit that words its assert, or names its function, differently. */
#pragma once

#include "controller/run/target.h"

typedef struct {
    ClusterId cluster; /* 0 if there is none. */
    int64_t runs;
} Rewording;

/* Looks among the failures of TARGET, on the commit SHA, since the wall-clock time SINCE. */
bool rewording_find(Farm *farm, const StoredFailure *ours, const Target *target, const char *sha,
                    Micros since, Rewording *found, GError **error);
