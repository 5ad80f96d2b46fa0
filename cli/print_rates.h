#pragma once

#include "base/json.h"

/* Tables of ROWS, one of plain runs and one of those with stalls, each of at most LIMIT rows. BY
 * has the names of the members that tell rows apart. */
void print_rate_rows(const json_t *rows, const char *const *by, size_t limit);

/* The section of `farm show` for what rates_describe() put in CLUSTER. */
void print_cluster_rates(const json_t *cluster);
