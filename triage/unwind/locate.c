#include "triage/unwind/locate.h"

#include <dwarf.h>

#include "base/list.h"
#include "triage/core/symbols.h"
#include "triage/unwind/debugfile.h"
#include "triage/unwind/names.h"
#include "triage/unwind/symtab.h"

typedef struct {
    char *file;
    int line;
    GArray *ranges;
} WantedLine;

typedef struct {
    GHashTable *functions; /* From a name to its GArray of SymbolsRange. */
    GArray *lines;         /* WantedLine */
    GHashTable *origins;   /* From an inlined function's DIE to its name. */
} CodeSearch;

static void add_range(uint64_t start, uint64_t end, G_GNUC_UNUSED Dwarf_Die *die, void *ranges)
{
    SymbolsRange range = {start, end};
    if (ranges && start < end)
        g_array_append_val(ranges, range);
}

/* Adds to FOUND the ranges of each wanted name that NAME is, with or without its outer scopes. */
static void match_function(const CodeSearch *search, const char *name, GPtrArray *found)
{
    while (name) {
        GArray *ranges = g_hash_table_lookup(search->functions, name);
        if (ranges)
            g_ptr_array_add(found, ranges);
        name = strstr(name, "::");
        name = name ? name + 2 : NULL;
    }
}

static void match_line(const CodeSearch *search, const char *path, int line, GPtrArray *found)
{
    for (guint i = 0; path && i < search->lines->len; i++) {
        const WantedLine *wanted = &g_array_index(search->lines, WantedLine, i);
        if (wanted->line != line || !g_str_has_suffix(path, wanted->file))
            continue;
        size_t before = strlen(path) - strlen(wanted->file);
        if (before == 0 || path[before - 1] == '/')
            g_ptr_array_add(found, wanted->ranges);
    }
}

static bool wants_line(const CodeSearch *search, int line)
{
    for (guint i = 0; i < search->lines->len; i++)
        if (g_array_index(search->lines, WantedLine, i).line == line)
            return true;
    return false;
}

static void search_symbols(const CodeSearch *search, const GArray *symbols)
{
    for (guint i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        g_autofree char *whole = g_strndup(symbol->name, strcspn(symbol->name, ".@"));
        g_autofree char *plain = names_demangle(whole, false);
        g_autofree char *full = names_demangle(whole, true);
        g_autoptr(GPtrArray) found = g_ptr_array_new();

        match_function(search, symbol->name, found);
        match_function(search, whole, found);
        match_function(search, plain, found);
        match_function(search, full, found);
        each_in (GArray, ranges, found)
            add_range(symbol->start, symbol->end, NULL, ranges);
    }
}

static const char *inlined_name(const CodeSearch *search, Dwarf_Die *call)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &link), &origin))
        return NULL;
    if (!g_hash_table_contains(search->origins, origin.addr))
        g_hash_table_insert(search->origins, origin.addr, names_of_function(&origin));
    return g_hash_table_lookup(search->origins, origin.addr);
}

static void search_inlined_call(Dwarf_Die *call, void *data)
{
    const CodeSearch *search = data;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    int line = 0;
    g_autofree char *path = search->lines->len ? names_call_site(call, &line) : NULL;

    match_line(search, path, line, found);
    if (g_hash_table_size(search->functions))
        match_function(search, inlined_name(search, call), found);
    each_in (GArray, ranges, found)
        names_each_range(call, add_range, ranges);
}

static void search_lines(const CodeSearch *search, Dwarf_Die *unit)
{
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    if (search->lines->len == 0 || dwarf_getsrclines(unit, &rows, &count) != 0)
        return;
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr start = 0;
        Dwarf_Addr end = 0;
        int line = 0;
        bool is_end = false;
        dwarf_lineno(row, &line);
        dwarf_lineendsequence(row, &is_end);
        if (is_end || !wants_line(search, line))
            continue;
        g_autofree char *path = names_source_path(unit, dwarf_linesrc(row, NULL, NULL));
        g_autoptr(GPtrArray) found = g_ptr_array_new();
        dwarf_lineaddr(row, &start);
        dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end);
        match_line(search, path, line, found);
        each_in (GArray, ranges, found)
            add_range(start, end, NULL, ranges);
    }
}

static int compare_ranges(const void *a, const void *b)
{
    const SymbolsRange *first = a;
    const SymbolsRange *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

/* Sorts RANGES, joins those that touch, and drops what is not code. */
static void tidy(GArray *ranges, const Binary *binary)
{
    SymbolsRange *all = (SymbolsRange *)ranges->data;
    guint kept = 0;
    g_array_sort(ranges, compare_ranges);
    for (guint i = 0; i < ranges->len; i++) {
        const GElf_Phdr *load = binary_load_at(binary, all[i].start);
        if (!load || !(load->p_flags & PF_X))
            continue;
        if (kept > 0 && all[i].start <= all[kept - 1].end)
            all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(ranges, kept);
}

/* The array that NAME's ranges will be added to. */
static GArray *want(CodeSearch *search, const char *name)
{
    GArray *ranges = g_hash_table_lookup(search->functions, name);
    if (ranges)
        return g_array_ref(ranges);
    ranges = g_array_new(FALSE, FALSE, sizeof(SymbolsRange));

    const char *colon = strrchr(name, ':');
    guint64 line = 0;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXINT, &line, NULL)) {
        const char *file = g_str_has_prefix(name, "./") ? name + 2 : name;
        WantedLine wanted = {g_strndup(file, (size_t)(colon - file)), (int)line, ranges};
        g_array_append_val(search->lines, wanted);
    } else {
        g_hash_table_insert(search->functions, (char *)name, ranges);
    }
    return ranges;
}

GPtrArray *locate_code(Binary *binary, const char *const *names)
{
    GPtrArray *answers = list_new(g_array_unref);
    CodeSearch search = {g_hash_table_new(g_str_hash, g_str_equal),
                         g_array_new(FALSE, FALSE, sizeof(WantedLine)),
                         g_hash_table_new(NULL, NULL)};
    for (; *names; names++)
        g_ptr_array_add(answers, want(&search, *names));

    if (g_hash_table_size(search.functions))
        search_symbols(&search, symtab_functions(binary));
    Dwarf *dwarf = debugfile_dwarf(binary);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Die body = names_unit_body(&unit);
        names_each_die(&body, DW_TAG_inlined_subroutine, search_inlined_call, &search);
        search_lines(&search, &unit);
    }
    each_in (GArray, ranges, answers)
        tidy(ranges, binary);
    return answers;
}
