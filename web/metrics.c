#include "base/list.h"
#include "base/text.h"
#include "controller/run/activity.h"
#include "controller/run/branch.h"
#include "controller/store/clusters.h"
#include "controller/store/overview.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"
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

static void add_runs(GString *text, Purpose purpose, const char *result, int64_t count)
{
    g_string_append_printf(text,
                           "farm_runs_total{purpose=\"%s\",result=\"%s\"} %" G_GINT64_FORMAT "\n",
                           purpose_name(purpose), result, count);
}

static void add_totals(GString *text, const GPtrArray *totals)
{
    describe(text, "runs_total", "counter", "Runs, by purpose and result.");
    each_in (const PurposeTotals, total, totals) {
        add_runs(text, total->purpose, "passed", total->passed);
        add_runs(text, total->purpose, "failed", total->failed);
        add_runs(text, total->purpose, "skipped", total->skipped);
        add_runs(text, total->purpose, "infra", total->infra);
    }
    describe(text, "cpu_seconds_total", "counter", "Processor time of runs, by purpose.");
    each_in (const PurposeTotals, total, totals)
        g_string_append_printf(text, "farm_cpu_seconds_total{purpose=\"%s\"} %.3f\n",
                               purpose_name(total->purpose), (double)total->cpu / SECOND);
}

/* Gauges, since flagging a worker takes its runs out again. */
static void add_rated(GString *text, const GPtrArray *rows, const char *name, bool failures,
                      const char *help)
{
    describe(text, name, "gauge", help);
    each_in (const RateRow, row, rows) {
        g_autofree char *line = text_one_line(row->config, G_MAXINT);
        g_autoptr(GString) config = g_string_new(line);
        g_string_replace(config, "\\", "\\\\", 0);
        g_string_replace(config, "\"", "\\\"", 0);
        g_string_append_printf(
            text, "farm_%s{arch=\"%s\",config=\"%s\",stalls=\"%s\"} %" G_GINT64_FORMAT "\n", name,
            arch_name(row->arch), config->str, row->stalls ? "yes" : "no",
            failures ? row->failed : row->runs);
    }
}

char *metrics_text(Store *store, GError **error)
{
    g_autoptr(FarmFigures) summary = branch_farm_figures(store, error);
    g_autoptr(GPtrArray) states = summary ? store_cluster_states(store, error) : NULL;
    g_autoptr(GPtrArray) flagged = states ? store_flagged_workers(store, error) : NULL;
    g_autoptr(GPtrArray) rows =
        flagged ? store_rates(store, &(RateQuery){.by = 1U << BY_ARCH | 1U << BY_CONFIG}, error)
                : NULL;
    if (!rows)
        return NULL;
    g_autoptr(GPtrArray) activity = activity_list(store_state(store));

    GString *text = g_string_new(NULL);
    add_totals(text, summary->totals);
    add_rated(text, rows, "rated_runs", false, "Search runs that count in rates.");
    add_rated(text, rows, "rated_failures", true, "Those of them that failed.");
    describe(text, "clusters", "gauge", "Clusters, by state.");
    each_in (const StateCount, state, states)
        g_string_append_printf(text, "farm_clusters{state=\"%s\"} %" G_GINT64_FORMAT "\n",
                               cluster_state_name(state->state), state->count);
    add_gauge(text, "flagged_workers", "Workers that fail where others pass.", flagged->len);
    add_gauge(text, "broken_builds", "Failed builds of the branch's tip, as last fetched.",
              summary->broken_builds->len);
    add_gauge(text, "commands_running", "Commands at work in this farm.", activity->len);
    add_gauge(text, "last_run_timestamp_seconds", "When the latest run finished.",
              summary->last_run / SECOND);
    return g_string_free(text, false);
}
