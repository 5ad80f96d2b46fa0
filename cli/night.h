/* A night is one `farm run`. This records it, sends its alerts, writes its report and chooses its
 * exit status. */
#pragma once

#include "cli/cli.h"
#include "controller/report/night/read.h"

typedef struct {
    const char *folder; /* For the report's files, or NULL. */
    bool has_fail_on;   /* --fail-on was given. */
    FailOn fail_on;
    Micros started;
    NightId id;
} Night;

#define NIGHT_FAIL_ON_HELP "Exit with 1 for these clusters only: any, worse (or new), new, never"

/* Before anything runs. FOLDER and FAIL_ON are the options' values, or NULL. */
bool night_begin(Night *night, Farm *farm, const char *folder, const char *fail_on, GError **error);

/* After the search and the background tasks have ended. With --fail-on, it replaces STATUS,
 * unless that says that the farm itself had trouble. */
bool night_end(const Night *night, Farm *farm, ExitStatus *status, GError **error);

/* Writes report.txt, report.md, report.json, junit.xml, and index.html with its pages. */
bool night_write_report(Store *store, NightReport *report, FailOn fail_on, const char *folder,
                        GError **error);

ExitStatus night_exit_status(const NightReport *report, FailOn fail_on);
