#include "base/text.h"
#include "controller/run/activity.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"
#include "controller/store/views.h"
#include "web/views.h"

static void describe(GString *text, const char *name, const char *type, const char *help)
{
    g_string_append_printf(text, "# HELP farm_%s %s\n# TYPE farm_%s %s\n", name, help, name, type);
}

static void add_gauge(GString *text, const char *name, const char *help, int64_t value)
{
    describe(text, name, "gauge", help);
    g_string_append_printf(text, "farm_%s %" G_GINT64_FORMAT "\n", name, value);
}

static void add_totals(GString *text, const json_t *totals)
{
    static const char *const results[] = {"passed", "failed", "skipped", "infra"};
    describe(text, "runs_total", "counter", "Runs, by purpose and result.");
    each_item (total, totals)
        for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
            g_string_append_printf(
                text, "farm_runs_total{purpose=\"%s\",result=\"%s\"} %" G_GINT64_FORMAT "\n",
                json_get_text(total, "purpose"), results[i], json_get_int(total, results[i]));
    describe(text, "cpu_seconds_total", "counter", "Processor time of runs, by purpose.");
    each_item (total, totals)
        g_string_append_printf(
            text, "farm_cpu_seconds_total{purpose=\"%s\"} %" G_GINT64_FORMAT "\n",
            json_get_text(total, "purpose"), json_get_int(total, "cpu") / SECOND);
}

/* Gauges, since flagging a worker takes its runs out again. */
static void add_rated(GString *text, const json_t *rows, const char *name, const char *key,
                      const char *help)
{
    describe(text, name, "gauge", help);
    each_item (row, rows) {
        g_autofree char *line = text_one_line(json_get_text(row, "config"), G_MAXINT);
        g_autoptr(GString) config = g_string_new(line);
        g_string_replace(config, "\\", "\\\\", 0);
        g_string_replace(config, "\"", "\\\"", 0);
        g_string_append_printf(
            text, "farm_%s{arch=\"%s\",config=\"%s\",stalls=\"%s\"} %" G_GINT64_FORMAT "\n", name,
            json_get_text(row, "arch"), config->str, json_get_bool(row, "stalls") ? "yes" : "no",
            json_get_int(row, key));
    }
}

char *metrics_text(Store *store, GError **error)
{
    g_autoptr(json_t) summary = store_view_summary(store, error);
    g_autoptr(json_t) states = summary ? store_view_cluster_states(store, error) : NULL;
    g_autoptr(GPtrArray) flagged = states ? store_flagged_workers(store, error) : NULL;
    g_autoptr(GPtrArray) rows =
        flagged ? store_rates(store, &(RateQuery){.by = 1U << BY_ARCH | 1U << BY_CONFIG}, error)
                : NULL;
    if (!rows)
        return NULL;
    g_autoptr(json_t) rated = struct_list_to_json(&rate_row_type, rows);
    g_autoptr(GPtrArray) activity = activity_list(store_state(store));

    GString *text = g_string_new(NULL);
    add_totals(text, json_object_get(summary, "totals"));
    add_rated(text, rated, "rated_runs", "runs", "Search runs that count in rates.");
    add_rated(text, rated, "rated_failures", "failed", "Those of them that failed.");
    describe(text, "clusters", "gauge", "Clusters, by state.");
    each_item (state, states)
        g_string_append_printf(text, "farm_clusters{state=\"%s\"} %" G_GINT64_FORMAT "\n",
                               json_get_text(state, "state"), json_get_int(state, "count"));
    add_gauge(text, "flagged_workers", "Workers that fail where others pass.", flagged->len);
    add_gauge(text, "broken_builds", "Failed builds of the latest commit.",
              (int64_t)json_array_size(json_object_get(summary, "broken_builds")));
    add_gauge(text, "commands_running", "Commands at work in this farm.", activity->len);
    add_gauge(text, "last_run_timestamp_seconds", "When the latest run finished.",
              json_get_int(summary, "last_run") / SECOND);
    return g_string_free(text, false);
}
