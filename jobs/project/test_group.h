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
    LAYER_FRAMEWORK, /* Differs from test to test, so a group has none. */
    LAYER_DEFAULTS,
    LAYER_TEST,
    LAYER_COUNT,
} SettingsLayer;

/* The build system that declares a group's tests. */
typedef enum {
    FROM_NOTHING,
    FROM_CTEST,
    FROM_MESON,
} TestSource;

#define SHARD_PREFIX "shard-"

typedef struct {
    const Definitions *definitions;
    const Toml *layers[LAYER_COUNT]; /* Any may be NULL. */
    Runtime runtime;
    char *name; /* With globs, what its tests' names start with; it may then be empty. */
    GStrv command;
    bool literal; /* The command has no placeholders but {seed}. */
    GStrv env;    /* These three are only for a SingleProgram. */
    GStrv pass_env;
    OutcomeRules rules; /* Not owned: they are the SingleProgram's. */
    GStrv globs;        /* NULL if it is a single test. */
    GStrv ignore;
    TestSource from;
    char *from_folder;        /* The top of that build, with placeholders. */
    FrameworkChoice *cases;   /* NULL unless its tests are split into their cases. */
    int shards;               /* 0 for a test of each case. */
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
    const char *glob;  /* The one that found it. */
    char *file;        /* Relative to the folders that start the glob. NULL if it has no file. */
    const Test *whole; /* The test that it is a case or a shard of, or NULL. */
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

/* Whether its tests are known only once a build has been asked. */
bool test_group_finds_tests(const TestGroup *group);

/* Finds or makes the test NAME, which is part of WHOLE or, if that is NULL, of the group. With
 * neither, it is the one that stands for all of the group's tests while none is known. */
const GroupTest *test_group_add_found(TestGroup *group, const GroupTest *whole, const char *name);

/* The test of this name, if an earlier search found it and its file is there now. */
const GroupTest *test_group_find_known(TestGroup *group, const Placeholders *values,
                                       const char *name);

/* {file}; NULL if it has none. */
char *test_group_file(const GroupTest *test, const Placeholders *values);
