/* The call stacks of a run's conflict log, as Frames, and the frame in each that a user would call
 * their own. */
#pragma once

#include "controller/stalls/symbolize.h"

typedef struct CallStacks CallStacks;

/* Looks up the stacks of POINTS (const ThreadPoint), which are LOG's, all at once. LOG must outlive
 * it. */
CallStacks *call_stacks_new(const Symbolizer *symbolizer, const ConflictLog *log,
                            const GPtrArray *points);
void call_stacks_free(CallStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallStacks, call_stacks_free)

/* The Frames of one of those points, innermost first. They are borrowed from STACKS. */
GPtrArray *call_stacks_frames(const CallStacks *stacks, const ThreadPoint *point);

/* False for a frame in the C library, the loader, a wrapper's shell or an atomic operation. */
bool call_stack_frame_is_own(const Frame *frame);

/* The index of the innermost of FRAMES that is the user's own, and not an accessor or a lock that
 * another file has called. One in KEPT_FILE, which may be NULL, is never passed over. -1 if there
 * is none. */
int call_stack_own_frame(const GPtrArray *frames, const char *kept_file);

/* INDEX, or if that frame is an inline function of a C header other than KEPT_FILE, the index of
 * the frame that uses the header. */
int call_stack_inline_caller(const GPtrArray *frames, int index, const char *kept_file);

/* In the loader, an atomic operation or the call that starts a thread: never worth naming. */
bool call_stack_frame_is_plumbing(const Frame *frame);

/* The outermost of FRAMES' functions that is the user's own. NULL if there is none, or if it only
 * cleans up after a thread. */
const char *call_stack_start_function(const GPtrArray *frames);

typedef enum {
    ACCESS_OWN,
    ACCESS_IN_LIBRARY, /* In a lock, a count of references, or the C library. */
    ACCESS_ALLOCATING,
    ACCESS_FREEING,
    ACCESS_NOBODYS, /* In the loader, or with no frame of the user's at all. */
} AccessKind;

/* Of an access whose stack is FRAMES. */
AccessKind call_stack_access_kind(const GPtrArray *frames);

/* The innermost frame of A whose invocation B was in too, if they are at different lines of it.
 * Otherwise NULL. */
const Frame *call_stack_common_frame(const GPtrArray *a, const GPtrArray *b);
