#include "controller/report/rates/rates.h"

#include "base/error.h"
#include "base/list.h"
#include "base/process.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/rate_filters.h"
#include "web/tables.h"

enum {
    MOST_ROWS = 100000
};

typedef struct {
    RateTable *table; /* For a page, it has a row too many if there is a next one. */
    int64_t page_size;
    int last_day;
} RatesPage;
DECLARE_STRUCT_TYPE(RatesPage, rates_page)
STRUCT_TYPE(RatesPage, rates_page,
            STRUCT_FIELD(RatesPage, table, RateTable, rate_table_type, .flat = true));

RateTable *rates_view_table(const ViewArgs *args, int64_t *page_size, GError **error)
{
    bool paged = !args->as_json || view_parameter(args, "page");
    g_auto(RateQuery) query = {.limit = paged ? LIST_PAGE_SIZE : 0};
    if (!rate_filters_read(args, &query, error))
        return NULL;
    query.by = query.by ?: 1U << BY_TEST;
    bool unbounded = !query.limit || query.limit > MOST_ROWS;
    *page_size = unbounded ? MOST_ROWS : query.limit;
    query.offset = page_number(args->context) * *page_size;
    query.limit = *page_size + (unbounded || !args->as_json);
    g_autoptr(RateTable) table =
        (args->rows_only ? rates_rows : rates_table)(args->store, &query, error);
    if (table && unbounded && table->rows->len > MOST_ROWS) {
        error_usage(error, "that is over %d rows; filter it, or ask `farm rates`", MOST_ROWS);
        return NULL;
    }
    return table && (args->rows_only || rates_add_trends(args->store, &query, table, error))
               ? g_steal_pointer(&table)
               : NULL;
}

static void *read_rates(const ViewArgs *args, GError **error)
{
    RatesPage page = {.last_day = rate_filters_last_day(args->store)};
    page.table = rates_view_table(args, &page.page_size, error);
    return page.table ? g_memdup2(&page, sizeof page) : NULL;
}

static bool is_by_time(const RateTable *table)
{
    return table->by & (1U << BY_DAY | 1U << BY_COMMIT);
}

static void show_filters(Page *page, const RatesPage *rates)
{
    filters_begin(page);
    part_select(page, "By", "by",
                STRINGS("", "test", "cell", "cell", "arch", "architecture", "config", "config",
                        "arch,config", "architecture and config", "flavour", "flavour", "commit",
                        "commit", "day", "day", "worker", "worker"));
    part_input(page, "Test", "test", "a name, or gc/*");
    rate_filters_show(page, rates->last_day);
    part_select(page, "Sort by", "sort",
                is_by_time(rates->table)
                    ? STRINGS("", "latest", "rate", "rate", "failed", "failures", "runs", "runs")
                    : STRINGS("", "rate", "failed", "failures", "runs", "runs", "name", "name"));
    filters_end(page);
}

static void show_pager(Page *page, const RatesPage *rates)
{
    g_autoptr(GPtrArray) plain = rate_rows_with_stalls(rates->table->rows, false);
    int64_t longest = MAX(plain->len, rates->table->rows->len - plain->len);
    int64_t size = rates->page_size;
    /* The two tables are paged together, so the pager's numbers are those of the longer alone. */
    if (longest < rates->table->rows->len && longest <= size && !page_number(page_context(page)))
        return;
    part_pager(page, size, MIN(longest, size),
               longest > size ? TOTAL_UNKNOWN : page_number(page_context(page)) * size + longest);
}

static void show_chart(Page *page, const RateTable *table)
{
    if ((table->by != 1U << BY_DAY && table->by != 1U << BY_COMMIT) ||
        *page_parameter(page, "sort"))
        return;
    g_autoptr(GPtrArray) oldest_first = g_ptr_array_new();
    each_in (RateRow, row, table->rows)
        g_ptr_array_insert(oldest_first, 0, row);
    chart_rate_cards(page, oldest_first, g_bit_nth_lsf(table->by, -1));
}

static void show_rates(Page *page, const void *data)
{
    const RatesPage *rates = data;
    const RateTable *table = rates->table;
    g_autoptr(json_t) filters = rate_filters_of(page);
    layout_begin(page, "Rates", "/rates", false);
    html(page, "<div class=\"heading\"><h1>Rates</h1>");
    if (table->since && g_str_equal(table->since, table->until))
        html(page, "<p>Runs on %s, UTC</p>", table->since);
    else if (table->since)
        html(page, "<p>Runs from %s to %s, UTC</p>", table->since, table->until);
    html(page, "</div>");
    show_filters(page, rates);
    if (*table->findings) {
        card_begin(page, "wide", "Findings",
                   "Compared cell by cell, and corrected for the number of comparisons.");
        part_sentences(page, table->findings);
        card_end(page);
    }
    show_chart(page, table);
    html(page, "<section class=\"card wide\">");
    if (!table->rows->len)
        part_empty(page, "No runs match. Rates are of search runs on the branch.",
                   "farm run --for 10m");
    part_rate_tables(page, table, (guint)rates->page_size, filters);
    show_pager(page, rates);
    html(page, "<p class=\"more\">");
    if (!is_by_time(table) && !*page_parameter(page, "sort"))
        html(page, "<span>Ranked by the lower end of the interval, so a few unlucky runs do not "
                   "come first.</span>");
    for (char **note = table->notes; *note; note++)
        html(page, "<span>%s</span>", page_format(page, "%s", *note));
    html(page, "<a href=\"%s\">All rows as CSV</a></p>",
         page_url_with(page, "/rates.csv", "limit", ""));
    card_end(page);
}

const View rates_view = {.type = &rates_page_type, .read = read_rates, .show = show_rates};
