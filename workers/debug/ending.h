/* Which of a run's processes failed, and where. */
#pragma once

#include "workers/debug/timeline.h"

/* EVENTS are the DebugStops of a whole run. If it got stuck, STUCK has its DebugThreads then;
 * otherwise it is NULL. Fills in all of SPAN but its fault. False if nothing fits EVIDENCE. */
bool ending_find(const GArray *events, const GArray *stuck, const Evidence *evidence,
                 TimelineSpan *span);
