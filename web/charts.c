#include "web/charts.h"

#include <math.h>

#include "web/layout.h"

json_t *rows_with_stalls(const json_t *rows, bool stalls)
{
    json_t *chosen = json_array();
    each_item (row, rows)
        if (json_get_bool(row, "stalls") == stalls)
            json_array_append(chosen, (json_t *)row);
    return chosen;
}

static double number(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

/* A round figure, no less than VALUE, whose half is round too. */
static double round_up(double value)
{
    static const double steps[] = {1, 2, 3, 4, 6, 8, 10};
    double unit = pow(10, floor(log10(fmax(value, 1e-9))));
    const double *step = steps;
    while (*step * unit < value && *step < 10)
        step++;
    return fmin(*step * unit, 1);
}

/* Both in percent of the plot. */
static double x_of(size_t index, size_t count)
{
    return 100 * ((double)index + 0.5) / (double)count;
}

static double y_of(double value, double top)
{
    return 100 * (1 - fmin(value / top, 1));
}

static const char *label_of(Page *page, const json_t *row, const char *label)
{
    const char *text = page_text(page, row, label);
    return g_str_equal(label, "day") ? text : page_format(page, "%.8s", text);
}

static void begin_plot(Page *page, const char *description, const json_t *rows, const char *label,
                       double top)
{
    html(page, "<div class=\"chart\"><svg role=\"img\" aria-label=\"%s\">", description);
    for (int line = 0; line <= 2; line++)
        html(page,
             "<line class=\"grid\" x2=\"100%%\" y1=\"%d%%\" y2=\"%d%%\"/>"
             "<text x=\"-8\" y=\"%d%%\" dy=\"4\" text-anchor=\"end\">%g%%</text>",
             50 * line, 50 * line, 50 * line, 50 * top * (2 - line));

    size_t count = json_array_size(rows);
    size_t marks = MIN(count, 3);
    for (size_t i = 0; i < marks; i++) {
        size_t index = marks > 1 ? i * (count - 1) / (marks - 1) : 0;
        const char *anchor = count < 6 || i == 1 ? "middle" : i ? "end" : "start";
        html(page, "<text x=\"%.1f%%\" y=\"100%%\" dy=\"20\" text-anchor=\"%s\">%s</text>",
             x_of(index, count), anchor, label_of(page, json_array_get(rows, index), label));
    }
}

static void add_points(Page *page, const json_t *rows, const char *key, double top, bool backwards)
{
    size_t count = json_array_size(rows);
    for (size_t i = 0; i < count; i++) {
        size_t index = backwards ? count - 1 - i : i;
        html(page, "%.1f,%.1f ", x_of(index, count),
             y_of(number(json_array_get(rows, index), key), top));
    }
}

static void chart_rates(Page *page, const json_t *rows, const char *label, const char *description)
{
    /* One wide interval, from a few runs, should not flatten all the rest. */
    double highest = 0;
    double widest = 0;
    each_item (row, rows) {
        highest = fmax(highest, number(row, "rate"));
        widest = fmax(widest, number(row, "high"));
    }
    double top = round_up(highest > 0 ? fmin(widest, 1.5 * highest) : widest);

    begin_plot(page, description, rows, label, top);
    html(page, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"><polygon class=\"band\" "
               "points=\"");
    add_points(page, rows, "high", top, false);
    add_points(page, rows, "low", top, true);
    html(page, "\"/><polyline class=\"line\" points=\"");
    add_points(page, rows, "rate", top, false);
    html(page, "\"/></svg>");
    size_t count = json_array_size(rows);
    each_item (row, rows)
        html(page,
             "<circle cx=\"%.1f%%\" cy=\"%.1f%%\" r=\"%d\"><title>%s %s\n%s of %s runs: %s "
             "(%s)</title></circle>",
             x_of(row_index, count), y_of(number(row, "rate"), top), count > 40 ? 2 : 3,
             label_of(page, row, label), page_text(page, row, "subject"),
             page_count(page, row, "failed"), page_count(page, row, "runs"),
             stats_percent(number(row, "rate")).text,
             stats_range(json_get_int(row, "failed"), json_get_int(row, "runs")).text);
    html(page, "</svg></div>");
}

void chart_rate_cards(Page *page, const json_t *rows, const char *label)
{
    g_autoptr(json_t) plain = rows_with_stalls(rows, false);
    g_autoptr(json_t) stalled = rows_with_stalls(rows, true);
    for (int stalls = 0; stalls <= 1; stalls++) {
        if (!json_array_size(stalls ? stalled : plain))
            continue;
        const char *title = page_format(page, "%s by %s",
                                        stalls ? "Rate with stalls" : "Rate of plain runs", label);
        const char *span = json_array_size(stalls ? plain : stalled) ? "half" : "wide";
        card_begin(page, page_format(page, "%s %s", span, stalls ? "stalled" : ""), title,
                   json_array_size(stalls ? stalled : plain) > 1 ? "The band is the 95% interval."
                                                                 : "Too early for a trend.");
        chart_rates(page, stalls ? stalled : plain, label, title);
        card_end(page);
    }
}

void chart_probabilities(Page *page, const json_t *candidates)
{
    double highest = 0;
    each_item (row, candidates)
        highest = fmax(highest, number(row, "probability"));
    double top = round_up(highest);
    size_t count = json_array_size(candidates);
    double width = fmin(70 / (double)count, 8);

    int labelled = 0;
    begin_plot(page, "The probability of each commit", candidates, "commit", top);
    each_item (row, candidates) {
        double y = fmin(y_of(number(row, "probability"), top), 99.3);
        html(page,
             "<rect class=\"bar\" x=\"%.2f%%\" y=\"%.1f%%\" width=\"%.2f%%\" "
             "height=\"%.1f%%\"><title>%s %s\n%s</title></rect>",
             x_of(row_index, count) - width / 2, y, width, 100 - y, label_of(page, row, "commit"),
             page_text(page, row, "subject"), stats_percent(number(row, "probability")).text);
        if (number(row, "probability") == highest && !labelled++)
            html(page,
                 "<text class=\"peak\" x=\"%.2f%%\" y=\"%.1f%%\" dy=\"-6\" "
                 "text-anchor=\"middle\">%s</text>",
                 x_of(row_index, count), y, label_of(page, row, "commit"));
    }
    html(page, "</svg></div>");
}

void chart_sparkline(Page *page, const json_t *counts)
{
    enum {
        STEP = 4,
        HEIGHT = 22
    };
    int64_t most = 0;
    each_item (count, counts)
        most = MAX(most, json_integer_value(count));
    size_t days = json_array_size(counts);
    html(page,
         "<svg class=\"spark\" width=\"%zu\" height=\"%d\" role=\"img\"><title>Up to "
         "%" G_GINT64_FORMAT
         " failures a day, over %zu days</title><path class=\"grid\" d=\"M0 %d.5h%zu\"/><path d=\"",
         days * STEP, HEIGHT + 1, most, days, HEIGHT, days * STEP);
    each_item (count, counts)
        if (json_integer_value(count) > 0)
            html(page, "M%zu.5 %dv-%d", count_index * STEP + 1, HEIGHT,
                 (int)MAX(2, HEIGHT * json_integer_value(count) / MAX(most, 3)));
    html(page, "\"/></svg>");
}

void chart_interval(Page *page, Interval interval, double scale)
{
    scale = scale > 0 ? fmin(scale, 1) : 1;
    html(page,
         "<svg aria-hidden=\"true\"><line class=\"grid\" x2=\"100%%\" y1=\"7\" y2=\"7\"/>"
         "<line class=\"reach\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"7\" y2=\"7\"/><circle "
         "cx=\"%.1f%%\" cy=\"7\" r=\"3.5\"/></svg>",
         100 - y_of(interval.low, scale), 100 - y_of(interval.high, scale),
         100 - y_of(interval.rate, scale));
}
