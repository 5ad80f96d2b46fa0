#include "controller/stalls/script.h"

enum {
    MOST_PINS = 4,
    FIRMER_HOLDS = 6,
};

SteeredRun *steered_run_new(const RunSpec *spec, GBytes *trace)
{
    g_autoptr(SteeredRun) run = g_new0(SteeredRun, 1);

    run->seed = spec->seed;
    run->plan = spec->stalls ? stall_plan_decode(spec->stalls, NULL) : NULL;
    run->trace = run->plan ? stall_trace_decode(trace, run->plan->points->len) : NULL;
    return run->trace ? g_steal_pointer(&run) : NULL;
}

void steered_run_free(SteeredRun *run)
{
    if (!run)
        return;
    stall_plan_free(run->plan);
    stall_trace_free(run->trace);
    g_free(run);
}

PlanPoint steered_run_point(const SteeredRun *run, const StallEvent *event)
{
    return *records_at(run->plan->points, PlanPoint, event->point);
}

PlanPoint plan_point_after_site(const ProfileSite *site, PlanPoint point)
{
    if (place_module(site->place) != MODULE_GENERATED) {
        point.place += site->size;
        point.after = site->size;
    }
    return point;
}

uint32_t event_departure(const StallEvent *event)
{
    return event->left ? event->left : UINT32_MAX;
}

static Script *script_new(PlanHeader header, bool by_rule)
{
    Script *script = g_new(Script, 1);
    *script = (Script){header, records_new(Hold), by_rule};
    script->header.flags = 0;
    return script;
}

Script *script_copy(const Script *script)
{
    return script_without(script, 0, 0);
}

void script_free(Script *script)
{
    if (!script)
        return;
    g_array_unref(script->holds);
    g_free(script);
}

static int compare_holds(const void *a, const void *b)
{
    uint32_t first = event_departure(&((const Hold *)a)->event);
    uint32_t second = event_departure(&((const Hold *)b)->event);
    return (first > second) - (first < second);
}

static Script *script_of(const SteeredRun *run, bool watched_too)
{
    Script *script = script_new(run->plan->header, false);

    each_record (StallEvent, event, run->trace->events)
        if (event->kind != EVENT_PASSED || watched_too)
            records_add(script->holds, Hold, {steered_run_point(run, event), *event, false});
    g_array_sort(script->holds, compare_holds);
    if (script->holds->len > MAX_STEPS - MOST_PINS)
        g_array_remove_range(script->holds, 0, script->holds->len - (MAX_STEPS - MOST_PINS));
    return script;
}

Script *script_of_holds(const SteeredRun *run)
{
    return script_of(run, false);
}

Script *script_of_events(const SteeredRun *run)
{
    return script_of(run, true);
}

Script *script_of_rules(const SteeredRun *run)
{
    Script *script = script_new(run->plan->header, true);
    g_autofree bool *seen = g_new0(bool, run->plan->points->len + 1);

    for (guint i = run->trace->events->len; i-- > 0;) {
        const StallEvent *event = records_at(run->trace->events, StallEvent, i);
        if (event->kind == EVENT_PASSED || event->step != NO_STEP || seen[event->point])
            continue;
        seen[event->point] = true;
        records_add(script->holds, Hold, {steered_run_point(run, event), *event, false});
    }
    g_array_sort(script->holds, compare_holds);
    return script;
}

Script *script_switches(const Script *script)
{
    Script *switches = script_new(script->header, script->by_rule);
    const StallEvent *before = NULL;

    each_record (Hold, hold, script->holds) {
        const StallEvent *event = &hold->event;
        if (!before || before->thread != event->thread || event->kind == EVENT_HELD ||
            event->kind == EVENT_SIGNALLED)
            g_array_append_val(switches->holds, *hold);
        before = event;
    }
    return switches;
}

Script *script_without(const Script *script, guint start, guint count)
{
    Script *rest = script_new(script->header, script->by_rule);

    g_array_append_vals(rest->holds, script->holds->data, script->holds->len);
    if (count > 0)
        g_array_remove_range(rest->holds, start, MIN(count, rest->holds->len - start));
    return rest;
}

static bool has_hold_of(const Script *script, uint32_t thread, uint32_t from, uint32_t until)
{
    each_record (Hold, hold, script->holds)
        if (hold->event.thread == thread && event_departure(&hold->event) > from &&
            event_departure(&hold->event) <= until)
            return true;
    return false;
}

Script *script_pinned(const Script *script, const SteeredRun *run, const Profile *profile)
{
    g_autoptr(Script) held = script_of_holds(run);
    Script *pinned = script_copy(held);

    pinned->header = script->header;
    each_record (Hold, hold, held->holds) {
        uint32_t from = hold->event.arrived, until = event_departure(&hold->event);
        each_record (StallEvent, event, run->trace->events) {
            PlanPoint point = steered_run_point(run, event);
            const ProfileSite *site = profile_site(profile, point.place);
            if (event->kind == EVENT_PASSED && event->arrived > from && event->arrived < until &&
                site && site->count <= RARE_COUNT &&
                pinned->holds->len < held->holds->len + MOST_PINS &&
                !has_hold_of(pinned, event->thread, from, event->arrived))
                records_add(pinned->holds, Hold, {point, *event, true});
        }
    }
    g_array_sort(pinned->holds, compare_holds);
    return pinned;
}

Script *script_firmer(const Script *script)
{
    Script *firmer = script_copy(script);
    PlanHeader *header = &firmer->header;

    header->patience = MIN(header->patience * 3, LONGEST_STALL / 16);
    header->linger = MIN(header->linger * 2, LONGEST_STALL / 16);
    header->budget = CLAMP((header->patience + header->linger) * 2, header->budget, LONGEST_STALL);
    header->wall_limit = MIN(MAX(header->wall_limit, (uint64_t)header->budget * 4), LONGEST_STALL);
    each_record (Hold, hold, firmer->holds)
        if (script->by_rule && hold->point.role == ROLE_LEAD) {
            hold->point.count = MIN(hold->point.count, MAX_EVENTS) * FIRMER_HOLDS;
            hold->point.period = MAX(hold->point.period / FIRMER_HOLDS, 1);
        }
    return firmer;
}

/* A follower's visit is one of thousands, so it is found again by the hold that it joined. */
static int32_t find_cue(const Script *script, const StallEvent *follower)
{
    int32_t cue = NO_STEP;
    uint32_t latest = 0;

    for (guint i = 0; i < script->holds->len; i++) {
        const StallEvent *event = &records_at(script->holds, Hold, i)->event;
        if (event->thread != follower->thread && event->arrived < follower->arrived &&
            event->arrived > latest) {
            cue = (int32_t)i;
            latest = event->arrived;
        }
    }
    return cue;
}

StallPlan *script_plan(const Script *script)
{
    StallPlan *plan = stall_plan_new();

    plan->header = script->header;
    each_record (Hold, hold, script->holds) {
        const StallEvent *event = &hold->event;
        if (script->by_rule)
            stall_plan_add(plan, hold->point);
        else
            stall_plan_add_step(plan, hold->point,
                                (PlanStep){
                                    .thread = event->thread,
                                    .visit = event->visit,
                                    .cue = event->followed ? find_cue(script, event) : NO_STEP,
                                    .pause = MIN(event->time, plan->header.wall_limit),
                                });
    }
    return plan;
}
