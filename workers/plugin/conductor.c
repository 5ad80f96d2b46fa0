/* Decides when a held thread goes on. A fixed sleep is too long on a quiet host and too short on a
 * busy one, so each process has a conductor thread that watches the others instead. A *round* lasts
 * from one release to the next. It ends when every thread that is not held has blocked, or has had
 * its share of processor time; if some are only sleeping, after lingering for them too. Then the
 * held thread with the highest priority goes on.
 *
 * The kernel says who is blocked: it marks a sleeper runnable before its waker returns, which no
 * count of our own could match. */
#include "workers/plugin/plugin.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    SHORTEST_POLL = 40,
    LONGEST_POLL = 2000,
    LEASE = 250 * 1000, /* The engine hears "stalling" for this long after the last poll. */
    LEAST_PATIENCE = 200,
    CROWD = 4,        /* A round ends when all threads together have had this many shares. */
    SPIN_YIELDS = 16, /* A thread that has yielded so often is waiting. */
    MOST_STRIKES = 8,
    THREADS_FIELD = 17,
};

/* What the conductor knows of one thread. */
typedef struct {
    int tid;
    int stat; /* Its file in /proc, plus 1. */
    uint32_t round;
    int64_t cpu_at_start;
    int64_t cpu;
    uint32_t yields_at_start;
    uint32_t holds;
    uint32_t strikes; /* Rounds in which it outran our patience: it may never block. */
    bool outran;
} Watch;

typedef struct {
    int pid;
    int proc;
    uint32_t round;
    uint32_t releases;
    int64_t cpu_at_start;
    int64_t cpu;
    int64_t polled;
    int64_t idle;    /* In this round. */
    uint32_t waited; /* Rounds that lingered or ran out of patience. */
    Watch watches[MAX_THREADS];
} Conductor;

typedef enum {
    ACTIVITY_NONE,
    ACTIVITY_SLEEPING,
    ACTIVITY_BUSY,
} Activity;

typedef enum {
    CONDUCTOR_ABSENT,
    CONDUCTOR_PRESENT,
    CONDUCTOR_DISMISSED,
} Presence;

static _Atomic Presence presence;
static _Atomic uint32_t held_here; /* A futex. */

bool conductor_has_time(void)
{
    return presence != CONDUCTOR_DISMISSED && board->status.spent < board->plan.budget &&
           board->status.stalled < board->plan.wall_limit;
}

/* FIELDS are those of /proc's stat, from the state on. */
static bool is_last_thread(const char *fields)
{
    for (int i = 0; i < THREADS_FIELD && fields; i++)
        fields = strchr(fields + 1, ' ');
    return !fields || strncmp(fields, " 1 ", 3) == 0;
}

static bool is_runnable(const Conductor *conductor, BoardThread *thread, Watch *watch)
{
    char text[400];

    if (!watch->stat) {
        snprintf(text, sizeof text, "%d/task/%d/stat", thread->pid, thread->tid);
        watch->stat = openat(conductor->proc, text, O_RDONLY) + 1;
    }
    ssize_t size = watch->stat ? pread(watch->stat - 1, text, sizeof text - 1, 0) : 0;
    const char *name_end = size > 2 ? memrchr(text, ')', size - 2) : NULL;
    text[GREATER(size, 0)] = '\0';
    if (name_end && name_end[2] != 'Z')
        return name_end[2] == 'R' || name_end[2] == 'D';
    /* Its parent hears of it only when QEMU's own threads have gone too. */
    if (name_end && thread->state == THREAD_ENDING && !is_last_thread(name_end + 2))
        return true;
    if (thread->tid == watch->tid && (name_end || tgkill(thread->pid, thread->tid, 0) != 0))
        threads_bury(thread);
    return false;
}

