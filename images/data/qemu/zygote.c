/* Warm starts. The zygote is a QEMU that has loaded a program and stopped short of its first
 * instruction. Each run is a fork of it, and executes everything from the dynamic loader on, so no
 * state of the guest's passes from one run to the next. All that runs share is QEMU's own start-up,
 * and the work that blocks.c and cpus.c do ahead. */
#include "guest.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "hooks.h"
#include "warm.h"

enum {
    MOST_STRINGS = 256
};

typedef struct {
    WarmOrder head;
    char text[WARM_ORDER_LIMIT];
    const char *strings[MOST_STRINGS + 1];
    int fds[WARM_FDS];
} Order;

static bool receive(Order *order)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof order->fds)];
    } control;
    struct iovec parts[] = {{&order->head, sizeof order->head}, {order->text, sizeof order->text}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = 2,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(WARM_SOCKET, &message, 0) - (ssize_t)sizeof order->head;
    if (size <= 0 || message.msg_flags & MSG_TRUNC || !CMSG_FIRSTHDR(&message))
        return false;
    order->fds[WARM_ROOT] = -1;
    memcpy(order->fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));

    size_t count = 0;
    for (char *at = order->text; at < order->text + size; at += strlen(at) + 1) {
        if (count == MOST_STRINGS)
            return false;
        order->strings[count++] = at;
    }
    order->strings[count] = NULL;
    return order->strings[0] != NULL;
}

/* The old one is on a mount that is gone, where its path reads as "/". */
static bool reopen_input(void)
{
    close(STDIN_FILENO);
    return open("/dev/null", O_RDONLY) == STDIN_FILENO;
}

static bool enter(const Order *order)
{
    int root = order->fds[WARM_ROOT];
    if (root >= 0 && (fchdir(root) < 0 || chroot(".") < 0 || close(root) < 0))
        return false;
    return chdir(order->strings[0]) == 0 &&
           (!order->head.new_root || (reopen_input() && startup_remap()));
}

static void become_run(const Order *order, unsigned number, const sigset_t *signals,
                       int64_t zygote_cpu)
{
    /* The run says so itself, since it might stop or kill the zygote before that could. */
    WarmReply started = {.pid = getpid(), .cpu = zygote_cpu};
    if (send(WARM_SOCKET, &started, sizeof started, MSG_NOSIGNAL) < 0)
        _exit(0);

    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    if (syscall(SYS_capset, &header, none) < 0)
        abort();
    setsid();
    /* Outside a namespace, nothing else ends it if the agent is killed. */
    if (order->fds[WARM_ROOT] < 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(order->fds[WARM_OUTPUT], STDOUT_FILENO);
    dup2(order->fds[WARM_OUTPUT], STDERR_FILENO);
    close(order->fds[WARM_OUTPUT]);
    close(WARM_SOCKET);

    /* Ever more rarely, so that code which is never in the same place twice costs little. */
    blocks_use((number & (number - 1)) == 0);
    cpus_use();
    sigprocmask(SIG_SETMASK, signals, NULL);
}

static int64_t own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static bool see_through(pid_t pid)
{
    WarmReply reply = {.pid = pid};
    siginfo_t end;
    if (waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT) < 0)
        return false;
    WarmReply advance = {
        .pid = pid,
        .status = end.si_code == CLD_EXITED
                      ? W_EXITCODE(end.si_status, 0)
                      : end.si_status | (end.si_code == CLD_DUMPED ? WCOREFLAG : 0),
        .advance = true,
    };
    send(WARM_SOCKET, &advance, sizeof advance, MSG_NOSIGNAL);

    struct rusage usage;
    if (wait4(pid, &reply.status, 0, &usage) < 0)
        return false;
    reply.cpu = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
                usage.ru_stime.tv_usec;
    reply.peak_memory = usage.ru_maxrss * 1024;
    return send(WARM_SOCKET, &reply, sizeof reply, MSG_NOSIGNAL) >= 0;
}

const char *const *zygote_serve(void)
{
    static Order order;
    sigset_t all;
    sigset_t signals;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &signals);
    current_cpu = thread_cpu;

    bool able = startup_note_mappings() && blocks_start() && cpus_start();
    int64_t reported_cpu = 0;
    for (unsigned number = 1; able && receive(&order) && enter(&order); number++) {
        blocks_learn();
        cpus_learn();
        int64_t cpu = own_cpu_time();
        fork_start();
        pid_t pid = fork();
        fork_end(pid);
        if (pid == 0) {
            become_run(&order, number, &signals, cpu - reported_cpu);
            return order.strings + 1;
        }
        close(order.fds[WARM_OUTPUT]);
        able = pid > 0 && see_through(pid);
        reported_cpu = cpu;
    }
    _exit(0);
}
