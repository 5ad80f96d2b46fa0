/* The section of `farm show` on stalls. */
#pragma once

#include "base/json.h"

/* CLUSTER has what store_recipe_describe() adds, and its "id". */
void print_recipe(const json_t *cluster);
