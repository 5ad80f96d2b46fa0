/* A failure may leave several findings and many threads. This chooses the one of each that
 * describes it. */
#pragma once

#include "triage/evidence.h"

/* The finding that names the cause; NULL if there is none. In a hang, a report of a fatal signal
 * does not count, since that signal only ended the hung process. */
const Finding *primary_finding(const Evidence *evidence);

/* Also true for a core that was taken of a live process, as gcore does. */
bool primary_is_hang(const Evidence *evidence);

/* A new list of the threads to judge a hang by: the core's, or else those that the runtime printed.
 */
GPtrArray *primary_hang_threads(const Evidence *evidence);

/* The failing thread's best stack: from the log alone, or from the log or the core. CAUSE and both
 * results may be NULL. */
const Thread *primary_logged_thread(const Finding *cause);
const Thread *primary_crashed_thread(const Evidence *evidence, const Finding *cause);

/* A new list of the failing thread's Frames in the runtime's own language, such as Python. It is
 * empty unless the failure is signed by its native stack. */
GPtrArray *primary_managed_frames(const Evidence *evidence);

/* The thread that failed or, in a hang, the one most likely at fault. NULL if EVIDENCE has no
 * stack. */
const Thread *primary_thread(const Evidence *evidence);
