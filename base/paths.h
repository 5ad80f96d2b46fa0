/* Where this installation keeps things. Each returns a new string. */
#pragma once

/* A program or library built beside this one, by its path in the build tree, as in
 * "workers/agent/farm-agent". Installed, they are all in lib/farm. $FARM_HELPERS names a build
 * tree for programs that are not at its top, such as tests. */
char *paths_helper(const char *relative);

/* NAME in the per-user cache: $FARM_CACHE, or else $XDG_CACHE_HOME/farm. */
char *paths_cache(const char *name);

char *paths_self(void);
