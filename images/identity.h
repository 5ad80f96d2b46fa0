#pragma once

#include "base/hash.h"

/* A hash that changes whenever the file at PATH does, without reading it. PURPOSE keeps apart the
 * things that are cached under it. */
bool identity_of_file(const char *path, const char *purpose, Hash *identity, GError **error);
