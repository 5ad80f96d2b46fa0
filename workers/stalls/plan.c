#include "workers/stalls/plan.h"

#include "base/error.h"
#include "workers/stalls/records.h"

StallPlan *stall_plan_new(void)
{
    StallPlan *plan = g_new0(StallPlan, 1);
    plan->points = records_new(PlanPoint);
    plan->steps = records_new(PlanStep);
    return plan;
}

StallPlan *stall_plan_copy(const StallPlan *plan)
{
    StallPlan *copy = g_new0(StallPlan, 1);
    *copy = (StallPlan){plan->header, g_array_copy(plan->points), g_array_copy(plan->steps)};
    return copy;
}

void stall_plan_free(StallPlan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->points);
    g_array_unref(plan->steps);
    g_free(plan);
}

void stall_plan_add(StallPlan *plan, PlanPoint point)
{
    point.period = MAX(point.period, 1);
    g_array_append_val(plan->points, point);
}

void stall_plan_add_step(StallPlan *plan, PlanPoint point, PlanStep step)
{
    step.point = plan->points->len;
    stall_plan_add(plan,
                   (PlanPoint){.place = point.place, .after = point.after, .role = ROLE_WATCH});
    g_array_append_val(plan->steps, step);
}

Place stall_plan_place(const StallPlan *plan, uint32_t point)
{
    return g_array_index(plan->points, PlanPoint, point).place;
}

static void put_in_order(StallPlan *plan)
{
    g_autoptr(GArray) stepped = records_new(Place);
    each_record (PlanStep, step, plan->steps)
        records_add(stepped, Place, stall_plan_place(plan, step->point));
    g_autoptr(GArray) needed = g_array_copy(stepped);
    g_array_sort(needed, records_compare_places);

    PlanPoint *points = (PlanPoint *)plan->points->data;
    guint kept = 0, optional = MAX_POINTS - needed->len;
    g_array_sort(plan->points, records_compare_places); /* It is stable. */
    for (guint i = 0; i < plan->points->len; i++) {
        if (i + 1 < plan->points->len && points[i + 1].place == points[i].place)
            continue;
        if (records_find(needed, points[i].place) < 0 && (optional == 0 || !optional--))
            continue;
        points[kept++] = points[i];
    }
    g_array_set_size(plan->points, kept);
    for (guint i = 0; i < plan->steps->len; i++)
        g_array_index(plan->steps, PlanStep, i).point =
            records_find(plan->points, g_array_index(stepped, Place, i));
}

GBytes *stall_plan_encode(StallPlan *plan)
{
    GByteArray *bytes = g_byte_array_new();

    put_in_order(plan);
    plan->header.format = STALL_FORMAT;
    plan->header.points = plan->points->len;
    plan->header.steps = plan->steps->len;
    g_byte_array_append(bytes, (const guint8 *)&plan->header, sizeof plan->header);
    records_write(bytes, plan->points);
    records_write(bytes, plan->steps);
    return g_byte_array_free_to_bytes(bytes);
}

static bool is_sound(const StallPlan *plan)
{
    const PlanHeader *header = &plan->header;
    const PlanPoint *before = NULL;

    if (header->flags > (PLAN_LEARN | PLAN_PAUSE | PLAN_MARKED) || header->order >= ORDER_COUNT ||
        (header->order == ORDER_BY_BURST && header->burst_reach == 0) ||
        MAX(header->budget, header->wall_limit) > LONGEST_STALL ||
        MAX(header->patience, header->linger) > LONGEST_STALL ||
        header->learn_limit > LONGEST_STALL || header->start > INT64_MAX)
        return false;
    each_record (PlanPoint, point, plan->points) {
        if (point->role >= ROLE_COUNT || point->period == 0 ||
            (before && before->place >= point->place))
            return false;
        before = point;
    }
    each_record (PlanStep, step, plan->steps)
        if (step->point >= header->points || step->cue < NO_STEP ||
            step->cue >= (int32_t)header->steps || step->pause > header->wall_limit)
            return false;
    return true;
}

static bool take_header(RecordReader *reader, PlanHeader *header)
{
    const size_t shared = offsetof(PlanHeader, start);

    if (!records_take(reader, header, shared))
        return false;
    return header->format == STALL_FORMAT_1 ||
           (header->format == STALL_FORMAT &&
            records_take(reader, &header->start, sizeof *header - shared));
}

StallPlan *stall_plan_decode(GBytes *bytes, GError **error)
{
    g_autoptr(StallPlan) plan = stall_plan_new();
    RecordReader reader = records_open(bytes);
    const PlanHeader *header = &plan->header;

    if (take_header(&reader, &plan->header) && header->points <= MAX_POINTS &&
        header->steps <= MAX_STEPS && records_read(&reader, plan->points, header->points) &&
        records_read(&reader, plan->steps, header->steps) && reader.left == 0 && is_sound(plan))
        return g_steal_pointer(&plan);
    error_format(error, ERROR_FAILED, "the stall plan is damaged, or from another version of farm");
    return NULL;
}
