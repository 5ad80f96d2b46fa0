/* A NightReport as plain text and as Markdown, which say the same. */
#pragma once

#include "controller/model/night.h"

/* "1,200 runs from 2027-01-30 22:00 to 2027-01-31 06:00 UTC: 1,190 passed, 10 failed" */
char *night_report_totals(const NightReport *report);

/* What a reader must know to trust it, such as that the run was killed. May be empty. */
GStrv night_report_warnings(const NightReport *report);

char *night_report_text(const NightReport *report);
char *night_report_markdown(const NightReport *report);
