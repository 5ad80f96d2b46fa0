/* Sends the plugin the host calls that QEMU makes for an exact run's guest. link-qemu.sh has QEMU's
 * system call code, and nothing else, call guest_call_NAME in place of NAME. A C library function
 * is passed on as the system call that every host has for it. */
#include "guest.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/fsuid.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <sys/vfs.h>
#include <utime.h>

#include "checkpoint.h"
#include "uname.h"

QEMU_BUILD_BUG_ON(CALL_RESTARTS != -QEMU_ERESTARTSYS);

long farm_host_call(const HostCall *call)
{
    int no_signal = 0;
    const long *args = call->args;
    long result = safe_syscall_base(&no_signal, call->number, args[0], args[1], args[2], args[3],
                                    args[4], args[5]);
    return result == -1 ? -errno : result;
}

/* The current system call was waiting at a checkpoint, and so may be finished more than once. */
static bool may_end_again;

void guest_call_g_free(void *memory);
void guest_call_g_free(void *memory)
{
    if (!may_end_again)
        g_free(memory);
}

static long ask(const HostCall *call)
{
    int before = errno;
    unsigned checkpoints_before = checkpoints_made;
    long result = farm_kernel->host_call(call);
    may_end_again = checkpoint_depth && checkpoints_made != checkpoints_before;
    bool failed = result < 0 && result > -4096;
    errno = failed ? (int)-result : before;
    return failed ? -1 : result;
}

#define ASK(name, ...) ask(&(HostCall){SYS_##name, {__VA_ARGS__}})

/* Defines guest_call_NAME, with NAME's own type. EXACT is its result in an exact run. */
#define REDIRECT(Result, name, parameters, arguments, exact)                                       \
    __typeof__(name) guest_call_##name;                                                            \
    Result guest_call_##name parameters                                                            \
    {                                                                                              \
        return exact_running ? (exact) : name arguments;                                           \
    }

static unsigned set_alarm(unsigned seconds)
{
    struct itimerval old = {0};
    ASK(setitimer, ITIMER_REAL, (long)&(struct itimerval){.it_value.tv_sec = seconds}, (long)&old);
    return old.it_value.tv_sec + (old.it_value.tv_usec > 0);
}

static time_t read_seconds(time_t *into)
{
    struct timespec now;
    ASK(clock_gettime, CLOCK_REALTIME, (long)&now);
    return into ? *into = now.tv_sec : now.tv_sec;
}

static int name_system(struct new_utsname *names)
{
    int result = sys_uname(names);
    strncpy(names->nodename, GUEST_HOST_NAME, sizeof names->nodename);
    strncpy(names->release, GUEST_RELEASE, sizeof names->release);
    strncpy(names->version, GUEST_VERSION, sizeof names->version);
    strncpy(names->domainname, "(none)", sizeof names->domainname);
    return result;
}

static int give_ids(uid_t *real, uid_t *effective, uid_t *saved)
{
    *real = *effective = *saved = GUEST_USER;
    return 0;
}

static int set_file_times(int folder, const char *name, const struct timeval *times)
{
    struct timespec precise[2];
    for (int i = 0; times && i < 2; i++)
        TIMEVAL_TO_TIMESPEC(&times[i], &precise[i]);
    return ASK(utimensat, folder, (long)name, times ? (long)precise : 0, 0);
}

static int set_file_seconds(const char *name, const struct utimbuf *times)
{
    return set_file_times(AT_FDCWD, name,
                          times ? (struct timeval[]){{times->actime}, {times->modtime}} : NULL);
}

/* What follows "/proc/ID/" in NAME, if the id is this process's or one of its threads'. */
static const char *own_proc_file(const char *name)
{
    char *rest = NULL;
    CPUState *cpu = NULL;

    if (!g_str_has_prefix(name, "/proc/"))
        return NULL;
    long id = strtol(name + strlen("/proc/"), &rest, 10);
    bool is_own = id == exact_pid();
    CPU_FOREACH (cpu)
        is_own |= id == get_task_state(cpu)->ts_tid;
    return is_own && *rest == '/' ? rest + 1 : NULL;
}

/* QEMU resolves a path to see whether it is one of the process's own files in /proc, which it
 * knows by the pid. */
