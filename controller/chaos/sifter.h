/* Tells the C library's sites from the program's own, where they are linked into one file. That
 * takes symbols, which are slow to read, so it goes on in the background. */
#pragma once

#include "controller/chaos/profile.h"
#include "jobs/job.h"

typedef struct Sifter Sifter;

Sifter *sifter_new(Job *job);
void sifter_free(Sifter *sifter);

/* Sets SITE_RUNTIME by what has been found so far. Call it with CHANGED after the profile has
 * learned. With WAIT, finds everything first. */
void sifter_update(Sifter *sifter, Profile *profile, bool changed, bool wait);
