/* The board's table of the run's threads, over all its processes. Any process may be killed at any
 * moment, so the table has no lock. */
#include "workers/plugin/plugin.h"

#include <signal.h>
#include <unistd.h>

enum {
    BIRTH_WAIT = 100 * 1000,
    BIRTH_TRIES = 20,
};

__thread BoardThread *self;

uint32_t threads_count(void)
{
    uint32_t count = board->status.threads;
    return LESSER(count, MAX_THREADS);
}

static BoardThread *find(int tid)
{
    for (uint32_t i = 0; i < threads_count(); i++)
        if (board->threads[i].state >= THREAD_RUNNING && board->threads[i].tid == tid)
            return &board->threads[i];
    return NULL;
}

void threads_bury(BoardThread *thread)
{
    uint32_t state = thread->state, leading = thread->leading;
    if (state >= THREAD_RUNNING &&
        atomic_compare_exchange_strong(&thread->state, &state, THREAD_FREE) &&
        state == THREAD_HELD) {
        board->status.held--;
        board->status.leaders -= leading;
    }
}

static bool is_leaving(const BoardThread *thread)
{
    return thread->state == THREAD_LEAVING || thread->state == THREAD_ENDING;
}

static BoardThread *add(BoardThread record)
{
    for (uint32_t i = 0; i < MAX_THREADS; i++) {
        BoardThread *thread = &board->threads[i];
        if (is_leaving(thread) && tgkill(thread->pid, thread->tid, 0) != 0)
            threads_bury(thread);
        uint32_t state = THREAD_FREE, count = board->status.threads;
        if (!atomic_compare_exchange_strong(&thread->state, &state, THREAD_CLAIMED))
            continue;
        record.state = THREAD_CLAIMED;
        *thread = record;
        while (count <= i && !atomic_compare_exchange_weak(&board->status.threads, &count, i + 1))
            continue;
        thread->state = THREAD_RUNNING;
        return thread;
    }
    return NULL;
}

void threads_attach(void)
{
    int pid = getpid();
    for (uint32_t i = 0; i < threads_count(); i++)
        if (board->threads[i].pid == pid && board->threads[i].tid != pid)
            threads_bury(&board->threads[i]); /* An exec ended it. */
    self = find(pid);
    if (!self)
        self = add((BoardThread){.pid = pid, .tid = pid, .id = FIRST_THREAD});
    threads_set_state(THREAD_RUNNING);
}

void threads_announce(int pid, int tid, uint64_t exit_word)
{
    uint64_t descent = self ? (uint64_t)self->id << 32 | self->children++ : (uint64_t)tid;
    BoardThread *stale = find(tid);
    if (stale)
        threads_bury(stale);
    add((BoardThread){
        .pid = pid,
        .tid = tid,
        .id = (uint32_t)random_mix(descent) << 2 | 2,
        .parent = self ? self->id : 0,
        .birth = board->status.births,
        .exit_word = exit_word,
    });
    board->status.births++;
    aside_wake(&board->status.births);
}

static bool is_full(void)
{
    for (uint32_t i = 0; i < MAX_THREADS; i++)
        if (board->threads[i].state == THREAD_FREE || is_leaving(&board->threads[i]))
            return false;
    return true;
}

void threads_adopt(void)
{
    int64_t deadline = aside_clock(CLOCK_MONOTONIC) + BIRTH_WAIT * BIRTH_TRIES;
    do {
        uint32_t births = board->status.births;
        self = find(gettid());
        if (self || is_full())
            return;
        aside_wait(&board->status.births, births, BIRTH_WAIT);
    } while (aside_clock(CLOCK_MONOTONIC) < deadline);
}

void threads_set_state(ThreadState state)
{
    if (!self)
        return;
    self->state = state;
    if (board->status.held)
        board->status.changes++;
}

void threads_nudge(void)
{
    if (!board->status.held)
        return;
    for (uint32_t i = 0; i < threads_count(); i++)
        if (board->threads[i].state == THREAD_RUNNING)
            return;
    board->status.nudges++;
    aside_wake(&board->status.nudges);
}
