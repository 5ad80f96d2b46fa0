#include "workers/agent/waits.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/view.h"

typedef enum {
    WAIT_UNKNOWN,
    WAIT_CHILD,
    WAIT_ALWAYS,
    WAIT_ON_PEER,     /* Depends on the descriptor: a device may answer by itself. */
    WAIT_IF_NULL,     /* Waits for ever if its timeout argument is NULL. */
    WAIT_SIGNAL,      /* The same, and /proc shows the signals that it waits for as unblocked. */
    WAIT_IF_NEGATIVE, /* Waits for ever if its timeout argument is negative. */
} WaitKind;

typedef struct {
    long number;
    WaitKind kind;
    int timeout; /* The index of its timeout argument. */
} BlockingCall;

static const BlockingCall own_calls[] = {
    {SYS_futex, WAIT_IF_NULL, 3},
    {SYS_wait4, WAIT_CHILD, 0},
    {SYS_waitid, WAIT_CHILD, 0},
    {SYS_rt_sigsuspend, WAIT_ALWAYS, 0},
    {SYS_rt_sigtimedwait, WAIT_SIGNAL, 2},
    {SYS_flock, WAIT_ALWAYS, 0},
    {SYS_fcntl, WAIT_ALWAYS, 0},
    {SYS_read, WAIT_ON_PEER, 0},
    {SYS_readv, WAIT_ON_PEER, 0},
    {SYS_recvfrom, WAIT_ON_PEER, 0},
    {SYS_recvmsg, WAIT_ON_PEER, 0},
    {SYS_write, WAIT_ON_PEER, 0},
    {SYS_writev, WAIT_ON_PEER, 0},
    {SYS_sendto, WAIT_ON_PEER, 0},
    {SYS_sendmsg, WAIT_ON_PEER, 0},
    {SYS_ppoll, WAIT_IF_NULL, 2},
    {SYS_pselect6, WAIT_IF_NULL, 4},
    {SYS_epoll_pwait, WAIT_IF_NEGATIVE, 3},
#ifdef SYS_pause
    {SYS_pause, WAIT_ALWAYS, 0},
    {SYS_poll, WAIT_IF_NEGATIVE, 2},
    {SYS_epoll_wait, WAIT_IF_NEGATIVE, 3},
#endif
    {0},
};

/* For a 32-bit program run natively: the numbers that x86 and ARM share. */
static const BlockingCall narrow_calls[] = {
    {240, WAIT_IF_NULL, 3},     /* futex */
    {422, WAIT_IF_NULL, 3},     /* futex_time64 */
    {114, WAIT_CHILD, 0},       /* wait4 */
    {29, WAIT_ALWAYS, 0},       /* pause */
    {179, WAIT_ALWAYS, 0},      /* rt_sigsuspend */
    {3, WAIT_ON_PEER, 0},       /* read */
    {4, WAIT_ON_PEER, 0},       /* write */
    {168, WAIT_IF_NEGATIVE, 2}, /* poll */
    {0},
};

static const BlockingCall *call_of(pid_t pid, pid_t tid, uint64_t arguments[6])
{
    long number = -1;
    sscanf(proc_read("%d/task/%d/syscall", pid, tid).text,
           "%ld %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64, &number,
           arguments, arguments + 1, arguments + 2, arguments + 3, arguments + 4, arguments + 5);
    ProcText program = proc_read("%d/task/%d/exe", pid, tid);
    bool narrow = *program.text && program.text[EI_CLASS] == ELFCLASS32;
    const BlockingCall *call = narrow ? narrow_calls : own_calls;
    while (call->kind != WAIT_UNKNOWN && call->number != number)
        call++;
    return call;
}

static bool is_pipe(pid_t pid, int fd)
{
    char path[64];
    char target[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    return readlink(path, target, sizeof target - 1) > 0 &&
           (!strncmp(target, "pipe:", 5) || !strcmp(target, "anon_inode:[eventfd]"));
}

static bool lacks_timeout(int socket, int option)
{
    struct timeval timeout;
    return getsockopt(socket, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout}) == 0 &&
           !timerisset(&timeout);
}