/* A thread's clock can be read only from its own process; for the others, their process's does. */
static int64_t cpu_of(const Conductor *conductor, const BoardThread *thread)
{
    enum {
        PROCESS_CLOCK = 2,
        THREAD_CLOCK = 6
    };
    bool here = thread->pid == conductor->pid;
    uint32_t id = here ? thread->tid : thread->pid;
    return aside_clock((clockid_t)(~id << 3 | (here ? THREAD_CLOCK : PROCESS_CLOCK)));
}

static Watch *watch_of(Conductor *conductor, const BoardThread *thread)
{
    Watch *watch = &conductor->watches[thread - board->threads];
    if (watch->tid != thread->tid) {
        if (watch->stat)
            close(watch->stat - 1);
        *watch = (Watch){.tid = thread->tid};
    }
    return watch;
}

/* Waiting in vain costs time, so each such wait shortens the next. Steps are few and known to
 * matter, so they keep theirs. */
static int64_t wearied(const Conductor *conductor, int64_t time)
{
    return board->plan.steps ? time : time >> LESSER(conductor->waited / 3, 6);
}

static Activity examine(Conductor *conductor, BoardThread *thread)
{
    ThreadState state = thread->state;
    Watch *watch = watch_of(conductor, thread);

    if (state != THREAD_RUNNING && !is_runnable(conductor, thread, watch))
        return state == THREAD_SLEEPING ? ACTIVITY_SLEEPING : ACTIVITY_NONE;

    int64_t before = watch->cpu;
    watch->cpu = cpu_of(conductor, thread);
    if (watch->round != conductor->round) {
        watch->round = conductor->round;
        watch->cpu_at_start = watch->cpu;
        watch->yields_at_start = thread->yields;
        watch->outran = false;
    }
    if (watch->holds != thread->holds) {
        watch->holds = thread->holds;
        watch->strikes = 0;
    }
    int64_t share = wearied(conductor, board->plan.patience) >> 2 * watch->strikes;
    watch->outran = watch->cpu - watch->cpu_at_start >= GREATER(share, LEAST_PATIENCE);
    if (watch->outran || thread->yields - watch->yields_at_start >= SPIN_YIELDS)
        return ACTIVITY_NONE;
    /* It may be waiting inside QEMU, for a held thread to leave its block. */
    if (state == THREAD_RUNNING && (watch->cpu == before || watch->cpu < 0) &&
        !is_runnable(conductor, thread, watch))
        return ACTIVITY_NONE;
    return ACTIVITY_BUSY;
}

/* Threads in system calls cost more to look at, and matter only when no other is busy. */
static Activity survey(Conductor *conductor)
{
    Activity most = board->status.timers ? ACTIVITY_SLEEPING : ACTIVITY_NONE;

    for (int pass = 0; pass < 2 && most != ACTIVITY_BUSY; pass++)
        for (uint32_t i = 0; i < threads_count(); i++) {
            ThreadState state = board->threads[i].state;
            bool in_syscall = state > THREAD_RUNNING && state < THREAD_HELD;
            if (pass == 0 ? state == THREAD_RUNNING : in_syscall) {
                Activity activity = examine(conductor, &board->threads[i]);
                most = GREATER(most, activity);
            }
        }
    return most;
}

static BoardThread *first_in_line(void)
{
    BoardThread *first = NULL;
    for (uint32_t i = 0; i < threads_count(); i++) {
        BoardThread *thread = &board->threads[i];
        if (thread->state == THREAD_HELD && (!first || thread->priority > first->priority))
            first = thread;
    }
    return first;
}

/* Does nothing if another has just ended it. */
static void end_hold(BoardThread *thread)
{
    uint32_t state = THREAD_HELD, event = thread->event % MAX_EVENTS;
    bool leading = thread->leading;
    uint32_t tick = ++board->status.tick;

    if (!atomic_compare_exchange_strong(&thread->state, &state, THREAD_RUNNING))
        return;
    board->events[event].left = tick;
    board->status.leaders -= leading;
    board->status.held--;
    board->status.releases++;
    board->status.changes++;
    aside_wake(&thread->state);
}

