/* Exact runs. A steered run is a function of its job, seed and plan, because nothing in it is left
 * to the host.
 *
 * One guest thread runs at a time. The threads of a process are coroutines on one host thread, and
 * a *turn* passes between processes through the board (contexts.c). QEMU counts instructions, and
 * stops a thread after exactly as many as it was given. So a switch can come before any
 * instruction, and always happens outside translated code, where the registers are exact.
 *
 * Ready threads take turns in the order in which they became ready. A turn ends when the thread
 * blocks, yields, is found to be spinning, or has used a slice whose length comes from the run's
 * seed. The plan changes this order by holding threads at its points (points.c, holds.c).
 *
 * The guest's clock counts instructions, and jumps to the next deadline when every thread waits.
 * If there is none, that is a deadlock. Whatever else a program could learn from the kernel, or
 * wait for in it, is answered by the model in kernel/.
 *
 * QEMU may also stop a thread for its own reasons, at places that differ between runs. So no choice
 * here may depend on how often resume() is called: each is a threshold on a count, and a thread is
 * never given more instructions than take it to the nearest threshold.
 *
 * A running hash covers every switch, every system call and the output, so that a replay which
 * differs is noticed. */
#include "workers/plugin/ordering.h"
#include "workers/plugin/plugin.h"
#include "workers/plugin/scout.h"

#include <unistd.h>

enum {
    SHORTEST_SLICE = 100000, /* Instructions, as are the next five. */
    LONGEST_SLICE = 400000,
    SHORTEST_SPIN_SLICE = 400,
    /* A thread with the same registers before and after this many is spinning. Most short loops'
     * lengths divide it. */
    SPIN_PROBE = 2520,
    FIRST_CHECKPOINT = 16384,
    BRIEF_SLICE = 4000,
    BRIEF_ONE_IN = 256, /* Turns. */
    YIELDS_PER_SPIN = 4,
    PAUSES_PER_YIELD = 16,
    /* An instruction takes a nanosecond, until the run has had FULL_SPEED of them. Then the clock
     * slows to about the emulator's own speed, or a test that loops for a minute would take ten. */
    FULL_SPEED = 1 << 30,
    SLOW_NANOSECONDS = 4,
};

Turn current_turn;

void scheduler_hash(uint64_t value)
{
    BoardStatus *status = &board->status;
    TraceSummary *summary = &status->summary;
    uint64_t last =
        status->checkpoints ? board->checkpoints[status->checkpoints - 1].instructions : 0;

    summary->hash = random_mix(summary->hash ^ value) + summary->instructions;
    if (summary->instructions >= last + GREATER(last / 16, FIRST_CHECKPOINT) &&
        status->checkpoints < MAX_CHECKPOINTS)
        board->checkpoints[status->checkpoints++] =
            (RunCheckpoint){summary->instructions, summary->hash, status->tick};
}

static int64_t time_of(int64_t instructions)
{
    return instructions + GREATER(instructions - FULL_SPEED, 0) * (SLOW_NANOSECONDS - 1);
}

static int64_t time_for(int64_t next_instructions)
{
    int64_t before = (int64_t)board->status.summary.instructions;
    return time_of(before + next_instructions) - time_of(before);
}

static bool is_contended(void)
{
    return board->status.ready > 1 || board->status.held;
}

static void count_work(int64_t instructions)
{
    TraceSummary *summary = &board->status.summary;
    int64_t time = time_for(instructions);

    summary->instructions += instructions;
    summary->clock += board->status.held ? holds_charge(instructions, time) : time;
    self->instructions += instructions;
    self->cpu_time += time;
    process->cpu_time += time;
    if (is_contended())
        current_turn.left -= instructions;
}

int64_t scheduler_time_running(void)
{
    int64_t time = time_for(farm_thread_progress());
    return board->status.held ? holds_time_passing(time) : time;
}

void scheduler_charge(int64_t instructions)
{
    current_turn.made_call = true;
    count_work(instructions);
}

