/* Speaks to triage/unwind/, the program that reads cores and debug information. */
#pragma once

#include "base/cancel.h"
#include "base/json.h"
#include "triage/core/source.h"

typedef enum {
    CORE_HELPER_READ,
    CORE_HELPER_RESTORE,
    CORE_HELPER_DESCRIBE,
    CORE_HELPER_LOCATE,
    CORE_HELPER_NAME_DATA,
} CoreHelperTask;

/* Sends it SOURCE and the members of DETAILS, which this takes, and gives its answer. */
json_t *core_helper_ask(CoreHelperTask task, const CoreSource *source, json_t *details,
                        Cancel *cancel, GError **error);

/* Paths travel escaped, since they need not be UTF-8. A path may be NULL. */
void core_helper_set_path(json_t *object, const char *key, const char *path);
char *core_helper_get_path(const json_t *object, const char *key);
