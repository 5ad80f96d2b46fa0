/* One [[test]] table, which stands for a test or for each file that its globs find.
 *
 * Its settings come from several tables, each overriding the one before: the preset file of its
 * runtime, the runtime's own table there, [matrix], [defaults] and the [[test]] itself. The
 * settings that decide which cells exist are read once, into the TestGroup. The rest stay in the
 * document until settings.h puts them in a job. */
#pragma once

#include "jobs/project/definitions.h"
#include "jobs/project/placeholders.h"
#include "jobs/project/revision_files.h"

typedef enum {
    LAYER_FAMILY,
    LAYER_RUNTIME,
    LAYER_MATRIX,
    LAYER_DEFAULTS,
    LAYER_TEST,
    LAYER_COUNT,
} SettingsLayer;

typedef struct {
    const Definitions *definitions;
    const Toml *layers[LAYER_COUNT]; /* Any may be NULL. */
    Runtime runtime;
    char *name; /* With globs, what its tests' names start with; it may then be empty. */
    GStrv command;
    bool literal; /* The command has no placeholders but {seed}. */
    GStrv env;    /* These three are only for a SingleProgram. */
    GStrv pass_env;
    GStrv expected_crashes;
    GStrv globs; /* NULL if it is a single test. */
    GStrv ignore;
    const Toml *needs_build;  /* A value that uses {build}, if any does. */
    const Toml *needs_source; /* Likewise for {source}. */
    ArchSet archs;            /* Empty for the matrix's. */
    GPtrArray *configs;       /* Config; NULL for the matrix's. */
    const ImageSpec *images;  /* For each architecture. */
    EngineKind engines[ARCH_COUNT];
    Test common;      /* What its tests share. */
    GStrv quarantine; /* Globs of the names of those that are quarantined. */
    GMutex lock;
    GHashTable *tests; /* Name -> GroupTest: every one that any build has had. */
} TestGroup;

/* A Cell's Test is the first member of one of these, so the pointer can be cast. */
typedef struct {
    Test test;
    const TestGroup *group;
    const char *glob; /* The one that found it. */
    char *file;       /* Relative to the folders that start the glob. NULL if it has no file. */
} GroupTest;

/* With the default settings. */
TestGroup *test_group_new(const Definitions *definitions);
void test_group_free(TestGroup *group);

/* Takes the defaults of RUNTIME, or of the one that the name of the command's program implies. */
void test_group_set_runtime(TestGroup *group, Runtime runtime);

/* The placeholders that are known before a test or config is chosen. FILES may be NULL. */
Placeholders test_group_placeholders(const TestGroup *group, Variant variant,
                                     const RevisionFiles *files);

/* Reads and checks [defaults], and adds a TestGroup to GROUPS for every [[test]]. */
bool test_group_read_all(const Definitions *definitions, const Toml *root, GPtrArray *groups,
                         GError **error);

/* Its GroupTests, with VALUES for the placeholders in its globs. Globs that find nothing give one
 * with no file, so that it is reported as not tested. */
GPtrArray *test_group_tests(TestGroup *group, const Placeholders *values, GError **error);

/* The test of this name, if an earlier search found it and its file is there now. */
const GroupTest *test_group_find_known(TestGroup *group, const Placeholders *values,
                                       const char *name);

/* {file}; NULL if it has none. */
char *test_group_file(const GroupTest *test, const Placeholders *values);
