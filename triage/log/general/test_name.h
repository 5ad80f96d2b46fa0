/* Finds the test that a report belongs to, from the harness's lines around it. */
#pragma once

#include "triage/log/general/excerpt.h"

/* Gives FINDING the field `test`, if the log names its test. With BY_CASE, a test's own failed
 * check gets `case` too, and so is a cluster of its own. */
void test_name_add(const Excerpt *excerpt, Finding *finding, bool by_case);
