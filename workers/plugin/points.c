/* What a thread does when it reaches one of the plan's points. */
#include "workers/plugin/plugin.h"

#include <stdlib.h>

enum {
    WATCHED_VISITS = 24,
    MOST_WATCHED = MAX_EVENTS / 2, /* The rest of the log is kept for holds. */
    NO_POINT = -1,
    LONGEST_BURST = 40, /* Visits after its break. */
    ROUND = 256,        /* In priority, between bursts. */
};

/* One thread's history at one point. */
typedef struct {
    uint32_t visits;
    uint32_t holds;
    uint32_t epoch;
    uint32_t last_step; /* 1 + the last step that is at this point; 0 if there is none. */
} History;

static __thread History *histories;
static __thread Random dice;
static __thread uint32_t priority;
static __thread int64_t cpu_at_event;
static __thread int64_t cpu_in_burst; /* At its last visit that could have been held. */
static __thread int64_t until_break;  /* Visits. */
/* Between a load-exclusive and its store-exclusive. QEMU only compares values there, so a hold
 * would let through a change and its undoing, which hardware refuses. */
static __thread bool exclusive;
/* 1 + the point that this thread left for a signal handler, and will come back to. */
static __thread uint32_t interrupted;

void points_forget_thread(void)
{
    free(histories);
    histories = NULL;
}

static bool start_histories(void)
{
    histories = calloc(board->plan.points, sizeof *histories);
    if (!histories)
        return false;
    dice.state = random_mix(board->plan.seed ^ self->id);
    priority = random_next(&dice);
    for (uint32_t i = 0; i < board->plan.steps; i++)
        histories[board->steps[i].point].last_step = i + 1;
    return true;
}

bool points_steps_await(uint32_t thread)
{
    for (uint32_t i = 0; i < board->plan.steps; i++)
        if (board->steps[i].thread == thread && !board->reached[i])
            return true;
    return false;
}

static int claim_step(uint32_t point, uint32_t visit)
{
    for (uint32_t i = 0; i < histories[point].last_step; i++) {
        const PlanStep *step = &board->steps[i];
        if (step->point == point && !board->reached[i] &&
            (step->thread == ANY_THREAD || step->thread == self->id) &&
            (step->cue == NO_STEP ? step->visit == visit : board->reached[step->cue]) &&
            !atomic_exchange(&board->reached[i], 1))
            return (int)i;
    }
    return NO_STEP;
}

static bool rule_holds(const PlanPoint *rule, History *history, uint32_t visit)
{
    if (rule->role == ROLE_LEAD)
        return visit >= rule->from && history->holds < rule->count &&
               (visit - rule->from) % rule->period == 0;
    if (rule->role != ROLE_FOLLOW || !board->status.leaders)
        return false;
    if (history->epoch != board->status.epoch) {
        history->epoch = board->status.epoch;
        history->holds = 0;
    }
    return history->holds < rule->count && random_below(&dice, rule->period) == 0;
}

/* The first few visits, and the first during each hold: that one may be what gets in between. */
static bool is_worth_logging(History *history, uint32_t visit)
{
    bool intrudes = board->status.held && history->epoch != board->status.epoch;
    if (intrudes)
        history->epoch = board->status.epoch;
    return (visit < WATCHED_VISITS || intrudes) && board->status.events < MOST_WATCHED;
}

static uint32_t draw_priority(const StallEvent *event)
{
    if (event->step != NO_STEP)
        return UINT32_MAX - event->step;
    if (board->plan.order == ORDER_BY_ARRIVAL)
        return UINT32_MAX - MAX_STEPS - event->arrived;
    if (random_below(&dice, 256) >= board->plan.stickiness)
        priority = random_next(&dice);
    if (board->plan.order == ORDER_BY_VISIT)
        return priority;
    uint64_t place = board->points[event->point].place + (uint64_t)event->visit * 0x9e3779b9U;
    return (random_mix(board->plan.seed ^ random_mix(place)) & ~0xffffU) | (priority & 0xffff);
}

static StallEvent *log_event(uint32_t point, uint32_t visit, int step)
{
    uint32_t index = board->status.events++;
    if (index >= MAX_EVENTS)
        return NULL;
    int64_t cpu = aside_clock(CLOCK_THREAD_CPUTIME_ID), gap = cpu - cpu_at_event;
    uint32_t tick = ++board->status.tick;

    cpu_at_event = cpu;
    board->events[index] = (StallEvent){
        .point = point,
        .thread = self->id,
        .visit = visit,
        .arrived = tick,
        .left = tick,
        .gap = LESSER(GREATER(gap, 0), LONGEST_STALL),
        .step = step,
        .kind = EVENT_PASSED,
    };
    return &board->events[index];
}

