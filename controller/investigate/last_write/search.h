/* What the searches for a last write share. Each function gives false, or NULL, once the search has
 * failed. */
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
    Traps *at_free;       /* NULL until calls.c needs them. */
    bool may_be_innocent; /* The first write may only have passed on a value, or a rightful null. */
    bool failed;          /* Or ran out of time, so nothing that it has found is certain. */
} WriteSearch;

enum {
    LOWEST_MAPPING = 65536
};

/* The failing thread's innermost frame that has one of NAMES (see name_listed()), or with NULL,
 * that is a signal's. */
const Frame *search_failing_frame(const Evidence *evidence, const char *names);
bool search_stack_has(const GPtrArray *frames, const char *names);
/* Whether it was made by a garbage collector or its allocator, to judge by their names. */
bool search_is_collector(const LastWrite *write);

size_t search_word_size(const WriteSearch *search);
bool search_seek(WriteSearch *search, Position position);
/* These two look at the present position. */
DebugThread search_thread(WriteSearch *search, int tid);
bool search_read(WriteSearch *search, uint64_t address, size_t size, uint64_t *value);

/* The last hit from BEGIN up to END. */
bool search_last_hit(WriteSearch *search, const Traps *traps, Position begin, Position end,
                     DebugHit *hit);
/* The last hit from BEGIN that is before *LOAD, which it replaces. One instruction may load several
 * values. To start, give only a position. */
bool search_previous_load(WriteSearch *search, Traps *traps, Position begin, DebugHit *load);
/* The last write before END to SIZE bytes that were mapped already. */
bool search_last_write(WriteSearch *search, Watchpoint word, Position end, DebugHit *hit);
/* For loads of WIDTH bytes with a value from LOW to HIGH. */
Watchpoint search_watch_values(uint64_t low, uint64_t high, size_t width);
/* Traps, with no watchpoints yet, for what the thread of AT loads from outside its own stack. */
Traps search_traps_for_loads(WriteSearch *search, Landmark at);

/* Starts an experiment, for timeline_try(): makes LOAD with VALUE in its word. */
bool search_change_load(WriteSearch *search, const DebugHit *load, uint64_t value);

/* With the stack at HIT. */
LastWrite *search_describe(WriteSearch *search, WriteKind kind, const DebugHit *hit,
                           uint64_t address);

#define FREE_FUNCTIONS "free cfree *__libc_free _int_free _int_realloc"
