/* Weak memory ordering shows what each architecture allows, and nothing else. These are seeded
 * litmus tests whose verdicts follow from their shapes; bench/litmus.sh asks herd7 about many more.
 */
#include <stdio.h>
#include <string.h>

#include "tests/support/litmus.h"
#include "tests/support/support.h"
#include "workers/stalls/format.h"

typedef struct {
    const char *name;
    Arch arch;
    int tests;
    const char *weak_families; /* Those of which some outcome must be reached. */
} Machine;

typedef struct {
    int allowed;
    int reached;
} Row;

/* Gives the judge's table. It fails on a forbidden outcome. */
static char *judge(const Machine *machine, uint64_t flags)
{
    g_autofree char *folder = support_folder();
    g_autofree char *script = support_source("tests/litmus/litmus.py");

    g_free(support_shell(folder,
                         "python3 -B '%s' generate %s . 1 %d && python3 -B '%s' prepare %s .",
                         script, machine->name, machine->tests, script, machine->name));
    litmus_run(machine->arch, folder, 1, flags);
    return support_shell(
        folder,
        "python3 -B '%s' judge %s . >table || cat table >&2; ! grep FORBIDDEN table && cat table",
        script, machine->name);
}

static Row row_of(const char *table, const char *family)
{
    g_autofree char *start = g_strdup_printf("\n%s ", family);
    const char *line = strstr(table, start);
    char *end = NULL;

    g_assert_nonnull(line);
    g_assert_cmpint(g_ascii_strtoll(line + strlen(start), &end, 10), >, 0);
    Row row = {.allowed = (int)g_ascii_strtoll(end, &end, 10)};
    row.reached = (int)g_ascii_strtoll(end, NULL, 10);
    return row;
}

static void test_only_allowed_outcomes(const void *data)
{
    const Machine *machine = data;
    g_autofree char *table = judge(machine, 0);
    g_autofree char *all_ran =
        g_strdup_printf("%d of %d tests ran", machine->tests, machine->tests);
    g_auto(GStrv) families = g_strsplit(machine->weak_families, " ", 0);

    g_assert_true(g_str_has_suffix(table, all_ran));
    for (char **family = families; *family; family++)
        g_assert_cmpint(row_of(table, *family).reached, >, 0);
    g_assert_cmpint(2 * row_of(table, "all").reached, >, row_of(table, "all").allowed);
}

static void test_in_order_reorders_nothing(void)
{
    g_autofree char *table = judge(&(Machine){"aarch64", ARCH_AARCH64, 30, NULL}, PLAN_IN_ORDER);

    g_assert_cmpint(row_of(table, "all").allowed, >, 0);
    g_assert_cmpint(row_of(table, "all").reached, ==, 0);
}

int main(int argc, char **argv)
{
    static const Machine machines[] = {
        {"aarch64", ARCH_AARCH64, 240, "MP SB S R 2+2W WRC IRIW"},
        {"arm", ARCH_ARM32, 100, "MP SB"},
        {"thumb", ARCH_ARM32, 100, "MP SB"},
        {"x86-64", ARCH_X86_64, 50, "SB"},
        {"x86-32", ARCH_X86_32, 50, "SB"},
    };

    support_init(&argc, &argv);
    for (const Machine *machine = machines; machine < machines + G_N_ELEMENTS(machines);
         machine++) {
        g_autofree char *path = g_strconcat("/litmus/", machine->name, NULL);
        g_test_add_data_func(path, machine, test_only_allowed_outcomes);
    }
    g_test_add_func("/litmus/in-order", test_in_order_reorders_nothing);
    return g_test_run();
}