static void release_all(int pid)
{
    for (uint32_t i = 0; i < threads_count(); i++)
        if (board->threads[i].pid == pid && board->threads[i].state == THREAD_HELD)
            end_hold(&board->threads[i]);
}

static void start_round(Conductor *conductor)
{
    conductor->round++;
    conductor->releases = board->status.releases;
    conductor->cpu_at_start = conductor->cpu;
    conductor->idle = 0;
}

static void end_round(Conductor *conductor, BoardThread *first)
{
    bool waited = conductor->idle > SHORTEST_POLL && board->plan.linger > 0;
    for (uint32_t i = 0; i < threads_count(); i++) {
        Watch *watch = &conductor->watches[i];
        if (watch->round != conductor->round || !watch->outran)
            continue;
        waited = true;
        if (watch->strikes < MOST_STRIKES && !points_steps_await(board->threads[i].id))
            watch->strikes++;
    }
    conductor->waited += waited;
    end_hold(first);
}

/* Several conductors may be counting the same stretch of time. */
static int64_t count_time(int64_t now)
{
    int64_t last = board->status.counted_until;
    board->status.stalling_until = now + LEASE;
    if (now <= last || !atomic_compare_exchange_strong(&board->status.counted_until, &last, now))
        return 0;
    board->status.stalled += now - last;
    return now - last;
}

/* A process ends only once, so there is time for its other threads to outlive it by long. */
static int64_t linger_for(const Conductor *conductor, const BoardThread *first)
{
    uint32_t point = board->events[first->event % MAX_EVENTS].point % MAX_POINTS;
    int64_t linger = wearied(conductor, board->plan.linger);

    if (board->points[point].place == place_make(MODULE_MOMENTS, MOMENT_PROCESS_EXIT))
        return GREATER(linger, board->plan.budget / 2);
    return linger;
}

/* One look at the threads. */
static void conduct(Conductor *conductor)
{
    uint32_t changes = board->status.changes;
    int64_t now = aside_clock(CLOCK_MONOTONIC), cpu = aside_clock(CLOCK_PROCESS_CPUTIME_ID);
    int64_t elapsed = count_time(now), used = cpu - conductor->cpu;
    int64_t since_poll = now - conductor->polled;

    conductor->cpu = cpu;
    conductor->polled = now;
    if (conductor->releases != board->status.releases) {
        start_round(conductor);
        since_poll = 0;
    }
    Activity activity = survey(conductor);
    board->status.spent += LESSER(elapsed, activity == ACTIVITY_BUSY ? used : LONGEST_POLL);
    if (activity == ACTIVITY_SLEEPING)
        conductor->idle += since_poll;

    BoardThread *first = first_in_line();
    if (!first)
        return;
    bool crowded =
        cpu - conductor->cpu_at_start >=
        CROWD * GREATER(wearied(conductor, board->plan.patience), LEAST_PATIENCE) + LONGEST_POLL;
    bool settled = activity == ACTIVITY_NONE || (activity == ACTIVITY_SLEEPING &&
                                                 conductor->idle >= linger_for(conductor, first));
    /* A change during the survey may have woken a thread that it had already passed. */
    if (!crowded && !(settled && changes == board->status.changes))
        return;
    if (first->pid == conductor->pid) {
        end_round(conductor, first);
    } else {
        is_runnable(conductor, first, watch_of(conductor, first)); /* Notices its death. */
    }
}

