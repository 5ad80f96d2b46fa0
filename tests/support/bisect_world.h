/* Made-up histories with a known change, for driving the real bisection method. */
#pragma once

#include "base/random.h"
#include "controller/model/bisect/method.h"

typedef struct {
    int commits; /* Between the ends. */
    double rate;
    double base_rate;  /* On the other side. */
    double build_cost; /* In runs. */
    double cheap;      /* What checking the commits after the answer may always cost. */
    double merges;     /* The share of commits that start a side branch. */
    double broken;     /* The share of commits that do not build. */
    double uneven;     /* A commit's rate is up to this many times less; 0 for steady. */
    int older;         /* Commits before the old end, among which the change then lies. */
    int prebuilt;      /* Every so many commits has a build already; 0 for none. */
    int undone;        /* The change is undone for up to this many commits, and then made again. */
    bool hinted;       /* The history shows which commit undid it. */
    bool no_good_end;
    bool fix;
} SimulatedHistory;

typedef struct {
    BisectVerdict verdict;
    bool right;
    double confidence;
    double true_change_probability; /* At the end. */
    int64_t runs[PHASE_COUNT];
    int builds[PHASE_COUNT];
    int steps;
} SimulationResult;

SimulationResult bisect_world_simulate(const SimulatedHistory *history, uint64_t seed);
