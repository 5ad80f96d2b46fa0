/* Paths in /proc and /sys. The files that programs usually read are made up (proc_files.c). The
 * rest of /sys is hidden, as in a container, and reading the rest of /proc makes a run inexact.
 * QEMU itself answers for a process's own maps, stat, auxv and cmdline, and for an ARM guest's
 * cpuinfo. */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The host's are the same in every sandbox, as is what is below them. */
static const char *const steady_files[] = {
    "/proc/net/if_inet6", "/proc/net/ipv6_route", "fd", "task", "exe", "cwd", "root", "mem",
    "coredump_filter",    "oom_score_adj"};

/* A path in the folder of one of the run's processes. */
typedef struct {
    const BoardProcess *owner; /* NULL if there is no such process or thread. */
    const BoardThread *thread;
    const char *rest;
} ProcessPath;

static bool is_within(const char *path, const char *folder)
{
    return starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}

static const char *after_part(const char *path)
{
    path += strcspn(path, "/");
    return path + strspn(path, "/");
}

static bool parse_process_path(const char *path, ProcessPath *parsed)
{
    if (!starts_with(path, "/proc/"))
        return false;
    const char *part = path + strlen("/proc/");
    int id = (int)strtol(part, NULL, 10);
    if (id <= 0 && !starts_with(part, "self") && !starts_with(part, "thread-self"))
        return false;

    *parsed = (ProcessPath){processes_find(id), id ? threads_find(id) : self, after_part(part)};
    if (starts_with(parsed->rest, "task/") &&
        (id = (int)strtol(after_part(parsed->rest), NULL, 10))) {
        parsed->thread = threads_find(id);
        parsed->owner = parsed->thread ? parsed->owner : NULL;
        parsed->rest = after_part(after_part(parsed->rest));
    }
    return true;
}

const char *procfs_whole_path(int folder, const char *path, char buffer[PATH_MAX])
{
    char link[32], host[64] = "", *rest = NULL;

    if (!board->status.uses_proc_folder || folder < 0 || !*path || *path == '/')
        return path;
    snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    if (readlink(link, host, sizeof host - 1) < 0 || !is_within(host, "/proc"))
        return path;
    int host_pid = (int)strtol(after_part(host + 1), &rest, 10);
    if (host_pid > 0)
        snprintf(buffer, PATH_MAX, "/proc/%d%s/%s", processes_guest_pid(host_pid), rest, path);
    else
        snprintf(buffer, PATH_MAX, "%s/%s", host, path);
    return buffer;
}

const char *procfs_host_path(const char *path, char buffer[PATH_MAX])
{
    ProcessPath parsed;

    if (!parse_process_path(path, &parsed) || strcmp(path, "/proc/self") == 0)
        return path;
    snprintf(buffer, PATH_MAX, "/proc/%d/%s", parsed.owner ? parsed.owner->host_pid : 0,
             parsed.rest);
    return buffer;
}

bool procfs_is_hidden(const char *path)
{
    return starts_with(path, "/sys/");
}

/* A folder whose listing is made up, or a file of the host's that never changes. */
static bool is_steady(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(steady_files); i++)
        if (is_within(name, steady_files[i]))
            return true;
    return !*name || strcmp(name, "/proc") == 0 || strcmp(name, "/proc/") == 0;
}

static bool is_missing(const char *path)
{
    char buffer[PATH_MAX];
    return access(procfs_host_path(path, buffer), F_OK) < 0;
}

bool procfs_open(const char *path, int flags, long *result)
{
    ProcessPath parsed = {process, self, path};

    if (!starts_with(path, "/proc") && !procfs_is_hidden(path))
        return false;
    parse_process_path(path, &parsed);
    if (parsed.owner && parsed.thread && proc_files_open(parsed.rest, parsed.thread, flags, result))
        return true;
    *result = -ENOENT;
    if (!parsed.owner || procfs_is_hidden(path))
        return true;
    board->status.uses_proc_folder = true;
    if (is_within(path, "/proc") && !is_steady(parsed.rest) && !is_missing(path))
        plugin_inexact("it reads %.100s, which describes the host", path);
    return false;
}

bool procfs_list(int fd, void (*add)(void *data, const char *name), void *data)
{
    char buffer[PATH_MAX], name[16];
    const char *path = procfs_whole_path(fd, ".", buffer);
    ProcessPath parsed = {0};
    bool is_root = strcmp(path, "/proc/.") == 0;

    if (!is_root && !(parse_process_path(path, &parsed) && strcmp(parsed.rest, "task/.") == 0))
        return false;
    add(data, ".");
    add(data, "..");
    each_process (other) {
        snprintf(name, sizeof name, "%d", other->pid);
        if (is_root)
            add(data, name);
    }
    each_thread (thread) {
        snprintf(name, sizeof name, "%d", thread->tid);
        if (threads_process(thread) == parsed.owner)
            add(data, name);
    }
    return true;
}
