/* What the dashboard lists. Each reads a bounded number of rows. */
#pragma once

#include "base/clock.h"
#include "base/hash.h"
#include "controller/store/store.h"

enum {
    VIEW_PAGE_SIZE = 50,
};

/* {"name", "quarantined", "untested": [], "cases": []}. ERROR_NOT_FOUND if unknown. */
json_t *store_view_test(Store *store, const char *test, GError **error);
