/* Classifies a frame by its name, file and library. NAME is always a plain name (see
 * name.h). */
#pragma once

#include "triage/evidence.h"

/* Its plain name. NULL if it has none, or is named only after an exported symbol far before it. */
char *frame_name(const Frame *frame);

/* The last part of a Unix or Windows path. */
const char *path_last(const char *path);

/* In the C library or a language's standard library. NAME may be NULL. */
bool frame_is_system(const Frame *frame, const char *name);

/* An atomic operation, or a mere wrapper of one. */
bool frame_is_atomic(const Frame *frame, const char *name);

/* In the source of a language other than C and C++, such as a script that an interpreter runs. */
bool frame_is_managed(const Frame *frame);

/* Mono prints its handler's frames first, with no names in its packaged builds and nothing to mark
 * where they end. */
bool frame_may_be_handler(const Frame *frame);

/* Stands between a signal's handler and the code that it interrupted. NAME may be NULL. */
bool frame_is_trampoline(const Frame *frame, const char *name);

/* Whether its file, or its name, is like those of tests. */
bool frame_in_tests(const Frame *frame);
bool name_is_test(const char *name);

/* Ends the process on purpose, so whatever it called is of no interest. */
bool name_is_fatal(const char *name);

/* Reports a failure that its caller found. */
bool name_is_reporter(const char *name);

/* Catches a fatal signal, or prints the stack for what does. */
bool name_is_crash_handler(const char *name);

/* Does a small job for many callers, so that a failure in it is most likely the caller's. */
bool name_is_helper(const char *name);

bool name_is_main(const char *name);

/* Whether any word of NAME's last part is in LIST. */
bool name_has_word(const char *name, const char *list);

/* For a stack that a signal handler printed of itself, as each frame is added: marks the
 * trampoline, which such stacks leave unnamed. */
void frames_mark_trampoline(GPtrArray *frames);
