/* Decides when a held thread goes on. A *round* lasts from one release to the next. It ends when
 * every thread that is not held has blocked, or has had its share of instructions. Then the held
 * thread with the highest priority goes on. A step may also name the thread that runs next, and
 * end its own hold after a share of work.
 *
 * In each round the clock may move by the plan's `linger`. Beyond that it only creeps, so that a
 * program still sees it move, and it stops short of the next deadline. */
#include "workers/plugin/plugin.h"

enum {
    LEAST_RUN_AHEAD = 200,
    CROWD = 4,        /* A round ends when all threads together have had this many shares. */
    SPIN_YIELDS = 16, /* A thread that has yielded so often is waiting. */
    MOST_STRIKES = 8,
    CREEP_SLOWDOWN = 64,
};

static int64_t instructions_in(int64_t work)
{
    return work * INSTRUCTIONS_PER_WORK;
}

static int64_t budget_left(void)
{
    if (board->status.held_time >= board->plan.wall_limit * MICROSECOND)
        return 0;
    return instructions_in(board->plan.budget) - board->status.held_instructions;
}

bool holds_are_allowed(void)
{
    return budget_left() > 0;
}

/* Running others in vain costs time, so each such round shortens the next. Steps are few and known
 * to matter, so they keep theirs. */
static int64_t wearied(int64_t amount)
{
    return board->plan.steps ? amount : amount >> LESSER(board->status.weary_rounds / 3, 6);
}

static BoardThread *in_this_round(BoardThread *thread)
{
    if (thread->round != board->status.round) {
        thread->round = board->status.round;
        thread->round_instructions = 0;
        thread->round_yields = 0;
    }
    return thread;
}

static int64_t share_left(BoardThread *thread)
{
    int64_t share = wearied(board->plan.run_ahead) >> 2 * thread->strikes;
    return instructions_in(GREATER(share, LEAST_RUN_AHEAD)) -
           in_this_round(thread)->round_instructions;
}

int64_t holds_allowance(BoardThread *thread)
{
    int64_t crowd =
        instructions_in(CROWD * GREATER(wearied(board->plan.run_ahead), LEAST_RUN_AHEAD));
    int64_t common = LESSER(crowd - board->status.round_instructions, budget_left());

    if (board->status.share_ends)
        common = LESSER(common,
                        (int64_t)(board->status.share_ends - board->status.summary.instructions));
    return in_this_round(thread)->round_yields >= SPIN_YIELDS ? 0
                                                              : LESSER(share_left(thread), common);
}

void holds_count_yields(uint32_t count)
{
    in_this_round(self)->round_yields += count;
}

static BoardThread *first_in_line(void)
{
    BoardThread *first = NULL;
    each_thread (thread)
        if (thread->state == THREAD_HELD && (!first || thread->priority > first->priority))
            first = thread;
    return first;
}

static BoardThread *out_of_share(void)
{
    each_thread (thread)
        if (thread->share_ends && thread->share_ends <= board->status.summary.instructions)
            return thread;
    return NULL;
}

static void set_share_end(BoardThread *held, uint64_t end)
{
    held->share_ends = end;
    board->status.share_ends = 0;
    each_thread (thread)
        if (thread->share_ends && thread->share_ends - 1 < board->status.share_ends - 1)
            board->status.share_ends = thread->share_ends;
}

int64_t holds_time_left(void)
{
    return GREATER(board->plan.linger * MICROSECOND - board->status.round_time, 0);
}

int64_t holds_time_passing(int64_t time)
{
    int64_t free = LESSER(time, holds_time_left());
    int64_t crept = LESSER((board->status.creep + time - free) / CREEP_SLOWDOWN,
                           board->status.soonest - 1 - clock_now() - free);
    return free + GREATER(crept, 0);
}

int64_t holds_charge(int64_t instructions, int64_t time)
{
    BoardStatus *status = &board->status;
    int64_t free = LESSER(time, holds_time_left()), passing = holds_time_passing(time);

    in_this_round(self)->round_instructions += instructions;
    status->round_instructions += instructions;
    status->held_instructions += instructions;
    status->round_time += free;
    status->creep = (status->creep + time - free) % CREEP_SLOWDOWN;
    return passing;
}

