/* Reading and writing. Descriptors are the host's own, but a call never blocks in the host, since
 * the thread that it waits for could not run. It is made without blocking, and made again whenever
 * another thread has done something that might let it succeed. */
#include "workers/plugin/kernel/calls.h"
#include "workers/plugin/scout.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    BYTES_PER_INSTRUCTION = 4 /* Copying to a socket takes time, so that its reader gets turns. */
};

void io_start(void)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0)
        board->status.output_inode = status.st_ino;
}

static bool is_farm_pipe(const struct stat *status)
{
    return S_ISFIFO(status->st_mode) && status->st_ino == board->status.output_inode;
}

void io_depend_on_host(const char *reason)
{
    board->status.outside = true;
    plugin_inexact("%s", reason);
}

static long attempt(const HostCall *call, int fd, int flags)
{
    long result = 0;

    scout_before_retry(fd);
    descriptors_refresh();
    if (descriptors_read(call, &result))
        return result;
    if (!(flags & O_NONBLOCK))
        fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    result = farm_host_call(call);
    if (!(flags & O_NONBLOCK))
        fcntl(fd, F_SETFL, flags);
    return result;
}

static int64_t socket_deadline(int fd, bool writes)
{
    struct timeval limit = {0};
    getsockopt(fd, SOL_SOCKET, writes ? SO_SNDTIMEO : SO_RCVTIMEO, &limit,
               &(socklen_t){sizeof limit});
    int64_t time = clock_nanoseconds(&(struct timespec){limit.tv_sec, limit.tv_usec * MICROSECOND});
    return time ? clock_now() + time : NEVER;
}

static int message_flags(const HostCall *call)
{
    if (call->number == SYS_sendto || call->number == SYS_recvfrom)
        return call_int(call, 3);
    return call->number == SYS_sendmsg || call->number == SYS_recvmsg ? call_int(call, 2) : 0;
}

static bool may_block(const HostCall *call, int fd_flags)
{
    return fd_flags >= 0 && !(fd_flags & O_NONBLOCK) &&
           !(message_flags(call) & (MSG_DONTWAIT | MSG_ERRQUEUE));
}

/* The buffers of any of the calls that transfer() takes. */
typedef struct {
    struct iovec only;
    const struct iovec *parts;
    size_t count;
} Buffers;

static void find_buffers(const HostCall *call, Buffers *buffers)
{
    const struct msghdr *message = call_pointer(call, 1);

    *buffers = (Buffers){{call_pointer(call, 1), call->args[2]}, &buffers->only, 1};
    if (call->number == SYS_readv || call->number == SYS_writev)
        *buffers = (Buffers){.parts = call_pointer(call, 1), .count = call_int(call, 2)};
    else if (call->number == SYS_sendmsg || call->number == SYS_recvmsg)
        *buffers = (Buffers){.parts = message->msg_iov, .count = message->msg_iovlen};
}

/* What CALL writes if there is room. The others that io_call() takes may stop at a file's end. */
static long least_written(const HostCall *call)
{
    Buffers buffers;
    long size = 0;

    if (call->number != SYS_write && call->number != SYS_writev && call->number != SYS_sendto &&
        call->number != SYS_sendmsg)
        return 0;
    find_buffers(call, &buffers);
    for (size_t i = 0; i < buffers.count; i++)
        size += (long)buffers.parts[i].iov_len;
    return size;
}

long io_call(const HostCall *call, int fd, bool writes)
{
    int flags = fcntl(fd, F_GETFL);
    int64_t deadline = 0;

    for (;;) {
        long result = attempt(call, fd, flags);
        if (writes && (result > 0 || result == -EAGAIN))
            tcp_deliver(fd, result > 0 && result >= least_written(call));
        if (result >= 0)
            threads_wake_io();
        if (result != -EAGAIN || !may_block(call, flags))
            return result;
        deadline = deadline ?: socket_deadline(fd, writes);
        result = scheduler_wait(WAIT_IO, deadline);
        if (result < 0)
            return result == -ETIMEDOUT ? -EAGAIN : deadline == NEVER ? result : -EINTR;
    }
}

