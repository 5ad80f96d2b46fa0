/* Runs the git program, with no hooks and no prompts. */
#pragma once

#include "base/cancel.h"
#include "base/error.h"

/* The first words of a command line. They unset the variables that, when farm is run from a git
 * hook, would point git at the user's repository. */
#define WITHOUT_GIT_VARIABLES                                                                      \
    "env", "-uGIT_DIR", "-uGIT_WORK_TREE", "-uGIT_INDEX_FILE", "-uGIT_COMMON_DIR",                 \
        "-uGIT_OBJECT_DIRECTORY", "-uGIT_QUARANTINE_PATH", "-uGIT_ALTERNATE_OBJECT_DIRECTORIES"

/* Runs git in FOLDER, and returns its output without the last newline. ENV may be NULL. */
char *git_command_output(const char *folder, const char *const *env, const char *const *arguments,
                         Cancel *cancel, GError **error);
bool git_command_check(const char *folder, const char *const *arguments, Cancel *cancel,
                       GError **error);

/* The same, but fails once git has printed nothing for IDLE_TIMEOUT, unless that is 0. */
char *git_command_output_within(Micros idle_timeout, const char *folder, const char *const *env,
                                const char *const *arguments, Cancel *cancel, GError **error);

/* The error code for a MESSAGE from git or libgit2. */
ErrorCode git_command_error_code(const char *message);
