#include "base/host.h"

#include <arpa/inet.h>
#include <math.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"

static int usable_cores(cpu_set_t *set)
{
    CPU_ZERO(set);
    return sched_getaffinity(0, sizeof *set, set) == 0 ? CPU_COUNT(set)
                                                       : (int)g_get_num_processors();
}

/* The first number in one of our cgroup's files, divided by the second if there is one; 0 for no
 * limit. */
static double cgroup_limit(const char *name)
{
    g_autofree char *groups = files_read("/proc/self/cgroup", 1 << 16, NULL, NULL);
    char *unified = groups ? strstr(groups, "0::") : NULL;
    if (!unified)
        return 0;
    *strchrnul(unified, '\n') = '\0';

    g_autofree char *path = g_build_filename("/sys/fs/cgroup", unified + 3, name, NULL);
    g_autofree char *text = files_read(path, 256, NULL, NULL);
    char *rest = NULL;
    double first = text ? g_ascii_strtod(text, &rest) : 0;
    double second = first > 0 ? g_ascii_strtod(rest, NULL) : 0;
    return second > 0 ? first / second : first;
}

int host_cores(void)
{
    cpu_set_t set;
    int cores = usable_cores(&set);
    int quota = (int)ceil(cgroup_limit("cpu.max"));
    return quota ? MIN(cores, quota) : cores;
}

int64_t host_memory(void)
{
    int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = (int64_t)cgroup_limit("memory.max");
    return limit ? MIN(memory, limit) : memory;
}

int64_t host_free_disk(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 ? (int64_t)(disk.f_bavail * disk.f_frsize) : INT64_MAX;
}

double host_idle_cores(CpuTicks *since)
{
    enum {
        IDLE = 3,
        IO_WAIT = 4,
        FIELDS = 8
    };
    g_autofree char *text = files_read("/proc/stat", 1 << 22, NULL, NULL);
    cpu_set_t set;
    int cores = usable_cores(&set);
    CpuTicks now = {0};

    for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
        guint64 cpu = g_ascii_strtoull(at + strlen("\ncpu"), &at, 10);
        for (int field = 0; field < FIELDS && CPU_ISSET(cpu, &set); field++) {
            int64_t ticks = g_ascii_strtoll(at, &at, 10);
            now.total += ticks;
            now.idle += field == IDLE || field == IO_WAIT ? ticks : 0;
        }
    }
    double idle = (double)(now.idle - since->idle) / (double)MAX(now.total - since->total, 1);
    *since = now;
    return idle * cores;
}

bool host_name_is_loopback(const char *name)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, name, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, name, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six) ||
               (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET);
    return g_ascii_strcasecmp(name, "localhost") == 0;
}
