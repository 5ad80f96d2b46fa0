#include "controller/report/rates/export.h"

#include "base/list.h"
#include "base/text.h"
#include "controller/report/rates/rates.h"
#include "controller/store/rates.h"

typedef struct {
    GString *text;
    unsigned by;
} Csv;

static Csv csv_start(unsigned by)
{
    GString *text = g_string_new(NULL);
    each_dimension (dimension, by)
        g_string_append_printf(text, "%s,", dimension_name(dimension));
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

static void add_csv_row(const Csv *csv, const RateRow *row)
{
    char figures[128];
    each_dimension (dimension, csv->by)
        add_csv_name(csv->text, rate_row_label(row, dimension));
    g_snprintf(figures, sizeof figures,
               "%s,%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%.6g,%.6g,%.6g\n",
               row->stalls ? "true" : "false", row->runs, row->failed, row->interval.rate,
               row->interval.low, row->interval.high);
    g_string_append(csv->text, figures);
}

char *rates_csv(const RateTable *table)
{
    Csv csv = csv_start(table->by);
    each_in (const RateRow, row, table->rows)
        add_csv_row(&csv, row);
    return g_string_free(csv.text, false);
}

static void export_csv_row(RateRow *row, void *csv)
{
    add_csv_row(csv, row);
    rate_row_free(row);
}

char *rates_export_csv(Store *store, const RateQuery *query, GError **error)
{
    Csv csv = csv_start(query->by);
    bool done = store_each_rate(store, query, export_csv_row, &csv, error);
    return g_string_free(csv.text, !done);
}

static int append(const char *piece, size_t size, void *text)
{
    g_string_append_len(text, piece, (gssize)size);
    return 0;
}

static void export_json_row(RateRow *row, void *data)
{
    GString *text = data;
    g_autoptr(json_t) json = struct_to_json(&rate_row_type, row);
    g_string_append(text, text->str[text->len - 1] == '[' ? "\n  " : ",\n  ");
    json_dump_callback(json, append, text, JSON_REAL_PRECISION(9));
    rate_row_free(row);
}

char *rates_export_json(Store *store, const RateQuery *query, GError **error)
{
    g_auto(RateTable) table = {.by = query->by};
    if (!rates_add_findings(store, query, &table, error))
        return NULL;
    g_autoptr(json_t) head = struct_to_json(&rate_table_type, &table);
    json_object_del(head, "rows"); /* They follow, one at a time. */

    GString *text = g_string_new("{");
    json_dump_callback(head, append, text, JSON_EMBED);
    g_string_append(text, ", \"rows\": [");
    bool done = store_each_rate(store, query, export_json_row, text, error);
    return g_string_free(g_string_append(text, "\n]}\n"), !done);
}
