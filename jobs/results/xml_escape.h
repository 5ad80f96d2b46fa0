/* Some runners, CoreCLR's among them, print names and output into their XML as they are, so that a
 * case named List<int>.Add("a") spoils the file. */
#pragma once

#include <glib.h>

/* TEXT with the escapes that such a runner left out. Its lines keep their numbers. */
GString *xml_add_escapes(const char *text);
