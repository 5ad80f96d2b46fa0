/* Which architectures, configs and flavours bring a failure on. The levels of a factor are ranked,
 * and each leading set of them is compared with the rest, in cells that differ in nothing else. */
#include <math.h>

#include "base/units.h"
#include "controller/model/rates/analysis.h"

static const double least_ratio = 2;

enum {
    LONGEST_LIST = 3
};

typedef struct {
    int64_t runs;
    int64_t hits;
} Total;

typedef struct {
    const char *name;
    double observed;
    double expected;
} Level;

typedef struct {
    const RateSamples *samples;
    Factor factor;
    bool stalls;
    const Total *totals; /* For each cell. */
    guint *group;        /* For each cell, the first that differs from it only in the factor. */
    GArray *levels;      /* Level, the likeliest first. */
} Study;

static guint *group_cells(const RateSamples *samples, Factor factor)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint *group = g_new0(guint, samples->cells->len + 1);
    for (guint i = 0; i < samples->cells->len; i++) {
        const SampledCell *cell = rate_samples_cell(samples, i);
        char *key =
            g_strdup_printf("%p %p %p %d", cell->test, cell->levels[(factor + 1) % FACTOR_COUNT],
                            cell->levels[(factor + 2) % FACTOR_COUNT], cell->engine);
        guint first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key));
        group[i] = first ? first - 1 : i;
        g_hash_table_insert(firsts, key, GUINT_TO_POINTER(group[i] + 1));
    }
    return group;
}

static guint rank_of(const Study *study, guint cell)
{
    const char *name = rate_samples_cell(study->samples, cell)->levels[study->factor];
    guint rank = 0;
    while (rank < study->levels->len && g_array_index(study->levels, Level, rank).name != name)
        rank++;
    return rank;
}

/* A Stratum for each group: the first LEADING levels against the others. */
static Stratum *split_levels(const Study *study, guint leading)
{
    Stratum *strata = g_new0(Stratum, study->samples->cells->len + 1);
    for (guint i = 0; i < study->samples->cells->len; i++) {
        Stratum *stratum = &strata[study->group[i]];
        bool leads = rank_of(study, i) < leading;
        *(leads ? &stratum->runs : &stratum->other_runs) += study->totals[i].runs;
        *(leads ? &stratum->hits : &stratum->other_hits) += study->totals[i].hits;
    }
    return strata;
}

static int likelier_first(const void *first, const void *second)
{
    const Level *a = first;
    const Level *b = second;
    double gap = b->observed * a->expected - a->observed * b->expected;
    return gap > 0 ? 1 : gap < 0 ? -1 : strcmp(a->name, b->name);
}

static void rank_levels(Study *study)
{
    g_autofree Stratum *groups = split_levels(study, G_MAXUINT);
    for (guint i = 0; i < study->samples->cells->len; i++) {
        const Stratum *group = &groups[study->group[i]];
        const Total *total = &study->totals[i];
        if (!group->hits || !total->runs || total->runs == group->runs)
            continue;
        guint rank = rank_of(study, i);
        if (rank == study->levels->len) {
            Level level = {.name = rate_samples_cell(study->samples, i)->levels[study->factor]};
            g_array_append_val(study->levels, level);
        }
        Level *level = &g_array_index(study->levels, Level, rank);
        level->observed += (double)total->hits;
        level->expected += (double)total->runs * (double)group->hits / (double)group->runs;
    }
    g_array_sort(study->levels, likelier_first);
}

static const char *name_of_pair(const char *first, const char *second)
{
    Arch a;
    Arch b;
    if (!arch_parse(first, &a, NULL) || !arch_parse(second, &b, NULL))
        return NULL;
    if (arch_info(a)->bits == arch_info(b)->bits)
        return arch_info(a)->bits == 32 ? "32-bit" : "64-bit";
    bool x86 = g_str_has_prefix(first, "x86");
    return x86 != g_str_has_prefix(second, "x86") ? NULL : x86 ? "x86" : "ARM";
}

