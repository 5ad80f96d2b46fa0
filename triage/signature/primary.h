/* Chooses, among all that a failure left, what speaks for it. */
#pragma once

#include "triage/evidence.h"

/* The finding that names the cause; NULL if the log tells nothing. In a hang, the notice of a death
 * by signal is only of the signal that ended the wait. */
const Finding *primary_finding(const Evidence *evidence);

/* Also true of a core taken of a live process, whose signalled thread was not dying. */
bool primary_is_hang(const Evidence *evidence);

/* The threads to judge a hang by: the core's, or else those that the runtime printed. */
const GPtrArray *primary_hang_threads(const Evidence *evidence);

/* The failing thread as the log shows it best, and as anything does. CAUSE and both results may be
 * NULL. */
const Thread *primary_logged_thread(const Finding *cause);
const Thread *primary_crashed_thread(const Evidence *evidence, const Finding *cause);

/* The thread that failed or, in a hang, the one most likely at fault. NULL if EVIDENCE has no
 * stack. */
const Thread *primary_thread(const Evidence *evidence);
