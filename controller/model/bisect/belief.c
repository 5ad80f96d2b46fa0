#include "controller/model/bisect/belief.h"

#include <math.h>

enum {
    RATES = 64, /* Evenly spaced in log-odds, from 0.999 down to about 1 in 4 million. */
    BUCKETS = 256,
};
static const double highest_log_odds = 7;
static const double log_odds_step = 0.35;

/* The prior chances of the two other models (see belief.h), and the lowest base rate as a fraction
 * of the failing side's. A base rate is given even odds: with less, two chance hits on an innocent
 * commit would count as proof against it. */
static const double base_rate_chance = 0.5;
static const double uneven_chance = 0.03;
static const double lowest_base_ratio = 1.0 / 64;

/* How one commit's rate may differ from the common one in the uneven model, in steps of the grid:
 * from 3 times higher to 8 times lower. */
static const struct {
    int steps;
    double chance;
} rate_shifts[] = {{-3, 0.1}, {-2, 0.1}, {-1, 0.15}, {0, 0.2},
                   {1, 0.15}, {2, 0.12}, {4, 0.12},  {6, 0.06}};

typedef double PerRate[RATES];

/* A point that has been run, and the likelihood of its hits and passes at each rate. */
typedef struct {
    int point;
    PerRate scaled; /* Divided by the greatest, to avoid underflow. */
    PerRate uneven; /* The same, averaged over rate_shifts. */
    PerRate log_steady;
    PerRate log_uneven;
    double log_zero_rate; /* If the point never fails. */
} TestedPoint;

/* Points with the same tested descendants. `steady`, `uneven`, `base` and `zero_base` are
 * probabilities given that the change is in this group. */
typedef struct {
    const uint64_t *tested_descendants; /* A bit for each TestedPoint. */
    double prior;
    double log_evidence; /* Of its prior times the likelihood of all runs. */
    double probability;
    PerRate steady; /* The failing side's rate, by model. Together the two sum to 1. */
    PerRate uneven;
    PerRate base; /* The other side's rate. With `zero_base` it sums to 1. */
    double zero_base;
} PointGroup;

/* Summing a value over each point's ancestors takes quadratic time where there are merges. So the
 * probability of neighbouring points is pooled into a few buckets, and each point keeps a bit set
 * of the buckets among its ancestors. */
typedef struct {
    int group;
    double weight;
} Bucket;
typedef uint64_t BucketSet[BUCKETS / 64];

struct BeliefDetail {
    const BisectGraph *graph;
    PerRate rate, log_rate, log_pass, prior;
    int base_from[RATES], base_to[RATES]; /* The base rates that go with each rate. */
    GArray *tested;
    GArray *groups;
    uint64_t *tested_descendants;
    int *group_of; /* For each point; -1 if it cannot be the change. */
    int bucket_count;
    Bucket buckets[BUCKETS];
    BucketSet *ancestor_buckets; /* For each point: those of itself and its ancestors. */
};

static void init_rate_grid(BeliefDetail *detail)
{
    for (int r = 0; r < RATES; r++) {
        detail->rate[r] = 1 / (1 + exp(r * log_odds_step - highest_log_odds));
        detail->log_rate[r] = log(detail->rate[r]);
        detail->log_pass[r] = log1p(-detail->rate[r]);
        /* Each tenfold range of rates is equally likely, with extra weight for a failure that comes
         * in every run. */
        detail->prior[r] = r ? 1 - detail->rate[r] : 10;
    }
    for (int r = 0, from = 0, to = 0; r < RATES; r++) {
        while (from < RATES && detail->rate[from] > detail->rate[r] * 0.53)
            from++;
        while (to < RATES && detail->rate[to] >= detail->rate[r] * lowest_base_ratio)
            to++;
        detail->base_from[r] = from;
        detail->base_to[r] = to;
    }
}

static int shifted_rate(int rate, size_t shift)
{
    return CLAMP(rate + rate_shifts[shift].steps, 0, RATES - 1);
}

static double greatest(const PerRate values)
{
    double top = -INFINITY;
    for (int r = 0; r < RATES; r++)
        top = MAX(top, values[r]);
    return top;
}

