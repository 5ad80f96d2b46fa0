/* What the files that make warm starts share. */
#pragma once

#include "guest.h"

/* blocks.c, in the zygote */

bool blocks_start(void);
/* Translates what the last run reported. */
void blocks_learn(void);
/* In a new run. */
void blocks_use(bool report);

/* cpus.c, in the zygote */

bool cpus_start(void);
void cpus_learn(void);
void cpus_use(void);

/* startup.c */

/* Notes which files are mapped, for startup_remap(). */
bool startup_note_mappings(void);
/* Has what is mapped of the program and its loader come from the files that are now at their
 * paths. False if those are not the same. */
bool startup_remap(void);
/* Gives a new run its own arguments, variables and random bytes, GAP bytes below the top of its
 * stack. CHANGES are pairs, as in a WarmOrder, and end in NULL. */
void startup_renew(const char *const *changes, size_t gap);

/* zygote.c */

/* Returns only in a run, with its changes for startup_renew(). */
const char *const *zygote_serve(void);
