#include "workers/agent/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workers/agent/channel.h"

typedef struct {
    ino_t inode;
    int64_t bytes;
} Memfd;

static bool read_memfd(pid_t pid, int fd, Memfd *memfd)
{
    char path[64];
    char start[sizeof "/memfd:"] = "";
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    if (readlink(path, start, sizeof start - 1) < 0 || strcmp(start, "/memfd:") != 0 ||
        stat(path, &status) < 0)
        return false;
    *memfd = (Memfd){status.st_ino, (int64_t)status.st_blocks * 512};
    return true;
}

static int compare_inodes(const void *a, const void *b)
{
    ino_t left = ((const Memfd *)a)->inode;
    ino_t right = ((const Memfd *)b)->inode;
    return (left > right) - (left < right);
}

static int64_t in_memfds(const Process *processes, size_t count)
{
    Memfd *found = array_grow(NULL, 0, sizeof *found);
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        size_t listed = 0;
        int *fds = proc_list(&listed, "%d/fd", processes[i].pid);
        for (size_t f = 0; f < listed; f++)
            if (read_memfd(processes[i].pid, fds[f], &found[known]))
                found = array_grow(found, ++known, sizeof *found);
        free(fds);
    }
    qsort(found, known, sizeof *found, compare_inodes);
    int64_t bytes = 0;
    for (size_t i = 0; i < known; i++)
        bytes += i == 0 || found[i].inode != found[i - 1].inode ? found[i].bytes : 0;
    free(found);
    return bytes;
}

int64_t memory_held(const Agent *agent, const Process *processes, size_t count)
{
    struct shm_info segments = {0};
    if (agent->setup.confined) /* Without namespaces, the list has all the host's segments. */
        shmctl(0, SHM_INFO, (struct shmid_ds *)&segments);
    return (int64_t)segments.shm_rss * getpagesize() + in_memfds(processes, count);
}

/* A process whose first thread has ended shows its memory only through the others. */
static int64_t resident(const Process *process)
{
    if (process->state != 'Z' || process->threads < 2)
        return process->resident;
    size_t count = 0;
    int *tids = proc_list(&count, "%d/task", process->pid);
    Process last = {0};
    if (count > 0)
        proc_stat(process->pid, tids[count - 1], &last);
    free(tids);
    return last.resident;
}

int64_t memory_in_use(const Agent *agent, const Process *processes, size_t count, int64_t held)
{
    int64_t mapped = 0;
    for (size_t i = 0; i < count; i++)
        mapped += resident(&processes[i]);
    if (mapped + held <= agent->setup.memory)
        return MAX(mapped, held);

    int64_t own = 0;
    int64_t shared = 0;
    for (size_t i = 0; i < count; i++) {
        ProcText sums = proc_read("%d/smaps_rollup", processes[i].pid);
        own += *sums.text ? 1024 * (int64_t)proc_field(&sums, "Pss_Anon:", 10)
                          : resident(&processes[i]);
        shared += 1024 * (int64_t)proc_field(&sums, "Pss_Shmem:", 10);
    }
    return own + MAX(shared, held);
}