/* The farm's pipe drains at a pace of its own, so the whole process waits for that. */
static long write_output(const HostCall *call)
{
    long result = 0;
    while ((result = farm_host_call(call)) == -EAGAIN)
        poll(&(struct pollfd){call_int(call, 0), POLLOUT, 0}, 1, -1);
    return result;
}

/* Nobody reads what a scout prints, except the scout itself. */
static long show_to_scout(const HostCall *call)
{
    Buffers buffers;
    long done = 0;

    find_buffers(call, &buffers);
    for (const struct iovec *part = buffers.parts; part < buffers.parts + buffers.count; part++) {
        scout_read_output(part->iov_base, part->iov_base ? part->iov_len : 0);
        done += (long)part->iov_len;
    }
    return done;
}

/* A replay that prints something else has diverged, even if it takes as many instructions. */
static void hash_output(const HostCall *call)
{
    Buffers buffers;

    find_buffers(call, &buffers);
    for (const struct iovec *part = buffers.parts; part < buffers.parts + buffers.count; part++)
        scheduler_hash(stall_hash(part->iov_base, part->iov_base ? part->iov_len : 0, 0));
}

/* A call that blocks goes on until it has moved everything. DONE bytes have been. */
static long finish(const HostCall *call, bool writes, bool is_output, long done)
{
    int fd = call_int(call, 0);
    size_t skip = done;
    Buffers buffers;

    find_buffers(call, &buffers);
    for (const struct iovec *part = buffers.parts; part < buffers.parts + buffers.count; part++) {
        while (skip < part->iov_len) {
            HostCall rest = {writes ? SYS_write : SYS_read,
                             {fd, (long)part->iov_base + (long)skip, (long)(part->iov_len - skip)}};
            long moved = is_output ? write_output(&rest) : io_call(&rest, fd, writes);
            if (moved <= 0)
                return done;
            skip += moved;
            done += moved;
        }
        skip -= part->iov_len;
    }
    return done;
}

static long read_random(const HostCall *call)
{
    Buffers buffers;
    long done = farm_host_call(call);

    find_buffers(call, &buffers);
    for (size_t i = 0, left = GREATER(done, 0); left > 0;
         left -= LESSER(left, buffers.parts[i].iov_len), i++)
        plugin_random(buffers.parts[i].iov_base, LESSER(left, buffers.parts[i].iov_len));
    return done;
}

static bool is_random_device(const struct stat *status)
{
    return S_ISCHR(status->st_mode) &&
           (status->st_rdev == makedev(1, 8) || status->st_rdev == makedev(1, 9));
}

