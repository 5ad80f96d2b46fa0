#include "triage/core/symbols.h"

#include "base/error.h"
#include "base/process.h"
#include "images/arch.h"
#include "tests/support/support.h"

static char *compile(Arch arch, const char *source, const char *options)
{
    g_autofree char *folder = support_folder();
    g_autofree char *sources = support_source("tests/programs/cores");
    g_free(support_shell(folder, "%s-g++ -x %s -O2 -g '%s/%s' %s -o module",
                         arch_info(arch)->triple, g_str_has_suffix(source, ".c") ? "c" : "c++",
                         sources, source, options));
    return g_build_filename(folder, "module", NULL);
}

static SymbolsRange first_range(const GPtrArray *found, guint index)
{
    const GArray *ranges = found->pdata[index];
    g_assert_cmpuint(ranges->len, >, 0);
    return g_array_index(ranges, SymbolsRange, 0);
}

static void check_round_trip(const SymbolsModule *module)
{
    g_autoptr(GPtrArray) found = symbols_locate(
        module,
        STRINGS("private_fault", "store_inlined", "cores/library.c:6", "library.c:11", "rary.c:6",
                "library.c:1000", "absent", "library.c:7"),
        NULL, NULL);
    SymbolsRange outer = first_range(found, 0);
    for (guint i = 1; i < 4; i++)
        g_assert_true(first_range(found, i).start >= outer.start &&
                      first_range(found, i).end <= outer.end);
    for (guint i = 4; i < 7; i++)
        g_assert_cmpuint(((GArray *)found->pdata[i])->len, ==, 0);
    /* That line is only a brace, which an inlined function has no code for. */
    g_assert_cmpuint(first_range(found, 7).start, ==, first_range(found, 2).start);

    uint64_t places[] = {first_range(found, 2).start, 1U << 30};
    g_autoptr(GPtrArray) described = symbols_describe(module, places, 2, NULL, NULL);
    const SymbolsPlace *place = described->pdata[0];
    Frame **frames = (Frame **)place->frames->pdata;
    g_assert_cmpstr(place->symbol, ==, "private_fault");
    g_assert_cmpuint(place->symbol_offset, ==, places[0] - outer.start);
    g_assert_cmpuint(place->frames->len, ==, 2);
    g_assert_cmpstr(frames[0]->function, ==, "store_inlined");
    g_assert_cmpint(frames[0]->line, ==, 6);
    g_assert_cmpint(frames[1]->line, ==, 11);
    g_assert_null(((SymbolsPlace *)described->pdata[1])->symbol);
}

static void test_both_ways(void)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_autofree char *path =
            compile(arch, "library.c", "-shared -fPIC -Wl,-Ttext-segment=0x400000");
        check_round_trip(&(SymbolsModule){path, NULL, SYMBOLS_FILE_OFFSETS});
        check_round_trip(&(SymbolsModule){path, NULL, SYMBOLS_ADDRESSES});
    }
}

static void test_kinds_of_dwarf(void)
{
    static const char *const kinds[] = {"-gdwarf-4 -gno-statement-frontiers", "-gsplit-dwarf",
                                        "-gz", "-flto"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_test_message("%s", kinds[i]);
        g_autofree char *options = g_strconcat("-shared -fPIC ", kinds[i], NULL);
        g_autofree char *path = compile(ARCH_X86_64, "library.c", options);
        check_round_trip(&(SymbolsModule){path, NULL, SYMBOLS_ADDRESSES});
    }
}

static void test_cpp_names(void)
{
    g_autofree char *path = compile(ARCH_AARCH64, "throw.cpp", "-fno-ipa-sra");
    g_autoptr(GPtrArray) found = symbols_locate(
        &(SymbolsModule){path, NULL, SYMBOLS_ADDRESSES},
        STRINGS("_ZN2vm4HeapIiE2atEi", "vm::Heap<int>::at(int)", "Heap<int>::at", "at", "check"),
        NULL, NULL);
    for (guint i = 1; i < 4; i++)
        g_assert_cmpuint(first_range(found, i).start, ==, first_range(found, 0).start);
    g_assert_cmpuint(first_range(found, 4).end, <=, first_range(found, 0).end);
}

static void test_not_a_module(void)
{
    g_autofree char *path = support_source("meson.build");
    g_autoptr(GError) error = NULL;
    g_assert_null(symbols_locate(&(SymbolsModule){.path = path}, STRINGS("main"), NULL, &error));
    g_assert_error(error, FARM_ERROR, ERROR_USAGE);
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/symbols/both-ways", test_both_ways);
    g_test_add_func("/symbols/kinds-of-dwarf", test_kinds_of_dwarf);
    g_test_add_func("/symbols/cpp-names", test_cpp_names);
    g_test_add_func("/symbols/not-a-module", test_not_a_module);
    return g_test_run();
}
