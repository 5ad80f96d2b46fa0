#pragma once

#include <glib.h>

/* DATA less its byte order mark, and as UTF-8 if that mark was UTF-16's. It is not validated. */
GString *encoding_drop_mark(const char *data, size_t size);