/* Only a Unix socket, since TCP has timers of its own. */
static bool is_patient_socket(pid_t pid, int fd)
{
    int process = pidfd_open(pid, 0);
    int socket = pidfd_getfd(process, fd, 0);
    int domain = 0;
    getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    bool patient = domain == AF_UNIX && lacks_timeout(socket, SO_RCVTIMEO) &&
                   lacks_timeout(socket, SO_SNDTIMEO);
    if (socket >= 0)
        close(socket);
    if (process >= 0)
        close(process);
    return patient;
}

bool waits_forever(pid_t pid, pid_t tid)
{
    uint64_t arguments[6] = {0};
    const BlockingCall *call = call_of(pid, tid, arguments);
    switch (call->kind) {
    case WAIT_CHILD:
    case WAIT_ALWAYS:
        return true;
    case WAIT_ON_PEER:
        return is_pipe(pid, (int)arguments[0]) || is_patient_socket(pid, (int)arguments[0]);
    case WAIT_IF_NULL:
    case WAIT_SIGNAL:
        return arguments[call->timeout] == 0;
    case WAIT_IF_NEGATIVE:
        return (int32_t)arguments[call->timeout] < 0;
    default:
        return false;
    }
}

static bool has_alarm_bit(const ProcText *text, const char *mask)
{
    return proc_field(text, mask, 16) >> (SIGALRM - 1) & 1;
}

/* Whether it has an armed timerfd or, with ALARMS, a signalfd that accepts SIGALRM. */
static bool has_timed_descriptor(pid_t pid, bool alarms)
{
    size_t count = 0;
    int *fds = proc_list(&count, "%d/fdinfo", pid);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        ProcText info = proc_read("%d/fdinfo/%d", pid, fds[i]);
        found = (strstr(info.text, "it_value: ") && !strstr(info.text, "it_value: (0, 0)")) ||
                (alarms && has_alarm_bit(&info, "sigmask:"));
    }
    free(fds);
    return found;
}

/* Whether SIGALRM could let the run go on, and not merely kill it: a thread handles or waits for
 * it, or it would kill a child whose parent may expect that. */
static bool would_notice_alarm(const Agent *agent, const Process *process, pid_t first)
{
    /* QEMU has a thread of its own. */
    bool lone_child = process->pid != first && process->threads <= 1 + agent_emulates(agent);
    size_t count = 0;
    int *tids = proc_list(&count, "%d/task", process->pid);
    bool noticed = false;
    for (size_t i = 0; i < count && !noticed; i++) {
        uint64_t arguments[6];
        ProcText status = proc_read("%d/task/%d/status", process->pid, tids[i]);
        WaitKind wait = call_of(process->pid, tids[i], arguments)->kind;
        noticed = !has_alarm_bit(&status, "SigBlk:") &&
                  (has_alarm_bit(&status, "SigCgt:") || wait == WAIT_SIGNAL ||
                   (lone_child && wait != WAIT_CHILD));
    }
    free(tids);
    return noticed;
}

/* Nothing in /proc shows a pending alarm(). Our QEMU leaves a note of it. Without our QEMU, one is
 * assumed if the process would notice it. */
bool waits_has_timer(const Agent *agent, const Process *process, pid_t first)
{
    bool hooks = agent->setup.hooks;
    bool alarm = !hooks || view_has_note(agent->view, NOTE_TIMER, process->pid);
    /* A threaded test often sets one as a watchdog, which would end it with no core. */
    bool may_be_watchdog = !hooks || (process->pid == first && process->threads > 2);
    return *proc_read("%d/timers", process->pid).text ||
           has_timed_descriptor(process->pid, alarm) ||
           (alarm && (!may_be_watchdog || would_notice_alarm(agent, process, first)));
}