static char *resolve(const char *name, char *into)
{
    const char *file = own_proc_file(name);
    g_autofree char *host = g_strdup_printf("/proc/%d/", getpid());
    g_autofree char *own = file ? g_strconcat(host, file, NULL) : g_strdup(name);
    char *found = realpath(own, into);
    if (into || !found || !g_str_has_prefix(found, host))
        return found;
    g_autofree char *real = found;
    return g_strconcat("/proc/self/", real + strlen(host), NULL);
}

/* clang-format off */
REDIRECT(pid_t, fork, (void), (), ASK(clone))
REDIRECT(pid_t, getpid, (void), (), ASK(getpid))
REDIRECT(pid_t, getppid, (void), (), ASK(getppid))
REDIRECT(pid_t, getpgrp, (void), (), ASK(getpgid, 0))
REDIRECT(pid_t, getpgid, (pid_t pid), (pid), ASK(getpgid, pid))
REDIRECT(pid_t, getsid, (pid_t pid), (pid), ASK(getsid, pid))
REDIRECT(pid_t, setsid, (void), (), ASK(setsid))
REDIRECT(int, setpgid, (pid_t pid, pid_t group), (pid, group), ASK(setpgid, pid, group))
REDIRECT(int, getpriority, (__priority_which_t which, id_t who), (which, who), ASK(getpriority, which, who))
REDIRECT(int, setpriority, (__priority_which_t which, id_t who, int nice), (which, who, nice), ASK(setpriority, which, who, nice))
REDIRECT(int, sched_yield, (void), (), ASK(sched_yield))

REDIRECT(uid_t, getuid, (void), (), GUEST_USER)
REDIRECT(uid_t, geteuid, (void), (), GUEST_USER)
REDIRECT(gid_t, getgid, (void), (), GUEST_USER)
REDIRECT(gid_t, getegid, (void), (), GUEST_USER)
REDIRECT(int, getresuid, (uid_t *real, uid_t *effective, uid_t *saved), (real, effective, saved), give_ids(real, effective, saved))
REDIRECT(int, getresgid, (gid_t *real, gid_t *effective, gid_t *saved), (real, effective, saved), give_ids(real, effective, saved))
REDIRECT(int, getgroups, (int room, gid_t *into), (room, into), 0)
REDIRECT(int, setfsuid, (uid_t id), (id), GUEST_USER)
REDIRECT(int, setfsgid, (gid_t id), (id), GUEST_USER)
REDIRECT(int, getrlimit64, (__rlimit_resource_t which, struct rlimit64 *into), (which, into), ASK(prlimit64, 0, which, 0, (long)into))
REDIRECT(int, setrlimit64, (__rlimit_resource_t which, const struct rlimit64 *new), (which, new), ASK(prlimit64, 0, which, (long)new, 0))

REDIRECT(int, mlock, (const void *start, size_t size), (start, size), 0)
REDIRECT(int, mlockall, (int flags), (flags), 0)
REDIRECT(int, mincore, (void *start, size_t size, unsigned char *into), (start, size, into), ASK(mincore, (long)start, size, (long)into))

REDIRECT(int, adjtimex, (struct timex *state), (state), ASK(clock_adjtime, CLOCK_REALTIME, (long)state))
REDIRECT(int, clock_adjtime, (clockid_t id, struct timex *state), (id, state), ASK(clock_adjtime, id, (long)state))
REDIRECT(time_t, time, (time_t *into), (into), read_seconds(into))
REDIRECT(int, clock_gettime, (clockid_t id, struct timespec *into), (id, into), ASK(clock_gettime, id, (long)into))
REDIRECT(int, clock_getres, (clockid_t id, struct timespec *into), (id, into), ASK(clock_getres, id, (long)into))
REDIRECT(int, gettimeofday, (struct timeval *into, void *zone), (into, zone), ASK(gettimeofday, (long)into, (long)zone))
REDIRECT(clock_t, times, (struct tms *into), (into), ASK(times, (long)into))
REDIRECT(int, getrusage, (__rusage_who_t who, struct rusage *into), (who, into), ASK(getrusage, who, (long)into))

