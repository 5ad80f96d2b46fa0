/* What a night came to: the report, as JSON and in the forms that are made from that.
 *
 *     {"project", "since", "until", "headline", "runs", "passed", "failed", "skipped",
 * "infra_errors", "new", "worse", "culprits", "gone", "known": [{"news", "id", "title", "text"}],
 *      "quarantine": [{"test", "fit", "text"}], "untested": [{"reason", "count", "cells"}],
 *      "flagged_workers": [{"worker", "since", "reason"}]} */
#pragma once

#include "base/clock.h"
#include "controller/store/store.h"

enum {
    NIGHT_LAST_RUN = -1, /* For SINCE. */
    NIGHT_LISTED = 25,   /* How many clusters of one section are shown to people. */
};

/* The lists of clusters, in the order to show them; ended by a NULL key. */
typedef struct {
    const char *key;
    const char *title;
} NightSection;
extern const NightSection night_sections[];

/* Of all since SINCE. PROJECT may be NULL. */
json_t *night_report_read(Store *store, const char *project, Micros since, GError **error);

/* Which failures make a night a failed one. Each takes in those before it. Ignored clusters,
 * quarantined tests and flagged workers never do. */
typedef enum {
    FAIL_ON_NEVER,
    FAIL_ON_NEW,
    FAIL_ON_WORSE,
    FAIL_ON_ANY,
} FailOn;

bool fail_on_parse(const char *text, FailOn *fail_on, GError **error);

/* The items of DIGEST that do, as an object by cluster id. */
json_t *night_report_offenders(const json_t *digest, FailOn fail_on);

/* "1,200 runs from 2027-01-30 22:00 to 2027-01-31 06:00 UTC: 1,190 passed, 10 failed" */
char *night_report_totals(const json_t *digest);

char *night_report_text(const json_t *digest);
char *night_report_markdown(const json_t *digest);

/* A case for each test. */
char *night_report_junit(Store *store, const json_t *digest, FailOn fail_on, GError **error);
