#include "web/charts.h"

#include <math.h>

#include "base/list.h"
#include "base/units.h"
#include "web/layout.h"

enum {
    AXIS_LABELS = 3
};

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

static const char *short_sha(Page *page, const char *sha)
{
    return page_format(page, "%.8s", sha ?: "");
}

static const char *label_of(Page *page, const RateRow *row, Dimension axis)
{
    return axis == BY_DAY ? page_format(page, "%s", row->day) : short_sha(page, row->commit->sha);
}

static void begin_plot(Page *page, const char *description, double top)
{
    html(page, "<div class=\"chart\"><svg role=\"img\" aria-label=\"%s\">", description);
    for (int line = 0; line <= 2; line++)
        html(page,
             "<line class=\"grid\" x2=\"100%%\" y1=\"%d%%\" y2=\"%d%%\"/>"
             "<text x=\"-8\" y=\"%d%%\" dy=\"4\" text-anchor=\"end\">%g%%</text>",
             50 * line, 50 * line, 50 * line, 50 * top * (2 - line));
}

/* Labels the x axis if INDEX is the first, the middle or the last of COUNT points. */
static void label_axis(Page *page, size_t index, size_t count, const char *label)
{
    size_t labels = MIN(count, AXIS_LABELS);
    for (size_t i = 0; i < labels; i++) {
        const char *anchor = count < 6 || i == 1 ? "middle" : i ? "end" : "start";
        if (index == (labels > 1 ? i * (count - 1) / (labels - 1) : 0))
            html(page, "<text x=\"%.1f%%\" y=\"100%%\" dy=\"20\" text-anchor=\"%s\">%s</text>",
                 x_of(index, count), anchor, label);
    }
}

static Interval interval_at(const GPtrArray *rows, size_t index)
{
    return ((const RateRow *)rows->pdata[index])->interval;
}

/* The rates as a line, on their intervals as a band. */
static void draw_line(Page *page, const GPtrArray *rows, double top)
{
    size_t count = rows->len;
    html(page, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"><polygon class=\"band\" "
               "points=\"");
    for (size_t i = 0; i < count; i++)
        html(page, "%.1f,%.1f ", x_of(i, count), y_of(interval_at(rows, i).high, top));
    for (size_t i = count; i-- > 0;)
        html(page, "%.1f,%.1f ", x_of(i, count), y_of(interval_at(rows, i).low, top));
    html(page, "\"/><polyline class=\"line\" points=\"");
    for (size_t i = 0; i < count; i++)
        html(page, "%.1f,%.1f ", x_of(i, count), y_of(interval_at(rows, i).rate, top));
    html(page, "\"/></svg>");
}

static void chart_rates(Page *page, const GPtrArray *rows, Dimension axis, const char *description)
{
    /* One wide interval, from a few runs, should not flatten all the rest. */
    double highest = 0;
    double widest = 0;
    each_in (const RateRow, row, rows) {
        highest = fmax(highest, row->interval.rate);
        widest = fmax(widest, row->interval.high);
    }
    double top = round_up(highest > 0 ? fmin(widest, 1.5 * highest) : widest);

    size_t count = rows->len;
    begin_plot(page, description, top);
    for (size_t i = 0; i < count; i++)
        label_axis(page, i, count, label_of(page, rows->pdata[i], axis));
    draw_line(page, rows, top);
    for (size_t i = 0; i < count; i++) {
        const RateRow *row = rows->pdata[i];
        html(page,
             "<circle cx=\"%.1f%%\" cy=\"%.1f%%\" r=\"%d\"><title>%s %s\n%s of %s runs: %s "
             "(%s)</title></circle>",
             x_of(i, count), y_of(row->interval.rate, top), count > 40 ? 2 : 3,
             label_of(page, row, axis),
             page_format(page, "%s", axis == BY_COMMIT ? row->commit->subject ?: "" : ""),
             units_count(row->failed).text, units_count(row->runs).text,
             stats_percent(row->interval.rate).text, stats_range(row->failed, row->runs).text);
    }
    html(page, "</svg></div>");
}

