/* The seam between toml.c and toml++. For toml.c alone. */
#pragma once

#include "base/toml.h"

/* TEXT is UTF-8, and within the limits. Every value's `file` is FILE. */
Toml *toml_parser_run(const char *file, const char *text, size_t size, GError **error);
