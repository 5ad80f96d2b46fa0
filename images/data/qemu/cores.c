/* Guest cores: on demand, in one known folder, sparse, and with no core of QEMU beside them. */
#include "guest.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "exact.h"
#include "process_log.h"

WRAP(signal_init);
WRAP(process_pending_signals);
WRAP(stop_all_tasks);
WRAP(preexit_cleanup);
WRAP(walk_memory_regions);
WRAP(write);
WRAP(getrlimit64);
WRAP(kill);

enum {
    SMALLEST_PAGE = 4096,
    PIECE = 64 * SMALLEST_PAGE,
    HUGE_REGION = 256 << 20,
    CHUNK = 16 << 20,
    MOST_REGIONS = 60000, /* An ELF header counts to 65535. */
};

static void (*interrupt_guest)(int, siginfo_t *, void *);
static __thread volatile sig_atomic_t dump_wanted;
static __thread int own_memory = -1; /* Open while this thread writes a core. */
static __thread bool guest_ended;

static void on_dump_signal(int signal, siginfo_t *info, void *context)
{
    dump_wanted = info->si_code == SI_QUEUE;
    interrupt_guest(signal, info, context);
}

static void note_own_fault(void)
{
    static const char text[] = "QEMU itself crashed";
    note_write(getenv(HOOK_NOTES), NOTE_FAULT, NOTE_NO_PID, text, sizeof text - 1);
    prctl(PR_SET_DUMPABLE, 0);
}

/* The guest's SIGABRT travels as another signal, so this one is QEMU's or a plugin's. */
static void on_abort(int signal)
{
    note_own_fault();
    raise(signal);
}

void __wrap_signal_init(const char *map)
{
    __real_signal_init(map);
    if (!getenv(HOOK_NOTES))
        return;

    struct sigaction action;
    sigaction(HOOK_DUMP_SIGNAL, NULL, &action);
    interrupt_guest = action.sa_sigaction;
    action.sa_sigaction = on_dump_signal;
    sigaction(HOOK_DUMP_SIGNAL, &action, NULL);

    sigaction(SIGABRT, NULL, &action);
    if (action.sa_handler == SIG_DFL)
        sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND},
                  NULL);
}

/* QEMU calls this between stretches of guest code, when the guest's registers are exact. */
void __wrap_process_pending_signals(CPUArchState *env)
{
    static const struct target_sigaction default_action;
    __real_process_pending_signals(env);
    while (dump_wanted) {
        if (do_sigaction(TARGET_SIGTRAP, &default_action, NULL, 0) == 0)
            force_sig(TARGET_SIGTRAP);
        __real_process_pending_signals(env);
    }
}

void farm_dump_if_asked(void)
{
    if (!dump_wanted)
        return;
    farm_thread_enter(first_cpu);
    __wrap_process_pending_signals(cpu_env(first_cpu));
}

/* A core names its process by the host's pid, and its perf map is looked for by that. */
static void rename_perf_map(void)
{
    g_autofree char *guest = g_strdup_printf("/tmp/perf-%d.map", exact_pid());
    g_autofree char *host = g_strdup_printf("/tmp/perf-%d.map", getpid());
    rename(guest, host);
}

static char first_folder[PATH_MAX];

void cores_note_program(const char *name)
{
    if (*name == '/' || !getcwd(first_folder, sizeof first_folder))
        *first_folder = '\0';
}

/* Called only just before a core is written, to the current folder. */
void __wrap_stop_all_tasks(void)
{
    __real_stop_all_tasks();
    const char *notes = getenv(HOOK_NOTES);
    if (!notes)
        return;

    char current[PATH_MAX];
    const char *folder = *first_folder ? first_folder : getcwd(current, sizeof current) ?: "";

    /* The guest may have used up its descriptors, or limited the size of its files. */
    const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE};
    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) {
        struct rlimit limit;
        getrlimit(resources[i], &limit);
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resources[i], &limit);
    }
    close(STDIN_FILENO);
    prctl(PR_SET_DUMPABLE, 1);

    if (exact_running)
        rename_perf_map();
    note_write(notes, NOTE_CORE, getpid(), folder, strlen(folder));
    if (chdir(notes) == 0)
        own_memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
}

