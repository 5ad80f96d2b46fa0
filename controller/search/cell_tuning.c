#include "controller/search/cell_tuning.h"

#include <math.h>

enum {
    HEADROOM = 3,          /* The timeout is at least this many times the longest pass... */
    MOST_EXTENSION = 1000, /* ...but no more than this many times the default. */
    GRACE = 4, /* Until the cell first hangs, a run that is still computing gets this many more
                  timeouts. */
    HUNT_PLAIN_ONE_IN = 10, /* Of the time. */
    COLD_ONE_IN = 16,
    COLD_ONE_IN_IF_SUSPECT = 2,
};
/* If warm and cold runs fail at the same rate, a G-test exceeds this once in 100,000 times. */
static const double significant_g = 19.5;

CellTuning cell_tuning_from(const CellHistory *history)
{
    return (CellTuning){.longest_pass = history->longest_pass,
                        .has_hung = history->has_hung,
                        .cold = history->cold};
}

/* It counts the plain runs that are under way too, at the estimate. */
static bool can_afford_plain_run(const CellTuning *tuning)
{
    Micros plain = tuning->plain_time +
                   (tuning->plain_runs - tuning->plain_ended + 1) * tuning->plain_estimate;
    return tuning->stalled_time > 0 && plain * HUNT_PLAIN_ONE_IN <= plain + tuning->stalled_time;
}

bool cell_tuning_wants_stalls(CellTuning *tuning, double share, bool hunt)
{
    if (!hunt && !tuning->plain_runs)
        return false;
    if (hunt && !can_afford_plain_run(tuning))
        return true;
    tuning->stall_credit += (float)share;
    if (tuning->stall_credit < 0.5F)
        return false;
    tuning->stall_credit--;
    return true;
}

static Micros extended(const CellTuning *tuning, Micros timeout)
{
    return CLAMP(tuning->longest_pass * HEADROOM, timeout, timeout * MOST_EXTENSION);
}

Micros cell_tuning_timeout_to_announce(CellTuning *tuning, Micros timeout)
{
    Micros now = extended(tuning, timeout);
    if (now == timeout || now < 2 * tuning->announced_timeout)
        return 0;
    return tuning->announced_timeout = now;
}

void cell_tuning_apply(CellTuning *tuning, RunSpec *spec, bool extend_timeout)
{
    if (extend_timeout) {
        spec->timeout = extended(tuning, spec->timeout);
        spec->grace = tuning->has_hung ? 0 : spec->timeout * GRACE;
    }
    bool only_one_fails = (tuning->counts[0].failed > 0) != (tuning->counts[1].failed > 0);
    bool starts_cold =
        !spec->stalls &&
        ++tuning->plain_runs % (only_one_fails ? COLD_ONE_IN_IF_SUSPECT : COLD_ONE_IN) == 0;
    spec->may_warm &= !tuning->cold && !starts_cold;
}

static double log_likelihood(double failed, double runs)
{
    double passed = runs - failed;
    return (failed ? failed * log(failed / runs) : 0) + (passed ? passed * log(passed / runs) : 0);
}

static bool disagree(FailureCount a, FailureCount b)
{
    return 2 * (log_likelihood(a.failed, a.runs) + log_likelihood(b.failed, b.runs) -
                log_likelihood(a.failed + b.failed, a.runs + b.runs)) >
           significant_g;
}

static void count_time(CellTuning *tuning, const RunSpec *spec, const RunResult *result)
{
    Micros time = MAX(result->wall, result->cpu);

    if (!spec->stalls) {
        tuning->plain_ended++;
        tuning->plain_time += time;
        tuning->plain_estimate = time;
        return;
    }
    tuning->stalled_time += time;
    if (!tuning->plain_ended)
        tuning->plain_estimate = MAX(tuning->plain_estimate, time);
}

bool cell_tuning_learn(CellTuning *tuning, const RunSpec *spec, const RunResult *result)
{
    count_time(tuning, spec, result);
    tuning->has_hung |= result->outcome == OUTCOME_HANG;
    if (spec->stalls || !outcome_tested(result->outcome))
        return false;
    if (result->outcome == OUTCOME_PASS)
        tuning->longest_pass = MAX(tuning->longest_pass, result->wall);

    tuning->counts[result->warm].runs++;
    tuning->counts[result->warm].failed += outcome_is_failure(result->outcome);
    if (tuning->cold || !disagree(tuning->counts[0], tuning->counts[1]))
        return false;
    tuning->cold = true;
    return true;
}
