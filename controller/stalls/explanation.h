/* What is known of a failing run while it is being explained. suspects.c and race_steps.c put it
 * into words. */
#pragma once

#include "controller/stalls/windows.h"

typedef struct {
    const Symbolizer *symbolizer;
    const SteeredRun *run;
    const Evidence *evidence;
    WindowAnalysis analysis;
    CodeLocation *failed_at; /* In the user's own code. May be NULL. */
    FailingStack failing;
    /* The file of the function that the likeliest window lies in, which is therefore no mere
     * helper. May be NULL. */
    const char *window_file;
} Explanation;

/* RUN failed with EVIDENCE. Its plan came from windows_watch(), or else little is found. */
Explanation explanation_new(const Symbolizer *symbolizer, const SteeredRun *run,
                            const Evidence *evidence);
void explanation_clear(Explanation *explanation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explanation, explanation_clear)

/* A point of a thread, in the user's terms. Frames are borrowed from the explanation. */
typedef struct {
    const Frame *own;    /* The user's line; NULL if the stack has none. */
    const Frame *callee; /* The function that this line calls, if the point is inside one. */
    bool is_innermost;   /* The point is that very line's. */
} UserLine;

UserLine explanation_line(const Explanation *explanation, const ThreadPoint *point);

/* Sets `user_line` in the last of STALLS, which came from symbolize_holds(). */
void explanation_place_stalls(const Explanation *explanation, GPtrArray *stalls);

/* The user's function that THREAD was started in; NULL if neither its first steps nor the core
 * show it. */
char *explanation_start_function(const Explanation *explanation, const LoggedThread *thread);

/* The name of CONFLICT's word, or of the field that it is; NULL if debug information has none. */
char *explanation_word(const Explanation *explanation, const Conflict *conflict);
