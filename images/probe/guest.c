/* Runs under a QEMU and prints the name of each known fault that it meets, and then "done". */
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static __thread volatile int me;
static volatile uintptr_t handler_local;
static pthread_barrier_t steps;

/* The compiler assumes that the stack is aligned, so this variable is misaligned if the stack is.
 */
static void handle(int signal)
{
    _Alignas(2 * sizeof(long)) volatile int local = signal;
    handler_local = (uintptr_t)&local;
}

static void *other_thread(void *unused)
{
    me = 2;
    pthread_barrier_wait(&steps);
    pthread_barrier_wait(&steps);
    return unused;
}

static bool ignores_map_32bit(void)
{
#ifdef __x86_64__
    void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    return (uintptr_t)page >> 31;
#else
    return false;
#endif
}

static void *volatile expected_caller;

static void exit_if_caller_found(int signal)
{
    void *frames[16];
    for (int i = backtrace(frames, 16); i-- > 0;) // NOLINT(bugprone-signal-handler,cert-sig30-c)
        if (((uintptr_t)frames[i] ^ (uintptr_t)expected_caller) <= 1) /* Less Thumb's bit. */
            _exit(0);
    _exit(signal);
}

static __attribute__((noinline)) void interrupt_self(void)
{
    expected_caller = __builtin_return_address(0);
    signal(SIGUSR2, exit_if_caller_found);
    if (kill(getpid(), SIGUSR2) < 0)
        _exit(1);
}

#ifdef __arm__
static __attribute__((target("thumb"))) void land(void)
{
    _exit(0);
}

/* As Mono does: the address keeps its Thumb bit, which the kernel ignores. */
static void redirect(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    registers->arm_pc = (uintptr_t)land;
    registers->arm_cpsr |= 1 << 5; /* The Thumb state. */
}

static void return_to_thumb(void)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = redirect, .sa_flags = SA_SIGINFO}, NULL);
    kill(getpid(), SIGUSR2);
}
#endif

/* Prints FAULT unless TRIAL exits with 0. It runs in a child, since it may crash. */
static void try_in_child(void (*trial)(void), const char *fault)
{
    int status = 1;
    if (fork() == 0) {
        trial();
        _exit(1);
    }
    if (wait(&status) < 0 || status != 0)
        dprintf(STDOUT_FILENO, "%s\n", fault);
}

int main(void)
{
    try_in_child(interrupt_self, "signal-frame-unwinding");
#ifdef __arm__
    try_in_child(return_to_thumb, "thumb-signal-return");
#endif

    pthread_t other;
    me = 1;
    pthread_barrier_init(&steps, NULL, 2);
    if (signal(SIGUSR1, handle) == SIG_ERR || pthread_create(&other, NULL, other_thread, NULL))
        return 1;
    pthread_barrier_wait(&steps);
    syscall(SYS_tgkill, getpid(), gettid(), SIGUSR1);

    dprintf(STDOUT_FILENO, "%s%s%sdone\n", me != 1 ? "tls-after-signal\n" : "",
            handler_local % (2 * sizeof(long)) ? "signal-stack-alignment\n" : "",
            ignores_map_32bit() ? "map-32bit\n" : "");
    _exit(0);
}
