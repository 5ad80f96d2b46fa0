/* The bisection method on seeded, made-up histories. A build costs 50 runs, and the method is not
 * told the rate. Usage: bisect [TRIALS] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/support/bisect_world.h"

#define HISTORY(...)                                                                               \
    {                                                                                              \
        .commits = 256, .build_cost = 50, .rate = __VA_ARGS__                                      \
    }

static const struct {
    const char *name;
    SimulatedHistory history;
    int trials_divisor; /* Slow rows run fewer trials. */
} rows[] = {
    {"30%", HISTORY(0.3), 1},
    {"5%", HISTORY(0.05), 1},
    {"1%", HISTORY(0.01), 1},
    {"certain", HISTORY(1), 1},
    {"certain, free builds", {.commits = 256, .build_cost = 0.1, .rate = 1}, 1},
    {"5%, merges", HISTORY(0.05, .merges = 0.3), 4},
    {"5%, 10% broken", HISTORY(0.05, .broken = 0.1), 4},
    {"5%, 1 in 8 prebuilt", HISTORY(0.05, .prebuilt = 8), 4},
    {"30%, up from 3%", HISTORY(0.3, .base_rate = 0.03), 4},
    {"30%, up from 10%", HISTORY(0.3, .base_rate = 0.1), 4},
    {"5%, up from 0.5%", HISTORY(0.05, .base_rate = 0.005), 4},
    {"uneven, 5 to 40%", HISTORY(0.4, .uneven = 8), 4},
    {"5%, good end is bad", HISTORY(0.05, .older = 100), 4},
    {"5%, no good end", HISTORY(0.05, .no_good_end = true), 4},
    {"5%, a fix", HISTORY(0.05, .fix = true), 4},
    {"5%, reverted", HISTORY(0.05, .undone = 40, .hinted = true), 4},
    {"5%, a fix, reverted", HISTORY(0.05, .undone = 40, .hinted = true, .fix = true), 4},
    {"5%, undone, no hint", HISTORY(0.05, .undone = 40), 4},
    {"30%, undone, cheap",
     {.commits = 256, .build_cost = 1, .rate = 0.3, .undone = 40, .cheap = 500},
     4},
    {"uneven, cheap", {.commits = 256, .build_cost = 1, .rate = 0.4, .uneven = 8, .cheap = 500}, 4},
};

static void measure(const char *name, const SimulatedHistory *history, int trials)
{
    double runs = 0, builds = 0, end_runs = 0, later_cost = 0, stated = 0;
    int named = 0, right = 0, most_builds = 0;
    for (int seed = 1; seed <= trials; seed++) {
        SimulationResult result = bisect_world_simulate(history, seed);
        int built = result.builds[PHASE_SEARCH] + result.builds[PHASE_CONFIRM];
        runs += (double)(result.runs[PHASE_SEARCH] + result.runs[PHASE_CONFIRM]) / trials;
        end_runs += (double)result.runs[PHASE_ENDS] / trials;
        later_cost +=
            (result.runs[PHASE_LATER] + history->build_cost * result.builds[PHASE_LATER]) / trials;
        builds += (double)built / trials;
        most_builds = MAX(most_builds, built);
        if (result.verdict == BISECT_FOUND) {
            named++;
            right += result.right;
            stated += result.confidence;
        }
    }
    printf("%-20s %6d %5.1f%% %5.1f%% %5.1f%% %6.0f %6.1f %4d %6.0f %11.0f %13.0f\n", name, trials,
           100.0 * named / trials, 100.0 * right / named, 100 * stated / named, runs, builds,
           most_builds, runs + history->build_cost * builds, end_runs, later_cost);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int trials = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000;
    puts("failure rate         trials  named  right stated   runs builds most   cost runs at ends "
         "later commits");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        measure(rows[i].name, &rows[i].history, MAX(trials / rows[i].trials_divisor, 1));

    clock_t started = clock();
    SimulationResult large = bisect_world_simulate(
        &(SimulatedHistory){.commits = 100000, .rate = 0.05, .build_cost = 50, .merges = 0.3}, 1);
    printf("100,000 commits with merges: %s, %.0f ms of CPU for each of %d steps\n",
           large.right ? "right" : "wrong",
           1e3 * (clock() - started) / CLOCKS_PER_SEC / large.steps, large.steps);
    return 0;
}
