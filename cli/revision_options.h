/* The options by which repro and verify are told what to test. */
#pragma once

#include "controller/run/target.h"

typedef struct {
    char *rev;
    char *patch;
    char *pull;
    char *build;
    Commit *commit;
    Revision revision;
} RevisionOptions;

// clang-format off
#define REVISION_OPTION_ENTRIES(options)                                                           \
    {"rev", 0, 0, G_OPTION_ARG_FILENAME, &(options).rev,                                           \
     "A commit, branch, tag or ref; with --patch, what it applies to", "REV"},                     \
    {"patch", 0, 0, G_OPTION_ARG_FILENAME, &(options).patch, "A diff or mailbox", "FILE"},         \
    {"pull", 0, 0, G_OPTION_ARG_FILENAME, &(options).pull, "A pull or merge request", "NUMBER"},   \
    {"build", 0, 0, G_OPTION_ARG_FILENAME, &(options).build,                                       \
     "A local build's folder or, for a hunted program, its new file", "PATH"}
// clang-format on

void revision_options_clear(RevisionOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RevisionOptions, revision_options_clear)

/* Sets REVISION to what the options name, for as long as they live. If they name nothing it is
 * NULL or, with OR_TIP and a project that has a repository, the tip of its ref. */
bool revision_options_resolve(RevisionOptions *options, Farm *farm, bool or_tip,
                              const Revision **revision, GError **error);
