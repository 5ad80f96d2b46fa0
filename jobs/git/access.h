/* The settings with which the user's checkout reaches its servers: headers, credential helpers,
 * certificates, an ssh command. CI systems put them in the checkout's own config, which git does
 * not read when it works in our mirror. */
#pragma once

#include <glib.h>

/* The variables that give those settings to a git command elsewhere; empty if ORIGIN is a URL.
 * Unlike options, variables do not show in the list of processes, and unlike a config file they are
 * not stored. A header that is set for all servers is sent only to SERVER, a URL, which may be
 * NULL.
 */
GStrv git_access_environment(const char *origin, const char *server);
