/* The board's table of the run's threads, over all its processes. */
#include "workers/plugin/plugin.h"

#include <string.h>

int threads_new_id(void)
{
    return ++board->status.last_pid;
}

void threads_set_state(BoardThread *thread, ThreadState state)
{
    board->status.ready += (state == THREAD_READY) - (thread->state == THREAD_READY);
    thread->state = state;
    thread->ticket = ++board->status.tickets;
}

static BoardThread *free_record(void)
{
    BoardThread *thread = board->threads;

    if (++board->status.live > LESSER(board->order.most_threads, MAX_THREADS))
        scheduler_conclude(VERDICT_TOO_MANY_THREADS);
    while (thread->state != THREAD_FREE)
        thread++;
    board->status.threads = GREATER(board->status.threads, thread - board->threads + 1);
    return thread;
}

/* A thread's id comes from its line of descent, so it is the same under every schedule. The line
 * starts anew below a wrapper that is not steered. */
BoardThread *threads_add(const BoardProcess *owner, int tid)
{
    BoardThread *thread = free_record();

    *thread = (BoardThread){.process = (int32_t)(owner - board->processes),
                            .tid = tid,
                            .deadline = NEVER,
                            .id = FIRST_THREAD};
    if (self) {
        thread->blocked = farm_signal_mask();
        thread->nice = self->nice;
        thread->policy = self->policy;
        thread->only_cpu = self->only_cpu;
        memcpy(thread->name, self->name, sizeof thread->name);
    }
    if (self && steered) {
        thread->id = (uint32_t)random_mix((uint64_t)self->id << 32 | self->children++) << 2 | 2;
        thread->parent = self->id;
        thread->birth = board->status.births++;
    }
    threads_set_state(thread, THREAD_READY);
    return thread;
}

BoardThread *threads_find(int tid)
{
    each_thread (thread)
        if (thread->tid == tid)
            return thread;
    return NULL;
}

void threads_rouse(BoardThread *thread)
{
    if (thread->state == THREAD_WAITING)
        threads_set_state(thread, THREAD_READY);
    else if (thread->state == THREAD_HELD)
        holds_interrupt(thread);
}

void threads_wake(BoardThread *thread)
{
    board->status.io_waiters -= thread->wait == WAIT_IO;
    thread->wait = WAIT_NONE;
    threads_rouse(thread);
}

void threads_wake_io(void)
{
    if (board->status.io_waiters == 0)
        return;
    each_thread (thread)
        if (thread->wait == WAIT_IO)
            threads_wake(thread);
}

void threads_remove(BoardThread *thread)
{
    if (thread->state == THREAD_HELD)
        holds_drop(thread);
    board->status.io_waiters -= thread->wait == WAIT_IO;
    board->status.live--;
    threads_set_state(thread, THREAD_FREE);
    if (thread == self)
        self = NULL;
}

int threads_start(GuestCpu *cpu, uint64_t exit_word)
{
    BoardThread *thread = threads_add(process, threads_new_id());

    thread->exit_word = exit_word;
    contexts_create(thread, cpu);
    return thread->tid;
}

void threads_end(void)
{
    threads_remove(self);
    scheduler_switch();
}
