/* The model of the kernel under an exact run. QEMU has converted the guest's arguments to the
 * host's by the time that a call comes here, so one model serves all four architectures. A call
 * with no handler goes to the host as it is. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "workers/plugin/plugin.h"

enum {
    GUEST_BLOCK = 4096, /* Of its filesystems. */
    GUEST_MEMORY_MIB = 8192,
    GUEST_RESIDENT_KIB = 32768, /* What every process is said to use. */
};

/* Gives the result, or a negative errno. */
typedef long CallHandler(const HostCall *call);

/* Each file's table ends in a row with no handler. */
typedef struct {
    long number;
    CallHandler *handler;
} CallRow;

extern const CallRow clock_calls[], descriptor_calls[], file_calls[], futex_calls[], inode_calls[],
    io_calls[], ipc_calls[], poll_calls[], process_calls[], rights_calls[], signal_calls[],
    socket_calls[], system_calls[], timer_calls[];

#define HOST_CALL(name, ...) farm_host_call(&(HostCall){SYS_##name, {__VA_ARGS__}})

static inline int call_int(const HostCall *call, int index)
{
    return (int)call->args[index];
}

static inline void *call_pointer(const HostCall *call, int index)
{
    return (void *)call->args[index];
}

/* For the calls that fail with EINTR whatever the signal handler's flags. */
static inline long never_restart(long result)
{
    return result == CALL_RESTARTS ? -EINTR : result;
}

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* clock.c */

/* In nanoseconds; negative if there is no such clock. */
int64_t clock_read(int clock);
bool clock_counts_cpu(int clock);
bool clock_is_valid(const struct timespec *time);
void clock_fill_usage(struct rusage *usage, int64_t cpu_time);
/* Deadlines by clock_now(). Each is NEVER for NULL. */
int64_t clock_after(const struct timespec *interval);
int64_t clock_at(int clock, const struct timespec *time);

/* timers.c */

/* OWNER has ended, or with KEEP_INTERVAL, has started another program. */
void timers_forget(const BoardProcess *owner, bool keep_interval);
BoardTimer *timers_add(TimerKind kind, int id, int clock);
BoardTimer *timers_find(TimerKind kind, int id);
long timers_set(BoardTimer *timer, bool absolute, const struct itimerspec *new,
                struct itimerspec *old);

/* signals.c */

/* Its `tid` is 0 if it is for the whole process. */
long signals_send(BoardSignal signal);
uint64_t signals_pending(void);
/* Takes a pending signal that is WANTED, for sigwait() and the like. */
bool signals_take(uint64_t wanted, siginfo_t *info);
void signals_forget(const BoardProcess *owner);

/* processes.c */

/* Tells its parent that it has ended, stopped or gone on. */
void processes_report(BoardProcess *child, int status);
/* By its pid or by any of its threads' ids; 0 is the caller's own. */
BoardProcess *processes_find(int id);
/* The guest's pid for the host's, or 0. */
int processes_guest_pid(int host_pid);

/* io.c */

/* Notes which pipe leads to the farm. */
void io_start(void);
/* Makes CALL, which uses FD, without letting the host block. While it would, other threads run. */
long io_call(const HostCall *call, int fd, bool writes);
/* Makes a call that cannot block until its result is not BUSY, or it gives as scheduler_wait(). */
long io_retry(const HostCall *gentle, long busy, int64_t deadline);
/* The host may now make a descriptor ready at a time of its own. */
void io_depend_on_host(const char *reason);

/* descriptors.c */

/* Brings the readiness of timer, signal and process descriptors up to date. */
void descriptors_refresh(void);
/* False unless CALL reads a signal or a process descriptor. */
bool descriptors_read(const HostCall *call, long *result);
/* 0 unless FD is a process descriptor. */
int descriptors_pid(int fd);
/* For dup() and its kin. */
CallHandler descriptors_copy;

/* sockets.c */

/* Before a send: gives an unbound socket its port, and notes an ADDRESS outside the run. */
void sockets_prepare(int fd, const void *address, size_t size);
/* Those that it carries, from the guest's to the host's, or back. */
void sockets_convert_credentials(struct msghdr *message, bool to_host);

/* tcp.c */

/* After a write to FD, which may be any descriptor. TOOK_ALL is false if the host had no room. */
void tcp_deliver(int fd, bool took_all);

/* inodes.c. Each takes a status of the host's. */

/* Makes it the guest's. FOLDER and PATH are as for fstatat(), with "" for the descriptor itself. */
void inodes_disguise(struct stat *status, int folder, const char *path);
uint64_t inodes_number(const struct stat *status);
/* The guest has written to this file. */
void inodes_touch(const struct stat *status);
void inodes_note_made(int folder, const char *path);

/* rights.c */

void rights_start(BoardProcess *first);

/* folders.c */

CallHandler folders_list;

/* proc_files.c */

/* False if there is no such file. NAME is a whole path, or else a name in THREAD's folder. */
bool proc_files_open(const char *name, const BoardThread *thread, int flags, long *result);

/* procfs.c */

/* PATH as it would be from the root, if it is relative to a FOLDER in /proc. It may be in BUFFER.
 */
const char *procfs_whole_path(int folder, const char *path, char buffer[PATH_MAX]);
/* PATH with the host's pid for the guest's. It may be in BUFFER. */
const char *procfs_host_path(const char *path, char buffer[PATH_MAX]);
bool procfs_is_hidden(const char *path);
/* False if the host is to open PATH. */
bool procfs_open(const char *path, int flags, long *result);
/* If the host is not to list the folder FD, calls ADD for each of its entries, and gives true. */
bool procfs_list(int fd, void (*add)(void *data, const char *name), void *data);
