/* Asks yes-or-no questions about one cluster on one target, such as "do these stalls bring it on?".
 * Each is answered by trials that all use the same seed. */
#pragma once

#include "controller/run/trials.h"
#include "controller/stalls/explorer.h"
#include "controller/stalls/script.h"

typedef struct {
    Farm *farm;
    Cancel *cancel;
    TrialSpec
        trials; /* Its planner and its limits on hits, misses and time are set for each check. */
    uint64_t seed;
    Explorer *explorer;
    Micros deadline; /* By clock_now(); 0 for none. Nothing runs after it. */
    GError *error;   /* The first, which the caller frees. Nothing runs after it either. */
} Checker;

/* Does the cluster show `enough_hits` times before `enough_misses` runs have missed it? */
typedef struct {
    int enough_hits;
    int enough_misses;
    bool varies_date;    /* Each run gets its own clock readings, random bytes and addresses. */
    bool watch_progress; /* Runs of a script also log when threads wait and end. */

    int hits;
    int misses;
    SteeredRun *last_hit; /* NULL if there was none, or it had no stalls. */
} Check;

void check_clear(Check *check);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Check, check_clear)

/* False once the deadline has passed or there has been an error. */
bool checker_has_time(const Checker *checker);

/* These fill in CHECK and give its answer: for plain runs, for runs that the explorer plans, and
 * for runs with SCRIPT's stalls. */
bool checker_run_plain(Checker *checker, Check *check);
bool checker_run_search(Checker *checker, Check *check);
bool checker_run_script(Checker *checker, const Script *script, Check *check);

/* Has the explorer learn from one run. */
void checker_learn(Checker *checker);

/* Whether a run of checker_run_script() read the clock. */
bool checker_saw_clock_read(const SteeredRun *steered);