static double dot(const PerRate a, const PerRate b)
{
    double sum = 0;
    for (int r = 0; r < RATES; r++)
        sum += a[r] * b[r];
    return sum;
}

static void add_tested(BeliefDetail *detail, int index)
{
    const BisectPoint *point = &detail->graph->points[index];
    TestedPoint t = {.point = index, .log_zero_rate = point->hits ? -INFINITY : 0};
    for (int r = 0; r < RATES; r++)
        t.log_steady[r] = point->hits * detail->log_rate[r] + point->passes * detail->log_pass[r];
    double top = greatest(t.log_steady);
    for (int r = 0; r < RATES; r++)
        t.scaled[r] = exp(MAX(t.log_steady[r] - top, -600));
    for (int r = 0; r < RATES; r++) {
        for (size_t s = 0; s < G_N_ELEMENTS(rate_shifts); s++)
            t.uneven[r] += rate_shifts[s].chance * t.scaled[shifted_rate(r, s)];
        t.log_uneven[r] = top + log(t.uneven[r]);
    }
    g_array_append_val(detail->tested, t);
}

static TestedPoint *tested_at(const BeliefDetail *detail, unsigned index)
{
    return &g_array_index(detail->tested, TestedPoint, index);
}

static PointGroup *group_at(const BeliefDetail *detail, unsigned index)
{
    return &g_array_index(detail->groups, PointGroup, index);
}

/* Whether a tested point is on the failing side, if the change is in GROUP. */
static bool is_failing(const BeliefDetail *detail, const PointGroup *group, unsigned tested)
{
    return (group->tested_descendants[tested / 64] >> tested % 64 & 1) != detail->graph->fix;
}

static void form_groups(BeliefDetail *detail)
{
    const BisectGraph *graph = detail->graph;
    size_t words = detail->tested->len / 64 + 1;
    detail->tested_descendants = g_new0(uint64_t, words * graph->count);
    for (unsigned t = 0; t < detail->tested->len; t++)
        detail->tested_descendants[words * tested_at(detail, t)->point + t / 64] |= (uint64_t)1
                                                                                    << t % 64;

    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    int *group_of = detail->group_of = g_new(int, graph->count);
    for (int i = graph->count - 1, last = -1; i >= 0; i--) {
        const BisectPoint *point = &graph->points[i];
        const uint64_t *own = detail->tested_descendants + words * i;
        for (int p = 0; p < point->parent_count; p++)
            for (size_t w = 0; w < words; w++)
                detail->tested_descendants[words * point->parents[p] + w] |= own[w];
        group_of[i] = -1;
        if (point->prior <= 0)
            continue;
        if (last < 0 ||
            memcmp(own, group_at(detail, last)->tested_descendants, words * sizeof *own) != 0) {
            g_autoptr(GBytes) key = g_bytes_new_static(own, words * sizeof *own);
            last = GPOINTER_TO_INT(g_hash_table_lookup(known, key)) - 1;
            if (last < 0) {
                last = (int)detail->groups->len;
                g_array_append_vals(detail->groups, &(PointGroup){.tested_descendants = own}, 1);
                g_hash_table_insert(known, g_steal_pointer(&key), GINT_TO_POINTER(last + 1));
            }
        }
        group_of[i] = last;
        group_at(detail, last)->prior += point->prior;
    }
}

/* Replaces each logarithm x by exp(x - TOP). */
static void exp_relative(PerRate values, double top)
{
    for (int r = 0; r < RATES; r++)
        values[r] = values[r] - top > -300 ? exp(values[r] - top) : 0;
}

/* Sums the likelihood of all runs over the three models and over the grid of rates, supposing that
 * the change is in GROUP. */
