/* System calls: where threads begin, end, wait and wake each other. The flags used here have the
 * same values in all four guests as on the host. */
#include "workers/plugin/shadow.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef enum {
    CALL_OTHER,
    CALL_PRIVATE, /* Concerns no other thread. */
    CALL_CLOCK,
    CALL_CLONE,
    CALL_FORK,
    CALL_EXIT,
    CALL_EXIT_GROUP,
    CALL_FUTEX,
    CALL_SLEEP,
    CALL_YIELD,
    CALL_KILL,
    CALL_SIGACTION,
    CALL_SIGRETURN,
    CALL_TIMER,
    CALL_MMAP,
    CALL_MUNMAP,
} CallKind;

enum {
    NONE = -1,
    MAX_NUMBER = 512,
};

static const struct {
    CallKind kind;
    int16_t numbers[GUEST_COUNT]; /* arm, i386, x86_64, aarch64 */
} calls[] = {
    {CALL_CLONE, {120, 120, 56, 220}},     {CALL_FORK, {2, 2, 57, NONE}},
    {CALL_FORK, {190, 190, 58, NONE}}, /* vfork */
    {CALL_EXIT, {1, 1, 60, 93}},           {CALL_EXIT_GROUP, {248, 252, 231, 94}},
    {CALL_FUTEX, {240, 240, 202, 98}},     {CALL_FUTEX, {422, 422, NONE, NONE}},
    {CALL_SLEEP, {162, 162, 35, 101}},                                         /* nanosleep */
    {CALL_SLEEP, {265, 267, 230, 115}},                                        /* clock_nanosleep */
    {CALL_SLEEP, {407, 407, NONE, NONE}},  {CALL_SLEEP, {168, 168, 7, NONE}},  /* poll */
    {CALL_SLEEP, {336, 309, 271, 73}},                                         /* ppoll */
    {CALL_SLEEP, {414, 414, NONE, NONE}},  {CALL_SLEEP, {142, 142, 23, NONE}}, /* select */
    {CALL_SLEEP, {335, 308, 270, 72}},                                         /* pselect6 */
    {CALL_SLEEP, {413, 413, NONE, NONE}},  {CALL_SLEEP, {252, 256, 232, NONE}}, /* epoll_wait */
    {CALL_SLEEP, {346, 319, 281, 22}},                                          /* epoll_pwait */
    {CALL_SLEEP, {177, 177, 128, 137}}, /* rt_sigtimedwait */
    {CALL_SLEEP, {421, 421, NONE, NONE}},  {CALL_YIELD, {158, 158, 24, 124}},
    {CALL_KILL, {37, 37, 62, 129}},        {CALL_KILL, {238, 238, 200, 130}}, /* tkill */
    {CALL_KILL, {268, 270, 234, 131}},                                        /* tgkill */
    {CALL_KILL, {178, 178, 129, 138}},                                        /* rt_sigqueueinfo */
    {CALL_SIGACTION, {174, 174, 13, 134}}, {CALL_SIGRETURN, {119, 119, NONE, NONE}},
    {CALL_SIGRETURN, {173, 173, 15, 139}}, {CALL_TIMER, {NONE, 27, 37, NONE}}, /* alarm */
    {CALL_TIMER, {104, 104, 38, 103}},                                         /* setitimer */
    {CALL_TIMER, {258, 260, 223, 110}},                                        /* timer_settime */
    {CALL_TIMER, {409, 409, NONE, NONE}},  {CALL_TIMER, {353, 325, 286, 86}},  /* timerfd_settime */
    {CALL_TIMER, {411, 411, NONE, NONE}},  {CALL_MMAP, {192, 192, 9, 222}},
    {CALL_MUNMAP, {91, 91, 11, 215}},      {CALL_CLOCK, {263, 265, 228, 113}},  /* clock_gettime */
    {CALL_CLOCK, {403, 403, NONE, NONE}},  {CALL_CLOCK, {NONE, 13, 201, NONE}}, /* time */
    {CALL_CLOCK, {78, 78, 96, 169}},                                            /* gettimeofday */
    {CALL_PRIVATE, {77, 77, 98, 165}},                                          /* getrusage */
    {CALL_PRIVATE, {20, 20, 39, 172}},                                          /* getpid */
    {CALL_PRIVATE, {224, 224, 186, 178}},                                       /* gettid */
    {CALL_PRIVATE, {45, 45, 12, 214}},                                          /* brk */
    {CALL_PRIVATE, {125, 125, 10, 226}},                                        /* mprotect */
    {CALL_PRIVATE, {220, 219, 28, 233}},                                        /* madvise */
    {CALL_PRIVATE, {175, 175, 14, 135}},                                        /* rt_sigprocmask */
    {CALL_PRIVATE, {338, 311, 273, 99}},  /* set_robust_list */
    {CALL_PRIVATE, {398, 386, 334, 293}}, /* rseq */
    {CALL_PRIVATE, {435, 435, 435, 435}}, /* clone3, which QEMU refuses */
};

static uint8_t kinds[MAX_NUMBER];
static __thread uint64_t arguments[5];

static CallKind kind_of(int64_t number)
{
    return number >= 0 && number < MAX_NUMBER ? kinds[number] : CALL_OTHER;
}

static bool is_narrow(void)
{
    return guest == GUEST_ARM || guest == GUEST_I386;
}

/* QEMU extends the sign of a 32-bit guest's values. */
static uint64_t unsigned_value(uint64_t value)
{
    return is_narrow() ? (uint32_t)value : value;
}

