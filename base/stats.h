/* Statistics of things that happen in some runs and not in others. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    double rate; /* 0 without runs. */
    double low;
    double high;
} Interval;

/* HITS over RUNS, with Wilson's 95% interval. */
Interval stats_interval(int64_t hits, int64_t runs);

/* Two sets of runs ("sides") that differ in one thing only, such as one test and config on arm32
 * and on x86-64. Hits are the runs in which the event happened. */
typedef struct {
    int64_t hits;
    int64_t runs;
    int64_t other_hits;
    int64_t other_runs;
} ContingencyTable;

typedef struct {
    ContingencyTable sum; /* Of the tables that have runs on both sides. No others count. */
    double expected;      /* The hits that the first side would have at the other's rates. */
    double ratio; /* Mantel and Haenszel's, first side to other. Infinite if only it has hits. */
} Comparison;

Comparison stats_compare(const ContingencyTable *tables, size_t count);

/* The log of a one-sided p-value: the chance that the first side would have this many hits or more
 * if both sides had the same rate, given each table's total. Exact for few hits, and an upper
 * bound for many. */
double stats_log_chance(const ContingencyTable *tables, size_t count);

/* The log of the number of ways to choose K of N. */
double stats_log_choose(int64_t n, int64_t k);

/* Returned by value, so that it can stand in an argument list. */
typedef struct {
    char text[48];
} StatsText;

StatsText stats_percent(double rate);              /* "0.042%", "13%" */
StatsText stats_range(int64_t hits, int64_t runs); /* "0.8–2.1%" */
StatsText stats_ratio(double ratio);               /* "2.4x", "31x" */

/* PROBABILITY as a percentage, rounded down to a tenth and never 100, since nothing is certain. */
double stats_confidence_percent(double probability);
