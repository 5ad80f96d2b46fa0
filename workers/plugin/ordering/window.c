/* Weak memory ordering, as one more thing that a hold can do.
 *
 * Arm and x86 make a store visible to all other threads at once. So all that their weak orderings
 * allow is for a thread's accesses to take effect out of its program's order. A point with a
 * `reach` *delays* the access of its instruction: the thread's next few accesses *overtake* that
 * one, and other threads run in between. The instructions from the point on are its *window*.
 *
 * - A delayed store (stores.c). The thread runs through the window, and is held at its end. While
 *   it is held, the store is taken back out of memory.
 * - A delayed load (loads.c). The thread is held first, and what other threads overwrite meanwhile
 *   is kept (history.c). Then it runs through the window: the delayed load reads the present, as
 *   it does each time that a loop comes back to it. Once it has read something new, other loads
 * read memory as it was when the hold began.
 *
 * A window ends before anything that may not overtake: a barrier, a system call, a signal, or an
 * instruction that is not understood. It is always right to end one early. `membarrier`, and calls
 * that change mappings, are barriers in every thread. Only private memory is reordered, so other
 * processes and aliases need no thought.
 *
 * Code is tracked only in a window, and in other threads while one is held. */
#include "workers/plugin/ordering/window.h"

#include <linux/futex.h>

enum {
    LONGEST_WINDOW = 1500, /* Instructions. */
    TIME_SIZE = 16,
};

/* No processor keeps an access waiting for so long, and a program may count on that. */
#define SETTLING_TIME (20 * MICROSECOND)

static Window running; /* The current thread's. */
static Window *held;   /* Each is on its own thread's stack. */
static bool must_give_way;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define each_held(window) for (Window *window = held; window; window = window->next)

static bool keeps_history(void)
{
    each_held (window)
        if (window->kind == DELAY_LOAD)
            return true;
    return false;
}

static void update_tracking(void)
{
    unsigned tracking = surveying && concurrent ? TRACK_STORES | TRACK_LOADS : 0;

    /* Who sees a hidden store matters only once a failure is being explained. */
    each_held (window)
        if (window->kind == DELAY_LOAD)
            tracking |= TRACK_STORES;
        else if (window->event->step != NO_STEP && !window->event->reordering.witness)
            tracking |= TRACK_STORES | TRACK_LOADS;
    farm_ordering_track(running.event ? TRACK_STORES | TRACK_LOADS | TRACK_EVERY_INSTRUCTION
                                      : tracking);
}

static void close_window(void)
{
    running.event = NULL;
    update_tracking();
}

/* Generated code is known only as such. A PC of 0 is the kernel's, or a buffer's. */
static Place place_of(uint64_t pc)
{
    Place place = pc ? modules_place_of(pc) : 0;
    return place_module(place) == MODULE_GENERATED ? place_make(MODULE_GENERATED, 0) : place;
}

void window_overtake(Window *window, const GuestAccess *access)
{
    Reordering *reordering = &window->event->reordering;

    reordering->overtakers++;
    reordering->overtaker = place_of(access->pc);
    reordering->overtaker_stores = access->store || (access->ordering & ACCESS_ATOMIC);
}

bool window_is_full(const Window *window)
{
    return window->event->reordering.overtakers >= window->reach;
}

void window_witness(Window *window, uint32_t thread, uint64_t pc)
{
    window->event->reordering.witness_thread = thread;
    window->event->reordering.witness = place_of(pc);
}

static bool reorders(void)
{
    return !(board->plan.flags & PLAN_IN_ORDER);
}

/* Gives true if the thread is to stop, and be held. */
static bool end_window(bool can_stop)
{
    running.wants_hold =
        can_stop && running.kind == DELAY_STORE && running.event->reordering.overtakers > 0;
    if (!running.wants_hold)
        close_window();
    return running.wants_hold;
}

