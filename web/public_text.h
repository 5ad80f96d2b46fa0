/* What a visitor without the token may read. A build runs outside the sandbox, with its user's
 * files and credentials, so its log may hold secrets that we cannot know to mask. */
#pragma once

#include "base/struct_type.h"

/* Cuts each quotation from a build's log out of the strings of VALUE, and masks what an earlier
 * version stored unmasked. */
void public_text_filter(const StructType *type, void *value);
