/* Weak memory ordering, for the rest of the plugin. ordering/window.c has the overview. */
#pragma once

#include "images/data/qemu/machine.h"
#include "workers/stalls/format.h"

struct Block;

/* The plan has taken effect. */
void ordering_start(void);

/* The current thread is about to be held. Gives true if that hold is not to be made now: because
 * it is for a point that delays an access, or because the thread is within a window. */
bool ordering_takes_hold(StallEvent *event, uint32_t priority);

/* Before and after the scheduler decides who runs guest code next. */
void ordering_hold_if_stopped(void);
void ordering_resume(void);
/* The current thread's turn is ending. */
void ordering_switch(void);

/* A barrier in every thread of this process. */
void ordering_flush(void);

void ordering_before_call(const GuestCall *call);
void ordering_after_call(const GuestCall *call, int64_t result);

/* ordering/survey.c */

extern bool surveying;

/* For a block of generated code, whose places cannot be told from its addresses later. */
void survey_note_places(const struct Block *block);
