/* Rates as text for other programs. */
#include "base/json_items.h"
#include "base/stats.h"
#include "base/text.h"
#include "controller/report/rates/rates.h"
#include "controller/store/rates.h"

typedef struct {
    GString *text;
    const json_t *by;
} Csv;

static Csv csv_start(const json_t *by)
{
    GString *text = g_string_new(NULL);
    each_item (name, by)
        g_string_append_printf(text, "%s,", json_string_value(name));
    return (Csv){g_string_append(text, "stalls,runs,failed,rate,low,high\n"), by};
}

static void add_csv_name(GString *text, const char *name)
{
    g_autofree char *line = text_one_line(name ?: "", G_MAXINT);
    bool quoted = strpbrk(line, "\",;");
    char first = line[strspn(line, " ")];

    g_string_append(text, quoted ? "\"" : "");
    g_string_append(text, first && strchr("=+-@", first) ? "'" : "");
    for (const char *at = line; *at; at++) {
        if (*at == '"')
            g_string_append_c(text, '"');
        g_string_append_c(text, *at);
    }
    g_string_append(text, quoted ? "\"," : ",");
}

static void add_csv_row(json_t *row, void *data)
{
    const Csv *csv = data;
    int64_t runs = json_get_int(row, "runs");
    int64_t failed = json_get_int(row, "failed");
    Interval interval = stats_interval(failed, runs);
    char figures[128];

    each_item (name, csv->by)
        add_csv_name(csv->text, json_get_text(row, json_string_value(name)));
    g_snprintf(figures, sizeof figures,
               "%s,%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%.6g,%.6g,%.6g\n",
               json_get_bool(row, "stalls") ? "true" : "false", runs, failed, interval.rate,
               interval.low, interval.high);
    g_string_append(csv->text, figures);
}

char *rates_csv(const json_t *answer)
{
    Csv csv = csv_start(json_object_get(answer, "by"));
    each_item (row, json_object_get(answer, "rows"))
        add_csv_row((json_t *)row, &csv);
    return g_string_free(csv.text, false);
}

char *rates_export_csv(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(json_t) by = rates_grouping(query);
    Csv csv = csv_start(by);
    bool done = store_each_rate(store, query, add_csv_row, &csv, error);
    return g_string_free(csv.text, !done);
}

static int append(const char *piece, size_t size, void *text)
{
    g_string_append_len(text, piece, (gssize)size);
    return 0;
}

static void add_json_row(json_t *row, void *data)
{
    GString *text = data;
    rates_add_interval(row);
    g_string_append(text, text->str[text->len - 1] == '[' ? "\n  " : ",\n  ");
    json_dump_callback(row, append, text, JSON_REAL_PRECISION(9));
}

char *rates_export_json(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(json_t) head = rates_remarks(store, query, error);
    if (!head)
        return NULL;
    json_put(head, "by", rates_grouping(query));

    GString *text = g_string_new("{");
    json_dump_callback(head, append, text, JSON_EMBED);
    g_string_append(text, ", \"rows\": [");
    bool done = store_each_rate(store, query, add_json_row, text, error);
    return g_string_free(g_string_append(text, "\n]}\n"), !done);
}
