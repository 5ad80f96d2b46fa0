/* How a program with many test cases lists them, and runs some of them. Thread-safe. */
#pragma once

#include "base/pattern.h"
#include "base/toml.h"

/* jobs/data/frameworks.toml and docs/suites.md describe the members. */
typedef struct {
    char *name; /* NULL for the user's own. */
    GStrv markers;
    GStrv list;
    GStrv list_command;
    bool any_status;
    Pattern *heading; /* May be NULL. */
    Pattern *pattern;
    Pattern *leave_out; /* May be NULL. */
    GStrv run;
    char *separator;
    bool repeat;
    char *escape;
    bool replaces_paths;
    const Toml *settings;
} Framework;

/* The frameworks that a test's `cases` allows. */
typedef struct FrameworkChoice FrameworkChoice;

/* VALUE is "auto", a framework's name, or a table that describes one. */
FrameworkChoice *framework_choice_read(const Toml *value, GError **error);
void framework_choice_free(FrameworkChoice *choice);

bool framework_choice_is_automatic(const FrameworkChoice *choice);

/* The one for the program at the host's PATH, which may be NULL. NULL if none is recognised. */
const Framework *framework_choose(const FrameworkChoice *choice, const char *path);

/* The cases in what a listing printed, each once. */
GStrv framework_read_cases(const Framework *framework, const char *output);

/* Whether one run can be given several cases. */
bool framework_takes_many(const Framework *framework);

/* The arguments that run CASES. */
GStrv framework_select(const Framework *framework, GStrv cases);
