/* Tells a command or a webhook of each alert, as [notify] in farm.toml says. An alert waits in the
 * store until it has been delivered, so it outlives an outage, and the run. */
#pragma once

#include "controller/run/farm.h"

bool notify_check_settings(const Project *project, GError **error);

/* Alerts from now on are delivered. */
bool notify_start(Farm *farm, GError **error);

bool notify_task(Farm *farm, Cancel *cancel, GError **error);

/* Tries all that is waiting, a few times, and starts no try after a few seconds. */
bool notify_flush(Farm *farm, GError **error);
