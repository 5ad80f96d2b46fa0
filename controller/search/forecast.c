#include "controller/search/forecast.h"

#include <math.h>

#include "base/list.h"
#include "controller/model/scheduler.h"
#include "controller/store/history.h"

enum {
    MOST_LISTED = 12,
    LEVEL_STEPS = 40,
};

typedef struct {
    Cell cell;
    const ScheduledCell *scheduled;
    double cost; /* Of one run. */
    double priority;
    double time; /* That it would get. */
} CellTime;

const char *forecast_reason_name(ForecastReason reason)
{
    static const char *const names[FORECAST_REASON_COUNT] = {
        [FORECAST_NEVER_RUN] = "never run",
        [FORECAST_RECENT_CLUSTERS] = "recent clusters",
        [FORECAST_NEEDS_EVIDENCE] = "a rare cluster needs more evidence",
        [FORECAST_MOSTLY_FAILS] = "mostly fails or skips",
        [FORECAST_QUARANTINED] = "quarantined",
        [FORECAST_WEIGHTED] = "weighted",
    };
    return names[reason];
}

DECLARE_STRUCT_TYPE(ForecastRow, forecast_row)
STRUCT_TYPE(ForecastRow, forecast_row, FIELD(ForecastRow, name), FIELD(ForecastRow, share),
            FIELD(ForecastRow, runs),
            ENUM_SET_FIELD(ForecastRow, reasons, forecast_reason_name, FORECAST_REASON_COUNT,
                           .key = "why"));

DECLARE_STRUCT_TYPE(ForecastSplit, forecast_split)
STRUCT_TYPE(ForecastSplit, forecast_split, LIST_FIELD(ForecastSplit, arch, forecast_row_type),
            LIST_FIELD(ForecastSplit, config, forecast_row_type),
            LIST_FIELD(ForecastSplit, test, forecast_row_type));

STRUCT_TYPE(Forecast, forecast, FIELD(Forecast, seconds), FIELD(Forecast, slots),
            FIELD(Forecast, builds), FIELD(Forecast, builds_untimed),
            FIELD(Forecast, build_seconds), FIELD(Forecast, cells), FIELD(Forecast, cells_untimed),
            FIELD(Forecast, covered), FIELD(Forecast, first_runs_seconds), FIELD(Forecast, runs),
            FIELD(Forecast, rounds_to_cover, .null_if_zero = true),
            STRUCT_FIELD(Forecast, split, ForecastSplit, forecast_split_type));

struct Forecaster {
    Store *store;
    Scheduler *scheduler;
    GArray *cells; /* CellTimes. */
    int builds;
    int builds_untimed;
    Micros build_time;
};

Forecaster *forecaster_new(Store *store)
{
    Forecaster *forecaster = g_new(Forecaster, 1);
    *forecaster =
        (Forecaster){store, scheduler_new(), .cells = g_array_new(FALSE, FALSE, sizeof(CellTime))};
    return forecaster;
}

void forecaster_free(Forecaster *forecaster)
{
    scheduler_free(forecaster->scheduler);
    g_array_unref(forecaster->cells);
    g_free(forecaster);
}

bool forecaster_add(Forecaster *forecaster, Variant variant, const GArray *cells, bool needs_build,
                    GError **error)
{
    g_autoptr(GArray) histories = store_history(
        forecaster->store, cells, needs_build ? HISTORY_NEW_COMMIT : HISTORY_SAME_COMMIT, error);
    if (!histories)
        return false;
    for (guint i = 0; i < cells->len; i++) {
        CellTime item = {.cell = g_array_index(cells, Cell, i),
                         .scheduled =
                             scheduler_add(forecaster->scheduler,
                                           &g_array_index(histories, CellHistory, i).scheduled)};
        g_array_append_val(forecaster->cells, item);
    }
    if (needs_build) {
        Micros time = store_build_time(forecaster->store, variant);
        forecaster->builds++;
        forecaster->builds_untimed += !time;
        forecaster->build_time += time;
    }
    return true;
}

static int oldest_first(const void *a, const void *b)
{
    Micros first = scheduled_cell_spec(((const CellTime *)a)->scheduled)->last_run;
    Micros second = scheduled_cell_spec(((const CellTime *)b)->scheduled)->last_run;
    return (first > second) - (first < second);
}

/* The scheduler always runs the cell whose time so far, divided by its priority, is lowest. So that
 * ratio rises to a common LEVEL for all cells. This is the time that one needs to reach it. */
static double time_at(const CellTime *item, double level)
{
    return MAX(level * item->priority - (double)scheduled_cell_spec(item->scheduled)->spent -
                   item->time,
               0);
}

/* Finds, by halving, the level that uses up TIME, and gives each cell its part. */
static void divide_by_priority(CellTime *cells, size_t count, double time)
{
    double low = 1;
    double high = 0x1p80;
    for (int step = 0; step < LEVEL_STEPS; step++) {
        double level = sqrt(low * high);
        double total = 0;
        for (size_t i = 0; i < count; i++)
            total += time_at(&cells[i], level);
        *(total > time ? &high : &low) = level;
    }
    for (size_t i = 0; i < count; i++)
        cells[i].time += time_at(&cells[i], low);
}

