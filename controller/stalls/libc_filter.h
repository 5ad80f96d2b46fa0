/* Tells the C library's sites from the program's own, where they are linked into one file. That
 * takes symbols, which are slow to read, so it goes on in the background. */
#pragma once

#include "controller/stalls/profile.h"
#include "jobs/job.h"

typedef struct LibcFilter LibcFilter;

LibcFilter *libc_filter_new(Job *job);
void libc_filter_free(LibcFilter *filter);

/* Sets SITE_RUNTIME by what has been found so far. Call it with CHANGED after the profile has
 * gained sites. With WAIT, finds everything first. */
void libc_filter_update(LibcFilter *filter, Profile *profile, bool changed, bool wait);
