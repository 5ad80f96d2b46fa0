/* Which of the host's variables a build step gets. One that can change what is built is either part
 * of the step's key or kept from the step, so a cached build never depends on who asked first. */
#pragma once

#include "jobs/project/build_spec.h"

/* NAME=value, sorted, for those that count towards the key: the step's `pass_env`, those that TEXT
 * names, and the usual settings of toolchains, such as CFLAGS. TEXT is what farm.toml says of the
 * step. The values of the first two kinds are masked from now on. */
GStrv host_env_keyed(const BuildStep *step, const char *text);

/* The names of those that are kept from it: all that are not in GIVEN, which is NAME=value, and do
 * not merely say how to reach things, as PATH and proxies do. */
GStrv host_env_hidden(GStrv given);
