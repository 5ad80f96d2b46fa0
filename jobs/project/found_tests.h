/* The tests that are found in a build: those that its build system declares, and the cases that
 * its programs list. What is found goes in the build's inventory. */
#pragma once

#include "jobs/project/project.h"
#include "jobs/project/test_group.h"

typedef struct {
    const Project *project;
    TestGroup *group;
    Variant variant;
    const RevisionFiles *files; /* With no inventory, or NULL, nothing can be found yet. */
} TestSearch;

/* The group's GroupTests, before any is split into cases. */
GPtrArray *found_tests_whole(const TestSearch *search, GError **error);

/* The GroupTests that WHOLE is split into, or WHOLE alone. */
GPtrArray *found_tests_split(const TestSearch *search, const GroupTest *whole, GError **error);
