/* Finds the guest's files on this host. */
#pragma once

#include "triage/core/core.h"

/* PATH made absolute, as the guest would have understood it. */
char *guest_absolute(const CoreSource *source, const char *path);

/* Where the guest's PATH is, with links followed as the guest would follow them, so that none leads
 * out of the mappings. NULL if no mapping covers it. */
char *guest_resolve(const CoreSource *source, const char *path);

/* The host paths that may hold the guest's PATH, likeliest first. */
GPtrArray *guest_candidates(const CoreSource *source, Arch arch, const char *path);
