#pragma once

#include "controller/model/night.h"
#include "controller/store/store.h"

/* Writes REPORT into FOLDER as pages that need no server: index.html, and one for each cluster that
 * it lists. They hold what the dashboard shows without the token, so no log and no core. */
bool folder_write(Store *store, const NightReport *report, const char *folder, GError **error);
