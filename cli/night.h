/* What makes `farm run` a night: its report, its notifications and its verdict. */
#pragma once

#include "cli/cli.h"
#include "controller/report/night/night_report.h"
#include "controller/store/nights.h"

typedef struct {
    const char *folder; /* For the report's files, or NULL. */
    bool judged;        /* The user chose what fails it. */
    FailOn fail_on;
    Micros started;
    NightId id;
} Night;

#define NIGHT_FAIL_ON_HELP "Exit with 1 for these clusters only: any, worse (or new), new, never"

/* Before anything runs. FOLDER and FAIL_ON are the options' values, or NULL. */
bool night_begin(Night *night, Farm *farm, const char *folder, const char *fail_on, GError **error);

/* After the search and the chores have ended. STATUS is what the run would exit with, and becomes
 * what it should. */
bool night_end(const Night *night, Farm *farm, ExitStatus *status, GError **error);

/* Writes report.txt, report.md, report.json, junit.xml, and index.html with its pages. */
bool night_write_report(Store *store, const json_t *digest, FailOn fail_on, const char *folder,
                        GError **error);

ExitStatus night_verdict(const json_t *digest, FailOn fail_on);
