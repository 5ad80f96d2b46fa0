/* A *wrapper* is a system program whose job is to start other programs: a shell, env, timeout,
 * make. This header has no dependencies, since the agent uses it too. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Whether NAME is one of the words of LIST, which has a space at each end. */
static inline bool wrapper_list_has(const char *list, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = list; size > 0 && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

/* The file name of PATH if it is a system program, and otherwise "". So a project's own `make` or
 * `sh` is a program under test like any other. */
static inline const char *wrapper_system_name(const char *path)
{
    static const char *const folders[] = {"/bin/",      "/sbin/",          "/usr/bin/",
                                          "/usr/sbin/", "/usr/local/bin/", ""};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (!strncmp(path, folders[i], strlen(folders[i])) &&
            !strchr(path + strlen(folders[i]), '/'))
            return path + strlen(folders[i]);
    return "";
}

static inline bool wrapper_is_shell(const char *name)
{
    return wrapper_list_has(" sh bash dash ash ksh ksh93 mksh zsh ", name);
}

static inline bool wrapper_is_program(const char *path)
{
    const char *name = wrapper_system_name(path);
    return wrapper_is_shell(name) ||
           wrapper_list_has(" busybox chroot chrt env find flock gmake ionice linux32 linux64 make "
                            "nice ninja nohup numactl prlimit run-parts script setarch setpriv "
                            "setsid stdbuf taskset time timeout unshare xargs ",
                            name);
}
