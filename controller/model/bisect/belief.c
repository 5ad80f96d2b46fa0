#include "controller/model/bisect/belief.h"

#include <math.h>

enum {
    RATES = 64, /* Evenly spaced in log-odds, from 0.999 down to about 1 in 4 million. */
    PARTICLES = 256,
};
static const double top_log_odds = 7;
static const double rate_step = 0.35;

/* The alternatives' prior chances, and how far below the rate a base rate may lie. A base rate gets
 * even odds: with less, two stray hits on an innocent commit would pass for proof. */
static const double base_rate_chance = 0.5;
static const double uneven_chance = 0.03;
static const double deepest_base_rate = 1.0 / 64;

/* How an uneven rate strays, in steps of the grid: from 3 times higher to 8 times lower. */
static const struct {
    int steps;
    double chance;
} strays[] = {{-3, 0.1}, {-2, 0.1}, {-1, 0.15}, {0, 0.2},
              {1, 0.15}, {2, 0.12}, {4, 0.12},  {6, 0.06}};

typedef double PerRate[RATES];

/* A point that has runs, and the likelihood of its outcomes at each rate. */
typedef struct {
    int point;
    PerRate scaled; /* At most 1. */
    PerRate uneven; /* The same, averaged over the strays. */
    PerRate log_steady;
    PerRate log_uneven;
    double log_never;
} Tested;

/* Points with the same tested descendants. The arrays and `never` are posteriors within it. */
typedef struct {
    const uint64_t *reaches; /* A bit for each Tested. */
    double prior;
    double log_evidence;
    double mass;
    PerRate steady; /* With `uneven`, the failing side's rate. */
    PerRate uneven;
    PerRate base; /* With `never`, the other side's. */
    double never;
} Group;

/* Summing over each point's ancestors takes quadratic time where there are merges. So neighbouring
 * points' probability is gathered into a few particles, which a point inherits as a bit set. */
typedef struct {
    int group;
    double weight;
} Particle;
typedef uint64_t ParticleSet[PARTICLES / 64];

struct BeliefDetail {
    const BisectGraph *graph;
    PerRate rate, log_rate, log_miss, prior;
    int base_from[RATES], base_to[RATES]; /* The base rates that go with each rate. */
    GArray *tested;
    GArray *groups;
    uint64_t *reaches;
    int *group_of; /* For each point; -1 if it cannot be the change. */
    int particle_count;
    Particle particles[PARTICLES];
    ParticleSet *inherited; /* For each point: those of itself and its ancestors. */
};

static void lay_grid(BeliefDetail *d)
{
    for (int r = 0; r < RATES; r++) {
        d->rate[r] = 1 / (1 + exp(r * rate_step - top_log_odds));
        d->log_rate[r] = log(d->rate[r]);
        d->log_miss[r] = log1p(-d->rate[r]);
        /* Level in the logarithm of the rate, with extra for a failure that is certain. */
        d->prior[r] = r ? 1 - d->rate[r] : 10;
    }
    for (int r = 0, from = 0, to = 0; r < RATES; r++) {
        while (from < RATES && d->rate[from] > d->rate[r] * 0.53)
            from++;
        while (to < RATES && d->rate[to] >= d->rate[r] * deepest_base_rate)
            to++;
        d->base_from[r] = from;
        d->base_to[r] = to;
    }
}

