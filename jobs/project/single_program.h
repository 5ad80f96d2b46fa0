/* The project that `farm hunt` makes up for a program that has no farm.toml. */
#pragma once

#include "jobs/project/project.h"

/* What `farm hunt` was asked to loop. */
typedef struct {
    const char *const *command; /* Literal, but for {seed}. */
    const char *folder;         /* Absolute. */
    const char *image; /* A name from the folder's farm.toml, a root folder or tarball, or NULL. */
    const char *arch;  /* NULL for that of the program's file. */
    Micros timeout;    /* 0 for the default. */
    const char *const *env; /* NAME=value, or NAME to pass on the host's. May be NULL. */
    OutcomeRules rules; /* Its codes and lists of patterns, which must outlive the project. Any may
                           be NULL. */
} SingleProgram;

/* A project of one cell. With no image named, one of the host's own programs or a script runs on
 * the host's root, and any other on the default image. */
Project *project_for_program(const SingleProgram *program, GError **error);
