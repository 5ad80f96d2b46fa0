#include "workers/stalls/plan.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "workers/stalls/records.h"

StallPlan *stall_plan_new(void)
{
    StallPlan *plan = g_new0(StallPlan, 1);
    plan->points = records_new(PlanPoint);
    plan->steps = records_new(PlanStep);
    plan->tried = records_new(uint32_t);
    return plan;
}

StallPlan *stall_plan_copy(const StallPlan *plan)
{
    StallPlan *copy = g_new0(StallPlan, 1);
    *copy = (StallPlan){plan->header, g_array_copy(plan->points), g_array_copy(plan->steps),
                        g_array_copy(plan->tried)};
    return copy;
}

void stall_plan_free(StallPlan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->points);
    g_array_unref(plan->steps);
    g_array_unref(plan->tried);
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
    stall_plan_add(plan, (PlanPoint){.place = point.place,
                                     .after = point.after,
                                     .reach = point.reach,
                                     .role = ROLE_WATCH});
    g_array_append_val(plan->steps, step);
}

void stall_plan_watch(StallPlan *plan, const Place *places, guint count)
{
    g_autoptr(GArray) own = g_array_copy(plan->points);

    for (guint i = 0; i < count; i++)
        stall_plan_add(plan, (PlanPoint){places[i], .role = ROLE_WATCH});
    g_array_append_vals(plan->points, own->data, own->len); /* The later of two stands. */
}

uint32_t stall_plan_random_date(void)
{
    return (uint32_t)(clock_wall() / SECOND) + g_random_int_range(DAY / SECOND, 2 * DAY / SECOND);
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

/* Plans are stored, so their encoding does not depend on the structs. It is a tag, and then three
 * tables: the header, the points and the steps. A table starts with the number of fields in each of
 * its records, and every number is a LEB128. So a field can be added at the end of its list below,
 * and is 0 in the plans that were stored before. Any other change needs a new tag. A scout's
 * plan, which is never stored, ends with its keys as they stand.
 *
 * Format 1 had the same order, with no counts of fields and with numbers of fixed sizes. */
enum {
    TAG = 0x326c7066, /* "fpl2" */
    TAG_OF_FORMAT_1 = 0x31747366,
    PAUSE_FLAG_OF_FORMAT_1 = 2,
};

typedef struct {
    size_t offset;
    size_t size;             /* 0 for one that is no longer used. */
    size_t size_in_format_1; /* 0 for one that came later. */
} PlanField;

#define PLAN_FIELD(Type, name, old_size)                                                           \
    {                                                                                              \
        offsetof(Type, name), sizeof((Type){0}.name), old_size                                     \
    }

static const PlanField header_fields[] = {
    PLAN_FIELD(PlanHeader, flags, 4),
    PLAN_FIELD(PlanHeader, seed, 8),
    PLAN_FIELD(PlanHeader, order, 4),
    PLAN_FIELD(PlanHeader, stickiness, 4),
    PLAN_FIELD(PlanHeader, burst_gap, 4),
    PLAN_FIELD(PlanHeader, burst_reach, 4),
    PLAN_FIELD(PlanHeader, run_ahead, 4),
    PLAN_FIELD(PlanHeader, linger, 4),
    PLAN_FIELD(PlanHeader, budget, 4),
    PLAN_FIELD(PlanHeader, wall_limit, 4),
    PLAN_FIELD(PlanHeader, learn_limit, 8),
    PLAN_FIELD(PlanHeader, points, 4),
    PLAN_FIELD(PlanHeader, steps, 4),
    PLAN_FIELD(PlanHeader, start, 0),
    PLAN_FIELD(PlanHeader, date, 0),
    PLAN_FIELD(PlanHeader, disorder, 0),
    PLAN_FIELD(PlanHeader, poison, 0),
    PLAN_FIELD(PlanHeader, conflicts_from, 0),
    PLAN_FIELD(PlanHeader, conflicts_until, 0),
    PLAN_FIELD(PlanHeader, scout_time, 0),
    PLAN_FIELD(PlanHeader, length, 0),
    PLAN_FIELD(PlanHeader, tried, 0),
    PLAN_FIELD(PlanHeader, round, 0),
};
static const PlanField point_fields[] = {
    PLAN_FIELD(PlanPoint, place, 8),  PLAN_FIELD(PlanPoint, role, 2),
    PLAN_FIELD(PlanPoint, after, 2),  PLAN_FIELD(PlanPoint, from, 4),
    PLAN_FIELD(PlanPoint, period, 4), PLAN_FIELD(PlanPoint, count, 4),
    PLAN_FIELD(PlanPoint, reach, 0),
};
static const PlanField step_fields[] = {
    PLAN_FIELD(PlanStep, point, 4), PLAN_FIELD(PlanStep, thread, 4), PLAN_FIELD(PlanStep, visit, 4),
    PLAN_FIELD(PlanStep, cue, 4),   {.size_in_format_1 = 4},         PLAN_FIELD(PlanStep, next, 0),
    PLAN_FIELD(PlanStep, share, 0), PLAN_FIELD(PlanStep, at, 0),
};

typedef struct {
    const PlanField *fields;
    size_t field_count;
    size_t record_size;
} PlanTable;

static const PlanTable header_table = {header_fields, G_N_ELEMENTS(header_fields),
                                       sizeof(PlanHeader)};
static const PlanTable point_table = {point_fields, G_N_ELEMENTS(point_fields), sizeof(PlanPoint)};
static const PlanTable step_table = {step_fields, G_N_ELEMENTS(step_fields), sizeof(PlanStep)};

static void write_number(GByteArray *bytes, uint64_t number)
{
    guint8 digits[10];
    guint count = 0;

    for (; number >= 0x80; number >>= 7)
        digits[count++] = number | 0x80;
    digits[count++] = number;
    g_byte_array_append(bytes, digits, count);
}

static void write_table(GByteArray *bytes, const PlanTable *table, const void *records, guint count)
{
    write_number(bytes, table->field_count);
    for (const char *record = records; count-- > 0; record += table->record_size)
        for (size_t i = 0; i < table->field_count; i++) {
            uint64_t number = 0;
            memcpy(&number, record + table->fields[i].offset, table->fields[i].size);
            write_number(bytes, number);
        }
}

GBytes *stall_plan_encode(StallPlan *plan)
{
    GByteArray *bytes = g_byte_array_new();

    put_in_order(plan);
    plan->header.points = plan->points->len;
    plan->header.steps = plan->steps->len;
    plan->header.tried = plan->tried->len;
    g_byte_array_append(bytes, (const guint8 *)&(uint32_t){TAG}, sizeof(uint32_t));
    write_table(bytes, &header_table, &plan->header, 1);
    write_table(bytes, &point_table, plan->points->data, plan->points->len);
    write_table(bytes, &step_table, plan->steps->data, plan->steps->len);
    records_write(bytes, plan->tried);
    return g_byte_array_free_to_bytes(bytes);
}

static bool read_number(RecordReader *reader, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 64 && reader->left > 0; shift += 7) {
        guint8 digit = *reader->at++;
        reader->left--;
        *number |= (uint64_t)(digit & 0x7f) << shift;
        if (digit < 0x80)
            return true;
    }
    return false;
}

