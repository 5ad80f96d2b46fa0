#pragma once

#include <stdbool.h>

#include "base/json.h"

/* What cluster_report() made. Unless ALL is set, long stacks and lists are cut short. */
void print_cluster(const json_t *cluster, bool all);

/* A JSON list of strings, joined by SEPARATOR. */
char *print_join(const json_t *strings, const char *separator);