REDIRECT(unsigned, alarm, (unsigned seconds), (seconds), set_alarm(seconds))
REDIRECT(int, setitimer, (__itimer_which_t which, const struct itimerval *new, struct itimerval *old), (which, new, old), ASK(setitimer, which, (long)new, (long)old))
REDIRECT(int, getitimer, (__itimer_which_t which, struct itimerval *old), (which, old), ASK(setitimer, which, 0, (long)old))
REDIRECT(int, timer_create, (clockid_t id, struct sigevent *event, timer_t *into), (id, event, into), ASK(timer_create, id, (long)event, (long)into))
REDIRECT(int, timer_settime, (timer_t timer, int flags, const struct itimerspec *new, struct itimerspec *old), (timer, flags, new, old), ASK(timer_settime, (long)timer, flags, (long)new, (long)old))
REDIRECT(int, timer_gettime, (timer_t timer, struct itimerspec *old), (timer, old), ASK(timer_settime, (long)timer, 0, 0, (long)old))
REDIRECT(int, timer_getoverrun, (timer_t timer), (timer), ASK(timer_getoverrun, (long)timer))
REDIRECT(int, timer_delete, (timer_t timer), (timer), ASK(timer_delete, (long)timer))
REDIRECT(int, timerfd_create, (clockid_t id, int flags), (id, flags), ASK(timerfd_create, id, flags))
REDIRECT(int, timerfd_settime, (int fd, int flags, const struct itimerspec *new, struct itimerspec *old), (fd, flags, new, old), ASK(timerfd_settime, fd, flags, (long)new, (long)old))
REDIRECT(int, timerfd_gettime, (int fd, struct itimerspec *old), (fd, old), ASK(timerfd_settime, fd, 0, 0, (long)old))

REDIRECT(int, sigpending, (sigset_t *into), (into), ASK(rt_sigpending, (long)into))
REDIRECT(int, sigsuspend, (const sigset_t *mask), (mask), ASK(rt_sigsuspend, (long)mask))
REDIRECT(int, signalfd, (int fd, const sigset_t *mask, int flags), (fd, mask, flags), ASK(signalfd4, fd, (long)mask, 0, flags))

REDIRECT(int, creat64, (const char *name, mode_t mode), (name, mode), ASK(openat, AT_FDCWD, (long)name, O_WRONLY | O_CREAT | O_TRUNC, mode))
REDIRECT(int, close, (int fd), (fd), ASK(close, fd))
REDIRECT(int, dup, (int fd), (fd), ASK(dup, fd))
REDIRECT(int, dup2, (int from, int to), (from, to), from == to ? dup2(from, to) : ASK(dup3, from, to, 0))
REDIRECT(int, dup3, (int from, int to, int flags), (from, to, flags), ASK(dup3, from, to, flags))
REDIRECT(int, eventfd, (unsigned count, int flags), (count, flags), ASK(eventfd2, count, flags))
REDIRECT(int, epoll_ctl, (int fd, int change, int target, struct epoll_event *event), (fd, change, target, event), ASK(epoll_ctl, fd, change, target, (long)event))
REDIRECT(int, setsockopt, (int fd, int level, int name, const void *value, socklen_t size), (fd, level, name, value, size), ASK(setsockopt, fd, level, name, (long)value, size))
REDIRECT(int, bind, (int fd, __CONST_SOCKADDR_ARG address, socklen_t size), (fd, address, size), ASK(bind, fd, (long)address.__sockaddr__, size))
REDIRECT(int, getsockopt, (int fd, int level, int name, void *into, socklen_t *size), (fd, level, name, into, size), ASK(getsockopt, fd, level, name, (long)into, (long)size))
REDIRECT(ssize_t, pwrite64, (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at), ASK(pwrite64, fd, (long)data, size, at))
REDIRECT(ssize_t, sendfile64, (int to, int from, off64_t *at, size_t size), (to, from, at, size), ASK(sendfile, to, from, (long)at, size))
REDIRECT(ssize_t, splice, (int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags), (from, from_at, to, to_at, size, flags), ASK(splice, from, (long)from_at, to, (long)to_at, size, flags))
REDIRECT(ssize_t, tee, (int from, int to, size_t size, unsigned flags), (from, to, size, flags), ASK(tee, from, to, size, flags))
REDIRECT(ssize_t, vmsplice, (int fd, const struct iovec *parts, size_t count, unsigned flags), (fd, parts, count, flags), ASK(vmsplice, fd, (long)parts, count, flags))

