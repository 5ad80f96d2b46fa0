/* Rewrites a core as the kernel would have written it. */
#pragma once

#include "triage/unwind/space.h"

bool restore_core(const Space *space, const char *path, GError **error);
