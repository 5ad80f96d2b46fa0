#include "base/stats.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

enum {
    MOST_EXACT_HITS = 200
};

Interval stats_interval(int64_t hits, int64_t runs)
{
    if (runs <= 0)
        return (Interval){.high = 1};
    const double z = 1.959964;
    double n = (double)runs;
    double rate = (double)MIN(hits, runs) / n;
    double centre = (rate + z * z / (2 * n)) / (1 + z * z / n);
    double reach = z * sqrt(rate * (1 - rate) / n + z * z / (4 * n * n)) / (1 + z * z / n);
    return (Interval){rate, hits ? centre - reach : 0, hits < runs ? centre + reach : 1};
}

static double log_factorial(int64_t n)
{
    int sign;
    return lgamma_r((double)n + 1, &sign);
}

double stats_log_choose(int64_t n, int64_t k)
{
    if (k < 0 || k > n)
        return -INFINITY;
    return log_factorial(n) - log_factorial(k) - log_factorial(n - k);
}

static bool two_sided(const ContingencyTable *table)
{
    return table->runs > 0 && table->other_runs > 0;
}

static int64_t all_hits(const ContingencyTable *table)
{
    return two_sided(table) ? table->hits + table->other_hits : 0;
}

static double share(const ContingencyTable *table)
{
    return (double)table->runs / (double)(table->runs + table->other_runs);
}

Comparison stats_compare(const ContingencyTable *tables, size_t count)
{
    Comparison result = {0};
    double above = 0;
    double below = 0;
    for (const ContingencyTable *s = tables; s < tables + count; s++) {
        if (!two_sided(s))
            continue;
        result.sum.hits += s->hits;
        result.sum.runs += s->runs;
        result.sum.other_hits += s->other_hits;
        result.sum.other_runs += s->other_runs;
        result.expected += (double)s->other_hits * (double)s->runs / (double)s->other_runs;
        above += (double)s->hits * (1 - share(s));
        below += (double)s->other_hits * share(s);
    }
    result.ratio = below > 0 ? above / below : above > 0 ? INFINITY : 1;
    return result;
}

/* Each table's hits are hypergeometric; their sum's distribution comes by convolution. */
static double exact_tail(const ContingencyTable *tables, size_t count, int64_t observed)
{
    double chances[MOST_EXACT_HITS + 1] = {1};
    int64_t reach = 0;
    for (const ContingencyTable *s = tables; s < tables + count; s++) {
        int64_t n = all_hits(s);
        if (n == 0)
            continue;
        double next[MOST_EXACT_HITS + 1] = {0};
        double ways = stats_log_choose(s->runs + s->other_runs, n);
        for (int64_t k = 0; k <= n; k++) {
            double chance =
                exp(stats_log_choose(s->runs, k) + stats_log_choose(s->other_runs, n - k) - ways);
            for (int64_t before = 0; before <= reach; before++)
                next[before + k] += chances[before] * chance;
        }
        reach += n;
        memcpy(chances, next, sizeof chances);
    }
    double tail = 0;
    for (int64_t k = observed; k <= reach; k++)
        tail += chances[k];
    return tail;
}

/* Chernoff's bound at TILT, taking hits as binomial, which only loosens it. Any tilt gives a true
 * bound, and SLOPE says which way the best one lies. */
static double tilted_bound(const ContingencyTable *tables, size_t count, double tilt, double *slope)
{
    double bound = 0;
    double odds = exp(tilt);
    *slope = 0;
    for (const ContingencyTable *s = tables; s < tables + count; s++) {
        double n = (double)all_hits(s);
        if (n == 0)
            continue;
        double weight = 1 + share(s) * (odds - 1);
        bound += n * log(weight) - tilt * (double)s->hits;
        *slope += n * share(s) * odds / weight - (double)s->hits;
    }
    return bound;
}

static double bounded_log_tail(const ContingencyTable *tables, size_t count)
{
    double low = 0;
    double high = 32;
    double best = 0;
    for (int step = 0; step < 16; step++) {
        double slope;
        double tilt = (low + high) / 2;
        best = fmin(best, tilted_bound(tables, count, tilt, &slope));
        *(slope < 0 ? &low : &high) = tilt;
    }
    return best;
}

double stats_log_chance(const ContingencyTable *tables, size_t count)
{
    ContingencyTable sum = stats_compare(tables, count).sum;
    double exact =
        sum.hits + sum.other_hits <= MOST_EXACT_HITS ? exact_tail(tables, count, sum.hits) : 0;
    return exact > 0 ? fmin(log(exact), 0) : bounded_log_tail(tables, count);
}

/* Two significant figures, but never rounded to 0 or 100 unless it is that. */
static StatsText percent_number(double rate)
{
    StatsText result;
    double percent = 100 * rate;
    int decimals = percent <= 0 || percent >= 100 ? 0
                   : percent > 99                 ? (int)ceil(-log10(100 - percent))
                                                  : MAX(0, 1 - (int)floor(log10(percent)));
    g_snprintf(result.text, sizeof result.text, "%.*f", MIN(decimals, 9), percent);
    return result;
}

StatsText stats_percent(double rate)
{
    StatsText result = percent_number(rate);
    g_strlcat(result.text, "%", sizeof result.text);
    return result;
}

StatsText stats_range(int64_t hits, int64_t runs)
{
    Interval interval = stats_interval(hits, runs);
    StatsText result;
    g_snprintf(result.text, sizeof result.text, "%s–%s", percent_number(interval.low).text,
               stats_percent(interval.high).text);
    return result;
}

StatsText stats_ratio(double ratio)
{
    StatsText result;
    g_snprintf(result.text, sizeof result.text, "%.*fx", ratio < 4.95, ratio);
    return result;
}

double stats_confidence_percent(double probability)
{
    return MIN(floor(probability * 1000), 999) / 10;
}
