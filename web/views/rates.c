#include "controller/report/rates/rates.h"

#include "base/error.h"
#include "base/process.h"
#include "web/layout.h"
#include "web/tables.h"
#include "web/views.h"

enum {
    MOST_ROWS = 100000
};

static void *read_rates(const ViewArgs *args, GError **error)
{
    g_auto(RateQuery) query = {.limit = args->as_json ? 0 : LIST_PAGE_SIZE};
    for (const char *const *option = rate_query_options; *option; option++) {
        const char *value = view_parameter(args, *option);
        if (value && !rates_set_option(args->store, &query, *option, value, error))
            return NULL;
    }
    query.by = query.by ?: 1U << BY_TEST;
    bool unbounded = !query.limit || query.limit > MOST_ROWS;
    query.limit = unbounded ? MOST_ROWS + 1 : query.limit;
    g_autoptr(RateTable) table =
        (args->rows_only ? rates_rows : rates_table)(args->store, &query, error);
    if (table && unbounded && table->rows->len > MOST_ROWS) {
        error_usage(error, "that is over %d rows; filter it, or ask `farm rates`", MOST_ROWS);
        return NULL;
    }
    return g_steal_pointer(&table);
}

static void show_filters(Page *page)
{
    html(page, "<form class=\"filters wide\" role=\"search\" action=\"/rates\">");
    part_select(page, "By", "by",
                STRINGS("", "test", "cell", "cell", "arch", "architecture", "config", "config",
                        "arch,config", "architecture and config", "flavour", "flavour", "commit",
                        "commit", "day", "day", "worker", "worker"));
    part_input(page, "Test", "test", "gc/*");
    part_arch_select(page);
    part_input(page, "Config", "config", "any");
    part_input(page, "Cluster", "cluster", "any");
    for (const char *const *rare = STRINGS("flavour", "commit", "worker", "until"); *rare; rare++)
        if (*page_parameter(page, *rare))
            part_input(page, *rare, *rare, "");
    part_select(
        page, "Since", "since",
        STRINGS("", "the start", "1d", "yesterday", "7d", "a week ago", "30d", "30 days ago"));
    html(page, "<button>Show</button></form>");
}

static void show_rates(Page *page, const void *data)
{
    const RateTable *table = data;
    layout_begin(page, "Rates", "/rates", false);
    html(page, "<h1>Rates</h1>");
    show_filters(page);
    if (*table->findings) {
        card_begin(page, "wide", "Findings",
                   "Compared cell by cell, and corrected for the number of comparisons.");
        part_sentences(page, table->findings);
        card_end(page);
    }
    html(page, "<section class=\"card wide\">");
    if (!table->rows->len)
        part_empty(page, "No runs match. Rates are of search runs on the branch.",
                   "farm run --for 10m");
    part_rate_tables(page, table);
    html(page, "<p class=\"more\">");
    if (table->rows->len >= LIST_PAGE_SIZE && !*page_parameter(page, "limit"))
        html(page, "<span>Each table has at most %d rows.</span>", LIST_PAGE_SIZE);
    for (char **note = table->notes; *note; note++)
        html(page, "<span>%s</span>", page_format(page, "%s", *note));
    html(page, "<a href=\"%s\">All rows as CSV</a></p>",
         page_url_with(page, "/rates.csv", "limit", ""));
    card_end(page);
}

const View rates_view = {.type = &rate_table_type, .read = read_rates, .show = show_rates};