static void compute_group_posterior(const BeliefDetail *detail, PointGroup *group)
{
    PerRate steady = {0}, uneven = {0}, base = {0};
    double zero_base = 0;
    for (unsigned i = 0; i < detail->tested->len; i++) {
        const TestedPoint *t = tested_at(detail, i);
        bool failing = is_failing(detail, group, i);
        for (int r = 0; r < RATES; r++) {
            (failing ? steady : base)[r] += t->log_steady[r];
            uneven[r] += failing ? t->log_uneven[r] : 0;
        }
        zero_base += failing ? 0 : t->log_zero_rate;
    }
    double failing_top = MAX(greatest(steady), greatest(uneven));
    double base_top = MAX(greatest(base), zero_base);
    exp_relative(steady, failing_top);
    exp_relative(uneven, failing_top);
    exp_relative(base, base_top);
    zero_base = exp(zero_base - base_top);

    double sum = G_MINDOUBLE;
    for (int r = 0; r < RATES; r++) {
        double weight = detail->prior[r] * steady[r];
        double without_base = weight * zero_base * (1 - base_rate_chance - uneven_chance);
        group->steady[r] = without_base;
        group->uneven[r] = detail->prior[r] * uneven[r] * zero_base * uneven_chance;
        group->zero_base += without_base + group->uneven[r];
        weight *= base_rate_chance / MAX(detail->base_to[r] - detail->base_from[r], 1);
        for (int b = detail->base_from[r]; weight > 0 && b < detail->base_to[r]; b++) {
            group->steady[r] += weight * base[b];
            group->base[b] += weight * base[b];
        }
        sum += group->steady[r] + group->uneven[r];
    }
    for (int r = 0; r < RATES; r++) {
        group->steady[r] /= sum;
        group->uneven[r] /= sum;
        group->base[r] /= sum;
    }
    group->zero_base /= sum;
    group->log_evidence = failing_top + base_top + log(sum) + log(group->prior);
}

static void compute_posteriors(Belief *belief)
{
    BeliefDetail *detail = belief->detail;
    double top = -INFINITY;
    double sum = 0;
    for (unsigned g = 0; g < detail->groups->len; g++) {
        compute_group_posterior(detail, group_at(detail, g));
        top = MAX(top, group_at(detail, g)->log_evidence);
    }
    for (unsigned g = 0; g < detail->groups->len; g++)
        sum += group_at(detail, g)->probability = exp(group_at(detail, g)->log_evidence - top);
    for (unsigned g = 0; g < detail->groups->len; g++) {
        PointGroup *group = group_at(detail, g);
        group->probability /= sum;
        belief->best_group_probability = MAX(belief->best_group_probability, group->probability);
        belief->rate += group->probability *
                        (dot(group->steady, detail->rate) + dot(group->uneven, detail->rate));
        belief->base_rate += group->probability * dot(group->base, detail->rate);
    }
}

/* The best point gets a bucket to itself. The rest share the other buckets evenly, so they stay
 * finely divided even when the best point has nearly all of the probability. */
static void fill_buckets(const Belief *belief)
{
    BeliefDetail *detail = belief->detail;
    const BisectGraph *graph = detail->graph;
    double share = (1 - belief->probability[belief->best]) / (BUCKETS - 2);
    double gathered = 0;
    detail->ancestor_buckets = g_new0(BucketSet, graph->count);
    detail->ancestor_buckets[belief->best][0] = 1;
    detail->buckets[detail->bucket_count++] =
        (Bucket){detail->group_of[belief->best], belief->probability[belief->best]};
    for (int i = 0; i < graph->count; i++) {
        for (int p = 0; p < graph->points[i].parent_count; p++)
            for (int w = 0; w < BUCKETS / 64; w++)
                detail->ancestor_buckets[i][w] |=
                    detail->ancestor_buckets[graph->points[i].parents[p]][w];
        if (i == belief->best || belief->probability[i] <= 0)
            continue;
        gathered += belief->probability[i];
        if (gathered >= share && detail->bucket_count < BUCKETS) {
            detail->ancestor_buckets[i][detail->bucket_count / 64] |= (uint64_t)1
                                                                      << detail->bucket_count % 64;
            detail->buckets[detail->bucket_count++] = (Bucket){detail->group_of[i], gathered};
            gathered = 0;
        }
    }
}