static void hold(StallEvent *event, uint32_t with_priority)
{
    event->kind = EVENT_HELD;
    event->left = 0;
    conductor_hold(with_priority, !event->followed, event);
    cpu_at_event = aside_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* A turn is due some rounds from now. A break is due after every burst that is waiting, but mostly
 * before their next ones. */
static void hold_by_burst(StallEvent *event, bool is_moment)
{
    uint32_t now = UINT32_MAX - MAX_STEPS - board->status.releases * ROUND;
    bool starts =
        cpu_at_event - cpu_in_burst >= board->plan.burst_gap || until_break < -LONGEST_BURST;

    if (starts || is_moment || event->followed) {
        uint32_t rounds = random_below(&dice, 4) ? 2 : 2 << random_below(&dice, 4);
        until_break = 1 + (int64_t)random_below(&dice, board->plan.burst_reach);
        hold(event, now - random_below(&dice, rounds * ROUND));
    } else if (--until_break == 0 && (!board->status.breaks || random_below(&dice, 3) == 0)) {
        board->status.breaks++;
        hold(event, now - ROUND - random_below(&dice, ROUND));
        board->status.breaks--;
    }
    cpu_in_burst = is_moment ? 0 : cpu_at_event;
}

/* True if the thread was held until a signal came for it. */
static bool visit_point(uint32_t point)
{
    const PlanPoint *rule = &board->points[point];
    bool counts = concurrent || rule->place == place_make(MODULE_MOMENTS, MOMENT_CLOCK);

    if (!counts || !self || (!histories && !start_histories()))
        return false;
    History *history = &histories[point];
    uint32_t visit = history->visits++;
    int step = history->last_step && !exclusive ? claim_step(point, visit) : NO_STEP;
    bool wanted = step != NO_STEP || (!exclusive && rule_holds(rule, history, visit));

    if (!wanted || !conductor_has_time()) {
        if (rule->role != ROLE_FOLLOW && is_worth_logging(history, visit))
            log_event(point, visit, NO_STEP);
        return false;
    }
    StallEvent *event = log_event(point, visit, step);
    if (!event)
        return false;
    history->holds++;
    event->followed =
        step == NO_STEP ? rule->role == ROLE_FOLLOW : board->steps[step].cue != NO_STEP;
    if (step != NO_STEP && (board->plan.flags & PLAN_PAUSE)) {
        hold(event, draw_priority(event));
        conductor_pause(board->steps[step].pause);
    }
    if (step == NO_STEP && board->plan.order == ORDER_BY_BURST)
        hold_by_burst(event, place_module(rule->place) == MODULE_MOMENTS);
    else
        hold(event, draw_priority(event));
    return event->kind == EVENT_SIGNALLED;
}

/* The index of the first point that is not before PLACE. */
static uint32_t lower_bound(Place place)
{
    uint32_t low = 0, high = board->plan.points;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (board->points[middle].place < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int find_point(Place place)
{
    uint32_t index = lower_bound(place);
    return index < board->plan.points && board->points[index].place == place ? (int)index
                                                                             : NO_POINT;
}

void points_moment(Moment moment)
{
    int point = find_point(place_make(MODULE_MOMENTS, moment));
    exclusive = false; /* Entering the kernel ends it. */
    if (point != NO_POINT)
        visit_point(point);
}

static void on_point(unsigned cpu, void *data)
{
    uint32_t point = (uintptr_t)data;
    (void)cpu;

    if (interrupted == point + 1) {
        interrupted = 0;
    } else if (visit_point(point) && farm_restart_instruction) {
        interrupted = point + 1;
        farm_restart_instruction((uintptr_t)__builtin_return_address(0));
    }
}

static void on_exclusive(unsigned cpu, void *data)
{
    (void)cpu;
    exclusive = data != NULL;
}

static void mark_exclusive(const Insn *insn, bool opens)
{
    qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, on_exclusive, QEMU_NO_REGS,
                                           opens ? &board : NULL);
}

bool points_any(Place first, Place last)
{
    if (place_module(first) == MODULE_GENERATED) {
        first = place_make(MODULE_GENERATED, 0);
        last = place_make(MODULE_GENERATED, UINT32_MAX);
    }
    uint32_t index = lower_bound(first);
    return index < board->plan.points && board->points[index].place <= last;
}

void points_instrument(const Block *block, bool any)
{
    for (const Insn *insn = block->insns; insn < block->insns + block->count; insn++) {
        int point = any ? find_point(insn->place) : NO_POINT;
        bool opens = isa_opens_exclusive(block, insn);

        /* Callbacks run in this order, all before the instruction. A pair that was abandoned is
         * over when the next begins. */
        if (point != NO_POINT && opens)
            mark_exclusive(insn, false);
        if (point != NO_POINT)
            qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, on_point, QEMU_READS_REGS,
                                                   (void *)(uintptr_t)point);
        if (opens || isa_closes_exclusive(insn))
            mark_exclusive(insn, opens);
    }
}