REDIRECT(int, mkdir, (const char *name, mode_t mode), (name, mode), ASK(mkdirat, AT_FDCWD, (long)name, mode))
REDIRECT(int, mkdirat, (int folder, const char *name, mode_t mode), (folder, name, mode), ASK(mkdirat, folder, (long)name, mode))
REDIRECT(int, mknod, (const char *name, mode_t mode, dev_t device), (name, mode, device), ASK(mknodat, AT_FDCWD, (long)name, mode, device))
REDIRECT(int, mknodat, (int folder, const char *name, mode_t mode, dev_t device), (folder, name, mode, device), ASK(mknodat, folder, (long)name, mode, device))
REDIRECT(int, symlink, (const char *target, const char *name), (target, name), ASK(symlinkat, (long)target, AT_FDCWD, (long)name))
REDIRECT(int, symlinkat, (const char *target, int folder, const char *name), (target, folder, name), ASK(symlinkat, (long)target, folder, (long)name))
REDIRECT(int, link, (const char *old, const char *new), (old, new), ASK(linkat, AT_FDCWD, (long)old, AT_FDCWD, (long)new, 0))
REDIRECT(int, linkat, (int from, const char *old, int to, const char *new, int flags), (from, old, to, new, flags), ASK(linkat, from, (long)old, to, (long)new, flags))
REDIRECT(int, rename, (const char *old, const char *new), (old, new), ASK(renameat2, AT_FDCWD, (long)old, AT_FDCWD, (long)new, 0))
REDIRECT(int, renameat, (int from, const char *old, int to, const char *new), (from, old, to, new), ASK(renameat2, from, (long)old, to, (long)new, 0))
REDIRECT(int, rmdir, (const char *name), (name), ASK(unlinkat, AT_FDCWD, (long)name, AT_REMOVEDIR))
REDIRECT(int, unlink, (const char *name), (name), ASK(unlinkat, AT_FDCWD, (long)name, 0))
REDIRECT(int, unlinkat, (int folder, const char *name, int flags), (folder, name, flags), ASK(unlinkat, folder, (long)name, flags))
REDIRECT(int, truncate64, (const char *name, off64_t size), (name, size), ASK(truncate, (long)name, size))
REDIRECT(int, ftruncate64, (int fd, off64_t size), (fd, size), ASK(ftruncate, fd, size))
REDIRECT(int, fallocate64, (int fd, int mode, off64_t at, off64_t size), (fd, mode, at, size), ASK(fallocate, fd, mode, at, size))
REDIRECT(int, utime, (const char *name, const struct utimbuf *times), (name, times), set_file_seconds(name, times))
REDIRECT(int, utimes, (const char *name, const struct timeval times[2]), (name, times), set_file_times(AT_FDCWD, name, times))
REDIRECT(int, futimesat, (int folder, const char *name, const struct timeval times[2]), (folder, name, times), set_file_times(folder, name, times))
REDIRECT(int, chown, (const char *name, uid_t user, gid_t group), (name, user, group), ASK(fchownat, AT_FDCWD, (long)name, user, group, 0))
REDIRECT(int, lchown, (const char *name, uid_t user, gid_t group), (name, user, group), ASK(fchownat, AT_FDCWD, (long)name, user, group, AT_SYMLINK_NOFOLLOW))
REDIRECT(int, fchown, (int fd, uid_t user, gid_t group), (fd, user, group), ASK(fchownat, fd, (long)"", user, group, AT_EMPTY_PATH))
REDIRECT(int, fchownat, (int folder, const char *name, uid_t user, gid_t group, int flags), (folder, name, user, group, flags), ASK(fchownat, folder, (long)name, user, group, flags))

