/* Tells a failure that stalls bring on from one that comes by chance, such as an assert on the
 * clock or on random bytes. Shrinking tries so many scripts that one soon seems to work for the
 * second kind too, so the answer rests on fresh runs alone. */
#pragma once

#include "controller/investigate/checker.h"

typedef struct {
    bool stalls_matter; /* The script may be kept as the recipe. */
    bool not_a_race;    /* It comes and goes even when threads run one at a time. */
    int plain_hits;
    int plain_runs;
} ChanceResult;

/* SCRIPT is the best that shrinking found; NULL if it found none. STALLED_RATE is how often the
 * failure has come under stalls so far, which says how many plain runs it takes to compare. */
ChanceResult chance_judge(Checker *checker, const Script *script, double stalled_rate);

/* For a failure that has come in several plain runs in a row: whether that was only because they
 * all read the same second from the clock. */
bool chance_ends_with_the_second(Checker *checker);
