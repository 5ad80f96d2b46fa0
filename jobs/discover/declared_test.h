/* A test as a build system declares it. */
#pragma once

#include "base/clock.h"
#include "jobs/job.h"

/* The file name of $FARM_EMULATOR. A build system puts it before the commands of its tests. */
#define BUILD_EMULATOR_NAME "farm-emulator"

typedef struct {
    char *name;
    GStrv command; /* Empty if its program was not built. */
    char *folder;
    GStrv env;
    Micros timeout; /* 0 if it has none. */
    bool must_fail;
    bool may_crash;     /* A crash counts as the failure that is expected of it. */
    int skip_code;      /* 0 if it has none. */
    int error_code;     /* Is not the failure that is expected. 0 if it has none. */
    char *pass_pattern; /* These three are PCRE2, or NULL. With this one, any status passes. */
    char *fail_pattern;
    char *skip_pattern;
    bool prints_tap;
    GPtrArray *needs; /* DeclaredTest, not owned: those that prepare for it, in order. */
} DeclaredTest;

/* Appends an empty one to TESTS, a list that declared_test_free() frees. */
DeclaredTest *declared_test_add(GPtrArray *tests, const char *name, const char *folder);
void declared_test_free(DeclaredTest *test);

/* Sets its command to WORDS, less any emulator that they start with. */
void declared_test_set_command(DeclaredTest *test, GStrv words);

/* Gives a number to each test whose name an earlier one has. */
void declared_tests_make_names_unique(GPtrArray *tests);

/* Whether its exit status alone says how it went, and it needs no other test. */
bool declared_test_is_plain(const DeclaredTest *test);

void declared_test_set_rules(const DeclaredTest *test, OutcomeRules *rules);

/* Puts JOB's command, which is TEST's, in a script if other tests have to run first or it may
 * crash. */
void declared_test_wrap_command(const DeclaredTest *test, Job *job);