static bool futex_waits(void)
{
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI;
}

static bool sleeps(CallKind kind)
{
    return kind == CALL_SLEEP || (kind == CALL_FUTEX && futex_waits() && arguments[3]);
}

static bool makes_thread(CallKind kind)
{
    return kind == CALL_CLONE && (arguments[0] & CLONE_THREAD);
}

static void leave(Moment moment)
{
    points_moment(moment);
    if (moment == MOMENT_PROCESS_EXIT)
        conductor_dismiss();
    else
        shadow_thread_exit();
    /* Its record stays until it has gone, since going wakes whoever joins it. */
    threads_set_state(moment == MOMENT_PROCESS_EXIT ? THREAD_ENDING : THREAD_LEAVING);
    threads_nudge();
    points_forget_thread();
}

static void before_call(CallKind kind)
{
    if (kind == CALL_OTHER || kind == CALL_SLEEP || kind == CALL_KILL || kind == CALL_FORK ||
        (kind == CALL_CLONE && !makes_thread(kind)))
        learn_syscall(kind == CALL_SLEEP ? CALL_OTHER : kind);

    if (kind == CALL_CLOCK || kind == CALL_TIMER || sleeps(kind))
        points_moment(MOMENT_CLOCK);
    if (kind == CALL_OTHER || kind == CALL_SLEEP)
        points_moment(MOMENT_SYSCALL);
    else if (kind == CALL_FUTEX && futex_waits())
        points_moment(MOMENT_WAIT);
    else if (kind == CALL_KILL)
        points_moment(MOMENT_SIGNAL);
    else if (kind == CALL_SIGRETURN)
        learn_handler_returned();
    else if (kind == CALL_TIMER)
        board->status.timers = true;
    else if (kind == CALL_YIELD && self)
        self->yields++;
    else if (kind == CALL_CLONE || kind == CALL_FORK)
        board->status.concurrent = true;
    if (makes_thread(kind)) {
        learn_spawn();
        plugin_become_concurrent(true);
    }
}

static void on_syscall(QemuId id, unsigned cpu, int64_t number, uint64_t a1, uint64_t a2,
                       uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8)
{
    CallKind kind = kind_of(number);
    (void)id, (void)cpu, (void)a6, (void)a7, (void)a8;

    arguments[0] = unsigned_value(a1);
    arguments[1] = unsigned_value(a2);
    arguments[2] = unsigned_value(a3);
    arguments[3] = unsigned_value(a4);
    arguments[4] = unsigned_value(a5);
    before_call(kind);
    if (kind == CALL_EXIT || kind == CALL_EXIT_GROUP) {
        leave(kind == CALL_EXIT ? MOMENT_THREAD_EXIT : MOMENT_PROCESS_EXIT);
    } else if (kind == CALL_SLEEP || (kind == CALL_FUTEX && futex_waits())) {
        threads_set_state(sleeps(kind) ? THREAD_SLEEPING : THREAD_IN_SYSCALL);
        threads_nudge();
    } else if (kind == CALL_OTHER) {
        threads_set_state(THREAD_IN_SYSCALL);
    }
}

static void after_spawn(CallKind kind, int child)
{
    bool threaded = makes_thread(kind);

    if (child > 0)
        threads_announce(threaded ? getpid() : child, child,
                         arguments[guest == GUEST_X86_64 ? 3 : 4]);
    else
        threads_adopt();
    plugin_become_concurrent(threaded);
    points_moment(child > 0 ? MOMENT_SPAWNED : MOMENT_THREAD_START);
}

/* The call succeeded, so its pointer is good. The handler comes first in every guest's struct. */
static void after_sigaction(void)
{
    uint64_t signal = arguments[0], handler = 0;
    bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
                    signal == SIGTRAP || signal == SIGABRT;

    if (arguments[1] == 0 || is_fault)
        return;
    memcpy(&handler, (const void *)(guest_base + (arguments[1] << 8 >> 8)), is_narrow() ? 4 : 8);
    if (handler <= (uintptr_t)SIG_IGN)
        return;
    learn_handler(handler);
    plugin_become_concurrent(false);
}

static void after_mmap(uint64_t address)
{
    modules_forget(address, arguments[1]);
    if ((arguments[3] & MAP_SHARED) && (arguments[2] & PROT_WRITE))
        shadow_shared_mapping(address, arguments[1]);
}

static void on_return(QemuId id, unsigned cpu, int64_t number, int64_t result)
{
    CallKind kind = kind_of(number);
    bool failed = result < 0 && result > -4096;
    (void)id, (void)cpu;

    if (self && self->state != THREAD_RUNNING)
        threads_set_state(THREAD_RUNNING);
    if (failed)
        return;
    if (kind == CALL_CLONE || kind == CALL_FORK)
        after_spawn(kind, (int)result);
    else if (kind == CALL_FUTEX && (futex_waits() || result > 0))
        points_moment(futex_waits() ? MOMENT_WOKEN : MOMENT_WOKE_ANOTHER);
    else if (kind == CALL_SIGACTION)
        after_sigaction();
    else if (kind == CALL_MMAP)
        after_mmap(unsigned_value(result));
    else if (kind == CALL_MUNMAP)
        modules_forget(arguments[0], arguments[1]);
}

void syscalls_register(QemuId id)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].numbers[guest] != NONE)
            kinds[calls[i].numbers[guest]] = calls[i].kind;
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, on_return);
}
