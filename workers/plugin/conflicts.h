/* The log of conflicting accesses, from which a failure is explained. It is kept only in a run with
 * PLAN_CONFLICTS, and never changes what the run does. workers/stalls/conflict_format.h has its
 * records. */
#pragma once

#include "workers/plugin/plugin.h"

/* conflicts.c */

extern bool logs_conflicts; /* At present, in this process. */

/* Starts or stops logging, as the plan says. Gives the instructions that may run before it must be
 * called again. */
int64_t conflicts_update(void);
void conflicts_instrument(const Block *block);
void conflicts_after_call(const GuestCall *call);

/* stacks.c: follows each thread's calls, signal handlers and holds. */

void stacks_instrument(const Block *block);
/* The current thread, at PLACE. */
ThreadPoint stacks_here(Place place, uint64_t position);
/* The same after a system call. */
ThreadPoint stacks_after_call(const GuestCall *call);
void stacks_note_hold(const StallEvent *event);
void stacks_note_handler(void);

/* For a record that translated code points to, and that is therefore never freed. */
void *stacks_allocate_probe(size_t size);
