/* Finds which architectures, configs or flavours make a failure likelier. Each of those three is a
 * factor, and its values are its levels. The levels are ranked by failure rate. Then the top one,
 * the top two and so on are compared with the rest, in cells that differ in nothing else. */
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
} CellTotal;

typedef struct {
    const char *name;
    double observed;
    double expected;
} Level;

typedef struct {
    const RateSamples *samples;
    Factor factor;
    bool stalls;
    const CellTotal *totals; /* For each cell. */
    guint *group;            /* For each cell, the first that differs from it only in the factor. */
    GArray *levels;          /* Level, the likeliest first. */
} FactorTest;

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

static guint rank_of(const FactorTest *test, guint cell)
{
    const char *name = rate_samples_cell(test->samples, cell)->levels[test->factor];
    guint rank = 0;
    while (rank < test->levels->len && g_array_index(test->levels, Level, rank).name != name)
        rank++;
    return rank;
}

/* A table for each group: the first LEADING levels against the others. */
static ContingencyTable *split_levels(const FactorTest *test, guint leading)
{
    ContingencyTable *tables = g_new0(ContingencyTable, test->samples->cells->len + 1);
    for (guint i = 0; i < test->samples->cells->len; i++) {
        ContingencyTable *table = &tables[test->group[i]];
        bool leads = rank_of(test, i) < leading;
        *(leads ? &table->runs : &table->other_runs) += test->totals[i].runs;
        *(leads ? &table->hits : &table->other_hits) += test->totals[i].hits;
    }
    return tables;
}

static int likelier_first(const void *first, const void *second)
{
    const Level *a = first;
    const Level *b = second;
    double gap = b->observed * a->expected - a->observed * b->expected;
    return gap > 0 ? 1 : gap < 0 ? -1 : strcmp(a->name, b->name);
}

static void rank_levels(FactorTest *test)
{
    g_autofree ContingencyTable *groups = split_levels(test, G_MAXUINT);
    for (guint i = 0; i < test->samples->cells->len; i++) {
        const ContingencyTable *group = &groups[test->group[i]];
        const CellTotal *total = &test->totals[i];
        if (!group->hits || !total->runs || total->runs == group->runs)
            continue;
        guint rank = rank_of(test, i);
        if (rank == test->levels->len) {
            Level level = {.name = rate_samples_cell(test->samples, i)->levels[test->factor]};
            g_array_append_val(test->levels, level);
        }
        Level *level = &g_array_index(test->levels, Level, rank);
        level->observed += (double)total->hits;
        level->expected += (double)total->runs * (double)group->hits / (double)group->runs;
    }
    g_array_sort(test->levels, likelier_first);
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
static char *name_levels(const FactorTest *test, guint first, guint end)
{
    static const char *const prepositions[] = {"on ", "under ", "in "};
    const Level *levels = &g_array_index(test->levels, Level, first);
    guint count = end - first;
    GString *text = g_string_new(prepositions[test->factor]);
    const char *pair = test->factor == FACTOR_ARCH && count == 2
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
    return g_string_free(g_string_append(text, test->factor == FACTOR_FLAVOUR ? " builds" : ""),
                         false);
}

/* Whether it has never failed on any level but the first LEADING. */
static bool only_fails_on(const FactorTest *test, guint leading)
{
    GHashTable *seen = test->samples->seen[test->factor];
    guint inside = 0;
    for (guint i = 0; seen && i < leading; i++)
        inside += g_hash_table_contains(seen, g_array_index(test->levels, Level, i).name);
    return seen && inside == g_hash_table_size(seen);
}

static char *describe_split(const FactorTest *test, guint leading)
{
    g_autofree ContingencyTable *tables = split_levels(test, leading);
    Comparison comparison = stats_compare(tables, test->samples->cells->len);
    guint count = test->levels->len;
    bool name_the_rest = leading > LONGEST_LIST && count - leading < leading;
    g_autofree char *names =
        name_the_rest ? name_levels(test, leading, count) : name_levels(test, 0, leading);

    g_autofree char *claim =
        only_fails_on(test, leading)
            ? g_strdup(name_the_rest ? "never" : "only")
            : g_strconcat(isinf(comparison.ratio) ? "far" : stats_ratio(comparison.ratio).text,
                          name_the_rest ? " less likely" : " likelier", NULL);
    ContingencyTable sum = comparison.sum;
    if (name_the_rest)
        sum = (ContingencyTable){sum.other_hits, sum.other_runs, sum.hits, sum.runs};
    return g_strdup_printf("%s %s (%s in %s runs%s, against %s in %s)", claim, names,
                           units_count(sum.hits).text, units_count(sum.runs).text,
                           test->stalls ? " with stalls" : "", units_count(sum.other_hits).text,
                           units_count(sum.other_runs).text);
}

/* How many of the top levels differ most significantly from the rest; 0 if none do. */
static guint best_split(const FactorTest *test, double log_alpha)
{
    guint count = test->levels->len;
    guint cells = test->samples->cells->len;
    guint best = 0;
    double least = 0;
    for (guint leading = 1; leading < count; leading++) {
        g_autofree ContingencyTable *tables = split_levels(test, leading);
        if (stats_compare(tables, cells).ratio < least_ratio)
            continue;
        double log_chance = stats_log_chance(tables, cells);
        if (log_chance < least &&
            log_chance + stats_log_choose(count, leading) + log(count - 1) <= log_alpha) {
            least = log_chance;
            best = leading;
        }
    }
    return best;
}

/* Counts only from the first hit to the last, since the bug may not have existed outside that time.
 */
static CellTotal *total_cells(const RateSamples *samples, bool stalls, guint first)
{
    guint first_hit = G_MAXUINT;
    guint last_hit = 0;
    rate_samples_each (sample, samples) {
        if (sample->hits > 0 && sample->commit_day >= first) {
            first_hit = MIN(first_hit, sample->commit_day);
            last_hit = MAX(last_hit, sample->commit_day);
        }
    }
    CellTotal *totals = g_new0(CellTotal, samples->cells->len + 1);
    rate_samples_each (sample, samples) {
        if (sample->stalls == stalls && sample->commit_day >= first_hit &&
            sample->commit_day <= last_hit) {
            totals[sample->cell].runs += sample->runs;
            totals[sample->cell].hits += sample->hits;
        }
    }
    return totals;
}

void analysis_factors(const RateSamples *samples, guint first, double log_alpha, GPtrArray *texts)
{
    g_autofree CellTotal *plain = total_cells(samples, false, first);
    g_autofree CellTotal *stalled = total_cells(samples, true, first);
    for (Factor factor = 0; factor < FACTOR_COUNT; factor++) {
        g_autofree guint *group = group_cells(samples, factor);
        guint leading = 0;
        for (int stalls = 0; stalls <= 1 && !leading; stalls++) {
            g_autoptr(GArray) levels = g_array_new(false, false, sizeof(Level));
            FactorTest test = {samples, factor, stalls, stalls ? stalled : plain, group, levels};
            rank_levels(&test);
            if ((leading = best_split(&test, log_alpha)))
                g_ptr_array_add(texts, describe_split(&test, leading));
        }
    }
}
