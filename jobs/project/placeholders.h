/* The {names} that farm.toml's texts may hold.
 *
 * A placeholder is a single word in braces that does not follow a $. So ${HOME} and '{print $1}'
 * need no escaping.
 * {{word}} stands for the text {word}. */
#pragma once

#include "base/toml.h"
#include "images/arch.h"

/* Which placeholders a text may use. Each scope includes those before it: an image's path may use
 * {arch} but not {test}. */
typedef enum {
    SCOPE_ARCH,
    SCOPE_VARIANT,
    SCOPE_CELL,
    SCOPE_RUN,
    SCOPE_COMMAND,
} PlaceholderScope;

/* A placeholder whose member is NULL is left as it stands, and so is {seed}. */
typedef struct {
    Arch arch;
    const char *project;
    const char *build;
    const char *source;
    const char *flavour;
    const char *config;
    const char *test;
    const char *file;
    GStrv args;
    GStrv cases;
    GStrv vars;                 /* NAME=text: the user's own. */
    const GPtrArray *redirects; /* Of RevisionFiles: where to read the paths that these give. */
} Placeholders;

char *placeholders_fill(const Placeholders *values, const char *text);

/* For a path, which it makes absolute: a relative one starts at the project, and ~/ is home. */
char *placeholders_fill_path(const Placeholders *values, const char *text);

/* For a script: quotes each value so that the shell takes it as text, wherever it stands. */
char *placeholders_fill_shell(const Placeholders *values, const char *text);

/* Refuses what is unknown or out of SCOPE in any text within VALUE, which may be NULL. */
bool placeholders_check(const Toml *value, PlaceholderScope scope, bool has_file, GStrv vars,
                        GError **error);

/* Reads the [vars] table as it is for ARCH. */
bool placeholders_read_vars(const Toml *root, Arch arch, GStrv *vars, GError **error);
