/* Which of a run's processes failed, and where. */
#pragma once

#include "triage/evidence.h"
#include "workers/stalls/debug_protocol.h"

/* A position, and the thread that it is about. */
typedef struct {
    Position position;
    int tid;
} Landmark;

typedef enum {
    END_SIGNAL,
    END_EXIT,
    END_HANG,
} EndKind;

typedef struct {
    int pid;
    Position start; /* Of the program that failed. */
    Landmark end;
    EndKind kind;
    int detail;     /* The signal, or the exit status. */
    Landmark fault; /* The fault that led to the end, if any; otherwise zeros. It may be the end. */
} TimelineSpan;

/* EVENTS are the DebugStops of a whole run. If it got stuck, STUCK has its DebugThreads then;
 * otherwise it is NULL. Fills in all of SPAN but its fault. False if nothing fits EVIDENCE. */
bool ending_find(const GArray *events, const GArray *stuck, const Evidence *evidence,
                 TimelineSpan *span);

/* Whether it is of an exception that a runtime makes of a fault. */
bool ending_is_fault_exception(const Evidence *evidence);
