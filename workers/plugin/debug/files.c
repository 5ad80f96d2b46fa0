/* Tells the farm which files a debugged run uses, so that an export can hold only those. */
#include "workers/plugin/debug/parts.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

char files_reported[2 * PATH_MAX];

static void report(int folder, const char *path, FileUse use)
{
    char link[32], base[PATH_MAX] = "";

    if (!path || !*path)
        return;
    snprintf(link, sizeof link, folder == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", folder);
    if (*path != '/' && readlink(link, base, sizeof base - 1) < 0)
        return;
    snprintf(files_reported, sizeof files_reported, "%s/%.*s", base, PATH_MAX - 1, path);
    positions_report(STOP_FILE, (int)use);
}

/* A file that the sandbox hides is not reported, since the call then fails. */
long files_watch_call(const HostCall *call, long (*make)(const HostCall *call))
{
    long number = call->number;
    const char *program = number == SYS_execve ? (const char *)call->args[0] : NULL;

    if (program && access(program, X_OK) == 0)
        report(AT_FDCWD, program, FILE_OPENED);
    long result = make(call);
    if (result >= 0 && number == SYS_statfs)
        report(AT_FDCWD, (const char *)call->args[0], FILE_SEEN);
    if ((result >= 0 || (number == SYS_readlinkat && result == -EINVAL)) &&
        (number == SYS_openat || number == SYS_newfstatat || number == SYS_statx ||
         number == SYS_faccessat || number == SYS_readlinkat))
        report((int)call->args[0], (const char *)call->args[1],
               number == SYS_openat ? FILE_OPENED : FILE_SEEN);
    return result;
}

void files_watch_folder(void)
{
    static char last[PATH_MAX];
    char now[PATH_MAX];

    if (!board->debug.orders.reports_files || !getcwd(now, sizeof now) || strcmp(now, last) == 0)
        return;
    memcpy(last, now, sizeof last);
    report(AT_FDCWD, now, FILE_SEEN);
}