Belief *belief_new(const BisectGraph *graph)
{
    Belief *belief = g_new0(Belief, 1);
    BeliefDetail *detail = belief->detail = g_new0(BeliefDetail, 1);
    detail->graph = graph;
    detail->tested = g_array_sized_new(FALSE, FALSE, sizeof(TestedPoint), 16);
    detail->groups = g_array_sized_new(FALSE, FALSE, sizeof(PointGroup), 16);
    init_rate_grid(detail);
    for (int i = 0; i < graph->count; i++)
        if (point_runs(&graph->points[i]))
            add_tested(detail, i);
    form_groups(detail);
    compute_posteriors(belief);

    belief->probability = g_new0(double, graph->count);
    for (int i = 0; i < graph->count; i++) {
        const PointGroup *group =
            detail->group_of[i] < 0 ? NULL : group_at(detail, detail->group_of[i]);
        belief->probability[i] =
            group ? group->probability * graph->points[i].prior / group->prior : 0;
        if (belief->probability[i] > belief->probability[belief->best])
            belief->best = i;
    }
    fill_buckets(belief);
    return belief;
}

void belief_free(Belief *belief)
{
    if (!belief)
        return;
    g_array_unref(belief->detail->tested);
    g_array_unref(belief->detail->groups);
    g_free(belief->detail->tested_descendants);
    g_free(belief->detail->group_of);
    g_free(belief->detail->ancestor_buckets);
    g_free(belief->detail);
    g_free(belief->probability);
    g_free(belief);
}

double belief_entropy(const Belief *belief, int count)
{
    double bits = 0;
    for (int i = 0; i < count; i++)
        if (belief->probability[i] > 0)
            bits -= belief->probability[i] * log2(belief->probability[i]);
    return bits;
}

/* For each point, START plus the VALUES of the buckets among itself and its ancestors. */
static double *sum_ancestor_buckets(const BeliefDetail *detail, double start,
                                    const double values[BUCKETS])
{
    double *sums = g_new0(double, detail->graph->count);
    for (int i = 0; i < detail->graph->count; i++) {
        const BisectPoint *point = &detail->graph->points[i];
        int first = point->parent_count ? point->parents[0] : -1;
        sums[i] = first < 0 ? start : sums[first];
        for (int w = 0; w < BUCKETS / 64; w++) {
            uint64_t gained = detail->ancestor_buckets[i][w] &
                              ~(first < 0 ? 0 : detail->ancestor_buckets[first][w]);
            for (; gained; gained &= gained - 1)
                sums[i] += values[w * 64 + __builtin_ctzll(gained)];
        }
    }
    return sums;
}

double *belief_ancestor_probabilities(const Belief *belief)
{
    double weights[BUCKETS];
    for (int p = 0; p < BUCKETS; p++)
        weights[p] = belief->detail->buckets[p].weight;
    return sum_ancestor_buckets(belief->detail, 0, weights);
}

/* In bits, of a coin that comes up heads with this CHANCE. */
static double coin_entropy(double chance)
{
    return chance <= 0 || chance >= 1 ? 0
                                      : -chance * log2(chance) - (1 - chance) * log2(1 - chance);
}

static void chances_of_no_hit(const BeliefDetail *detail, int64_t runs, PerRate no_hit)
{
    for (int r = 0; r < RATES; r++)
        no_hit[r] = exp(MAX(runs * detail->log_pass[r], -60));
}

/* The information gained is the entropy of the outcome (a hit, or none), less its "noise": the
 * entropy that it would still have if the change were known. */
