/* What a module's path says of it. The plugin includes this too, so it needs only libc. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline const char *module_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The C or C++ library, whose insides are seldom at fault. */
static inline bool module_is_runtime(const char *path)
{
    static const char *const prefixes[] = {"libc.so",    "libc-2.",    "ld-linux",  "ld-2.",
                                           "ld-musl",    "libpthread", "libm.so",   "libgcc_s.",
                                           "libstdc++.", "libc++.",    "libatomic."};

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(module_name(path), prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}
