/* What is known about a cell, as the store sums it and the scheduler takes it. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* How much of the time spent on one commit still counts on the next. */
#define TIME_CARRY_OVER 0.25

typedef struct {
    const void *test; /* Cells of one test, or of one config, have the same pointer here. */
    const void *config;
    int lane; /* Below 32. Slots differ in which lanes they can run. */
    double weight;
    /* From earlier runs: */
    int64_t runs;
    int64_t passed;
    Micros wall;
    Micros spent;
    Micros last_run;
    int64_t memory;
    int discoveries; /* Clusters that were first seen here, lately. */
    bool wanted;     /* A rare cluster of its own lacks a core or a recipe. */
    void *data;
} CellStats;
