/* Rewrites a core as the kernel would have written it. */
#pragma once

#include "triage/unwind/address_space.h"

bool restore_core(const AddressSpace *space, const char *path, GError **error);
