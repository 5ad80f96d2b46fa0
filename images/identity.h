#pragma once

#include "base/hash.h"

/* A hash that changes whenever the file at PATH does, without reading it. PURPOSE is hashed in, so
 * that different uses of one file get different hashes. */
bool identity_of_file(const char *path, const char *purpose, Hash *identity, GError **error);
