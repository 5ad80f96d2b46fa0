#include "workers/processes/death_tests.h"

#include "base/list.h"

/* Less than all, so that one odd run does not turn a death test into a failure of every other. */
static const double least_share = 0.9;

struct DeathTests {
    unsigned passes;
    uint64_t last_seed;
    GHashTable *counts; /* From a signature to the number of passes that had it. */

    /* Of the last run whose crashes were all death tests. */
    char *usual_kinds;
    GPtrArray *usual_signatures;
};

DeathTests *death_tests_new(void)
{
    DeathTests *tests = g_new0(DeathTests, 1);
    tests->counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return tests;
}

void death_tests_free(DeathTests *tests)
{
    g_hash_table_unref(tests->counts);
    g_free(tests->usual_kinds);
    g_clear_pointer(&tests->usual_signatures, g_ptr_array_unref);
    g_free(tests);
}

static unsigned count_of(const DeathTests *tests, const char *signature)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(tests->counts, signature));
}

static bool is_death_test(const DeathTests *tests, const char *signature, const DeathTestRun *run)
{
    return tests->passes == 0 ? run->passed
                              : count_of(tests, signature) >= least_share * tests->passes;
}

static bool are_death_tests(const DeathTests *tests, const GPtrArray *signatures,
                            const DeathTestRun *run)
{
    each_in (const char, signature, signatures)
        if (!is_death_test(tests, signature, run))
            return false;
    return true;
}

/* Repeats of one seed count once, since the seed may be what causes the crash. */
static void count_run(DeathTests *tests, const GPtrArray *signatures, const DeathTestRun *run)
{
    if (!run->passed || !run->plain || (tests->passes > 0 && run->seed == tests->last_seed))
        return;
    tests->passes++;
    tests->last_seed = run->seed;
    g_autoptr(GHashTable) counted = g_hash_table_new(g_str_hash, g_str_equal);
    each_in (char, signature, signatures)
        if (g_hash_table_add(counted, signature))
            g_hash_table_insert(tests->counts, g_strdup(signature),
                                GUINT_TO_POINTER(count_of(tests, signature) + 1));
}

static int compare_kinds(const void *a, const void *b)
{
    return strcmp((*(Crash *const *)a)->kind, (*(Crash *const *)b)->kind);
}

/* Sorts CRASHES. */
static char *list_kinds(GPtrArray *crashes)
{
    g_ptr_array_sort(crashes, compare_kinds);
    GString *kinds = g_string_new(NULL);
    each_in (const Crash, crash, crashes)
        g_string_append_printf(kinds, "%s\n", crash->kind);
    return g_string_free(kinds, FALSE);
}

/* Which child's core is left may depend on their order, so then all crashes count as one. */
static char *signature_of(const Crash *crash, const DeathTestRun *run)
{
    return crash->stands_for_all ? g_strdup("any") : run->signature(crash, run->data);
}

void death_tests_mark(DeathTests *tests, GPtrArray *crashes, const DeathTestRun *run)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    each_in (Crash, crash, crashes)
        if (crash->in_child && !crash->expected)
            g_ptr_array_add(children, crash);
    g_autofree char *kinds = list_kinds(children);

    bool as_usual = g_strcmp0(kinds, tests->usual_kinds) == 0 &&
                    are_death_tests(tests, tests->usual_signatures, run);
    g_autoptr(GPtrArray) signatures =
        as_usual ? g_ptr_array_ref(tests->usual_signatures) : list_new(g_free);
    for (guint i = 0; !as_usual && i < children->len; i++)
        g_ptr_array_add(signatures, signature_of(children->pdata[i], run));
    count_run(tests, signatures, run);

    for (guint i = 0; i < children->len; i++)
        ((Crash *)children->pdata[i])->expected =
            as_usual || is_death_test(tests, signatures->pdata[i], run);
    if (as_usual || !run->passed || !are_death_tests(tests, signatures, run))
        return;
    g_free(tests->usual_kinds);
    g_clear_pointer(&tests->usual_signatures, g_ptr_array_unref);
    tests->usual_kinds = g_steal_pointer(&kinds);
    tests->usual_signatures = g_steal_pointer(&signatures);
}
