/* A test that is no longer built just drops out of its glob, and no run would say so. */
#pragma once

#include "controller/run/target.h"

/* Announces the tests that FILTER keeps and that a glob found in an earlier build, but not in
 * PRODUCT, and has the night's report list them as not tested. */
bool vanished_tests_note(Farm *farm, const Product *product, const CellFilter *filter,
                         GError **error);
