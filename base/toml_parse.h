/* Turns the text of a TOML file into a document. */
#pragma once

#include "base/toml.h"

/* NAME is what errors call the file. DATA is UTF-8, with or without a byte order mark. */
Toml *toml_parse(const char *name, const char *data, size_t size, GError **error);
