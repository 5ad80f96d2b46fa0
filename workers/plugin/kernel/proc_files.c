/* The files of /proc and /sys that an exact run gets in place of the host's. They describe the same
 * machine on every worker. */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "images/data/qemu/hooks.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

/* Writes a file's text. THREAD is the one that the path names, or else the reader. */
typedef void FileWriter(int fd, const BoardThread *thread);

static void write_cpu_list(int fd, const BoardThread *thread)
{
    (void)thread;
    dprintf(fd, "0-%d\n", GUEST_CPUS - 1);
}

static void write_cpuinfo(int fd, const BoardThread *thread)
{
    (void)thread;
    for (int i = 0; i < GUEST_CPUS; i++)
        dprintf(fd,
                "processor\t: %d\nmodel name\t: QEMU\ncpu MHz\t\t: 1000.000\nphysical id\t: 0\n"
                "core id\t\t: %d\ncpu cores\t: %d\n\n",
                i, i, GUEST_CPUS);
}

static void write_meminfo(int fd, const BoardThread *thread)
{
    const int total = GUEST_MEMORY_MIB * 1024, unused = total - GUEST_RESIDENT_KIB;
    (void)thread;
    dprintf(fd,
            "MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB\nBuffers: 0 kB\nCached: 0 kB\n"
            "SwapTotal: 0 kB\nSwapFree: 0 kB\n",
            total, unused, unused);
}

static void write_stat(int fd, const BoardThread *thread)
{
    long ticks = clock_read(CLOCK_MONOTONIC) / (10 * MILLISECOND);
    (void)thread;
    dprintf(fd, "cpu  %ld 0 0 0 0 0 0 0 0 0\n", GUEST_CPUS * ticks);
    for (int i = 0; i < GUEST_CPUS; i++)
        dprintf(fd, "cpu%d %ld 0 0 0 0 0 0 0 0 0\n", i, ticks);
    dprintf(fd, "ctxt 0\nbtime %ld\nprocesses 1\n",
            (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_MONOTONIC)) / SECOND);
}

static void write_uptime(int fd, const BoardThread *thread)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    (void)thread;
    dprintf(fd, "%ld.%02ld 0.00\n", now / SECOND, now % SECOND / (10 * MILLISECOND));
}

static void write_uuid(int fd, const BoardThread *thread)
{
    uint16_t part[8];
    (void)thread;
    plugin_random(part, sizeof part);
    dprintf(fd, "%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x\n", part[0], part[1], part[2], part[3] >> 4,
            part[4] >> 4, part[5], part[6], part[7]);
}

static const char *name_of(const BoardThread *thread)
{
    return *thread->name ? thread->name : "test";
}

static void write_name(int fd, const BoardThread *thread)
{
    dprintf(fd, "%s\n", name_of(thread));
}

static char state_of(const BoardThread *thread)
{
    return thread->state == THREAD_WAITING ? 'S' : 'R';
}

static int parent_of(const BoardThread *thread)
{
    int32_t parent = threads_process(thread)->parent;
    return parent == NOBODY ? 1 : board->processes[parent].pid;
}

static int count_siblings(const BoardThread *thread)
{
    int count = 0;
    each_thread (other)
        count += other->process == thread->process;
    return count;
}

static void write_status(int fd, const BoardThread *thread)
{
    const int kib = GUEST_RESIDENT_KIB;
    dprintf(fd, "Name:\t%s\nState:\t%c\nTgid:\t%d\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\n",
            name_of(thread), state_of(thread), threads_process(thread)->pid, thread->tid,
            parent_of(thread));
    dprintf(fd, "Uid:\t%1$d\t%1$d\t%1$d\t%1$d\nGid:\t%1$d\t%1$d\t%1$d\t%1$d\n", GUEST_USER);
    dprintf(fd,
            "VmPeak:\t%1$d kB\nVmSize:\t%1$d kB\nVmHWM:\t%1$d kB\nVmRSS:\t%1$d kB\nVmSwap:\t0 kB\n",
            kib);
    dprintf(fd, "Threads:\t%d\nCpus_allowed_list:\t0-%d\n", count_siblings(thread), GUEST_CPUS - 1);
}

