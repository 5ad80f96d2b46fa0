#pragma once

#include "base/json.h"

/* Prints what forecast_make() gave. */
void print_forecast(const json_t *forecast);
