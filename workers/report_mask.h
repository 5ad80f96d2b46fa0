/* Every RunReport passes through here before it is stored or sent. */
#pragma once

#include "workers/run_report.h"

/* Masks the secrets (base/mask.h) in its reason, cases, evidence, logs and crash files. A file that
 * cannot be masked is dropped. Cores and binaries are left as they are. */
void run_report_mask(RunReport *report);
