#include "triage/unwind/names.h"

#include <dwarf.h>
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/list.h"
#include "triage/unwind/debugfile.h"
#include "triage/unwind/symtab.h"

enum {
    DEEPEST_DIE = 200,
    MOST_ORIGINS = 8,
};

typedef struct {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
} DieRange;

typedef struct DieIndex {
    GArray *units;         /* DieRange; only made if .debug_aranges does not do. */
    GHashTable *functions; /* From a unit's Dwarf_CU to an array of DieRange. */
} DieIndex;

static DieIndex *names_of(Binary *binary)
{
    if (!binary->lazy.names)
        binary->lazy.names =
            g_memdup2(&(DieIndex){NULL, g_hash_table_new(NULL, NULL)}, sizeof(DieIndex));
    return binary->lazy.names;
}

static bool is_mangled(const char *name)
{
    return name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R"));
}

char *names_demangle(const char *name, bool parameters)
{
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    int options = DMGL_AUTO | DMGL_ANSI | (parameters ? DMGL_PARAMS : 0);
    char *plain = is_mangled(bare) ? cplus_demangle(bare, options) : NULL;
    return plain ? plain : g_steal_pointer(&bare);
}

static bool may_hold_code(int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

static void visit_dies(Dwarf_Die *parent, int tag, DieFunc visit, void *data, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_DIE || dwarf_child(parent, &die) != 0)
        return;
    do {
        int found = dwarf_tag(&die);
        if (found == tag)
            visit(&die, data);
        if (may_hold_code(found))
            visit_dies(&die, tag, visit, data, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

void names_each_die(Dwarf_Die *parent, int tag, DieFunc visit, void *data)
{
    visit_dies(parent, tag, visit, data, 0);
}

void names_each_range(Dwarf_Die *die, RangeFunc visit, void *data)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    /* The linker moves the code that it drops to address 0 or 1. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            visit(start, end, die, data);
}

Dwarf_Die names_unit_body(Dwarf_Die *unit)
{
    uint8_t type = 0;
    Dwarf_Die body = {0};
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &body, NULL, NULL, NULL);
    return type == DW_UT_skeleton && body.addr ? body : *unit;
}

static void add_die_range(uint64_t start, uint64_t end, Dwarf_Die *die, void *ranges)
{
    DieRange range = {start, end, *die};
    g_array_append_val(ranges, range);
}

static void add_die_ranges(Dwarf_Die *die, void *ranges)
{
    names_each_range(die, add_die_range, ranges);
}

static bool find_die_range(const GArray *ranges, uint64_t address, Dwarf_Die *die)
{
    for (guint i = 0; i < ranges->len; i++) {
        const DieRange *range = &g_array_index(ranges, DieRange, i);
        if (address >= range->start && address < range->end) {
            *die = range->die;
            return true;
        }
    }
    return false;
}

static bool find_unit(Binary *binary, uint64_t address, Dwarf_Die *unit)
{
    DieIndex *names = names_of(binary);
    Dwarf *dwarf = debugfile_dwarf(binary);
    if (!dwarf)
        return false;
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    if (!names->units) {
        names->units = g_array_new(FALSE, FALSE, sizeof(DieRange));
        for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
            add_die_ranges(unit, names->units);
    }
    return find_die_range(names->units, address, unit);
}

static bool find_function(DieIndex *names, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function)
{
    GArray *ranges = g_hash_table_lookup(names->functions, unit->cu);
    if (!ranges) {
        Dwarf_Die body = names_unit_body(unit);
        ranges = g_array_new(FALSE, FALSE, sizeof(DieRange));
        names_each_die(&body, DW_TAG_subprogram, add_die_ranges, ranges);
        g_hash_table_insert(names->functions, unit->cu, ranges);
    }
    return find_die_range(ranges, address, function);
}

bool names_function_at(Binary *binary, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die unit;
    return find_unit(binary, address, &unit) &&
           find_function(names_of(binary), &unit, address, function);
}

bool names_enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    if (dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_subprogram && may_hold_code(tag) && dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *mangled_name(Dwarf_Die *die)
{
    const char *name = text_attribute(die, DW_AT_linkage_name);
    name = name ? name : text_attribute(die, DW_AT_MIPS_linkage_name);
    return is_mangled(name) ? name : NULL;
}

const char *names_symbol_of(Dwarf_Die *die)
{
    return text_attribute(die, DW_AT_linkage_name) ?: text_attribute(die, DW_AT_name);
}

static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    Dwarf_Die at = *die;
    Dwarf_Attribute link;
    for (int i = 0; i < MOST_ORIGINS; i++)
        if ((!dwarf_attr(&at, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&at, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &at))
            break;
    return at;
}

/* Puts the names of the scopes around DIE before NAME. */
static void qualify(GString *name, Dwarf_Die *die)
{
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(die, &scopes);
    for (int i = 1; i < count - 1; i++) {
        int tag = dwarf_tag(&scopes[i]);
        const char *scope = text_attribute(&scopes[i], DW_AT_name);
        if (tag == DW_TAG_lexical_block)
            continue;
        if (!scope)
            scope = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
        g_string_prepend(g_string_prepend(name, "::"), scope);
    }
    free(scopes);
}

static bool has_scopes(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

char *names_of_function(Dwarf_Die *die)
{
    const char *mangled = mangled_name(die);
    if (mangled)
        return names_demangle(mangled, false);
    const char *plain = text_attribute(die, DW_AT_name);
    if (!plain)
        return NULL;
    GString *name = g_string_new(plain);
    Dwarf_Die declaration = declaration_of(die);
    if (has_scopes(&declaration))
        qualify(name, &declaration);
    return g_string_free(name, FALSE);
}

char *names_source_path(Dwarf_Die *unit, const char *name)
{
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    if (name && folder && g_path_is_absolute(folder))
        return g_canonicalize_filename(name, folder);
    return g_strdup(name);
}

char *names_call_site(Dwarf_Die *die, int *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;

    dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &number);
    *line = (int)number;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &number) != 0 ||
        !dwarf_diecu(die, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return names_source_path(&unit, dwarf_filesrc(files, number, NULL, NULL));
}

/* FRAMES has the real function's frame. Puts those inlined in SCOPE at ADDRESS before it. */
static void add_inlined(GPtrArray *frames, Dwarf_Die scope, uint64_t address)
{
    for (int depth = 0; depth < DEEPEST_DIE && names_enter_scope(&scope, address); depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        Frame *caller = frames->pdata[0];
        Frame *frame = frame_new();
        caller->file = names_call_site(&scope, &caller->line);
        frame->function = names_of_function(&scope);
        frame->inlined = true;
        g_ptr_array_insert(frames, 0, frame);
    }
}

GPtrArray *names_at(Binary *binary, uint64_t address)
{
    GPtrArray *frames = list_new(frame_free);
    Frame *real = frame_new();
    const Symbol *symbol = symtab_function_at(binary, address);
    Dwarf_Die unit;
    Dwarf_Die function;
    bool has_unit = find_unit(binary, address, &unit);

    g_ptr_array_add(frames, real);
    if (has_unit && find_function(names_of(binary), &unit, address, &function)) {
        /* A C++ function that is private to its file has its full name only in its symbol. */
        if (mangled_name(&function) || !symbol || !is_mangled(symbol->name))
            real->function = names_of_function(&function);
        add_inlined(frames, function, address);
    }
    if (!real->function && symbol)
        real->function = names_demangle(symbol->name, false);

    Dwarf_Line *line = has_unit ? dwarf_getsrc_die(&unit, address) : NULL;
    Frame *innermost = frames->pdata[0];
    if (line) {
        innermost->file = names_source_path(&unit, dwarf_linesrc(line, NULL, NULL));
        dwarf_lineno(line, &innermost->line);
    }
    return frames;
}
