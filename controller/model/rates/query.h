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
} RateQuery;

void rate_query_clear(RateQuery *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RateQuery, rate_query_clear)

/* The names that rate_query_set() takes, ending in NULL. */
extern const char *const rate_query_options[];

/* Sets one option, or adds to it. A bad value is ERROR_USAGE. It does not set the cluster, which
 * needs the store: rates_set_option() does. */
bool rate_query_set(RateQuery *query, const char *option, const char *value, GError **error);

/* Keeps the test of exactly this name. */
void rate_query_for_test(RateQuery *query, const char *test);

/* "2027-01-31", or a time ago such as "7d", as a moment. */
bool rates_parse_moment(const char *text, Micros *moment, GError **error);
