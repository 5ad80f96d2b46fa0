#pragma once

#include "controller/model/night.h"

/* JUnit XML with a case for each of REPORT's tests, which night_report_read_tests() must have set.
 * A case fails only for a cluster that fails the night, so the XML agrees with the exit status. */
char *night_report_junit(const NightReport *report, FailOn fail_on);
