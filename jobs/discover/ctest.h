/* The tests of a CMake build. */
#pragma once

#include "base/cancel.h"
#include "jobs/discover/declared_test.h"

/* A DeclaredTest for each that is not disabled. FOLDER is the top of the build. */
GPtrArray *ctest_read_tests(const char *folder, Cancel *cancel, GError **error);
