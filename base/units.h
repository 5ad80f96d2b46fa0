/* Times and sizes as people type and read them. Errors are ERROR_USAGE. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

#define KIB ((int64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* "30s", "1.5 h", "1h30m", "2 minutes"; a bare number is seconds. */
bool units_parse_time(const char *text, Micros *time, GError **error);

/* "64k", "2 GiB", "1.5GB", all powers of 1024; a bare number is bytes. */
bool units_parse_size(const char *text, int64_t *bytes, GError **error);

/* Returned by value, so that units_time(t).text can stand in an argument list. */
typedef struct {
    char text[32];
} UnitText;

UnitText units_time(Micros time);
UnitText units_size(int64_t bytes);
/* "1234": for ids, which have no separators. */
UnitText units_id(int64_t id);

UnitText units_count(int64_t count); /* 12,345 */
/* "12.5/s", or "1.5/min" or "2.0/h" where that would be under one. ELAPSED is above 0. */
UnitText units_rate(int64_t count, Micros elapsed);
