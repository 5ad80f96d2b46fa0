#include "controller/investigate/reorderings.h"

#include "base/log.h"
#include "controller/stalls/replay.h"

enum {
    MOST_DELAYS = 4
};

bool reorderings_were_made(const SteeredRun *run)
{
    each_record (const StallEvent, event, run->trace->events)
        if (event->kind != EVENT_PASSED && event->reordering.overtakers)
            return true;
    return false;
}

static CheckResult try_reach(Checker *checker, SteeredRun **run, Place place, int reach)
{
    g_autoptr(StallPlan) plan = stall_plan_copy((*run)->plan);

    records_at(plan->points, PlanPoint, records_find(plan->points, place))->reach = (uint8_t)reach;
    return checker_try_plan(checker, plan, run);
}

/* A reach of 0 is an ordinary hold. That and the shortest are tried first, as the likeliest. */
static void shorten_reach(Checker *checker, SteeredRun **run, const Hold *hold)
{
    int passes = -1, fails = MAX(hold->event.reordering.overtakers, 1);
    bool is_set = fails == hold->point.reach;

    while (passes + 1 < fails) {
        int reach = passes < 2 ? passes + 1 : (passes + fails) / 2;
        CheckResult result = try_reach(checker, run, hold->point.place, reach);
        if (result == CHECK_UNKNOWN)
            return;
        is_set |= result == CHECK_HIT;
        *(result == CHECK_HIT ? &fails : &passes) = reach;
    }
    if (!is_set)
        try_reach(checker, run, hold->point.place, fails);
}

void reorderings_minimize(Checker *checker, SteeredRun **run)
{
    g_autoptr(Script) script = script_of_holds(*run);
    int left = MOST_DELAYS;

    for (guint i = script->holds->len; i-- > 0 && left > 0;) {
        const Hold *hold = records_at(script->holds, Hold, i);
        if (!hold->point.reach)
            continue;
        log_progress("shrinking: finding the reordering that matters");
        shorten_reach(checker, run, hold);
        left--;
    }
}

bool reorderings_are_needed(Checker *checker, const SteeredRun *run)
{
    if (!reorderings_were_made(run))
        return false;
    g_autoptr(StallPlan) plan = replay_plan(run);
    Micros limit = checker->cpu_limit;

    plan->header.flags |= PLAN_IN_ORDER;
    checker->cpu_limit = 0;
    CheckResult result = checker_run_plan(checker, plan, NULL);
    checker->cpu_limit = limit;
    return result == CHECK_MISS;
}
