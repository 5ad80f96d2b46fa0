/* The tests of a Meson build. */
#pragma once

#include "base/cancel.h"
#include "jobs/discover/declared_test.h"

/* A DeclaredTest for each. FOLDER is the top of the build. */
GPtrArray *meson_tests_read(const char *folder, Cancel *cancel, GError **error);
