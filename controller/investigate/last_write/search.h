/* What the two searches for a last write share. */
#pragma once

#include "controller/investigate/debug/failed_run.h"
#include "controller/model/last_write.h"
#include "workers/debug/guest_maps.h"

typedef struct {
    const FailedExactRun *run;
    Timeline *timeline;
    GPtrArray *writes; /* LastWrite, the cause first. */
    Cancel *cancel;
    Micros deadline;
    bool failed; /* Or ran out of time, so nothing that it has found is certain. */
} WriteSearch;

/* pointer.c */
void pointer_find_origin(WriteSearch *search);

/* heap.c */
bool heap_is_suspected(const Evidence *evidence);
void heap_find_damage(WriteSearch *search);

/* search.c. Each gives false, or NULL, once the search has failed. */

/* The failing thread's innermost frame that has one of NAMES (see name_listed()), or with NULL,
 * that is a signal's. */
const Frame *search_failing_frame(const Evidence *evidence, const char *names);
bool search_stack_has(const GPtrArray *frames, const char *names);

size_t search_word_size(const WriteSearch *search);
bool search_seek(WriteSearch *search, Position position);
/* At the present position. */
bool search_read(WriteSearch *search, uint64_t address, size_t size, uint64_t *value);

/* The last hit from BEGIN up to END. */
bool search_last_hit(WriteSearch *search, const Traps *traps, Position begin, Position end,
                     DebugHit *hit);
/* The last hit from BEGIN that is before *LOAD, which it replaces. One instruction may load several
 * values. To start, give only a position. */
bool search_previous_load(WriteSearch *search, Traps *traps, Position begin, DebugHit *load);
/* The last write before END to SIZE bytes that were mapped already. */
bool search_last_write(WriteSearch *search, Watchpoint word, Position end, DebugHit *hit);
/* Traps, with no watchpoints yet, for what the thread of AT loads from outside its own stack. */
Traps search_traps_for_loads(WriteSearch *search, Landmark at);

/* The experiment: LOAD gets VALUE, and the run goes on to GOAL. False if it does not come there. */
bool search_try_value(WriteSearch *search, const DebugHit *load, uint64_t value, Position goal);

/* With the stack at HIT. */
LastWrite *search_describe(WriteSearch *search, WriteKind kind, const DebugHit *hit,
                           uint64_t address);

#define FREE_FUNCTIONS "free cfree *__libc_free _int_free _int_realloc"
