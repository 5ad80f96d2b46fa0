/* What the dashboard shows of one test, besides its rates. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/store.h"
#include "images/arch.h"

typedef struct {
    Arch arch;
    char *config;
    char *flavour;
    char *reason; /* As of the last time that it was tried. */
} UntestedCell;
DECLARE_STRUCT_TYPE(UntestedCell, untested_cell)

/* One case's results, over all of the test's cells. */
typedef struct {
    char *name;
    int64_t passed;
    int64_t failed;
    int64_t untested;
} CaseTotals;
DECLARE_STRUCT_TYPE(CaseTotals, case_totals)

typedef struct {
    char *name;
    bool quarantined;
    int64_t cells;
    GPtrArray *untested; /* UntestedCell */
    GPtrArray *cases;    /* CaseTotals, those that fail most first. */
} TestDetails;
DECLARE_STRUCT_TYPE(TestDetails, test_details)

/* ERROR_NOT_FOUND if there is no such test. */
TestDetails *store_test_details(Store *store, const char *test, GError **error);