static void hold(void)
{
    Window window = running;

    running.event = NULL;
    window.wants_hold = false;
    window.held_at = clock_now();
    window.event->reordering.kind = window.kind;
    if (window.kind == DELAY_LOAD)
        window.floor = history_begin_period(!keeps_history());
    else if (reorders())
        stores_hide(&window);
    else
        window.buffered = 0;
    window.next = held;
    held = &window;

    holds_hold(window.priority, !window.event->followed, window.event);

    Window **link = &held;
    while (*link != &window)
        link = &(*link)->next;
    *link = window.next;
    stores_commit(&window);
    if (window.kind == DELAY_LOAD && history_has_changes(window.floor) && reorders()) {
        running = window;
        running.instructions = 0;
        loads_begin();
    }
}

/* A load whose value has come is best made before the history has a gap. Any is best made before
 * the history is flushed. */
static bool has_waited_enough(const Window *window, bool before_flush)
{
    return window->kind == DELAY_LOAD && window->thread->state == THREAD_HELD &&
           (window->written || (before_flush && history_has_changes(window->floor)));
}

static void give_way(bool before_flush)
{
    bool any = false;

    each_held (window)
        if (has_waited_enough(window, before_flush)) {
            holds_release(window->thread);
            any = true;
        }
    if (any)
        scheduler_switch();
}

/* A barrier in each thread that was held by the time HELD_BY. */
static void flush(int64_t held_by)
{
    each_held (window) {
        if (window->held_at > held_by)
            continue;
        stores_commit(window);
        window->floor = history_begin_period(false);
        window->written = false;
    }
}

static bool on_instruction(const GuestInstruction *instruction)
{
    if (running.event) {
        bool too_long = ++running.instructions > (running.kind ? LONGEST_WINDOW : 1);
        WindowStep step = too_long || (instruction->ordering & FENCE_ALL) ? WINDOW_ENDS
                          : running.kind == DELAY_LOAD ? loads_instruction(&running, instruction)
                                                       : stores_instruction(&running, instruction);
        if (step == WINDOW_ENDS && end_window(true))
            return true;
    }
    if (instruction->ordering & FENCE_UNTRACKED) {
        each_held (window)
            must_give_way |= has_waited_enough(window, false);
        if (must_give_way)
            return true;
        history_note_gap();
    }
    if (surveying)
        survey_fence(instruction->ordering);
    return false;
}

/* Threads on one processor see each other's accesses in order, and a program may count on that. */
static bool shares_its_processor(void)
{
    if (self->only_cpu)
        each_thread (thread)
            if (thread != self && thread->only_cpu == self->only_cpu)
                return true;
    return false;
}

/* The first access of the point's instruction that can be delayed says what kind of window it is.
 * Gives true to stop the thread. */
static bool choose_kind(const GuestAccess *access)
{
    if (!access->store && (guest == GUEST_I386 || guest == GUEST_X86_64))
        return false;
    running.kind = access->store ? DELAY_STORE : DELAY_LOAD;
    running.address = access->address;
    running.span = access->span;
    running.pc = access->pc;
    if ((access->ordering & ACCESS_ACQUIRE) || memory_is_shared(access->address) ||
        shares_its_processor())
        close_window();
    running.wants_hold = running.event && running.kind == DELAY_LOAD;
    return running.wants_hold;
}

void window_tell_held(const GuestAccess *access)
{
    if (access->store && keeps_history())
        history_note_store(access->address, access->size, access->pc);
    each_held (window) {
        if (!ranges_overlap(window->address, window->span, access->address, access->size))
            continue;
        if (window->kind == DELAY_LOAD)
            window->written |= access->store;
        else if (window->buffered && access->pc && !window->event->reordering.witness)
            window_witness(window, self->id, access->pc);
    }
}

