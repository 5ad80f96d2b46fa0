#pragma once

#include <glib.h>

/* Build scripts seldom quote $FARM_OUT, and make cannot. So if the path of the folder STATE has
 * spaces or the like, this gives a link to it that has none. Otherwise it gives STATE. */
char *plain_path(const char *state, GError **error);
