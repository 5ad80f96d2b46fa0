#include "workers/agent/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "workers/agent/areas.h"
#include "workers/agent/channel.h"

typedef struct {
    char text[96];
} ProcPath;

static ProcPath path_of(const char *format, va_list arguments)
{
    ProcPath path = {"/proc/"};
    size_t start = strlen(path.text);
    vsnprintf(path.text + start, sizeof path.text - start, format, arguments);
    return path;
}

ProcText proc_read(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int fd = open(path_of(format, arguments).text, O_RDONLY | O_CLOEXEC);
    va_end(arguments);

    ProcText content;
    ssize_t got = fd < 0 ? 0 : read(fd, content.text, sizeof content.text - 1);
    content.text[got > 0 ? got : 0] = '\0';
    if (fd >= 0)
        close(fd);
    return content;
}

bool proc_write(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) >= 0;
    close(fd);
    return written;
}

uint64_t proc_field(const ProcText *text, const char *name, int base)
{
    const char *found = strstr(text->text, name);
    return found ? strtoull(found + strlen(name), NULL, base) : 0;
}

int *proc_list(size_t *count, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    DIR *folder = areas_open_folder(AT_FDCWD, path_of(format, arguments).text);
    va_end(arguments);

    int *numbers = array_grow(NULL, 0, sizeof *numbers);
    *count = 0;
    if (!folder)
        return numbers;
    for (const char *name; (name = areas_next_name(folder));) {
        if (*name < '0' || *name > '9')
            continue;
        numbers = array_grow(numbers, *count, sizeof *numbers);
        numbers[(*count)++] = (int)strtol(name, NULL, 10);
    }
    closedir(folder);
    return numbers;
}

bool proc_stat(pid_t pid, pid_t tid, Process *process)
{
    ProcText stat = tid ? proc_read("%d/task/%d/stat", pid, tid) : proc_read("%d/stat", pid);
    const char *after_name = strrchr(stat.text, ')');
    *process = (Process){.pid = pid};
    int64_t ticks[4];
    if (!after_name ||
        sscanf(after_name,
               ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNd64 " %" SCNd64 " %" SCNd64
               " %" SCNd64 " %*s %*s %d %*s %" SCNu64 " %*s %" SCNd64,
               &process->state, &process->parent, ticks, ticks + 1, ticks + 2, ticks + 3,
               &process->threads, &process->started, &process->resident) != 9)
        return false;
    process->cpu = (ticks[0] + ticks[1] + ticks[2] + ticks[3]) * 1000000 / sysconf(_SC_CLK_TCK);
    process->resident *= getpagesize();
    return true;
}

static int compare_pids(const void *a, const void *b)
{
    return ((const Process *)a)->pid - ((const Process *)b)->pid;
}

static bool descends(const Process *process, const Process *all, size_t count, pid_t self)
{
    /* Bounded, because ids that were reused during the scan can form a loop. */
    for (size_t steps = 0; process && steps < count; steps++) {
        if (process->parent == self)
            return true;
        process =
            bsearch(&(Process){.pid = process->parent}, all, count, sizeof *all, compare_pids);
    }
    return false;
}

Process *proc_descendants(const Agent *agent, size_t *count)
{
    pid_t self = getpid();
    size_t listed = 0;
    size_t known = 0;
    int *pids = proc_list(&listed, ".");
    Process *all = array_grow(NULL, 0, (listed + 1) * sizeof *all);
    Process *found = array_grow(NULL, 0, (listed + 1) * sizeof *all);

    /* The first process of a namespace has all the others below it. */
    for (size_t i = 0; i < listed; i++)
        if (pids[i] != self && (self != 1 || !agent_owns(agent, pids[i])))
            known += proc_stat(pids[i], 0, &all[known]);
    qsort(all, known, sizeof *all, compare_pids);
    *count = 0;
    for (size_t i = 0; i < known; i++)
        if (!agent_owns(agent, all[i].pid) && (self == 1 || descends(&all[i], all, known, self)))
            found[(*count)++] = all[i];
    free(pids);
    free(all);
    return found;
}
