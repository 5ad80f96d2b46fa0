/* What is known about each runtime, from jobs/data/presets/: its stress modes, the defaults of its
 * tests, and how its variables combine. */
#pragma once

#include "base/toml.h"

typedef struct Presets Presets;

Presets *presets_new(void);
void presets_free(Presets *presets);

/* The root Toml of each preset file. */
const GPtrArray *presets_files(const Presets *presets);

/* The names of the stress modes, in the files' order. */
GStrv presets_config_names(const Presets *presets);

/* What stands between the items of a variable that holds a list; NULL for any other. */
const char *presets_separator(const Presets *presets, const char *variable);

/* Sets each variable of MORE, which may be NULL, in ENV. One that holds a list is added to. */
void presets_merge(const Presets *presets, GStrv *env, GStrv more);

/* VARIABLE as it is spelled today: DOTNET_X for COMPlus_X. */
char *presets_modern_name(const Presets *presets, const char *variable);

/* ENV, which may be NULL, with each variable also in its other spelling: COMPlus_X beside DOTNET_X,
 * and the reverse. A variable that ENV has in both spellings keeps both values. */
GStrv presets_with_both_names(const Presets *presets, GStrv env);

typedef struct {
    const Toml *family;  /* The root of its preset file; NULL for no runtime. */
    const Toml *variant; /* Its [runtime.NAME] table. */
} Runtime;

/* The runtime that the `runtime` key of TABLE names, if it has one. */
bool presets_read_runtime(const Presets *presets, const Toml *table, Runtime *runtime,
                          GError **error);

/* The runtime that PROGRAM's name implies, if any. */
Runtime presets_guess_runtime(const Presets *presets, const char *program);
