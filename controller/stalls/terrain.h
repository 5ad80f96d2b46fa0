/* What every strategy makes its plan from. */
#pragma once

#include "base/clock.h"
#include "controller/stalls/script.h"

enum {
    LONG_RUN = SECOND / 2 /* Of processor time. */
};

typedef struct {
    Profile *profile; /* The sites that are chosen are counted as tried. */
    Random *random;
    Micros cpu;      /* Of an ordinary run. */
    Micros work;     /* Its instructions, as a plan counts them. */
    Micros duration; /* By the guest's clock. */
    Micros sleep;    /* The usual length of its sleeps; 0 if it has none. */
    double skipped;  /* Roughly the share of busy sites' visits before the plan's start. */
    uint16_t scope;  /* The flags that a site needs to be started from. Some have them. */
} Terrain;
