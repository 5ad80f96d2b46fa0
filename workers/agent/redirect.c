#include "workers/agent/redirect.h"

#ifdef __x86_64__

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CODE_SEGMENT_32 = 0x23,
    CALL_SIZE = 2, /* Of both `syscall` and `int $0x80`. */
};

/* A system call's numbers in 64-bit and 32-bit programs. */
typedef struct {
    unsigned wide;
    unsigned narrow;
} CallNumbers;

typedef struct user_regs_struct Registers;

/* Runs PID to the next entry to, or exit from, a system call. If it dies, its status is left for
 * the agent's own wait. */
static bool advance(pid_t pid)
{
    siginfo_t stop;
    for (int signal = 0;; signal = stop.si_status < NSIG ? stop.si_status : 0) {
        if (ptrace(PTRACE_SYSCALL, pid, 0, signal) < 0 ||
            waitid(P_PID, (id_t)pid, &stop, WEXITED | WSTOPPED | WNOWAIT | __WALL) < 0 ||
            stop.si_code != CLD_TRAPPED)
            return false;
        if (stop.si_status == (SIGTRAP | 0x80))
            return true;
    }
}

/* Makes a call in place of PID's next one, which it then makes again. Negative if that fails. */
static long call(pid_t pid, CallNumbers numbers, unsigned long first, unsigned long second,
                 unsigned long third)
{
    Registers own;
    if (!advance(pid) || ptrace(PTRACE_GETREGS, pid, 0, &own) < 0)
        return -1;
    Registers changed = own;
    changed.orig_rax = own.cs == CODE_SEGMENT_32 ? numbers.narrow : numbers.wide;
    changed.rdi = changed.rbx = first;
    changed.rsi = changed.rcx = second;
    changed.rdx = third;
    if (ptrace(PTRACE_SETREGS, pid, 0, &changed) < 0 || !advance(pid) ||
        ptrace(PTRACE_GETREGS, pid, 0, &changed) < 0)
        return -1;
    own.rip -= CALL_SIZE;
    own.rax = own.orig_rax;
    return ptrace(PTRACE_SETREGS, pid, 0, &own) < 0 ? -1 : (int)changed.rax;
}

/* Copies TEXT into PID's stack, below what its start-up code uses. Gives the address, or 0. */
static unsigned long push_text(pid_t pid, const char *text)
{
    Registers registers;
    size_t size = strlen(text) + 1;
    if (size > PATH_MAX || ptrace(PTRACE_GETREGS, pid, 0, &registers) < 0)
        return 0;
    unsigned long address = registers.rsp - 16UL * PATH_MAX;
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word = 0;
        memcpy(&word, text + at, size - at < sizeof word ? size - at : sizeof word);
        if (ptrace(PTRACE_POKEDATA, pid, address + at, word) < 0)
            return 0;
    }
    return address;
}

void redirect_errors(pid_t pid, const char *path, int flags)
{
    /* The first stop is the end of its execve(). */
    unsigned long name = advance(pid) ? push_text(pid, path) : 0;
    long fd = name ? call(pid, (CallNumbers){SYS_open, 5}, name, (unsigned long)flags, 0600) : -1;
    if (fd < 0)
        return;
    call(pid, (CallNumbers){SYS_dup2, 63}, (unsigned long)fd, STDERR_FILENO, 0);
    call(pid, (CallNumbers){SYS_close, 6}, (unsigned long)fd, 0, 0);
}

#else

void redirect_errors(pid_t pid, const char *path, int flags)
{
    (void)pid, (void)path, (void)flags;
}

#endif
