/* How often the real analysis raises a false alarm on a steady farm of 10,000 cells, and how soon
 * it notices a real change.
 *
 * 500 tests run on 4 architectures and 5 configs, on 20 workers, with a commit each night. Each
 * test has a cluster, whose rate differs from cell to cell and never changes. The cells' shares
 * of the runs differ up to a hundredfold, and are drawn again every night. Every
 * cluster and worker is reviewed eight times a night, as in an eight-hour run. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "controller/model/rates/analysis.h"

enum {
    TESTS = 500,
    CONFIGS = 5,
    CELLS = ARCH_COUNT * CONFIGS,
    WORKERS = 20,
    REVIEWS = 8,
    NIGHTS = 60,
    FARMS = 10,
};

typedef struct {
    RateSamples *samples;
    double rates[CELLS];
} SimulatedCluster;

static double log_uniform(Random *random, double least, double most)
{
    return least * pow(most / least, random_unit(random));
}

static int64_t draw_hits(Random *random, int64_t runs, double rate)
{
    int64_t hits = 0;
    for (int64_t i = 0; i < runs; i++)
        hits += random_unit(random) < rate;
    return hits;
}

static void start_cluster(SimulatedCluster *cluster, Random *random, double rate, double spread)
{
    static const char *const configs[CONFIGS] = {"a", "b", "c", "d", "e"};
    RateSamples *samples = cluster->samples = rate_samples_new();
    for (int i = 0; i < CELLS; i++) {
        SampledCell cell = {.test = rate_samples_intern(samples, "test"),
                            .levels = {rate_samples_intern(samples, arch_name(i % ARCH_COUNT)),
                                       rate_samples_intern(samples, configs[i / ARCH_COUNT]),
                                       rate_samples_intern(samples, "default")}};
        g_array_append_val(samples->cells, cell);
        cluster->rates[i] = rate * log_uniform(random, 1 / spread, spread);
    }
}

static void start_night(SimulatedCluster *cluster, Random *random, int64_t shares[CELLS])
{
    RateSamples *samples = cluster->samples;
    guint night = samples->commit_days->len;
    CommitDay commit_day = {.commit = night + 2, .sha = "", .time = night * DAY, .day = (int)night};
    g_array_append_val(samples->commit_days, commit_day);
    for (guint i = 0; i < CELLS; i++) {
        g_array_append_val(samples->samples, ((RateSample){.cell = i, .commit_day = night}));
        shares[i] = (int64_t)log_uniform(random, 1, 100);
    }
}

/* The runs between two reviews. If WORKERS is set, each cell's are split between two of them. */
static void run_cluster(SimulatedCluster *cluster, Random *random, const int64_t shares[CELLS],
                        GArray **workers)
{
    GArray *samples = cluster->samples->samples;
    for (guint i = 0; i < CELLS; i++) {
        RateSample *sample = &g_array_index(samples, RateSample, samples->len - CELLS + i);
        int64_t runs = (shares[i] + (int64_t)random_below(random, REVIEWS)) / REVIEWS;
        int64_t first = (int64_t)random_below(random, runs + 1);
        ContingencyTable split = {draw_hits(random, first, cluster->rates[i]), first,
                                  draw_hits(random, runs - first, cluster->rates[i]), runs - first};
        sample->runs += runs;
        sample->hits += split.hits + split.other_hits;
        if (!workers || !(split.hits + split.other_hits))
            continue;
        uint64_t a = random_below(random, WORKERS);
        uint64_t b = (a + 1 + random_below(random, WORKERS - 1)) % WORKERS;
        ContingencyTable mirror = {split.other_hits, split.other_runs, split.hits, split.runs};
        g_array_append_val(workers[a], ((WorkerSample){(int)sample->commit_day, split}));
        g_array_append_val(workers[b], ((WorkerSample){(int)sample->commit_day, mirror}));
    }
}

static bool raises_alarm(const SimulatedCluster *cluster)
{
    return analysis_increase(cluster->samples, analysis_log_alpha(TESTS)).found ||
           analysis_pass_streak(cluster->samples).log_chance <= analysis_log_alpha(TESTS);
}

/* Each cluster or worker that alarms in a night counts once for that night. */
static int steady_farm(Random *random, int nights)
{
    g_autofree SimulatedCluster *clusters = g_new(SimulatedCluster, TESTS);
    int64_t shares[TESTS][CELLS];
    GArray *workers[WORKERS];
    for (int i = 0; i < TESTS; i++)
        start_cluster(&clusters[i], random, log_uniform(random, 1e-4, 0.05), 5);
    for (int i = 0; i < WORKERS; i++)
        workers[i] = g_array_new(false, false, sizeof(WorkerSample));

    int count = 0;
    for (int night = 0; night < nights; night++) {
        bool alarmed[TESTS + WORKERS] = {0};
        for (int review = 0; review < REVIEWS; review++) {
            for (int i = 0; i < TESTS; i++) {
                if (review == 0)
                    start_night(&clusters[i], random, shares[i]);
                run_cluster(&clusters[i], random, shares[i], workers);
                alarmed[i] |= raises_alarm(&clusters[i]);
            }
            for (int i = 0; i < WORKERS; i++)
                alarmed[TESTS + i] |= analysis_worker(workers[i], analysis_log_alpha(WORKERS),
                                                      &(int){0}, &(Comparison){0});
        }
        for (int i = 0; i < TESTS + WORKERS; i++)
            count += alarmed[i];
    }
    for (int i = 0; i < TESTS; i++)
        rate_samples_free(clusters[i].samples);
    for (int i = 0; i < WORKERS; i++)
        g_array_unref(workers[i]);
    return count;
}

/* The nights until a change of RATE by FACTOR raises an alarm, after 30 steady ones; at most 30. */
static int nights_to_notice(Random *random, double rate, double factor)
{
    SimulatedCluster cluster;
    start_cluster(&cluster, random, rate, 1);
    g_autoptr(RateSamples) samples = cluster.samples;
    int night = -30;
    for (; night < 30 && (night <= 0 || !raises_alarm(&cluster)); night++) {
        int64_t shares[CELLS];
        for (int i = 0; night == 0 && i < CELLS; i++)
            cluster.rates[i] *= factor;
        start_night(&cluster, random, shares);
        for (int review = 0; review < REVIEWS; review++)
            run_cluster(&cluster, random, shares, NULL);
    }
    return night;
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(void)
{
    Random random = {1};
    int false_alarms = 0;
    for (int farm = 0; farm < FARMS; farm++)
        false_alarms += steady_farm(&random, NIGHTS);
    printf("false alarms: %d in %d nights of %d cells (the target allows %d)\n", false_alarms,
           FARMS * NIGHTS, TESTS * CELLS, FARMS * NIGHTS / 20);

    const double factors[] = {10, 5, 3, 2, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        int nights[101];
        for (size_t trial = 0; trial < G_N_ELEMENTS(nights); trial++)
            nights[trial] = nights_to_notice(&random, 0.01, factors[i]);
        qsort(nights, G_N_ELEMENTS(nights), sizeof *nights, ascending);
        printf(
            "a 1%% failure in 420 runs a night becomes %2.0f%%: called after %d nights (median), "
            "%d (90th percentile)\n",
            factors[i], nights[50], nights[90]);
    }
    return false_alarms > FARMS * NIGHTS / 20;
}