static bool waits_for_all(const HostCall *call)
{
    int type = 0;
    return (message_flags(call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           getsockopt(call_int(call, 0), SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) ==
               0 &&
           type == SOCK_STREAM;
}

static long raise_if_broken(const HostCall *call, long result)
{
    if (result == -EPIPE && !(message_flags(call) & MSG_NOSIGNAL))
        signals_send((BoardSignal){self->process, self->tid, .number = SIGPIPE, .code = SI_USER,
                                   .sender = process->pid, .user = GUEST_USER});
    return result;
}

static long transfer(const HostCall *call, bool writes)
{
    int fd = call_int(call, 0);
    struct stat status;

    if (fstat(fd, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
        long result = farm_host_call(call);
        if (writes && result > 0)
            inodes_touch(&status);
        return result;
    }
    if (!writes && is_random_device(&status))
        return read_random(call);

    bool is_output = writes && is_farm_pipe(&status);
    if (is_output)
        hash_output(call);
    if (is_output && scouting)
        return show_to_scout(call);
    long result = is_output ? write_output(call) : io_call(call, fd, writes);
    if (result > 0 && writes && S_ISSOCK(status.st_mode))
        scheduler_charge(result / BYTES_PER_INSTRUCTION);
    if (result > 0 && (writes || waits_for_all(call)) &&
        (is_output || may_block(call, fcntl(fd, F_GETFL))))
        return finish(call, writes, is_output, result);
    return raise_if_broken(call, result);
}

static long receive(const HostCall *call)
{
    long result = transfer(call, false);

    if (result >= 0 && call->number == SYS_recvmsg)
        sockets_convert_credentials(call_pointer(call, 1), false);
    return result;
}

static long transmit(const HostCall *call)
{
    struct msghdr *message = call_pointer(call, 1);

    if (call->number == SYS_sendto)
        sockets_prepare(call_int(call, 0), call_pointer(call, 4), call_int(call, 5));
    if (call->number == SYS_sendmsg) {
        sockets_prepare(call_int(call, 0), message->msg_name, message->msg_namelen);
        sockets_convert_credentials(message, true);
    }
    return transfer(call, true);
}

/* From one descriptor to another, either of which may block. How much the farm's pipe takes at
 * once is up to the host, so the guest is told to copy to that in the ordinary way. */
static long move_between(const HostCall *call)
{
    int from = call_int(call, call->number == SYS_sendfile ? 1 : 0);
    int to = call_int(call, call->number == SYS_splice ? 2 : call->number == SYS_tee ? 1 : 0);
    struct pollfd source = {from, POLLIN, 0};
    struct stat status;
    HostCall gentle = *call;

    if (fstat(to, &status) < 0)
        return -errno;
    if (is_farm_pipe(&status))
        return -EINVAL;
    if (S_ISREG(status.st_mode))
        inodes_touch(&status);
    if (call->number == SYS_sendfile)
        return raise_if_broken(call, io_call(call, to, true));
    int flags_at = call->number == SYS_splice ? 5 : 3;
    gentle.args[flags_at] |= SPLICE_F_NONBLOCK;
    if (call->args[flags_at] & SPLICE_F_NONBLOCK)
        return raise_if_broken(call, attempt(call, to, fcntl(to, F_GETFL)));
    while (call->number != SYS_vmsplice && poll(&source, 1, 0) == 0) {
        long result =
            may_block(call, fcntl(from, F_GETFL)) ? scheduler_wait(WAIT_IO, NEVER) : -EAGAIN;
        if (result < 0)
            return result;
    }
    return raise_if_broken(call, io_call(&gentle, to, true));
}

long io_retry(const HostCall *gentle, long busy, int64_t deadline)
{
    long result = 0;
    while ((result = farm_host_call(gentle)) == busy &&
           (result = scheduler_wait(WAIT_IO, deadline)) == 0)
        continue;
    return result;
}

static long lock_file(const HostCall *call)
{
    HostCall gentle = *call;

    gentle.args[1] |= LOCK_NB;
    return call->args[1] & LOCK_NB ? farm_host_call(call) : io_retry(&gentle, -EWOULDBLOCK, NEVER);
}

static long control_file(const HostCall *call)
{
    int command = call_int(call, 1);
    HostCall gentle = *call;

    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        return descriptors_copy(call);
    if (command == F_SETLKW || command == F_OFD_SETLKW) {
        gentle.args[1] = command == F_SETLKW ? F_SETLK : F_OFD_SETLK;
        return io_retry(&gentle, -EAGAIN, NEVER);
    }
    if (command == F_SETOWN || command == F_SETOWN_EX) {
        io_depend_on_host("it asks the host for signals about a descriptor");
        gentle.args[1] = F_SETOWN;
        gentle.args[2] = getpid();
    }
    long result = farm_host_call(&gentle);
    struct flock *lock = call_pointer(call, 2);
    if (result == 0 && (command == F_GETLK || command == F_OFD_GETLK) && lock->l_type != F_UNLCK &&
        lock->l_pid > 0)
        lock->l_pid = processes_guest_pid(lock->l_pid);
    return result;
}

const CallRow io_calls[] = {
    {SYS_read, receive},        {SYS_readv, receive},      {SYS_recvfrom, receive},
    {SYS_recvmsg, receive},     {SYS_write, transmit},     {SYS_writev, transmit},
    {SYS_sendto, transmit},     {SYS_sendmsg, transmit},   {SYS_sendfile, move_between},
    {SYS_splice, move_between}, {SYS_tee, move_between},   {SYS_vmsplice, move_between},
    {SYS_flock, lock_file},     {SYS_fcntl, control_file}, {0},
};