static bool on_access(const GuestAccess *access, const uint8_t **value)
{
    if (running.event && running.kind == DELAY_NONE && choose_kind(access))
        return true;
    if (running.event && running.kind != DELAY_NONE) {
        WindowStep step = running.kind == DELAY_LOAD ? loads_access(&running, access, value)
                                                     : stores_access(&running, access);
        if (step == WINDOW_ENDS && end_window(access->first))
            return true;
    }
    window_tell_held(access);
    if (surveying)
        survey_access(access);
    return false;
}

static void on_signal(void)
{
    running.event = NULL;
    history_note_gap();
}

void ordering_start(void)
{
    static const GuestTracker tracker = {on_instruction, on_access, on_signal};
    bool delays = false;

    for (uint32_t i = 0; i < board->plan.points; i++)
        delays |= board->points[i].reach > 0;
    if (steered && (board->plan.flags & PLAN_SURVEY))
        survey_start();
    if (steered && (delays || surveying))
        farm_tracker = &tracker;
}

/* Mostly 1 or 2, and at most 32. A step gets the reach that its rule gave that visit. */
static unsigned draw_reach(const StallEvent *event)
{
    Random dice = {board->plan.seed ^ ((uint64_t)event->thread << 32 | event->visit)};
    return 1 + random_below(&dice, 1U << random_below(&dice, 6));
}

bool ordering_takes_hold(StallEvent *event, uint32_t priority)
{
    const PlanPoint *point = &board->points[event->point];

    if (running.event)
        return true;
    if (!point->reach || place_module(point->place) == MODULE_MOMENTS)
        return false;
    running = (Window){.thread = self,
                       .event = event,
                       .priority = priority,
                       .reach = point->reach == REACH_VARIES ? draw_reach(event) : point->reach,
                       .keeps_stores_in_order = guest == GUEST_I386 || guest == GUEST_X86_64};
    return true;
}

void ordering_hold_if_stopped(void)
{
    if (running.event && running.wants_hold)
        hold();
    if (must_give_way) {
        must_give_way = false;
        give_way(false);
    }
}

void ordering_resume(void)
{
    if (farm_tracker)
        update_tracking();
}

/* A thread that has ended has had its exit word cleared. */
void ordering_switch(void)
{
    running.event = NULL;
    if (held && (!self || self->call_footprint != FOOTPRINT_NONE))
        history_note_gap();
}

static CallFootprint footprint_of(const GuestCall *call)
{
    int operation = (int)call->args[1] & FUTEX_CMD_MASK;

    if (call->kind == CALL_FUTEX && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
                                     operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET))
        return FOOTPRINT_NONE;
    return call->kind == CALL_FORK ? FOOTPRINT_FLUSHES : farm_ordering_footprint(call->number);
}

void ordering_flush(void)
{
    flush(NEVER);
}

void ordering_before_call(const GuestCall *call)
{
    running.event = NULL;
    give_way(footprint_of(call) == FOOTPRINT_FLUSHES);
    self->call_footprint = footprint_of(call);
    self->call_began = clock_now();
    if (self->call_footprint == FOOTPRINT_FLUSHES)
        flush(NEVER);
    for (int i = 0; i < 2 && self->call_footprint == FOOTPRINT_CLOCK && keeps_history(); i++)
        history_note_store(call->args[i], TIME_SIZE, 0);
}

void ordering_after_call(const GuestCall *call, int64_t result)
{
    bool slept = call->kind == CALL_SLEEP || result == -ETIMEDOUT;

    if (call->kind == CALL_FORK && result == 0)
        held = NULL;
    if (self->call_footprint == FOOTPRINT_FLUSHES) {
        memory_forget_mappings();
        flush(NEVER);
    }
    if (held &&
        (self->call_footprint == FOOTPRINT_WRITES || self->call_footprint == FOOTPRINT_FLUSHES))
        history_note_gap();
    if (slept && clock_now() - self->call_began >= SETTLING_TIME)
        flush(self->call_began);
    self->call_footprint = FOOTPRINT_NONE;
}