void chart_rate_cards(Page *page, const GPtrArray *rows, Dimension axis)
{
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autoptr(GPtrArray) chosen = rate_rows_with_stalls(rows, stalls);
        if (!chosen->len)
            continue;
        const char *title =
            page_format(page, "%s by %s", stalls ? "Rate with stalls" : "Rate of plain runs",
                        dimension_name(axis));
        const char *span = chosen->len < rows->len ? "half" : "wide";
        card_begin(page, page_format(page, "%s %s", span, stalls ? "stalled" : ""), title,
                   chosen->len > 1 ? "The band is the 95% interval." : "Too early for a trend.");
        chart_rates(page, chosen, axis, title);
        card_end(page);
    }
}

void chart_probabilities(Page *page, const ProbabilityBar *bars, size_t count)
{
    size_t peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = bars[i].probability > bars[peak].probability ? i : peak;
    double top = round_up(count ? bars[peak].probability : 0);
    double width = fmin(70 / (double)count, 8);

    begin_plot(page, "The probability of each commit", top);
    for (size_t i = 0; i < count; i++)
        label_axis(page, i, count, short_sha(page, bars[i].commit));
    for (size_t i = 0; i < count; i++) {
        double y = fmin(y_of(bars[i].probability, top), 99.3);
        const char *sha = short_sha(page, bars[i].commit);
        html(page,
             "<rect class=\"bar\" x=\"%.2f%%\" y=\"%.1f%%\" width=\"%.2f%%\" "
             "height=\"%.1f%%\"><title>%s %s\n%s</title></rect>",
             x_of(i, count) - width / 2, y, width, 100 - y, sha,
             page_format(page, "%s", bars[i].subject ?: ""),
             stats_percent(bars[i].probability).text);
        if (i == peak)
            html(page,
                 "<text class=\"peak\" x=\"%.2f%%\" y=\"%.1f%%\" dy=\"-6\" "
                 "text-anchor=\"middle\">%s</text>",
                 x_of(i, count), y, sha);
    }
    html(page, "</svg></div>");
}

void chart_sparkline(Page *page, const int64_t *counts, size_t days)
{
    enum {
        STEP = 4,
        HEIGHT = 22
    };
    int64_t most = 0;
    for (size_t day = 0; day < days; day++)
        most = MAX(most, counts[day]);
    html(page,
         "<svg class=\"spark\" width=\"%zu\" height=\"%d\" role=\"img\"><title>Up to "
         "%" G_GINT64_FORMAT
         " failures a day, over %zu days</title><path class=\"grid\" d=\"M0 %d.5h%zu\"/><path d=\"",
         days * STEP, HEIGHT + 1, most, days, HEIGHT, days * STEP);
    for (size_t day = 0; day < days; day++)
        if (counts[day] > 0)
            html(page, "M%zu.5 %dv-%d", day * STEP + 1, HEIGHT,
                 (int)MAX(2, HEIGHT * counts[day] / MAX(most, 3)));
    html(page, "\"/></svg>");
}

static Interval span_interval(const RateTrend *trend, guint span)
{
    return stats_interval(g_array_index(trend->failed, int64_t, span),
                          g_array_index(trend->runs, int64_t, span));
}

void chart_trend(Page *page, const RateTrend *trend)
{
    enum {
        WIDTH = 80,
        HEIGHT = 22,
        MARGIN = 3,
    };
    guint count = trend->runs->len;
    double top = 0, x = 0, y = 0;
    for (guint i = 0; i < count; i++)
        top = fmax(top, span_interval(trend, i).rate);
    html(page,
         "<svg class=\"spark\" width=\"%d\" height=\"%d\" role=\"img\"><title>The rate over time, "
         "from 0 up to %s</title>"
         "<path class=\"grid\" d=\"M0 %d.5h%d\"/><polyline class=\"line\" points=\"",
         WIDTH, HEIGHT + MARGIN, stats_percent(top).text, HEIGHT, WIDTH);
    for (guint i = 0; i < count; i++) {
        x = WIDTH - MARGIN - (WIDTH - 2.0 * MARGIN) * (count - 1 - i) / MAX(count - 1, 1);
        y = MARGIN +
            (HEIGHT - MARGIN) * y_of(span_interval(trend, i).rate, top > 0 ? top : 1) / 100;
        html(page, "%.0f,%.0f ", x, y);
    }
    html(page, "\"/><circle cx=\"%.0f\" cy=\"%.0f\" r=\"2\"/></svg>", x, y);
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