/* The cells of one architecture, config or test. */
typedef struct {
    const char *name;
    double time;
    double runs;
    size_t cells;
    size_t never_run;
    size_t need_evidence;
    size_t failing;
    size_t quarantined;
    size_t weighted;
    int discoveries;
} CellGroup;

static void group_add(CellGroup *group, const CellTime *item)
{
    const CellStats *spec = scheduled_cell_spec(item->scheduled);
    group->time += item->time;
    group->runs += item->time / item->cost;
    group->cells++;
    group->never_run += !spec->runs;
    group->need_evidence += spec->wanted;
    group->failing += spec->passed * 2 < spec->runs;
    group->quarantined += item->cell.test->quarantined;
    group->weighted += item->cell.test->weight * item->cell.config->weight != 1;
    group->discoveries += spec->discoveries;
}

static unsigned group_reasons(const CellGroup *group)
{
    const bool holds[FORECAST_REASON_COUNT] = {
        [FORECAST_NEVER_RUN] = group->never_run == group->cells,
        [FORECAST_RECENT_CLUSTERS] = group->discoveries > 0,
        [FORECAST_NEEDS_EVIDENCE] = group->need_evidence > 0,
        [FORECAST_MOSTLY_FAILS] = group->failing * 2 > group->cells,
        [FORECAST_QUARANTINED] = group->quarantined == group->cells,
        [FORECAST_WEIGHTED] = group->weighted == group->cells,
    };
    unsigned reasons = 0;
    for (ForecastReason reason = 0; reason < FORECAST_REASON_COUNT; reason++)
        reasons |= (unsigned)holds[reason] << reason;
    return reasons;
}

static int largest_first(const void *a, const void *b)
{
    const CellGroup *first = *(const CellGroup *const *)a;
    const CellGroup *second = *(const CellGroup *const *)b;
    int order = (first->time < second->time) - (first->time > second->time);
    return order ? order : strcmp(first->name, second->name);
}

typedef enum {
    BY_ARCH,
    BY_CONFIG,
    BY_TEST,
} Axis;

static GPtrArray *split_by(const Forecaster *forecaster, Axis axis)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) groups = list_new(g_free);
    double total = 0;

    for (guint i = 0; i < forecaster->cells->len; i++) {
        const CellTime *item = &g_array_index(forecaster->cells, CellTime, i);
        const char *names[] = {arch_name(item->cell.arch), item->cell.config->name,
                               item->cell.test->name};
        CellGroup *group = g_hash_table_lookup(by_name, names[axis]);
        if (!group) {
            g_ptr_array_add(groups, group = g_new0(CellGroup, 1));
            g_hash_table_insert(by_name, (void *)(group->name = names[axis]), group);
        }
        group_add(group, item);
        total += item->time;
    }
    g_ptr_array_sort(groups, largest_first);

    GPtrArray *rows = struct_list_new(&forecast_row_type);
    for (guint i = 0; i < MIN(groups->len, MOST_LISTED); i++) {
        const CellGroup *group = groups->pdata[i];
        ForecastRow *row = struct_list_add(&forecast_row_type, rows);
        *row = (ForecastRow){g_strdup(group->name), group->time / MAX(total, 1),
                             llround(group->runs), group_reasons(group)};
    }
    return rows;
}

Forecast *forecaster_predict(Forecaster *forecaster, Micros time, int slots)
{
    g_array_sort(forecaster->cells, oldest_first);
    CellTime *cells = (CellTime *)(void *)forecaster->cells->data;
    size_t count = forecaster->cells->len;
    double budget = (double)MAX(time - forecaster->build_time, 0) * slots;
    double one_run_each = 0;
    int64_t covered = 0;
    int64_t untimed = 0;

    for (size_t i = 0; i < count; i++) {
        cells[i].cost = (double)scheduler_cost(forecaster->scheduler, cells[i].scheduled);
        cells[i].priority = scheduler_priority(forecaster->scheduler, cells[i].scheduled);
        one_run_each += cells[i].cost;
        cells[i].time = one_run_each <= budget ? cells[i].cost : 0;
        covered += one_run_each <= budget;
        untimed += !scheduled_cell_spec(cells[i].scheduled)->wall;
    }
    double rest = MAX(budget - one_run_each, 0);
    for (size_t i = 0; i < count; i++)
        cells[i].time += rest * SCHEDULER_FLOOR_SHARE * cells[i].cost / one_run_each;
    divide_by_priority(cells, count, rest * (1 - SCHEDULER_FLOOR_SHARE));

    double runs = 0;
    for (size_t i = 0; i < count; i++)
        runs += cells[i].time / cells[i].cost;
    Forecast *forecast = g_new(Forecast, 1);
    *forecast = (Forecast){.seconds = (double)time / SECOND,
                           .slots = slots,
                           .builds = forecaster->builds,
                           .builds_untimed = forecaster->builds_untimed,
                           .build_seconds = (double)forecaster->build_time / SECOND,
                           .cells = (int64_t)count,
                           .cells_untimed = untimed,
                           .covered = covered,
                           .first_runs_seconds = one_run_each / slots / SECOND,
                           .runs = llround(runs),
                           .rounds_to_cover = budget > 0 ? (int64_t)ceil(one_run_each / budget) : 0,
                           .split = {split_by(forecaster, BY_ARCH), split_by(forecaster, BY_CONFIG),
                                     split_by(forecaster, BY_TEST)}};
    return forecast;
}
