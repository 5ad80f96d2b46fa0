#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/json.h"

/* Posts MESSAGE, and fails unless the answer is a 2xx. No error holds the URL, which is a secret.
 */
bool webhook_post(const char *url, const json_t *message, Micros timeout, GError **error);
