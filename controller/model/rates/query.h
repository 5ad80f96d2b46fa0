/* A question about rates, as options or a URL put it. */
#pragma once

#include "base/clock.h"
#include "controller/store/store.h"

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

const char *dimension_name(Dimension dimension);

typedef struct {
    unsigned by; /* A bit for each Dimension. */
    /* What each must be, or NULL: globs for tests, the starts of shas, and otherwise names. Days
     * are filtered by the next two. */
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

/* Sets one option, or adds to it. A bad value is ERROR_USAGE. */
bool rate_query_set(RateQuery *query, Store *store, const char *option, const char *value,
                    GError **error);

/* Keeps the test of exactly this name. */
void rate_query_for_test(RateQuery *query, const char *test);

/* "2027-01-31", or a time ago such as "7d", as a moment. */
bool rates_parse_moment(const char *text, Micros *moment, GError **error);
