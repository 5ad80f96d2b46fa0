/* What a thread does when it reaches one of the plan's points. */
#include "workers/plugin/ordering.h"
#include "workers/plugin/plugin.h"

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

/* A hold that has been decided on. */
typedef struct {
    StallEvent *event;
    uint32_t priority;
    bool breaks_burst;
} Hold;

/* One thread's state. Its times are counts of its own instructions. */
typedef struct Visitor {
    Random dice;
    uint32_t priority;
    int64_t last_event;
    int64_t last_in_burst; /* Its last visit that could have been held. */
    int64_t until_break;   /* Visits. */
    Hold stopped_for;      /* It has left its code to make this one. */
    int64_t last_visit;    /* Its last visit. An instruction that is begun again is no new one. */
    uint32_t
        interrupted; /* 1 + the point that it left for a signal handler, and will come back to. */
    History histories[];
} Visitor;

static Visitor *own_visitor(void)
{
    if (local->visitor)
        return local->visitor;
    Visitor *visitor =
        plugin_allocate(sizeof *visitor + GREATER(board->plan.points, 1) * sizeof(History));
    visitor->dice.state = random_mix(board->plan.seed ^ self->id);
    visitor->priority = random_next(&visitor->dice);
    visitor->last_visit = -1;
    for (uint32_t i = 0; i < board->plan.steps; i++)
        visitor->histories[board->steps[i].point].last_step = i + 1;
    return local->visitor = visitor;
}

static uint32_t draw_below(uint32_t limit)
{
    return random_below(&local->visitor->dice, limit);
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
    for (uint32_t i = 0; i < local->visitor->histories[point].last_step; i++) {
        const PlanStep *step = &board->steps[i];
        if (step->point == point && !board->reached[i] && !step->at &&
            (step->thread == ANY_THREAD || step->thread == self->id) &&
            (step->cue == NO_STEP ? step->visit == visit : board->reached[step->cue])) {
            board->reached[i] = true;
            return (int)i;
        }
    }
    return NO_STEP;
}

static bool rule_holds(const PlanPoint *rule, History *history, uint32_t visit)
{
    if (rule->role == ROLE_LEAD)
        return visit >= rule->from && history->holds < rule->count &&
               (visit - rule->from) % rule->period == 0;
    if (rule->role == ROLE_SPARSE)
        return board->status.held < rule->from && history->holds < rule->count &&
               draw_below(rule->period) == 0;
    if (rule->role != ROLE_FOLLOW || !board->status.leaders)
        return false;
    if (history->epoch != board->status.epoch) {
        history->epoch = board->status.epoch;
        history->holds = 0;
    }
    return history->holds < rule->count && draw_below(rule->period) == 0;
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
    if (draw_below(256) >= board->plan.stickiness)
        local->visitor->priority = random_next(&local->visitor->dice);
    uint32_t priority = local->visitor->priority;
    if (board->plan.order == ORDER_BY_VISIT)
        return priority;
    uint64_t place = board->points[event->point].place + (uint64_t)event->visit * 0x9e3779b9U;
    return (random_mix(board->plan.seed ^ random_mix(place)) & ~0xffffU) | (priority & 0xffff);
}

static StallEvent *log_event(uint32_t point, uint32_t visit, int step, int64_t now)
{
    if (board->status.events >= MAX_EVENTS)
        return NULL;
    StallEvent *event = &board->events[board->status.events++];
    int64_t gap = (now - local->visitor->last_event) / INSTRUCTIONS_PER_WORK;
    uint32_t tick = ++board->status.tick;

    local->visitor->last_event = now;
    *event = (StallEvent){
        .point = point,
        .thread = self->id,
        .visit = visit,
        .arrived = tick,
        .left = tick,
        .gap = LESSER(gap, LONGEST_STALL),
        .step = step,
        .kind = EVENT_PASSED,
    };
    return event;
}

/* A turn is due some rounds from now. A break is due after every burst that is waiting, but mostly
 * before their next ones. */
static Hold choose_by_burst(StallEvent *event, bool is_moment)
{
    Visitor *visitor = local->visitor;
    uint32_t now = UINT32_MAX - MAX_STEPS - board->status.releases * ROUND;
    int64_t gap = (visitor->last_event - visitor->last_in_burst) / INSTRUCTIONS_PER_WORK;
    bool starts = !visitor->last_in_burst || gap >= board->plan.burst_gap ||
                  visitor->until_break < -LONGEST_BURST;

    visitor->last_in_burst = is_moment ? 0 : visitor->last_event;
    if (starts || is_moment || event->followed) {
        uint32_t rounds = draw_below(4) ? 2 : 2 << draw_below(4);
        visitor->until_break = 1 + (int64_t)draw_below(board->plan.burst_reach);
        return (Hold){event, now - draw_below(rounds * ROUND), false};
    }
    if (--visitor->until_break == 0 && (!board->status.breaks || draw_below(3) == 0))
        return (Hold){event, now - ROUND - draw_below(ROUND), true};
    return (Hold){0};
}

