#pragma once

#include "controller/search/forecast.h"

void print_forecast(const Forecast *forecast);