static void end_turn(void)
{
    current_turn.left = 0;
    current_turn.gave_way = true;
    current_turn.probing = false;
    current_turn.made_call = true;
}

void scheduler_yield(void)
{
    holds_count_yields(1);
    if (is_contended())
        end_turn();
}

static bool draws_disorder(void)
{
    return armed && board->plan.disorder &&
           random_mix(board->plan.seed + ++board->status.dice) % 256 < board->plan.disorder;
}

void scheduler_maybe_end_turn(void)
{
    if (is_contended() && draws_disorder())
        end_turn();
}

void scheduler_ran(int64_t instructions, bool paused)
{
    count_work(instructions);
    if (paused && ++current_turn.pauses % PAUSES_PER_YIELD == 0)
        scheduler_yield();
}

static bool may_run(BoardThread *thread)
{
    return thread->state == THREAD_READY && threads_process(thread)->state != PROCESS_STOPPED &&
           (!board->status.held || holds_allowance(thread) > 0);
}

static BoardThread *next_ready(void)
{
    uint64_t shuffle = draws_disorder() ? board->plan.seed + board->status.dice : 0;
    BoardThread *first = NULL;
    uint64_t least = 0;

    each_thread (thread) {
        uint64_t rank = shuffle ? random_mix(shuffle ^ thread->ticket << 32) : thread->ticket;
        if ((!first || rank < least) && may_run(thread)) {
            first = thread;
            least = rank;
        }
    }
    return first;
}

void scheduler_conclude(BoardVerdict verdict)
{
    scout_conclude();
    board->status.verdict = verdict;
    debug_stuck();
    for (;;) {
        farm_dump_if_asked();
        usleep(100 * 1000);
    }
}

/* Every thread waits. While the host itself may end a wait, the clock must keep to the host's. */
static void idle(void)
{
    BoardStatus *status = &board->status;
    bool listens = status->outside && status->io_waiters > 0;
    int64_t gap = timers_soonest() - clock_now();

    if (listens) {
        scout_before_lasting_step();
        gap = LESSER(gap, MILLISECOND);
        usleep(gap / MICROSECOND);
        threads_wake_io();
    } else if (!timers_can_wake(clock_now() + board->order.timeout - status->slept)) {
        scheduler_conclude(VERDICT_DEADLOCK);
    }
    if (gap >= board->order.timeout - status->slept)
        scheduler_conclude(VERDICT_TIMEOUT);
    status->slept += gap;
    status->summary.clock += gap;
}

static BoardThread *choose(void)
{
    for (;;) {
        timers_expire();
        BoardThread *next = next_ready();
        if (!next && board->status.held)
            next = holds_end_round();
        else if (!next)
            idle();
        if (next)
            return next;
        farm_dump_if_asked();
    }
}

/* Threads that wake each other and then block never use up a slice, so they could stay in one order
 * for ever, as no real kernel lets them. So one that has had many turns gets a brief one now and
 * then. */
static int64_t draw_slice(void)
{
    uint64_t draw = random_mix(board->order.seed ^ (uint64_t)self->tid << 32 ^ self->turns++);

    if (self->turns > BRIEF_ONE_IN && (draw >> 32) % BRIEF_ONE_IN == 0)
        return 1 + (int64_t)(draw % BRIEF_SLICE);
    return SHORTEST_SLICE + (int64_t)(draw % (LONGEST_SLICE - SHORTEST_SLICE));
}

void scheduler_start_turn(void)
{
    int64_t usual = draw_slice();

    current_turn = (Turn){.left = GREATER(self->slice ?: usual, self->long_turn)};
    self->long_turn = 0;
    if (process->state == PROCESS_KILLED)
        farm_signal_die(SIGKILL);
}

void scheduler_switch(void)
{
    BoardThread *next = NULL;

    ordering_switch();
    do {
        next = choose();
        scheduler_hash((uint64_t)next->tid ^ (uint64_t)clock_now() << 20);
    } while (!contexts_switch(next));
    scheduler_start_turn();
}

