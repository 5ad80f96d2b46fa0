#include "triage/unwind/data_names.h"

#include <dwarf.h>
#include <inttypes.h>

#include "triage/unwind/names.h"
#include "triage/unwind/operands.h"
#include "triage/unwind/symtab.h"

enum {
    DEEPEST = 32,
};

/* The type that DIE names, as written. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute link;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &link), type) != NULL;
}

/* The same, without typedefs and qualifiers. */
static bool bare_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    return type_of(die, type) && dwarf_peel_type(type, type) == 0;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool is_struct(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

/* Moves TYPE and OFFSET into the member or base class that holds OFFSET. */
static bool enter_member(Dwarf_Die *type, uint64_t *offset, GString *name)
{
    Dwarf_Die member, inner;

    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Attribute place;
        Dwarf_Word start = 0;
        if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &place), &start) != 0 ||
            !bare_type_of(&member, &inner) || *offset - start >= size_of(&inner) ||
            (dwarf_tag(&member) == DW_TAG_inheritance && size_of(&inner) == 1))
            continue;
        if (dwarf_diename(&member))
            g_string_append_printf(name, ".%s", dwarf_diename(&member));
        *offset -= start;
        *type = inner;
        return true;
    }
    return false;
}

static bool enter_element(Dwarf_Die *type, uint64_t *offset, bool index_is_known, GString *name)
{
    uint64_t size = bare_type_of(type, type) ? size_of(type) : 0;

    if (!size)
        return false;
    g_string_append_printf(name, index_is_known ? "[%" PRIu64 "]" : "[]", *offset / size);
    *offset %= size;
    return true;
}

/* The insides of a library's wrapper, such as std::atomic or a mutex, tell a reader nothing. They
 * have reserved names. */
static void add_path(GString *name, Dwarf_Die type, uint64_t offset, bool index_is_known)
{
    bool entered = true;

    for (int depth = 0; entered && depth < DEEPEST; depth++)
        entered = dwarf_tag(&type) == DW_TAG_array_type
                      ? enter_element(&type, &offset, index_is_known, name)
                      : is_struct(&type) && enter_member(&type, &offset, name);
    const char *reserved = strstr(name->str, ".__") ?: strstr(name->str, "._M_");
    if (reserved)
        g_string_truncate(name, (gsize)(reserved - name->str));
}

typedef struct {
    const char *symbol;
    Dwarf_Die type;
    bool found;
} VariableSearch;

static void match_variable(Dwarf_Die *variable, void *data)
{
    VariableSearch *search = data;
    bool is_static = dwarf_hasattr_integrate(variable, DW_AT_external);
    Dwarf_Attribute place;
    Dwarf_Op *ops = NULL;
    size_t count = 0;

    if (search->found || g_strcmp0(names_symbol_of(variable), search->symbol) != 0)
        return;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &place), &ops, &count) == 0)
        is_static |= count == 1 && (ops->atom == DW_OP_addr || ops->atom == DW_OP_addrx);
    search->found = is_static && bare_type_of(variable, &search->type);
}

char *data_name_of_variable(Binary *binary, uint64_t address, uint64_t code)
{
    uint64_t offset = 0;
    const char *symbol = symtab_variable_at(binary, address, &offset);
    if (!symbol)
        return NULL;

    g_autofree char *bare = g_strndup(symbol, strcspn(symbol + 1, ".@") + 1);
    GString *name = g_string_new(NULL);
    g_autofree char *plain = names_demangle(bare, false);
    VariableSearch search = {.symbol = bare};
    Dwarf_Die function, unit;

    g_string_assign(name, plain);
    if (names_function_at(binary, code, &function) && dwarf_diecu(&function, &unit, NULL, NULL))
        names_each_die(&unit, DW_TAG_variable, match_variable, &search);
    if (search.found)
        add_path(name, search.type, offset, true);
    else if (offset >= sizeof(uint64_t))
        g_string_append_printf(name, "+0x%" PRIx64, offset);
    return g_string_free(name, false);
}

/* Whether VARIABLE's value at CODE is OPERAND's register plus a constant. If so, sets OFFSET to
 * where OPERAND lies from that value. */
static bool is_base_of(Dwarf_Die *variable, uint64_t code, const MemoryOperand *operand,
                       uint64_t *offset)
{
    Dwarf_Attribute place;
    Dwarf_Op *ops = NULL;
    size_t count = 0;

    if (!dwarf_attr(variable, DW_AT_location, &place) ||
        dwarf_getlocation_addr(&place, code, &ops, &count, 1) != 1)
        return false;
    *offset = (uint64_t)operand->offset - (count == 2 ? ops->number : 0);
    return count == 2 ? ops->atom == DW_OP_breg0 + operand->base && ops[1].atom == DW_OP_stack_value
                      : count == 1 && ops->atom == DW_OP_reg0 + operand->base;
}

static char *field_through(Dwarf_Die *variable, uint64_t offset)
{
    Dwarf_Die pointer, written, type;

    if (!bare_type_of(variable, &pointer) || !type_of(&pointer, &written) ||
        (dwarf_tag(&pointer) != DW_TAG_pointer_type &&
         dwarf_tag(&pointer) != DW_TAG_reference_type) ||
        dwarf_peel_type(&written, &type) != 0 || !is_struct(&type))
        return NULL;
    g_autoptr(GString) name =
        g_string_new(dwarf_diename(&written) ?: dwarf_diename(&type) ?: "struct");
    gsize bare = name->len;
    add_path(name, type, offset, false);
    return name->len > bare ? g_strdup(name->str) : NULL;
}

/* Outer scopes come first: an inlined helper knows only the part of the struct that it is given. */
char *data_name_of_field(Binary *binary, uint64_t code)
{
    MemoryOperand operand;
    Dwarf_Die scope, child;

    if (!operand_at(binary, code, &operand) || !names_function_at(binary, code, &scope))
        return NULL;
    for (int depth = 0; depth < DEEPEST; depth++) {
        for (int end = dwarf_child(&scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
            uint64_t offset = 0;
            char *name =
                is_base_of(&child, code, &operand, &offset) ? field_through(&child, offset) : NULL;
            if (name)
                return name;
        }
        if (!names_enter_scope(&scope, code))
            break;
    }
    return NULL;
}