static void write_thread_stat(int fd, const BoardThread *thread)
{
    const BoardProcess *owner = threads_process(thread);
    dprintf(fd, "%d (%s) %c %d %d %d 0 -1 0 0 0 0 0 %ld 0 0 0 20 0 %d", thread->tid,
            name_of(thread), state_of(thread), parent_of(thread), owner->group, owner->session,
            thread->cpu_time / (10 * MILLISECOND), count_siblings(thread));
    dprintf(fd, " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n");
}

static void write_statm(int fd, const BoardThread *thread)
{
    (void)thread;
    dprintf(fd, "%1$d %1$d 0 0 0 %1$d 0\n", GUEST_RESIDENT_KIB / 4);
}

static void write_limit(int fd, uint64_t limit)
{
    if (limit == RLIM_INFINITY)
        dprintf(fd, "%-21s", "unlimited");
    else
        dprintf(fd, "%-21lu", limit);
}

static void write_limits(int fd, const BoardThread *thread)
{
    static const char *const names[RLIMIT_NLIMITS] = {
        "cpu time",       "file size",     "data size",         "stack size",
        "core file size", "resident set",  "processes",         "open files",
        "locked memory",  "address space", "file locks",        "pending signals",
        "msgqueue size",  "nice priority", "realtime priority", "realtime timeout"};

    dprintf(fd, "%-26s%-21s%-21sUnits\n", "Limit", "Soft Limit", "Hard Limit");
    for (int i = 0; i < RLIMIT_NLIMITS; i++) {
        dprintf(fd, "Max %-22s", names[i]);
        write_limit(fd, threads_process(thread)->limits[i].soft);
        write_limit(fd, threads_process(thread)->limits[i].hard);
        dprintf(fd, "\n");
    }
}

/* QEMU's own environment is the guest's, but for the variables of hooks.h. */
static void write_environment(int fd, const BoardThread *thread)
{
    for (char **entry = environ; thread->process == self->process && *entry; entry++) {
        if (starts_with(*entry, HOOK_GUEST))
            dprintf(fd, "%s%c", *entry + strlen(HOOK_GUEST), '\0');
        else if (!starts_with(*entry, HOOK_PREFIX))
            dprintf(fd, "%s%c", *entry, '\0');
    }
}

/* The guest's command is what follows QEMU's own options. */
static void write_command(int fd, const BoardThread *thread)
{
    static const char mark[] = "\0--";
    char path[32], words[4096];

    snprintf(path, sizeof path, "/proc/%d/cmdline", threads_process(thread)->host_pid);
    FILE *host = fopen(path, "re");
    if (!host)
        return;
    size_t size = fread(words, 1, sizeof words, host);
    const char *start = memmem(words, size, mark, sizeof mark);
    for (const char *at = start ? start + sizeof mark : words + size; at < words + size; at++)
        dprintf(fd, "%c", *at);
    fclose(host);
}

