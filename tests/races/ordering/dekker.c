/* Bug: a mutator enters the runtime, and a collector stops the world, each by setting its own flag
 * and then reading the other's. That needs a full barrier on each side, even on x86. With
 * ASYMMETRIC the correct mutator has none, and the collector makes one in every thread: 1 by
 * membarrier(), 2 by mprotect(), 3 by a signal. */
#include "common.h"

#include <linux/membarrier.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef ASYMMETRIC
#define ASYMMETRIC 0
#endif

enum {
    ROUNDS = 12
};
static int entering, stopping, collecting, done, answered;
static pthread_t mutator_thread;
static char *page;

static void *mutator(void *arg)
{
    STORE(mutator_thread, pthread_self(), RELEASE);
    for (int i = 0; i < ROUNDS; i++) {
        work(3000);
        STORE(entering, 1, RELAXED); /* overtaken */
#if defined(FIXED) && !ASYMMETRIC
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
        if (!LOAD(stopping, ACQUIRE)) { /* overtakes */
            work(20);
            assert(!LOAD(collecting, RELAXED));
        }
        STORE(entering, 0, RELEASE);
    }
    while (!LOAD(done, ACQUIRE))
        sched_yield();
    return arg;
}

static void answer(int signal)
{
    STORE(answered, signal, SEQ_CST);
}

static void fence_every_thread(void)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#ifdef FIXED
    if (ASYMMETRIC == 1)
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    if (ASYMMETRIC == 2) {
        mprotect(page, 1, PROT_READ | PROT_WRITE);
        ++*page;
        mprotect(page, 1, PROT_NONE);
    }
    if (ASYMMETRIC == 3) {
        STORE(answered, 0, SEQ_CST);
        pthread_kill(mutator_thread, SIGUSR1);
        while (!LOAD(answered, SEQ_CST))
            sched_yield();
    }
#endif
}

static void *collector(void *arg)
{
    while (!LOAD(mutator_thread, ACQUIRE))
        sched_yield();
    for (int i = 0; i < ROUNDS; i++) {
        work(3000);
        STORE(stopping, 1, RELAXED);
        fence_every_thread();
        while (LOAD(entering, ACQUIRE))
            sched_yield();
        STORE(collecting, 1, RELAXED);
        for (int pass = 0; pass < 20; pass++)
            sched_yield();
        STORE(collecting, 0, RELAXED);
        STORE(stopping, 0, RELEASE);
    }
    STORE(done, 1, RELEASE);
    return arg;
}

int main(void)
{
    page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    signal(SIGUSR1, answer);
    return run_both(mutator, collector);
}