/* "on 32-bit", "under a or b": the levels ranked from FIRST up to END. */
static char *name_levels(const Study *study, guint first, guint end)
{
    static const char *const prepositions[] = {"on ", "under ", "in "};
    const Level *levels = &g_array_index(study->levels, Level, first);
    guint count = end - first;
    GString *text = g_string_new(prepositions[study->factor]);
    const char *pair = study->factor == FACTOR_ARCH && count == 2
                           ? name_of_pair(levels[0].name, levels[1].name)
                           : NULL;
    if (pair)
        g_string_append(text, pair);
    for (guint i = 0; !pair && i < count; i++)
        g_string_append_printf(text, "%s%s",
                               !i              ? ""
                               : i + 1 < count ? ", "
                                               : " or ",
                               levels[i].name);
    return g_string_free(g_string_append(text, study->factor == FACTOR_FLAVOUR ? " builds" : ""),
                         false);
}

/* Whether it has never come on any level but the first LEADING. */
static bool confined_to(const Study *study, guint leading)
{
    GHashTable *seen = study->samples->seen[study->factor];
    guint inside = 0;
    for (guint i = 0; seen && i < leading; i++)
        inside += g_hash_table_contains(seen, g_array_index(study->levels, Level, i).name);
    return seen && inside == g_hash_table_size(seen);
}

static char *describe(const Study *study, guint leading)
{
    g_autofree Stratum *strata = split_levels(study, leading);
    Comparison comparison = stats_compare(strata, study->samples->cells->len);
    guint count = study->levels->len;
    bool by_rest = leading > LONGEST_LIST && count - leading < leading;
    g_autofree char *names =
        by_rest ? name_levels(study, leading, count) : name_levels(study, 0, leading);

    g_autofree char *claim =
        confined_to(study, leading)
            ? g_strdup(by_rest ? "never" : "only")
            : g_strconcat(isinf(comparison.ratio) ? "far" : stats_ratio(comparison.ratio).text,
                          by_rest ? " less likely" : " likelier", NULL);
    Stratum sum = comparison.sum;
    if (by_rest)
        sum = (Stratum){sum.other_hits, sum.other_runs, sum.hits, sum.runs};
    return g_strdup_printf("%s %s (%s in %s runs%s, against %s in %s)", claim, names,
                           units_count(sum.hits).text, units_count(sum.runs).text,
                           study->stalls ? " with stalls" : "", units_count(sum.other_hits).text,
                           units_count(sum.other_runs).text);
}

/* How many levels lead the best-supported claim; 0 if none stands. */
static guint best_split(const Study *study, double bar)
{
    guint count = study->levels->len;
    guint cells = study->samples->cells->len;
    guint best = 0;
    double least = 0;
    for (guint leading = 1; leading < count; leading++) {
        g_autofree Stratum *strata = split_levels(study, leading);
        if (stats_compare(strata, cells).ratio < least_ratio)
            continue;
        double log_chance = stats_log_chance(strata, cells);
        if (log_chance < least &&
            log_chance + stats_log_choose(count, leading) + log(count - 1) <= bar) {
            least = log_chance;
            best = leading;
        }
    }
    return best;
}

/* Only the time in which the failure existed says where it comes. */
static Total *total_cells(const RateSamples *samples, bool stalls, guint first)
{
    guint first_hit = G_MAXUINT;
    guint last_hit = 0;
    rate_samples_each(sample, samples)
    {
        if (sample->hits > 0 && sample->period >= first) {
            first_hit = MIN(first_hit, sample->period);
            last_hit = MAX(last_hit, sample->period);
        }
    }
    Total *totals = g_new0(Total, samples->cells->len + 1);
    rate_samples_each(sample, samples)
    {
        if (sample->stalls == stalls && sample->period >= first_hit && sample->period <= last_hit) {
            totals[sample->cell].runs += sample->runs;
            totals[sample->cell].hits += sample->hits;
        }
    }
    return totals;
}

void analysis_factors(const RateSamples *samples, guint first, double bar, GPtrArray *texts)
{
    g_autofree Total *plain = total_cells(samples, false, first);
    g_autofree Total *stalled = total_cells(samples, true, first);
    for (Factor factor = 0; factor < FACTOR_COUNT; factor++) {
        g_autofree guint *group = group_cells(samples, factor);
        guint leading = 0;
        for (int stalls = 0; stalls <= 1 && !leading; stalls++) {
            g_autoptr(GArray) levels = g_array_new(false, false, sizeof(Level));
            Study study = {samples, factor, stalls, stalls ? stalled : plain, group, levels};
            rank_levels(&study);
            if ((leading = best_split(&study, bar)))
                g_ptr_array_add(texts, describe(&study, leading));
        }
    }
}