static int strayed(int rate, size_t stray)
{
    return CLAMP(rate + strays[stray].steps, 0, RATES - 1);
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

static void add_tested(BeliefDetail *d, int index)
{
    const Point *point = &d->graph->points[index];
    Tested t = {.point = index, .log_never = point->hits ? -INFINITY : 0};
    for (int r = 0; r < RATES; r++)
        t.log_steady[r] = point->hits * d->log_rate[r] + point->passes * d->log_miss[r];
    double top = greatest(t.log_steady);
    for (int r = 0; r < RATES; r++)
        t.scaled[r] = exp(MAX(t.log_steady[r] - top, -600));
    for (int r = 0; r < RATES; r++) {
        for (size_t s = 0; s < G_N_ELEMENTS(strays); s++)
            t.uneven[r] += strays[s].chance * t.scaled[strayed(r, s)];
        t.log_uneven[r] = top + log(t.uneven[r]);
    }
    g_array_append_val(d->tested, t);
}

static Tested *tested_at(const BeliefDetail *d, unsigned index)
{
    return &g_array_index(d->tested, Tested, index);
}

static Group *group_at(const BeliefDetail *d, unsigned index)
{
    return &g_array_index(d->groups, Group, index);
}

static bool is_failing(const BeliefDetail *d, const Group *group, unsigned tested)
{
    return (group->reaches[tested / 64] >> tested % 64 & 1) != d->graph->fix;
}

static void form_groups(BeliefDetail *d)
{
    const BisectGraph *graph = d->graph;
    size_t words = d->tested->len / 64 + 1;
    d->reaches = g_new0(uint64_t, words * graph->count);
    for (unsigned t = 0; t < d->tested->len; t++)
        d->reaches[words * tested_at(d, t)->point + t / 64] |= (uint64_t)1 << t % 64;

    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    int *group_of = d->group_of = g_new(int, graph->count);
    for (int i = graph->count - 1, last = -1; i >= 0; i--) {
        const Point *point = &graph->points[i];
        const uint64_t *own = d->reaches + words * i;
        for (int p = 0; p < point->parent_count; p++)
            for (size_t w = 0; w < words; w++)
                d->reaches[words * point->parents[p] + w] |= own[w];
        group_of[i] = -1;
        if (point->prior <= 0)
            continue;
        if (last < 0 || memcmp(own, group_at(d, last)->reaches, words * sizeof *own) != 0) {
            g_autoptr(GBytes) key = g_bytes_new_static(own, words * sizeof *own);
            last = GPOINTER_TO_INT(g_hash_table_lookup(known, key)) - 1;
            if (last < 0) {
                last = (int)d->groups->len;
                g_array_append_vals(d->groups, &(Group){.reaches = own}, 1);
                g_hash_table_insert(known, g_steal_pointer(&key), GINT_TO_POINTER(last + 1));
            }
        }
        group_of[i] = last;
        group_at(d, last)->prior += point->prior;
    }
}

/* Turns logarithms into values, divided by e to the power TOP. */
static void unlog(PerRate values, double top)
{
    for (int r = 0; r < RATES; r++)
        values[r] = values[r] - top > -300 ? exp(values[r] - top) : 0;
}

static void weigh_group(const BeliefDetail *d, Group *group)
{
    PerRate steady = {0}, uneven = {0}, base = {0};
    double never = 0;
    for (unsigned i = 0; i < d->tested->len; i++) {
        const Tested *t = tested_at(d, i);
        bool failing = is_failing(d, group, i);
        for (int r = 0; r < RATES; r++) {
            (failing ? steady : base)[r] += t->log_steady[r];
            uneven[r] += failing ? t->log_uneven[r] : 0;
        }
        never += failing ? 0 : t->log_never;
    }
    double failing_top = MAX(greatest(steady), greatest(uneven));
    double base_top = MAX(greatest(base), never);
    unlog(steady, failing_top);
    unlog(uneven, failing_top);
    unlog(base, base_top);
    never = exp(never - base_top);

    double sum = G_MINDOUBLE;
    for (int r = 0; r < RATES; r++) {
        double weight = d->prior[r] * steady[r];
        double alone = weight * never * (1 - base_rate_chance - uneven_chance);
        group->steady[r] = alone;
        group->uneven[r] = d->prior[r] * uneven[r] * never * uneven_chance;
        group->never += alone + group->uneven[r];
        weight *= base_rate_chance / MAX(d->base_to[r] - d->base_from[r], 1);
        for (int b = d->base_from[r]; weight > 0 && b < d->base_to[r]; b++) {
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
    group->never /= sum;
    group->log_evidence = failing_top + base_top + log(sum) + log(group->prior);
}

static void weigh_groups(Belief *belief)
{
    BeliefDetail *d = belief->detail;
    double top = -INFINITY;
    double sum = 0;
    for (unsigned g = 0; g < d->groups->len; g++) {
        weigh_group(d, group_at(d, g));
        top = MAX(top, group_at(d, g)->log_evidence);
    }
    for (unsigned g = 0; g < d->groups->len; g++)
        sum += group_at(d, g)->mass = exp(group_at(d, g)->log_evidence - top);
    for (unsigned g = 0; g < d->groups->len; g++) {
        Group *group = group_at(d, g);
        group->mass /= sum;
        belief->settled = MAX(belief->settled, group->mass);
        belief->rate += group->mass * (dot(group->steady, d->rate) + dot(group->uneven, d->rate));
        belief->base_rate += group->mass * dot(group->base, d->rate);
    }
}

/* The best point keeps its own, so that what little is left elsewhere is still finely divided. */
static void gather_particles(const Belief *belief)
{
    BeliefDetail *d = belief->detail;
    const BisectGraph *graph = d->graph;
    double share = (1 - belief->probability[belief->best]) / (PARTICLES - 2);
    double gathered = 0;
    d->inherited = g_new0(ParticleSet, graph->count);
    d->inherited[belief->best][0] = 1;
    d->particles[d->particle_count++] =
        (Particle){d->group_of[belief->best], belief->probability[belief->best]};
    for (int i = 0; i < graph->count; i++) {
        for (int p = 0; p < graph->points[i].parent_count; p++)
            for (int w = 0; w < PARTICLES / 64; w++)
                d->inherited[i][w] |= d->inherited[graph->points[i].parents[p]][w];
        if (i == belief->best || belief->probability[i] <= 0)
            continue;
        gathered += belief->probability[i];
        if (gathered >= share && d->particle_count < PARTICLES) {
            d->inherited[i][d->particle_count / 64] |= (uint64_t)1 << d->particle_count % 64;
            d->particles[d->particle_count++] = (Particle){d->group_of[i], gathered};
            gathered = 0;
        }
    }
}

Belief *belief_new(const BisectGraph *graph)
{
    Belief *belief = g_new0(Belief, 1);
    BeliefDetail *d = belief->detail = g_new0(BeliefDetail, 1);
    d->graph = graph;
    d->tested = g_array_sized_new(FALSE, FALSE, sizeof(Tested), 16);
    d->groups = g_array_sized_new(FALSE, FALSE, sizeof(Group), 16);
    lay_grid(d);
    for (int i = 0; i < graph->count; i++)
        if (point_runs(&graph->points[i]))
            add_tested(d, i);
    form_groups(d);
    weigh_groups(belief);

    belief->probability = g_new0(double, graph->count);
    for (int i = 0; i < graph->count; i++) {
        const Group *group = d->group_of[i] < 0 ? NULL : group_at(d, d->group_of[i]);
        belief->probability[i] = group ? group->mass * graph->points[i].prior / group->prior : 0;
        if (belief->probability[i] > belief->probability[belief->best])
            belief->best = i;
    }
    gather_particles(belief);
    return belief;
}

void belief_free(Belief *belief)
{
    if (!belief)
        return;
    g_array_unref(belief->detail->tested);
    g_array_unref(belief->detail->groups);
    g_free(belief->detail->reaches);
    g_free(belief->detail->group_of);
    g_free(belief->detail->inherited);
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

/* For each point, START plus the VALUES of the particles that it inherits. */
static double *sum_inherited(const BeliefDetail *d, double start, const double values[PARTICLES])
{
    double *sums = g_new0(double, d->graph->count);
    for (int i = 0; i < d->graph->count; i++) {
        const Point *point = &d->graph->points[i];
        int first = point->parent_count ? point->parents[0] : -1;
        sums[i] = first < 0 ? start : sums[first];
        for (int w = 0; w < PARTICLES / 64; w++) {
            uint64_t gained = d->inherited[i][w] & ~(first < 0 ? 0 : d->inherited[first][w]);
            for (; gained; gained &= gained - 1)
                sums[i] += values[w * 64 + __builtin_ctzll(gained)];
        }
    }
    return sums;
}

double *belief_shares(const Belief *belief)
{
    double weights[PARTICLES];
    for (int p = 0; p < PARTICLES; p++)
        weights[p] = belief->detail->particles[p].weight;
    return sum_inherited(belief->detail, 0, weights);
}

/* The entropy of a coin. */
static double surprise(double chance)
{
    return chance <= 0 || chance >= 1 ? 0
                                      : -chance * log2(chance) - (1 - chance) * log2(1 - chance);
}

static void chances_of_no_hit(const BeliefDetail *d, int64_t runs, PerRate clean)
{
    for (int r = 0; r < RATES; r++)
        clean[r] = exp(MAX(runs * d->log_miss[r], -60));
}

Yield belief_yield_again(const Belief *belief, int point, int64_t runs)
{
    const BeliefDetail *d = belief->detail;
    unsigned index = 0;
    while (tested_at(d, index)->point != point)
        index++;
    const Tested *t = tested_at(d, index);

    /* If rates are uneven, the point's own outcomes tell which way it strays. */
    PerRate clean, clean_uneven = {0};
    chances_of_no_hit(d, runs, clean);
    for (int r = 0; r < RATES; r++) {
        for (size_t s = 0; s < G_N_ELEMENTS(strays); s++)
            clean_uneven[r] += strays[s].chance * t->scaled[strayed(r, s)] * clean[strayed(r, s)];
        clean_uneven[r] /= t->uneven[r];
    }
    double overall = 0;
    double noise = 0;
    for (unsigned g = 0; g < d->groups->len; g++) {
        const Group *group = group_at(d, g);
        if (group->mass < 1e-12)
            continue;
        double chance = is_failing(d, group, index)
                            ? dot(group->steady, clean) + dot(group->uneven, clean_uneven)
                            : dot(group->base, clean) + group->never;
        overall += group->mass * chance;
        noise += group->mass * surprise(chance);
    }
    /* A point that has not yet been hit stops at its first. */
    double share = d->graph->points[point].hits || overall > 0.999
                       ? 1
                       : (overall - 1) / log(MAX(overall, 1e-9));
    return (Yield){surprise(overall) - noise, MAX(runs * share, 1)};
}

enum {
    CLEAN, /* The chance of no hit. */
    NOISE, /* Its entropy. */
    RUNS,
    MEASURES,
};

/* What an untried point would show if the change is in GROUP: on the side that does not descend
 * from it, and on the side that does. */
static void foresee(const BeliefDetail *d, const Group *group, const PerRate clean,
                    const PerRate until_hit, int64_t runs, double sides[2][MEASURES])
{
    double *failing = sides[!d->graph->fix];
    double *other = sides[d->graph->fix];
    failing[CLEAN] = dot(group->steady, clean) + dot(group->uneven, clean);
    failing[RUNS] = dot(group->steady, until_hit) + dot(group->uneven, until_hit);
    other[CLEAN] = dot(group->base, clean) + group->never;
    other[RUNS] = dot(group->base, until_hit) + group->never * runs;
    failing[NOISE] = surprise(failing[CLEAN]);
    other[NOISE] = surprise(other[CLEAN]);
}

Yield *belief_yields_anew(const Belief *belief, int64_t runs)
{
    const BeliefDetail *d = belief->detail;
    PerRate clean, until_hit;
    chances_of_no_hit(d, runs, clean);
    for (int r = 0; r < RATES; r++)
        until_hit[r] = (1 - clean[r]) / d->rate[r];

    double total = 0;
    for (int p = 0; p < d->particle_count; p++)
        total += d->particles[p].weight;
    double start[MEASURES] = {0}, values[MEASURES][PARTICLES], sides[2][MEASURES] = {0};
    for (int p = 0; p < d->particle_count; p++) {
        const Particle *particle = &d->particles[p];
        if (p == 0 || particle->group != particle[-1].group)
            foresee(d, group_at(d, particle->group), clean, until_hit, runs, sides);
        for (int m = 0; m < MEASURES; m++) {
            start[m] += particle->weight / total * sides[0][m];
            values[m][p] = particle->weight / total * (sides[1][m] - sides[0][m]);
        }
    }
    g_autofree double *overall = sum_inherited(d, start[CLEAN], values[CLEAN]);
    g_autofree double *noise = sum_inherited(d, start[NOISE], values[NOISE]);
    g_autofree double *lengths = sum_inherited(d, start[RUNS], values[RUNS]);
    Yield *yields = g_new(Yield, d->graph->count);
    double entropy = 0;
    for (int i = 0; i < d->graph->count; i++) {
        entropy = i && overall[i] == overall[i - 1] ? entropy : surprise(overall[i]);
        yields[i] = (Yield){entropy - noise[i], lengths[i]};
    }
    return yields;
}
