#include "triage/unwind/locate.h"

#include <dwarf.h>

#include "base/list.h"
#include "triage/core/symbols.h"
#include "triage/frames.h"
#include "triage/unwind/debugfile.h"
#include "triage/unwind/names.h"
#include "triage/unwind/symtab.h"

enum {
    FARTHEST_LINE = 20,
};

typedef struct {
    char *file;
    int line;
    int distance; /* Of the nearest line with code so far, as distance_of() gives it. */
    GArray *ranges;
} WantedLine;

typedef struct {
    GHashTable *functions; /* From a name to its GArray of SymbolsRange. */
    GHashTable *stems;     /* The last identifier of each of those names. */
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

/* Of two lines that are equally far, the earlier is nearer: a statement that spans lines, such as
 * an assert, is known by its last but has its code at its first. */
static int64_t distance_of(const WantedLine *wanted, int line)
{
    return 2 * ABS((int64_t)line - wanted->line) + (line > wanted->line);
}

static bool is_file(const WantedLine *wanted, const char *path)
{
    if (!path || !g_str_has_suffix(path, wanted->file))
        return false;
    size_t before = strlen(path) - strlen(wanted->file);
    return before == 0 || path[before - 1] == '/';
}

static void match_line(const CodeSearch *search, const char *path, int line, GPtrArray *found)
{
    for (guint i = 0; i < search->lines->len; i++) {
        WantedLine *wanted = &g_array_index(search->lines, WantedLine, i);
        if (distance_of(wanted, line) > wanted->distance || !is_file(wanted, path))
            continue;
        if (distance_of(wanted, line) < wanted->distance)
            g_array_set_size(wanted->ranges, 0);
        wanted->distance = (int)distance_of(wanted, line);
        g_ptr_array_add(found, wanted->ranges);
    }
}

/* A quick test, by the last part of PATH alone. */
static bool may_want_line(const CodeSearch *search, const char *path, int line)
{
    for (guint i = 0; path && line > 0 && i < search->lines->len; i++) {
        const WantedLine *wanted = &g_array_index(search->lines, WantedLine, i);
        if (distance_of(wanted, line) <= wanted->distance &&
            g_str_equal(path_last(path), path_last(wanted->file)))
            return true;
    }
    return false;
}

/* A quick test, since demangling is slow: a mangled name still has its identifiers in it. */
static bool may_want_function(const CodeSearch *search, const char *name)
{
    GHashTableIter stems;
    void *stem = NULL;

    g_hash_table_iter_init(&stems, search->stems);
    while (name && g_hash_table_iter_next(&stems, &stem, NULL))
        if (strstr(name, stem))
            return true;
    return false;
}

static void search_symbols(const CodeSearch *search, const GArray *symbols)
{
    for (guint i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (!may_want_function(search, symbol->name))
            continue;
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
        g_hash_table_insert(search->origins, origin.addr,
                            may_want_function(search, names_symbol_of(&origin))
                                ? names_of_function(&origin)
                                : NULL);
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
        if (is_end || !may_want_line(search, dwarf_linesrc(row, NULL, NULL), line))
            continue;
        g_autofree char *path = names_source_path(unit, dwarf_linesrc(row, NULL, NULL));
        g_autoptr(GPtrArray) found = g_ptr_array_new();
        dwarf_lineaddr(row, &start);
        dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end);
        if (start > 1 && start < end)
            match_line(search, path, line, found);
        each_in (GArray, ranges, found)
            add_range(start, end, NULL, ranges);
    }
}

static bool has_wanted_file(const CodeSearch *search, Dwarf_Die *unit)
{
    Dwarf_Files *files = NULL;
    size_t count = 0;

    if (search->lines->len == 0 || dwarf_getsrcfiles(unit, &files, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        for (guint j = 0; j < search->lines->len; j++)
            if (g_str_equal(path_last(dwarf_filesrc(files, i, NULL, NULL) ?: ""),
                            path_last(g_array_index(search->lines, WantedLine, j).file)))
                return true;
    return false;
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

/* The identifier that NAME has however it is spelled; "" if that is in doubt, as for an operator.
 */
static char *stem_of(const char *name)
{
    g_autofree char *plain = g_strndup(name, strcspn(name, "(<[.@"));
    const char *last = strrchr(plain, ':') ? strrchr(plain, ':') + 1 : plain;

    return g_strdup(strstr(name, "operator") || strpbrk(last, " {~") ? "" : last);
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
        WantedLine wanted = {g_strndup(file, (size_t)(colon - file)), (int)line,
                             2 * FARTHEST_LINE + 1, ranges};
        g_array_append_val(search->lines, wanted);
    } else {
        g_hash_table_insert(search->functions, (char *)name, ranges);
        g_hash_table_add(search->stems, stem_of(name));
    }
    return ranges;
}

GPtrArray *locate_code(Binary *binary, const char *const *names)
{
    GPtrArray *answers = list_new(g_array_unref);
    CodeSearch search = {
        g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(g_str_hash, g_str_equal),
        g_array_new(FALSE, FALSE, sizeof(WantedLine)), g_hash_table_new(NULL, NULL)};
    for (; *names; names++)
        g_ptr_array_add(answers, want(&search, *names));

    if (g_hash_table_size(search.functions))
        search_symbols(&search, symtab_functions(binary));
    Dwarf *dwarf = debugfile_dwarf(binary);
    g_autoptr(GArray) no_lines = g_array_new(FALSE, FALSE, sizeof(WantedLine));
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Die body = names_unit_body(&unit);
        CodeSearch in_unit = search;
        in_unit.lines = has_wanted_file(&search, &unit) ? search.lines : no_lines;
        if (in_unit.lines->len || g_hash_table_size(search.functions))
            names_each_die(&body, DW_TAG_inlined_subroutine, search_inlined_call, &in_unit);
        search_lines(&in_unit, &unit);
    }
    each_in (GArray, ranges, answers)
        tidy(ranges, binary);
    return answers;
}
