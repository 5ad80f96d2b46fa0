#include "controller/stalls/script.h"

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

guint steered_run_holds(const SteeredRun *run)
{
    guint holds = 0;
    each_record (StallEvent, event, run->trace->events)
        holds += event->kind != EVENT_PASSED;
    return holds;
}

bool steered_run_was_overtaken(const SteeredRun *run)
{
    each_record (StallEvent, event, run->trace->events)
        if (event->overtaken)
            return true;
    return false;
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

/* Holds that never ended keep the order of their steps. */
static int compare_holds(const void *a, const void *b)
{
    const StallEvent *first = &((const Hold *)a)->event, *second = &((const Hold *)b)->event;
    uint32_t one = event_departure(first), other = event_departure(second);
    return (one > other) - (one < other)
               ?: (first->step > second->step) - (first->step < second->step);
}

static Hold hold_of(const SteeredRun *run, const StallEvent *event)
{
    GArray *steps = run->plan->steps;
    PlanStep step =
        (guint)event->step < steps->len ? *records_at(steps, PlanStep, event->step) : (PlanStep){0};

    return (Hold){steered_run_point(run, event), *event, step.next, step.share};
}

Script *script_of_holds(const SteeredRun *run)
{
    Script *script = script_new(run->plan->header, false);

    each_record (StallEvent, event, run->trace->events)
        if (event->kind != EVENT_PASSED)
            records_add(script->holds, Hold, hold_of(run, event));
    g_array_sort(script->holds, compare_holds);
    if (script->holds->len > MAX_STEPS)
        g_array_remove_range(script->holds, 0, script->holds->len - MAX_STEPS);
    return script;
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
        records_add(script->holds, Hold, hold_of(run, event));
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
                                    .next = hold->next,
                                    .share = hold->share,
                                });
    }
    return plan;
}