REDIRECT(int, stat64, (const char *name, struct stat64 *into), (name, into), ASK(newfstatat, AT_FDCWD, (long)name, (long)into, 0))
REDIRECT(int, lstat64, (const char *name, struct stat64 *into), (name, into), ASK(newfstatat, AT_FDCWD, (long)name, (long)into, AT_SYMLINK_NOFOLLOW))
REDIRECT(int, fstat64, (int fd, struct stat64 *into), (fd, into), ASK(fstat, fd, (long)into))
REDIRECT(int, fstatat64, (int folder, const char *name, struct stat64 *into, int flags), (folder, name, into, flags), ASK(newfstatat, folder, (long)name, (long)into, flags))
REDIRECT(int, statfs64, (const char *name, struct statfs64 *into), (name, into), ASK(statfs, (long)name, (long)into))
REDIRECT(int, fstatfs64, (int fd, struct statfs64 *into), (fd, into), ASK(fstatfs, fd, (long)into))
REDIRECT(int, access, (const char *name, int mode), (name, mode), ASK(faccessat, AT_FDCWD, (long)name, mode))
REDIRECT(ssize_t, readlink, (const char *name, char *into, size_t size), (name, into, size), ASK(readlinkat, AT_FDCWD, (long)name, (long)into, size))
REDIRECT(ssize_t, readlinkat, (int folder, const char *name, char *into, size_t size), (folder, name, into, size), ASK(readlinkat, folder, (long)name, (long)into, size))
REDIRECT(char *, realpath, (const char *name, char *into), (name, into), resolve(name, into))

REDIRECT(int, shmget, (key_t key, size_t size, int flags), (key, size, flags), ASK(shmget, key, size, flags))
REDIRECT(int, semget, (key_t key, int count, int flags), (key, count, flags), ASK(semget, key, count, flags))
REDIRECT(int, msgget, (key_t key, int flags), (key, flags), ASK(msgget, key, flags))
REDIRECT(int, shmctl, (int id, int command, struct shmid_ds *status), (id, command, status), ASK(shmctl, id, command, (long)status))
REDIRECT(int, msgctl, (int id, int command, struct msqid_ds *status), (id, command, status), ASK(msgctl, id, command, (long)status))

REDIRECT(int, sysinfo, (struct sysinfo *into), (into), ASK(sysinfo, (long)into))
REDIRECT(int, sys_uname, (struct new_utsname *into), (into), name_system(into))
REDIRECT(long, sysconf, (int name), (name), name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? GUEST_CPUS : sysconf(name))
/* clang-format on */

static HostCall take_call(long number, va_list list)
{
    HostCall call = {number};
    for (size_t i = 0; i < ARRAY_SIZE(call.args); i++)
        call.args[i] = va_arg(list, long);
    return call;
}

/* Declares CALL, from the arguments that follow LAST. */
#define TAKE_CALL(call, number, last)                                                              \
    va_list list;                                                                                  \
    va_start(list, last);                                                                          \
    const HostCall call = take_call(number, list);                                                 \
    va_end(list)
#define ARGUMENTS(call)                                                                            \
    call.args[0], call.args[1], call.args[2], call.args[3], call.args[4], call.args[5]

__typeof__(syscall) guest_call_syscall;
long guest_call_syscall(long number, ...)
{
    TAKE_CALL(call, number, number);
    return exact_running ? ask(&call) : syscall(number, ARGUMENTS(call));
}

__typeof__(safe_syscall_base) guest_call_safe_syscall_base;
long guest_call_safe_syscall_base(int *pending, long number, ...)
{
    TAKE_CALL(call, number, number);
    return exact_running ? ask(&call) : safe_syscall_base(pending, number, ARGUMENTS(call));
}

__typeof__(prctl) guest_call_prctl;
int guest_call_prctl(int option, ...)
{
    TAKE_CALL(rest, SYS_prctl, option);
    const long *args = rest.args;
    return exact_running ? ASK(prctl, option, args[0], args[1], args[2], args[3])
                         : prctl(option, args[0], args[1], args[2], args[3]);
}

__typeof__(semctl) guest_call_semctl;
int guest_call_semctl(int id, int index, int command, ...)
{
    TAKE_CALL(rest, SYS_semctl, command);
    return exact_running ? ASK(semctl, id, index, command, rest.args[0])
                         : semctl(id, index, command, rest.args[0]);
}

__typeof__(preexit_cleanup) guest_call_preexit_cleanup;
void guest_call_preexit_cleanup(CPUArchState *env, int code)
{
    preexit_cleanup(env, code);
    if (exact_running)
        farm_kernel->process_end((code & 0xff) << 8);
}
