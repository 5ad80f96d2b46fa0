/* Which runs to count and how to group them, as the options of `farm rates` or a URL say. */
#pragma once

#include "base/clock.h"
#include "controller/model/ids.h"

typedef enum {
    BY_DAY,
    BY_COMMIT,
    BY_TEST,
    BY_ARCH,
    BY_CONFIG,
    BY_FLAVOUR,
    BY_WORKER,
    BY_COUNT,
} Dimension;

/* The dimensions that make up a cell. */
#define BY_CELL_BITS (1U << BY_TEST | 1U << BY_ARCH | 1U << BY_CONFIG | 1U << BY_FLAVOUR)

/* Visits each Dimension that has a bit in BITS. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_dimension(dimension, bits)                                                            \
    for (Dimension dimension = 0; dimension < BY_COUNT; dimension++)                               \
        if ((bits)&1U << dimension)
// NOLINTEND(bugprone-macro-parentheses)

const char *dimension_name(Dimension dimension);

enum {
    /* A cluster's rates are over the tests in which it has failed most, at most this many. */
    RATES_CLUSTER_TESTS = 25
};

/* The order of rows. */
typedef enum {
    ORDER_USUAL, /* The latest days and commits first, and otherwise by rate. */
    ORDER_RATE,  /* By the interval's lower bound, so 1 of 2 comes after 300 of 1,000. */
    ORDER_FAILED,
    ORDER_RUNS,
    ORDER_NAME,
} RateOrder;

typedef struct {
    unsigned by; /* A bit for each Dimension. */
    /* The values to keep, or NULL for all: globs for tests, prefixes for commits' shas, and
     * otherwise names. Days are filtered by first_day and last_day instead. */
    GPtrArray *filters[BY_COUNT];
    int first_day; /* 0 for no bound. */
    int last_day;
    bool exact_test;   /* The test filter has a name, not a glob. */
    CommitId commit;   /* If set, only this one. */
    ClusterId cluster; /* If set, only its failures count, and only the runs of its tests. */
    int64_t limit;     /* Of rows with stalls, and of rows without. 0 for none. */
    int64_t offset;    /* How many of each are skipped first. Only with a limit. */
    RateOrder order;
} RateQuery;

void rate_query_clear(RateQuery *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RateQuery, rate_query_clear)

/* The names that rate_query_set() takes, ending in NULL. */
extern const char *const rate_query_options[];

/* Sets one option, or adds to it. A bad value is ERROR_USAGE. It does not set the cluster, which
 * needs the store: rates_set_option() does. */
bool rate_query_set(RateQuery *query, const char *option, const char *value, GError **error);

/* Keeps the test of exactly this name, in place of any others. */
void rate_query_for_test(RateQuery *query, const char *test);

/* "2027-01-31", or a time ago such as "7d", as a moment. */
bool rates_parse_moment(const char *text, Micros *moment, GError **error);
