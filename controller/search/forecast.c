#include "controller/search/forecast.h"

#include <math.h>

#include "base/list.h"
#include "controller/store/history.h"

enum {
    MOST_LISTED = 12,
    LEVEL_STEPS = 40,
};

typedef struct {
    Cell cell;
    const Arm *arm;
    double cost;
    double promise;
    double time; /* Its part of the forecast. */
} Share;

struct Forecast {
    Store *store;
    Scheduler *scheduler;
    GArray *shares;
    int builds;
    int builds_untimed;
    Micros build_time;
};

Forecast *forecast_new(Store *store)
{
    Forecast *forecast = g_new(Forecast, 1);
    *forecast =
        (Forecast){store, scheduler_new(), .shares = g_array_new(FALSE, FALSE, sizeof(Share))};
    return forecast;
}

void forecast_free(Forecast *forecast)
{
    scheduler_free(forecast->scheduler);
    g_array_unref(forecast->shares);
    g_free(forecast);
}

bool forecast_add(Forecast *forecast, Variant variant, const GArray *cells, bool needs_build,
                  GError **error)
{
    g_autoptr(GArray) histories = store_history(
        forecast->store, cells, needs_build ? HISTORY_NEW_COMMIT : HISTORY_SAME_COMMIT, error);
    if (!histories)
        return false;
    for (guint i = 0; i < cells->len; i++) {
        Share share = {.cell = g_array_index(cells, Cell, i),
                       .arm = scheduler_add(forecast->scheduler,
                                            &g_array_index(histories, CellHistory, i).arm)};
        g_array_append_val(forecast->shares, share);
    }
    if (needs_build) {
        Micros time = store_build_time(forecast->store, variant);
        forecast->builds++;
        forecast->builds_untimed += !time;
        forecast->build_time += time;
    }
    return true;
}

static int oldest_first(const void *a, const void *b)
{
    Micros first = arm_spec(((const Share *)a)->arm)->last_run;
    Micros second = arm_spec(((const Share *)b)->arm)->last_run;
    return (first > second) - (first < second);
}

/* The time that a cell gets while the least time spent for its promise rises to LEVEL. */
static double time_at(const Share *share, double level)
{
    return MAX(level * share->promise - (double)arm_spec(share->arm)->spent - share->time, 0);
}

static void share_by_promise(Share *shares, size_t count, double time)
{
    double low = 1;
    double high = 0x1p80;
    for (int step = 0; step < LEVEL_STEPS; step++) {
        double level = sqrt(low * high);
        double total = 0;
        for (size_t i = 0; i < count; i++)
            total += time_at(&shares[i], level);
        *(total > time ? &high : &low) = level;
    }
    for (size_t i = 0; i < count; i++)
        shares[i].time += time_at(&shares[i], low);
}

/* The cells of one architecture, config or test. */
typedef struct {
    const char *name;
    double time;
    double runs;
    size_t cells;
    size_t fresh;
    size_t lacking;
    size_t failing;
    size_t quarantined;
    size_t weighted;
    int discoveries;
} Part;

static void part_add(Part *part, const Share *share)
{
    const ArmSpec *spec = arm_spec(share->arm);
    part->time += share->time;
    part->runs += share->time / share->cost;
    part->cells++;
    part->fresh += !spec->runs;
    part->lacking += spec->wanted;
    part->failing += spec->passed * 2 < spec->runs;
    part->quarantined += share->cell.test->quarantined;
    part->weighted += share->cell.test->weight * share->cell.config->weight != 1;
    part->discoveries += spec->discoveries;
}

static json_t *part_reasons(const Part *part)
{
    const struct {
        bool holds;
        const char *text;
    } reasons[] = {
        {part->fresh == part->cells, "never run"},
        {part->discoveries > 0, "recent clusters"},
        {part->lacking > 0, "a rare cluster needs more evidence"},
        {part->failing * 2 > part->cells, "mostly fails or skips"},
        {part->quarantined == part->cells, "quarantined"},
        {part->weighted == part->cells, "weighted"},
    };
    json_t *list = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (reasons[i].holds)
            json_array_append_new(list, json_string(reasons[i].text));
    return list;
}

static int largest_first(const void *a, const void *b)
{
    const Part *first = *(const Part *const *)a;
    const Part *second = *(const Part *const *)b;
    int order = (first->time < second->time) - (first->time > second->time);
    return order ? order : strcmp(first->name, second->name);
}

typedef enum {
    BY_ARCH,
    BY_CONFIG,
    BY_TEST,
} Axis;

static json_t *split(const Forecast *forecast, Axis axis)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) parts = list_new(g_free);
    double total = 0;

    for (guint i = 0; i < forecast->shares->len; i++) {
        const Share *share = &g_array_index(forecast->shares, Share, i);
        const char *names[] = {arch_name(share->cell.arch), share->cell.config->name,
                               share->cell.test->name};
        Part *part = g_hash_table_lookup(by_name, names[axis]);
        if (!part) {
            g_ptr_array_add(parts, part = g_new0(Part, 1));
            g_hash_table_insert(by_name, (void *)(part->name = names[axis]), part);
        }
        part_add(part, share);
        total += share->time;
    }
    g_ptr_array_sort(parts, largest_first);

    json_t *list = json_array();
    for (guint i = 0; i < MIN(parts->len, MOST_LISTED); i++) {
        const Part *part = parts->pdata[i];
        json_array_append_new(list, json_pack("{so sf sI so}", "name", json_text(part->name),
                                              "share", part->time / MAX(total, 1), "runs",
                                              (json_int_t)llround(part->runs), "why",
                                              part_reasons(part)));
    }
    return list;
}

json_t *forecast_make(Forecast *forecast, Micros time, int slots)
{
    g_array_sort(forecast->shares, oldest_first);
    Share *shares = (Share *)(void *)forecast->shares->data;
    size_t count = forecast->shares->len;
    double budget = (double)MAX(time - forecast->build_time, 0) * slots;
    double round = 0;
    size_t covered = 0;
    size_t untimed = 0;

    for (size_t i = 0; i < count; i++) {
        shares[i].cost = (double)scheduler_cost(forecast->scheduler, shares[i].arm);
        shares[i].promise = scheduler_promise(forecast->scheduler, shares[i].arm);
        round += shares[i].cost;
        shares[i].time = round <= budget ? shares[i].cost : 0;
        covered += round <= budget;
        untimed += !arm_spec(shares[i].arm)->wall;
    }
    double rest = MAX(budget - round, 0);
    for (size_t i = 0; i < count; i++)
        shares[i].time += rest * SCHEDULER_FLOOR_SHARE * shares[i].cost / round;
    share_by_promise(shares, count, rest * (1 - SCHEDULER_FLOOR_SHARE));

    double runs = 0;
    for (size_t i = 0; i < count; i++)
        runs += shares[i].time / shares[i].cost;
    return json_pack(
        "{sf si si si sf sI sI sI sf sI so s{so so so}}", "seconds", (double)time / SECOND, "slots",
        slots, "builds", forecast->builds, "builds_untimed", forecast->builds_untimed,
        "build_seconds", (double)forecast->build_time / SECOND, "cells", (json_int_t)count,
        "cells_untimed", (json_int_t)untimed, "covered", (json_int_t)covered, "first_runs_seconds",
        round / slots / SECOND, "runs", (json_int_t)llround(runs), "rounds_to_cover",
        budget > 0 ? json_integer((json_int_t)ceil(round / budget)) : json_null(), "split", "arch",
        split(forecast, BY_ARCH), "config", split(forecast, BY_CONFIG), "test",
        split(forecast, BY_TEST));
}