static void conduct_while_held(Conductor *conductor)
{
    int64_t started = aside_clock(CLOCK_MONOTONIC);

    conductor->cpu = aside_clock(CLOCK_PROCESS_CPUTIME_ID);
    conductor->polled = started;
    start_round(conductor);
    while (held_here) {
        uint32_t round = conductor->round, nudges = board->status.nudges;
        if (conductor_has_time())
            conduct(conductor);
        else
            release_all(conductor->pid);
        if (round != conductor->round)
            started = conductor->polled;
        int64_t poll = (conductor->polled - started) / 3;
        aside_wait(&board->status.nudges, nudges,
                   LESSER(GREATER(poll, SHORTEST_POLL), LONGEST_POLL));
        if (nudges != board->status.nudges)
            started = aside_clock(CLOCK_MONOTONIC);
    }
    if (!board->status.held)
        board->status.stalling_until = 0;
}

static void *run_conductor(void *data)
{
    Conductor *conductor = data;

    conductor->pid = getpid();
    conductor->proc = aside_enter() ? open("/proc", O_PATH | O_DIRECTORY) : -1;
    prctl(PR_SET_TIMERSLACK, 1000);
    if (conductor->proc < 0)
        conductor_dismiss(); /* The guest has changed its root. */
    for (;;) {
        aside_wait(&held_here, 0, -1);
        conduct_while_held(conductor);
    }
    return NULL;
}

static void summon(void)
{
    Presence absent = CONDUCTOR_ABSENT;
    pthread_t thread;

    if (!atomic_compare_exchange_strong(&presence, &absent, CONDUCTOR_PRESENT))
        return;
    Conductor *conductor = plugin_reserve(sizeof *conductor);
    if (!conductor || !aside_start(&thread, run_conductor, conductor))
        conductor_dismiss(); /* The guest has used up its threads. */
}

/* QEMU's handler blocks every signal until the guest's handler has been entered. */
static bool signal_has_come(const sigset_t *before)
{
    sigset_t now = *before;
    pthread_sigmask(SIG_BLOCK, NULL, &now);
    return memcmp(&now, before, sizeof now) != 0;
}

void conductor_hold(uint32_t priority, bool leading, StallEvent *event)
{
    summon();
    int64_t start = aside_clock(CLOCK_MONOTONIC);
    sigset_t mask = {0};

    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    self->priority = priority;
    self->leading = leading;
    self->event = event - board->events;
    self->holds += leading;
    if (board->status.held++ == 0) {
        board->status.counted_until = start;
        board->status.stalling_until = start + LEASE;
    }
    board->status.epoch += leading;
    board->status.leaders += leading;
    threads_set_state(THREAD_HELD);
    if (held_here++ == 0)
        aside_wake(&held_here);
    threads_nudge();

    while (self->state == THREAD_HELD) {
        bool overdue = aside_clock(CLOCK_MONOTONIC) - start > board->plan.wall_limit;
        if (overdue || presence == CONDUCTOR_DISMISSED || signal_has_come(&mask))
            end_hold(self);
        else
            aside_wait(&self->state, THREAD_HELD, LEASE);
    }
    held_here--;
    event->time = aside_clock(CLOCK_MONOTONIC) - start;
    event->kind = signal_has_come(&mask) ? EVENT_SIGNALLED : EVENT_RELEASED;
}

/* Only a timer can wake a process that has stopped itself. It repeats, in case it fires first. */
void conductor_pause(uint32_t time)
{
    struct sigevent wake = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    struct itimerspec when = {.it_value = {time / 1000000, time % 1000000 * 1000 + 1},
                              .it_interval = {0, LONGEST_POLL * 1000}};
    timer_t timer;

    if (timer_create(CLOCK_MONOTONIC, &wake, &timer) != 0)
        return;
    board->status.stalling_until = aside_clock(CLOCK_MONOTONIC) + time + LEASE;
    board->status.stalled += time;
    if (timer_settime(timer, 0, &when, NULL) == 0)
        raise(SIGSTOP);
    timer_delete(timer);
}

void conductor_dismiss(void)
{
    presence = CONDUCTOR_DISMISSED;
    release_all(getpid());
}

void conductor_after_fork(void)
{
    presence = CONDUCTOR_ABSENT;
    held_here = 0;
}
