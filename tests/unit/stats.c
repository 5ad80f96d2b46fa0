#include "base/stats.h"

#include <math.h>

#include "base/random.h"
#include "tests/support/support.h"

static void intervals_are_wilsons(void)
{
    Interval interval = stats_interval(81, 263);
    g_assert_cmpfloat_with_epsilon(interval.low, 0.2553, 1e-4);
    g_assert_cmpfloat_with_epsilon(interval.high, 0.3662, 1e-4);
    g_assert_cmpfloat(stats_interval(0, 20).low, ==, 0);
    g_assert_cmpfloat_with_epsilon(stats_interval(0, 20).high, 0.1611, 1e-4);
    g_assert_cmpfloat(stats_interval(5, 5).high, ==, 1);
    g_assert_cmpfloat(stats_interval(0, 0).high, ==, 1);
}

static void one_table_is_fishers_test(void)
{
    g_assert_cmpfloat_with_epsilon(exp(stats_log_chance(&(ContingencyTable){4, 4, 0, 4}, 1)),
                                   1.0 / 70, 1e-9);
    g_assert_cmpfloat_with_epsilon(exp(stats_log_chance(&(ContingencyTable){3, 4, 1, 4}, 1)),
                                   17.0 / 70, 1e-9);
    g_assert_cmpfloat(stats_log_chance(&(ContingencyTable){900, 1000, 0, 1000000}, 1), <, -1000);
}

static void totals_do_not_mislead(void)
{
    /* The first side ran mostly in the flaky cell, so in all it fails seven times as often. */
    const ContingencyTable tables[] = {{90, 900, 10, 100}, {0, 100, 0, 900}, {50, 50, 0, 0}};
    Comparison comparison = stats_compare(tables, G_N_ELEMENTS(tables));
    g_assert_cmpfloat_with_epsilon(comparison.ratio, 1, 1e-9);
    g_assert_cmpint(comparison.sum.hits, ==, 90);
    g_assert_cmpfloat(exp(stats_log_chance(tables, G_N_ELEMENTS(tables))), >, 0.4);
}

static int64_t draw(Random *random, int64_t runs, double rate)
{
    int64_t hits = 0;
    while (runs--)
        hits += random_unit(random) < rate;
    return hits;
}

static void small_chances_are_rare(void)
{
    Random random = {1};
    for (int most_runs = 30; most_runs <= 480; most_runs *= 16) {
        int small = 0;
        for (int trial = 0; trial < 2000; trial++) {
            ContingencyTable tables[6];
            for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
                double rate = random_unit(&random) / 3;
                int64_t a = (int64_t)random_below(&random, most_runs);
                int64_t b = (int64_t)random_below(&random, most_runs);
                tables[i] =
                    (ContingencyTable){draw(&random, a, rate), a, draw(&random, b, rate), b};
            }
            small += stats_log_chance(tables, G_N_ELEMENTS(tables)) <= log(0.05);
        }
        g_assert_cmpint(small, <=, 100);
        g_assert_cmpint(small, >, 0);
    }
}

static void percentages_keep_what_matters(void)
{
    g_assert_cmpstr(stats_percent(0).text, ==, "0%");
    g_assert_cmpstr(stats_percent(0.0000042).text, ==, "0.00042%");
    g_assert_cmpstr(stats_percent(0.134).text, ==, "13%");
    g_assert_cmpstr(stats_percent(0.9997).text, ==, "99.97%");
    g_assert_cmpstr(stats_range(0, 20).text, ==, "0–16%");
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/stats/intervals", intervals_are_wilsons);
    g_test_add_func("/stats/fisher", one_table_is_fishers_test);
    g_test_add_func("/stats/several-tables", totals_do_not_mislead);
    g_test_add_func("/stats/calibration", small_chances_are_rare);
    g_test_add_func("/stats/percentages", percentages_keep_what_matters);
    return g_test_run();
}
