#include "jobs/results/tap_plan.h"

#include <inttypes.h>

TapPlan tap_plan_new(Results *results)
{
    return (TapPlan){results, .numbers = g_array_new(false, false, sizeof(uint64_t))};
}

void tap_plan_clear(TapPlan *plan)
{
    g_clear_pointer(&plan->numbers, g_array_unref);
}

/* The tests may come in any order, as TAP 14 allows. */
static void check_numbers(const TapPlan *plan)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < plan->numbers->len; i++) {
        uint64_t *number = &g_array_index(plan->numbers, uint64_t, i);
        if (*number == 0 || *number > plan->planned)
            results_add_problem(plan->results, "test %" PRIu64 " is outside the plan 1..%" PRIu64,
                                *number, plan->planned);
        else if (!g_hash_table_add(seen, number))
            results_add_problem(plan->results, "test %" PRIu64 " was reported twice", *number);
    }
}

bool tap_plan_end(TapPlan *plan)
{
    guint count = plan->numbers->len;
    if (plan->has_plan)
        check_numbers(plan);
    plan->cut_off |= plan->has_plan ? count < plan->planned : count > 0;
    plan->any_stream |= plan->has_plan;
    plan->has_plan = false;
    g_array_set_size(plan->numbers, 0);
    return plan->any_stream && !plan->cut_off;
}

void tap_plan_set(TapPlan *plan, uint64_t planned)
{
    if (plan->has_plan)
        tap_plan_end(plan);
    plan->has_plan = true;
    plan->planned = planned;
    if (plan->numbers->len)
        tap_plan_end(plan);
}

void tap_plan_add_test(TapPlan *plan, uint64_t number)
{
    /* After a whole stream, a test 1 starts another, whose plan will come at its end. */
    if (number == 1 && plan->has_plan && plan->numbers->len == plan->planned)
        tap_plan_end(plan);
    g_array_append_val(plan->numbers, number);
}

uint64_t tap_plan_next(const TapPlan *plan)
{
    return plan->numbers->len + 1;
}
