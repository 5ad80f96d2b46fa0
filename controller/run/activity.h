/* Which commands are at work in a state folder. Each has a folder in .farm/live, locked for as long
 * as it lives, that holds its scratch files and a note of what it is doing. */
#pragma once

#include "controller/model/run_counts.h"

typedef struct Activity Activity;

/* Removes the folders of commands that were killed, and gives the bytes that they held. */
int64_t activity_clear_abandoned(const char *state, bool dry_run);

/* Also does that. */
Activity *activity_start(const char *state, GError **error);
void activity_end(Activity *activity);

const char *activity_folder(const Activity *activity);

/* Whether the command whose folder has this NAME, within .farm/live, is still alive. */
bool activity_is_alive(const char *state, const char *name);

/* Sets the note to PROGRESS, a line of text, and COUNTS, which may be NULL. It is written at most
 * once a second. */
void activity_report(Activity *activity, const char *progress, const RunCounts *counts);

typedef struct {
    char *command;
    int pid;
    Micros started;
    char *progress;
    RunCounts *counts; /* NULL if the command has given none. */
} ActivityNote;
DECLARE_STRUCT_TYPE(ActivityNote, activity_note)

/* The ActivityNote of each command that is alive. */
GPtrArray *activity_list(const char *state);
