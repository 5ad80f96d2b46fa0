/* Carries out a switch. Within a process it is a change of stack. Between processes, the turn
 * passes through a futex in the board, on which every other process of the run is waiting. */
#include "workers/plugin/plugin.h"
#include "workers/plugin/scout.h"
#include "workers/plugin/snapshot.h"

#include <linux/futex.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <time.h>
#include <unistd.h>

enum {
    STACK_SIZE = 512 * 1024,
    GUARD_SIZE = 64 * 1024,
    FRAME_ROOM = 512, /* More than swapcontext(), makecontext() and their caller put on a stack. */
};

/* How often a waiting process checks that the one with the turn is still there. */
#define WATCH_INTERVAL (50 * MILLISECOND)

BoardThread *self;
BoardProcess *process;
LocalThread *local;

static LocalThread *locals; /* By the index of the thread. */

static LocalThread *fresh_local(const BoardThread *thread, GuestCpu *cpu)
{
    locals = locals ?: plugin_reserve(MAX_THREADS * sizeof *locals);
    LocalThread *fresh = &locals[thread - board->threads];
    free(fresh->visitor);
    fresh->visitor = NULL;
    fresh->calls = (CallStack){.returned = true};
    fresh->cpu = cpu;
    return fresh;
}

/* After a fork the caller is on its parent's stack, and within its parent's calls. */
void contexts_adopt(BoardThread *thread, GuestCpu *cpu)
{
    LocalThread *before = local;

    local = fresh_local(thread, cpu);
    self = thread;
    process = threads_process(thread);
    if (before && before != local) {
        void *spare = local->stack;
        local->stack = before->stack;
        local->calls = before->calls;
        before->stack = spare;
    }
}

static void run_new_thread(void)
{
    scheduler_start_turn();
    points_moment(MOMENT_THREAD_START);
    farm_thread_run(local->cpu);
}

/* A stack is kept for the next thread with the same index, since a thread ends while still on it.
 */
void contexts_create(const BoardThread *thread, GuestCpu *cpu)
{
    LocalThread *fresh = fresh_local(thread, cpu);

    if (!fresh->stack) {
        fresh->stack = plugin_reserve(STACK_SIZE);
        mprotect(fresh->stack, GUARD_SIZE, PROT_NONE);
    }
    getcontext(&fresh->context);
    fresh->context.uc_stack = (stack_t){.ss_sp = fresh->stack, .ss_size = STACK_SIZE};
    makecontext(&fresh->context, run_new_thread, 0);
    fresh->stack_in_use = (char *)fresh->stack + STACK_SIZE - FRAME_ROOM;
}

LocalThread *contexts_local(const BoardThread *thread)
{
    return &locals[thread - board->threads];
}

/* The first thread is on the process's own stack. */
size_t contexts_stack_used(const LocalThread *thread)
{
    extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)
    uintptr_t from = (uintptr_t)thread->stack_in_use, own = (uintptr_t)thread->stack;

    return (from - own < STACK_SIZE ? own + STACK_SIZE : (uintptr_t)__libc_stack_end) - from;
}

__attribute__((noinline)) void contexts_swap(LocalThread *from, const ucontext_t *to)
{
    from->stack_in_use = (char *)__builtin_frame_address(0) - FRAME_ROOM;
    swapcontext(&from->context, to);
}

static void enter(BoardThread *next)
{
    LocalThread *before = local;

    self = next;
    local = &locals[next - board->threads];
    farm_thread_enter(local->cpu);
    if (local != before)
        contexts_swap(before, &local->context);
}

static uint32_t wake_bit(const BoardProcess *waiter)
{
    return 1U << (waiter - board->processes) % 32;
}

void contexts_pass_turn(const BoardProcess *to, int thread)
{
    board->status.running = thread;
    board->status.turn = (int32_t)(to - board->processes);
    syscall(SYS_futex, &board->status.turn, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, wake_bit(to));
}

/* By then the host has closed its descriptors and dropped its locks. TIMEOUT is as for poll(). */
static bool has_died(int host_pid, int timeout)
{
    struct pollfd watch = {pidfd_open(host_pid, 0), POLLIN, 0};
    if (watch.fd < 0)
        return errno == ESRCH;
    bool died = TEMP_FAILURE_RETRY(poll(&watch, 1, timeout)) > 0;
    close(watch.fd);
    return died;
}

/* A process that is killed from outside, or whose next program cannot start, cannot pass on the
 * turn. The first to notice takes it. */
static void take_turn_if_dead(int32_t holder)
{
    BoardProcess *dead = &board->processes[holder];

    if (!has_died(dead->host_pid, 0) ||
        !atomic_compare_exchange_strong(&board->status.turn, &holder,
                                        (int32_t)(process - board->processes)))
        return;
    board->status.running = NOBODY;
    processes_vanished(dead);
}

void contexts_wait_for_turn(void)
{
    for (int32_t holder; (holder = board->status.turn) != process - board->processes;) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        struct timespec until = clock_timespec(clock_nanoseconds(&now) + WATCH_INTERVAL);
        farm_dump_if_asked();
        if (syscall(SYS_futex, &board->status.turn, FUTEX_WAIT_BITSET, holder, &until, NULL,
                    wake_bit(process)) < 0 &&
            errno == ETIMEDOUT && !board->status.verdict)
            take_turn_if_dead(holder);
    }
}

bool contexts_await_turn(void)
{
    contexts_wait_for_turn();
    while (board->status.running == JOIN_SNAPSHOT) {
        if (!snapshot_join())
            contexts_pass_turn(&board->processes[board->status.snapshot_maker], NOBODY);
        contexts_wait_for_turn();
    }
    if (board->status.dying)
        has_died(board->status.dying, -1);
    board->status.dying = 0;
    if (board->status.running == NOBODY)
        return false;
    enter(&board->threads[board->status.running]);
    return true;
}

bool contexts_switch(BoardThread *next)
{
    int index = (int)(next - board->threads);

    if (threads_process(next) != process) {
        scout_before_lasting_step();
        contexts_pass_turn(threads_process(next), index);
        return contexts_await_turn();
    }
    board->status.running = index;
    enter(next);
    return true;
}