ExpectedGain belief_gain_if_rerun(const Belief *belief, int point, int64_t runs)
{
    const BeliefDetail *detail = belief->detail;
    unsigned index = 0;
    while (tested_at(detail, index)->point != point)
        index++;
    const TestedPoint *t = tested_at(detail, index);

    /* In the uneven model, the point's own runs say how its rate is likely to be shifted. */
    PerRate no_hit, no_hit_uneven = {0};
    chances_of_no_hit(detail, runs, no_hit);
    for (int r = 0; r < RATES; r++) {
        for (size_t s = 0; s < G_N_ELEMENTS(rate_shifts); s++)
            no_hit_uneven[r] +=
                rate_shifts[s].chance * t->scaled[shifted_rate(r, s)] * no_hit[shifted_rate(r, s)];
        no_hit_uneven[r] /= t->uneven[r];
    }
    double no_hit_chance = 0;
    double noise = 0;
    for (unsigned g = 0; g < detail->groups->len; g++) {
        const PointGroup *group = group_at(detail, g);
        if (group->probability < 1e-12)
            continue;
        double chance = is_failing(detail, group, index)
                            ? dot(group->steady, no_hit) + dot(group->uneven, no_hit_uneven)
                            : dot(group->base, no_hit) + group->zero_base;
        no_hit_chance += group->probability * chance;
        noise += group->probability * coin_entropy(chance);
    }
    /* A point with no hit so far stops at its first, so it may use only part of RUNS. */
    double share = detail->graph->points[point].hits || no_hit_chance > 0.999
                       ? 1
                       : (no_hit_chance - 1) / log(MAX(no_hit_chance, 1e-9));
    return (ExpectedGain){coin_entropy(no_hit_chance) - noise, MAX(runs * share, 1)};
}

enum {
    NO_HIT, /* The chance of no hit. */
    NOISE,  /* The entropy of that chance. */
    RUNS,   /* The expected number of runs. */
    MEASURES,
};

/* What an untested point would show if the change is in GROUP. SIDES[1] is for a point that
 * descends from the change, and SIDES[0] for one that does not. */
static void predict_untested(const BeliefDetail *detail, const PointGroup *group,
                             const PerRate no_hit, const PerRate runs_until_hit, int64_t runs,
                             double sides[2][MEASURES])
{
    double *failing = sides[!detail->graph->fix];
    double *other = sides[detail->graph->fix];
    failing[NO_HIT] = dot(group->steady, no_hit) + dot(group->uneven, no_hit);
    failing[RUNS] = dot(group->steady, runs_until_hit) + dot(group->uneven, runs_until_hit);
    other[NO_HIT] = dot(group->base, no_hit) + group->zero_base;
    other[RUNS] = dot(group->base, runs_until_hit) + group->zero_base * runs;
    failing[NOISE] = coin_entropy(failing[NO_HIT]);
    other[NOISE] = coin_entropy(other[NO_HIT]);
}

ExpectedGain *belief_gains_if_untested(const Belief *belief, int64_t runs)
{
    const BeliefDetail *detail = belief->detail;
    PerRate no_hit, runs_until_hit;
    chances_of_no_hit(detail, runs, no_hit);
    for (int r = 0; r < RATES; r++)
        runs_until_hit[r] = (1 - no_hit[r]) / detail->rate[r];

    double total = 0;
    for (int p = 0; p < detail->bucket_count; p++)
        total += detail->buckets[p].weight;
    double start[MEASURES] = {0}, values[MEASURES][BUCKETS], sides[2][MEASURES] = {0};
    for (int p = 0; p < detail->bucket_count; p++) {
        const Bucket *bucket = &detail->buckets[p];
        if (p == 0 || bucket->group != bucket[-1].group)
            predict_untested(detail, group_at(detail, bucket->group), no_hit, runs_until_hit, runs,
                             sides);
        for (int m = 0; m < MEASURES; m++) {
            start[m] += bucket->weight / total * sides[0][m];
            values[m][p] = bucket->weight / total * (sides[1][m] - sides[0][m]);
        }
    }
    g_autofree double *no_hit_chance = sum_ancestor_buckets(detail, start[NO_HIT], values[NO_HIT]);
    g_autofree double *noise = sum_ancestor_buckets(detail, start[NOISE], values[NOISE]);
    g_autofree double *expected_runs = sum_ancestor_buckets(detail, start[RUNS], values[RUNS]);
    ExpectedGain *gains = g_new(ExpectedGain, detail->graph->count);
    double entropy = 0;
    for (int i = 0; i < detail->graph->count; i++) {
        entropy = i && no_hit_chance[i] == no_hit_chance[i - 1] ? entropy
                                                                : coin_entropy(no_hit_chance[i]);
        gains[i] = (ExpectedGain){entropy - noise[i], expected_runs[i]};
    }
    return gains;
}
