/* Calls the toml++ library. Use base/toml_parse.h, which checks the text first. */
#pragma once

#include "base/toml.h"

/* TEXT is UTF-8, and within the limits. Every value's `file` is FILE. */
Toml *tomlpp_parse(const char *file, const char *text, size_t size, GError **error);
