#pragma once

#include "base/json.h"

/* A report of controller/investigate/bisect/answer.h. */
void print_bisection(const json_t *report);

/* The reports that store_bisection_describe() added to DESCRIBED, if any, each under a heading. */
void print_bisections(const json_t *described);