/* Gives the hold that the visit calls for, if any. NOW counts the thread's instructions. */
static Hold visit_point(uint32_t point, int64_t now)
{
    const PlanPoint *rule = &board->points[point];
    if (!concurrent && rule->place != place_make(MODULE_MOMENTS, MOMENT_CLOCK))
        return (Hold){0};

    History *history = &own_visitor()->histories[point];
    uint32_t visit = history->visits++;
    int step = history->last_step ? claim_step(point, visit) : NO_STEP;
    if ((step == NO_STEP && !rule_holds(rule, history, visit)) || !holds_are_allowed()) {
        if (rule->role != ROLE_FOLLOW && is_worth_logging(history, visit))
            log_event(point, visit, NO_STEP, now);
        return (Hold){0};
    }
    StallEvent *event = log_event(point, visit, step, now);
    if (!event)
        return (Hold){0};
    history->holds++;
    event->followed =
        step == NO_STEP ? rule->role == ROLE_FOLLOW : board->steps[step].cue != NO_STEP;
    if (step == NO_STEP && board->plan.order == ORDER_BY_BURST)
        return choose_by_burst(event, place_module(rule->place) == MODULE_MOMENTS);
    return (Hold){event, draw_priority(event), false};
}

static void make_hold(Hold hold)
{
    StallEvent *event = hold.event;

    if (ordering_takes_hold(event, hold.priority))
        return;
    board->status.breaks += hold.breaks_burst;
    holds_hold(hold.priority, !event->followed, event);
    board->status.breaks -= hold.breaks_burst;
}

uint32_t points_lower_bound(Place place)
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
    uint32_t index = points_lower_bound(place);
    return index < board->plan.points && board->points[index].place == place ? (int)index
                                                                             : NO_POINT;
}

void points_moment(Moment moment)
{
    int point = armed && steered ? find_point(place_make(MODULE_MOMENTS, moment)) : NO_POINT;
    Hold hold = point == NO_POINT ? (Hold){0} : visit_point(point, self->instructions);
    if (hold.event)
        make_hold(hold);
}

void points_hold_if_stopped(void)
{
    Visitor *visitor = local->visitor;
    if (!visitor || !visitor->stopped_for.event)
        return;
    Hold hold = visitor->stopped_for;
    visitor->stopped_for.event = NULL;
    make_hold(hold);
    if (hold.event->kind == EVENT_SIGNALLED)
        visitor->interrupted = hold.event->point + 1;
}

int64_t points_next_count(void)
{
    uint32_t next = board->status.counted_steps;
    return armed && next < board->plan.steps && board->steps[next].at
               ? (int64_t)board->steps[next].at
               : NEVER;
}

bool points_hold_if_counted(void)
{
    if ((int64_t)board->status.summary.instructions < points_next_count())
        return false;
    int step = (int)board->status.counted_steps++;
    uint32_t point = board->steps[step].point;
    StallEvent *event =
        log_event(point, own_visitor()->histories[point].visits, step, self->instructions);

    board->reached[step] = true;
    if (event)
        make_hold((Hold){event, draw_priority(event), false});
    return true;
}

/* DATA holds the point, and above it how many of the block's instructions are yet to run. */
static void on_point(unsigned cpu, void *data)
{
    uint32_t point = (uintptr_t)data % MAX_POINTS;
    int64_t now =
        self->instructions + farm_thread_progress() - (int64_t)((uintptr_t)data / MAX_POINTS);
    Visitor *visitor = own_visitor();
    (void)cpu;

    if (visitor->interrupted == point + 1 || visitor->last_visit == now) {
        if (visitor->interrupted == point + 1)
            visitor->interrupted = 0;
        return;
    }
    visitor->last_visit = now;
    visitor->stopped_for = visit_point(point, now);
    if (visitor->stopped_for.event)
        farm_thread_stop((uintptr_t)__builtin_return_address(0));
}

bool points_any(Place first, Place last)
{
    if (place_module(first) == MODULE_GENERATED) {
        first = place_make(MODULE_GENERATED, 0);
        last = place_make(MODULE_GENERATED, UINT32_MAX);
    }
    uint32_t index = points_lower_bound(first);
    return index < board->plan.points && board->points[index].place <= last;
}

void points_instrument(const Block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        int point = find_point(block->insns[i].place);
        if (point != NO_POINT)
            qemu_plugin_register_vcpu_insn_exec_cb(
                block->insns[i].handle, on_point, QEMU_READS_REGS,
                (void *)(point + (block->count - i) * MAX_POINTS));
    }
}
