#pragma once

#include "controller/store/store.h"

/* Writes DIGEST into FOLDER as pages that need no server: index.html, and one for each cluster that
 * it lists. They hold what the dashboard shows without the token, so no log and no core. */
bool folder_write(Store *store, const json_t *digest, const char *folder, GError **error);