/* A name with no slash at its start is in a process's or a thread's folder. */
static const struct {
    const char *name;
    FileWriter *writer;
    const char *text;
} made_files[] = {
    {CPU_FOLDER "/online", .writer = write_cpu_list},
    {CPU_FOLDER "/possible", .writer = write_cpu_list},
    {CPU_FOLDER "/present", .writer = write_cpu_list},
    {"/proc/cpuinfo", .writer = write_cpuinfo},
    {"/proc/meminfo", .writer = write_meminfo},
    {"/proc/stat", .writer = write_stat},
    {"/proc/uptime", .writer = write_uptime},
    {"/proc/sys/kernel/random/uuid", .writer = write_uuid},
    {"/proc/sys/kernel/random/boot_id", .text = "00000000-0000-4000-8000-000000000000\n"},
    {"/proc/sys/kernel/hostname", .text = GUEST_HOST_NAME "\n"},
    {"/proc/sys/kernel/osrelease", .text = GUEST_RELEASE "\n"},
    {"/proc/version", .text = "Linux version " GUEST_RELEASE " " GUEST_VERSION "\n"},
    {"/proc/sys/kernel/core_pattern", .text = "core\n"},
    {"/proc/sys/kernel/core_uses_pid", .text = "0\n"},
    {"/proc/sys/kernel/cap_last_cap", .text = "40\n"},
    {"/proc/sys/kernel/ngroups_max", .text = "65536\n"},
    {"/proc/sys/kernel/pid_max", .text = "4194304\n"},
    {"/proc/sys/kernel/randomize_va_space", .text = "2\n"},
    {"/proc/sys/kernel/threads-max", .text = "65536\n"},
    {"/proc/sys/kernel/yama/ptrace_scope", .text = "0\n"},
    {"/proc/sys/crypto/fips_enabled", .text = "0\n"},
    {"/proc/sys/fs/file-max", .text = "1048576\n"},
    {"/proc/sys/fs/nr_open", .text = "1048576\n"},
    {"/proc/sys/fs/pipe-max-size", .text = "1048576\n"},
    {"/proc/sys/net/core/somaxconn", .text = "4096\n"},
    {"/proc/sys/vm/max_map_count", .text = "65530\n"},
    {"/proc/sys/vm/mmap_min_addr", .text = "65536\n"},
    {"/proc/sys/vm/overcommit_memory", .text = "0\n"},
    {"/proc/sys/vm/swappiness", .text = "60\n"},
    {"/proc/loadavg", .text = "1.00 1.00 1.00 1/1 1\n"},
    {"/proc/sys/kernel/ostype", .text = "Linux\n"},
    {"/proc/vmstat", .text = "pgpgin 0\npgpgout 0\npswpin 0\npswpout 0\npgfault 0\n"},
    {"/proc/swaps", .text = "Filename\tType\tSize\tUsed\tPriority\n"},
    {"/proc/diskstats", .text = ""},
    {"/proc/tty/drivers", .text = "pty_slave /dev/pts 136 0-1048575 pty:slave\n"},
    {"/proc/cgroups", .text = "#subsys_name\thierarchy\tnum_cgroups\tenabled\n"},
    {"/proc/filesystems", .text = "nodev\tproc\nnodev\ttmpfs\n\text4\n"},
    {"/proc/mounts", .text = "/dev/root / ext4 rw 0 0\n"},
    {"mounts", .text = "/dev/root / ext4 rw 0 0\n"},
    {"mountinfo", .text = "1 1 8:1 / / rw - ext4 /dev/root rw\n"},
    {"cgroup", .text = "0::/\n"},
    {"oom_score", .text = "0\n"},
    {"limits", .writer = write_limits},
    {"io", .text = "rchar: 0\nwchar: 0\nsyscr: 0\nsyscw: 0\nread_bytes: 0\nwrite_bytes: 0\n"
                   "cancelled_write_bytes: 0\n"},
    {"schedstat", .text = "0 0 0\n"},
    {"wchan", .text = "0"},
    {"cmdline", .writer = write_command},
    {"environ", .writer = write_environment},
    {"comm", .writer = write_name},
    {"status", .writer = write_status},
    {"stat", .writer = write_thread_stat},
    {"statm", .writer = write_statm},
};

static long make_file(size_t index, const BoardThread *thread, int flags)
{
    int fd = memfd_create("proc", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);

    if (fd < 0)
        return -errno;
    if (made_files[index].writer)
        made_files[index].writer(fd, thread);
    else
        dprintf(fd, "%s", made_files[index].text);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

bool proc_files_open(const char *name, const BoardThread *thread, int flags, long *result)
{
    for (size_t i = 0; i < COUNT_OF(made_files); i++)
        if (strcmp(name, made_files[i].name) == 0) {
            *result = make_file(i, thread, flags);
            return true;
        }
    return false;
}