/* RECORDS are zeroed. */
static bool read_table(RecordReader *reader, uint32_t tag, const PlanTable *table, void *records,
                       guint count)
{
    uint64_t fields = table->field_count;

    if (tag == TAG && (!read_number(reader, &fields) || fields > table->field_count))
        return false;
    for (char *record = records; count-- > 0; record += table->record_size)
        for (const PlanField *field = table->fields; field < table->fields + fields; field++) {
            uint64_t number = 0;
            if (tag == TAG ? !read_number(reader, &number)
                           : !records_take(reader, &number, field->size_in_format_1))
                return false;
            if (field->size > 0 && field->size < sizeof number && number >> 8 * field->size)
                return false;
            memcpy(record + field->offset, &number, field->size);
        }
    return true;
}

/* Format 1 measured work by the processor's time, in which a tight loop gets much further than
 * INSTRUCTIONS_PER_WORK. A hold that is too long does no harm. */
static void convert_format_1(PlanHeader *header)
{
    const uint64_t tight_loop = 10;

    header->flags &= ~(uint64_t)PAUSE_FLAG_OF_FORMAT_1;
    header->run_ahead = MIN(header->run_ahead * tight_loop, LONGEST_STALL);
    header->budget = MIN(header->budget * tight_loop, LONGEST_STALL);
}

static bool read_plan(RecordReader *reader, StallPlan *plan)
{
    PlanHeader *header = &plan->header;
    uint32_t tag = 0;

    if (!records_take(reader, &tag, sizeof tag) || (tag != TAG && tag != TAG_OF_FORMAT_1) ||
        !read_table(reader, tag, &header_table, header, 1) || header->points > MAX_POINTS ||
        header->steps > MAX_STEPS || header->tried > MAX_TRIED)
        return false;
    if (tag == TAG_OF_FORMAT_1)
        convert_format_1(header);
    g_array_set_size(plan->points, header->points);
    g_array_set_size(plan->steps, header->steps);
    return read_table(reader, tag, &point_table, plan->points->data, header->points) &&
           read_table(reader, tag, &step_table, plan->steps->data, header->steps) &&
           records_read(reader, plan->tried, header->tried) && reader->left == 0;
}

static bool is_sound(const StallPlan *plan)
{
    const PlanHeader *header = &plan->header;
    const PlanPoint *before = NULL;

    if (header->flags & ~(PLAN_LEARN | PLAN_MARKED | PLAN_SCOUT | PLAN_AIMED_CALLS | PLAN_SURVEY |
                          PLAN_IN_ORDER | PLAN_CONFLICTS | PLAN_CONFLICTS_AFTER_HOLD) ||
        header->order >= ORDER_COUNT ||
        (header->order == ORDER_BY_BURST && header->burst_reach == 0) ||
        MAX(header->budget, header->wall_limit) > LONGEST_STALL ||
        MAX(header->run_ahead, header->linger) > LONGEST_STALL ||
        MAX(header->learn_limit, header->scout_time) > LONGEST_STALL ||
        (header->start | header->conflicts_from | header->conflicts_until) > INT64_MAX)
        return false;
    each_record (PlanPoint, point, plan->points) {
        if (point->role >= ROLE_COUNT || point->period == 0 ||
            (before && before->place >= point->place))
            return false;
        before = point;
    }
    each_record (PlanStep, step, plan->steps)
        if (step->point >= header->points || step->cue < NO_STEP ||
            step->cue >= (int32_t)header->steps || step->at > INT64_MAX)
            return false;
    return true;
}

StallPlan *stall_plan_decode(GBytes *bytes, GError **error)
{
    g_autoptr(StallPlan) plan = stall_plan_new();
    RecordReader reader = records_open(bytes);

    if (read_plan(&reader, plan) && is_sound(plan))
        return g_steal_pointer(&plan);
    error_format(error, ERROR_FAILED, "the stall plan is damaged, or from another version of farm");
    return NULL;
}