long scheduler_wait_masked(WaitKind kind, int64_t deadline, uint64_t blocked)
{
    TraceSummary *summary = &board->status.summary;
    int64_t length = deadline - clock_now();
    long result = 0;

    self->wait = kind;
    self->deadline = deadline;
    self->blocked = blocked;
    self->retries_io = kind == WAIT_IO;
    board->status.io_waiters += kind == WAIT_IO;
    while (self->wait != WAIT_NONE && !(result = signals_deliver(blocked))) {
        if (deadline <= clock_now()) {
            summary->sleeps += length > 0;
            summary->sleep_bits += length > 0 ? 63 - __builtin_clzll(length) : 0;
            result = -ETIMEDOUT;
            break;
        }
        board->status.soonest = LESSER(board->status.soonest, deadline);
        threads_set_state(self, THREAD_WAITING);
        scheduler_switch();
    }
    board->status.io_waiters -= self->wait == WAIT_IO;
    self->wait = WAIT_NONE;
    self->retries_io = false;
    self->deadline = NEVER;
    return result;
}

long scheduler_wait(WaitKind kind, int64_t deadline)
{
    return scheduler_wait_masked(kind, deadline, farm_signal_mask());
}

/* At the end of a slice with no system call, the thread runs a little further, to see whether it is
 * getting anywhere. If not, its slices shrink, so that threads which spin for each other are quick.
 */
static bool probe_for_spin(void)
{
    if (!current_turn.probing && !current_turn.made_call) {
        current_turn.probing = true;
        current_turn.left = SPIN_PROBE;
        current_turn.registers = farm_thread_registers();
        return true;
    }
    bool spins = current_turn.probing && !current_turn.made_call &&
                 current_turn.registers == farm_thread_registers();
    uint32_t slice = self->slice ?: SHORTEST_SLICE;
    self->slice = spins ? GREATER(slice / 16, SHORTEST_SPIN_SLICE) : 0;
    holds_count_yields(spins ? YIELDS_PER_SPIN : 0);
    return false;
}

static bool turn_is_over(void)
{
    return (current_turn.left <= 0 && !probe_for_spin()) || !may_run(self);
}

/* The instructions up to the nearest threshold. */
static int64_t next_stretch(void)
{
    const BoardStatus *status = &board->status;
    int64_t done = (int64_t)status->summary.instructions;
    int64_t stretch = done < FULL_SPEED ? FULL_SPEED - done : FULL_SPEED;
    int64_t gap = status->soonest - clock_now();

    if (status->soonest != NEVER && (!status->held || gap <= holds_time_left()))
        stretch = LESSER(stretch, done < FULL_SPEED ? gap : (gap - 1) / SLOW_NANOSECONDS + 1);
    if (is_contended())
        stretch = LESSER(stretch, current_turn.left);
    if (status->held)
        stretch = LESSER(stretch, holds_allowance(self));
    if (!armed)
        stretch = LESSER(stretch, (int64_t)board->plan.start - done);
    stretch = LESSER(stretch, LESSER(points_next_count(), scout_next_stop()) - done);
    return GREATER(stretch, 1);
}

static void give_up_turn(void)
{
    TraceSummary *summary = &board->status.summary;
    uint64_t before = summary->instructions;
    bool is_busy = self->state == THREAD_READY && !current_turn.gave_way && !self->slice;

    if (self->state == THREAD_READY)
        self->ticket = ++board->status.tickets;
    scheduler_switch();
    summary->preemptions += is_busy && summary->instructions != before;
}

int64_t scheduler_resume(void)
{
    ordering_hold_if_stopped();
    points_hold_if_stopped();
    for (;;) {
        plugin_arm();
        self->blocked = farm_signal_mask();
        timers_expire();
        if (turn_is_over()) {
            give_up_turn();
            continue;
        }
        scout_before_running();
        if (!points_hold_if_counted())
            break;
    }
    signals_deliver(self->blocked);
    ordering_resume();
    int64_t stretch = next_stretch(), until_update = conflicts_update();
    return LESSER(stretch, until_update);
}
