/* What a visitor without the token may read. A build runs outside the sandbox, with its user's
 * files and credentials, so its log may hold secrets that we cannot know to mask. These cut out
 * each quotation from such a log, as the last step before text is sent. */
#pragma once

#include "base/json.h"

/* Its text must be escaped. */
void public_text_filter_markup(GString *markup);

void public_text_filter_json(json_t *json);
