/* Tells a command or a webhook of each alert, as [notify] in farm.toml says. An alert waits in the
 * store until it has been delivered, so neither an outage nor the end of the run loses it. */
#pragma once

#include "controller/run/farm.h"

bool notify_check_settings(const Project *project, GError **error);

/* Alerts from now on are delivered. */
bool notify_start(Farm *farm, GError **error);

bool notify_task(Farm *farm, Cancel *cancel, GError **error);

/* Tries each waiting alert up to three times. It starts no try after five seconds. */
bool notify_flush(Farm *farm, GError **error);