void holds_mark_overtaken(void)
{
    each_thread (thread)
        if (thread->state == THREAD_HELD)
            board->events[thread->event].overtaken = true;
}

static void start_round(void)
{
    board->status.round++;
    board->status.round_instructions = 0;
    board->status.round_time = 0;
}

void holds_drop(BoardThread *thread)
{
    board->status.leaders -= thread->leading;
    board->status.held--;
    if (thread->share_ends)
        set_share_end(thread, 0);
}

static void end_hold(BoardThread *thread, EventKind kind)
{
    StallEvent *event = &board->events[thread->event];

    event->left = ++board->status.tick;
    event->kind = kind;
    board->status.releases++;
    holds_drop(thread);
    threads_set_state(thread, THREAD_READY);
    start_round();
}

void holds_interrupt(BoardThread *thread)
{
    end_hold(thread, EVENT_SIGNALLED);
}

void holds_release(BoardThread *thread)
{
    end_hold(thread, EVENT_RELEASED);
    thread->ticket = 0;
}

/* A process ends only once, so a plan that holds it there lets its other threads outlive it by
 * long. */
static int64_t time_left_for(const BoardThread *first)
{
    const PlanPoint *point = &board->points[board->events[first->event].point];
    int64_t long_linger = board->plan.budget / 2 * MICROSECOND - board->status.round_time;

    return point->place == place_make(MODULE_MOMENTS, MOMENT_PROCESS_EXIT)
               ? GREATER(holds_time_left(), long_linger)
               : holds_time_left();
}

static bool linger(const BoardThread *first)
{
    BoardStatus *status = &board->status;
    int64_t soonest = timers_soonest();
    int64_t jump = LESSER(soonest - clock_now(), time_left_for(first));

    if (soonest == NEVER || jump <= 0 || budget_left() <= 0 ||
        status->round_instructions >= instructions_in(CROWD * (int64_t)board->plan.run_ahead))
        return false;
    status->summary.clock += jump;
    status->round_time += jump;
    status->held_time += jump;
    holds_mark_overtaken();
    return true;
}

BoardThread *holds_end_round(void)
{
    BoardThread *first = out_of_share();
    if (!first && (!(first = first_in_line()) || linger(first)))
        return NULL;

    bool waited = false;
    each_thread (thread) {
        if (thread->state != THREAD_READY || share_left(thread) > 0)
            continue;
        waited = true;
        if (thread->strikes < MOST_STRIKES && !points_steps_await(thread->id))
            thread->strikes++;
    }
    board->status.weary_rounds += waited;
    end_hold(first, EVENT_RELEASED);
    return threads_process(first)->state == PROCESS_STOPPED ? NULL : first;
}

static void follow_step(const PlanStep *step)
{
    if (step->share)
        set_share_end(self, board->status.summary.instructions + instructions_in(step->share));
    each_thread (thread) {
        if (thread == self || thread->id != step->next)
            continue;
        if (thread->state == THREAD_HELD)
            end_hold(thread, EVENT_RELEASED);
        if (thread->state != THREAD_READY)
            continue;
        thread->ticket = 0;
        thread->long_turn = instructions_in(step->share);
    }
}

void holds_hold(uint32_t priority, bool leading, StallEvent *event)
{
    int64_t start = clock_now();

    debug_hold();
    event->kind = EVENT_HELD;
    event->left = 0;
    event->position = board->status.summary.instructions;
    stacks_note_hold(event);
    self->priority = priority;
    self->leading = leading;
    self->event = event - board->events;
    self->blocked = farm_signal_mask();
    if (leading)
        self->strikes = 0;
    if (board->status.held++ == 0)
        start_round();
    board->status.epoch += leading;
    board->status.leaders += leading;
    threads_set_state(self, THREAD_HELD);
    if (event->step != NO_STEP)
        follow_step(&board->steps[event->step]);
    scheduler_switch();
    event->time = LESSER((clock_now() - start) / MICROSECOND, LONGEST_STALL);
}