/* Neither the user's `ulimit -c` nor the guest's is to cost us the core. */
int __wrap_getrlimit64(__rlimit_resource_t resource, struct rlimit64 *limit)
{
    if (own_memory < 0 || resource != RLIMIT_CORE)
        return __real_getrlimit64(resource, limit);
    *limit = (struct rlimit64){RLIM64_INFINITY, RLIM64_INFINITY};
    return 0;
}

static bool is_zeros(const char *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

typedef struct {
    abi_ulong start;
    abi_ulong end;
    unsigned long flags;
} Region;

static Region regions[MOST_REGIONS];
static size_t region_count;

static bool was_touched(abi_ulong start, size_t size)
{
    static unsigned char resident[CHUNK / SMALLEST_PAGE];
    memset(resident, 0, sizeof resident);
    return mincore(g2h_untagged(start), size, resident) < 0 ||
           !is_zeros((char *)resident, sizeof resident);
}

/* A sanitizer's shadow takes terabytes, far too much even to skip through. So of a huge region, the
 * chunks that were never touched are left out. */
static int list_region(void *unused, abi_ulong start, abi_ulong end, unsigned long flags)
{
    (void)unused;
    bool thin = flags & PAGE_READ && flags & PAGE_ANON && end - start >= HUGE_REGION;
    for (abi_ulong at = start, size = 0; at != end && region_count < MOST_REGIONS; at += size) {
        size = thin && end - at > CHUNK ? CHUNK : end - at;
        unsigned long shown = thin && !was_touched(at, size) ? 0 : flags;
        if (at != start && regions[region_count - 1].flags == shown)
            regions[region_count - 1].end += size;
        else
            regions[region_count++] = (Region){at, at + size, shown};
    }
    return 0;
}

/* QEMU goes over the regions several times for one core, and must find the same each time. */
int __wrap_walk_memory_regions(void *data, walk_memory_regions_fn func)
{
    if (own_memory < 0)
        return __real_walk_memory_regions(data, func);
    if (region_count == 0)
        __real_walk_memory_regions(NULL, list_region);
    int result = 0;
    for (size_t i = 0; result == 0 && i < region_count; i++)
        result = func(data, regions[i].start, regions[i].end, regions[i].flags);
    return result;
}

/* Most of a core is stack and heap that were never touched: leave holes there. Reading through
 * /proc turns a page that cannot be read into a hole too, where QEMU would give up. */
static ssize_t write_sparsely(int fd, const void *data, size_t size)
{
    static char piece[PIECE];
    ssize_t got = pread(own_memory, piece, size < PIECE ? size : PIECE, (off_t)(uintptr_t)data);
    off_t start = lseek(fd, 0, SEEK_CUR);
    for (ssize_t at = 0; at < got; at += SMALLEST_PAGE) {
        ssize_t part = got - at < SMALLEST_PAGE ? got - at : SMALLEST_PAGE;
        if (!is_zeros(piece + at, (size_t)part) &&
            pwrite(fd, piece + at, (size_t)part, start + at) != part)
            return -1;
    }
    if (got <= 0)
        got = size < SMALLEST_PAGE ? (ssize_t)size : SMALLEST_PAGE;
    return ftruncate(fd, start + got) < 0 || lseek(fd, got, SEEK_CUR) < 0 ? -1 : got;
}

ssize_t __wrap_write(int fd, const void *data, size_t size)
{
    return own_memory < 0 ? __real_write(fd, data, size) : write_sparsely(fd, data, size);
}

void __wrap_preexit_cleanup(CPUArchState *env, int code)
{
    guest_ended = true;
    /* A piped core_pattern pays no heed to RLIMIT_CORE. */
    if (own_memory >= 0)
        prctl(PR_SET_DUMPABLE, 0);
    own_memory = -1;
    if (exact_running && code != 0)
        process_log_append(getenv(HOOK_NOTES),
                           &(ProcessRecord){PROCESS_ALIASED, .status = exact_pid(), getpid()});
    __real_preexit_cleanup(env, code);
}

/* The guest's own kill() does not come this way: this is QEMU stopping or ending itself. */
int __wrap_kill(pid_t pid, int signal)
{
    if (signal == SIGSTOP)
        note_write(getenv(HOOK_NOTES), NOTE_STOPPED, NOTE_NO_PID, "", 0);
    else if (!guest_ended && getenv(HOOK_NOTES))
        note_own_fault();
    if (signal != SIGSTOP && guest_ended && exact_running)
        farm_kernel->process_end(signal);
    return __real_kill(pid, signal);
}
