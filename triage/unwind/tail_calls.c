/* An optimised build lacks frames that a debug build has, which would make two clusters of one bug,
 * or one of two. DWARF gives the target of each call, and says which calls are jumps. If a call's
 * target is not the function in the next frame, tail calls came between them. Every possible chain
 * of them is followed, and the start that all chains share is put back on the stack. */
#include "triage/unwind/tail_calls.h"

#include <dwarf.h>

#include "triage/unwind/names.h"
#include "triage/unwind/symtab.h"

enum {
    LONGEST_ROUTE = 8,
    MOST_VISITS = 256,
};

typedef struct {
    const Module *module;
    Dwarf_Die die;
} Function;

typedef struct {
    const Module *callee_module; /* May be NULL. */
    const char *callee;          /* Its function's name; may be NULL. */
    int visits;
    TailCall route[LONGEST_ROUTE]; /* The jumps being followed. */
    guint length;
    bool has_route;
    GArray *common; /* TailCall */
} RouteSearch;

static void add_die(Dwarf_Die *die, void *dies)
{
    g_array_append_vals(dies, die, 1);
}

static GArray *calls_of(Dwarf_Die *function)
{
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    names_each_die(function, DW_TAG_call_site, add_die, calls);
    if (!calls->len)
        names_each_die(function, DW_TAG_GNU_call_site, add_die, calls);
    return calls;
}

/* An address inside the instruction, or 0. */
static uint64_t call_address(const Module *module, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address = 0;
    if (dwarf_formaddr(dwarf_attr(call, DW_AT_call_return_pc, &attribute), &address) == 0 ||
        dwarf_lowpc(call, &address) == 0)
        return module->bias + address - 1;
    return dwarf_formaddr(dwarf_attr(call, DW_AT_call_pc, &attribute), &address) == 0
               ? module->bias + address
               : 0;
}

static bool is_jump(Dwarf_Die *call)
{
    return dwarf_hasattr(call, DW_AT_call_tail_call) || dwarf_hasattr(call, DW_AT_GNU_tail_call);
}

/* False for a call through a pointer. */
static bool target_of(Dwarf_Die *call, Dwarf_Die *target)
{
    Dwarf_Attribute link;
    return (dwarf_attr(call, DW_AT_call_origin, &link) ||
            dwarf_attr(call, DW_AT_abstract_origin, &link)) &&
           dwarf_formref_die(&link, target) && dwarf_tag(target) == DW_TAG_subprogram;
}

static bool find_by_symbol(const Module *module, const char *name, Function *function)
{
    const GArray *symbols =
        name && module && module->binary ? symtab_functions(module->binary) : NULL;
    for (guint i = 0; symbols && i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (g_str_equal(symbol->name, name)) {
            function->module = module;
            return !symbol->is_resolver &&
                   names_function_at(module->binary, symbol->start, &function->die);
        }
    }
    return false;
}

/* Moves FUNCTION from a declaration to its body. */
static bool find_body(const RouteSearch *search, Function *function)
{
    const char *name = names_symbol_of(&function->die);
    const Module *own = function->module;
    return dwarf_hasattr(&function->die, DW_AT_low_pc) ||
           dwarf_hasattr(&function->die, DW_AT_ranges) || find_by_symbol(own, name, function) ||
           (own != search->callee_module && find_by_symbol(search->callee_module, name, function));
}

static bool is_callee(const RouteSearch *search, Dwarf_Die *function)
{
    g_autofree char *name = names_of_function(function);
    return name && !g_strcmp0(name, search->callee);
}

static void add_route(RouteSearch *search)
{
    GArray *common = search->common;
    if (!search->has_route)
        g_array_append_vals(common, search->route, search->length);
    search->has_route = true;
    g_array_set_size(common, MIN(common->len, search->length));
    for (guint i = 0; i < common->len; i++) {
        TailCall *call = &g_array_index(common, TailCall, i);
        if (call->address != search->route[i].address) {
            call->is_exact = false;
            g_array_set_size(common, i + 1);
        }
    }
}

/* GCC leaves out a jump through a table of virtual functions, and then does not set these
 * attributes. */
static bool lists_every_jump(Dwarf_Die *function)
{
    static const unsigned marks[] = {DW_AT_call_all_calls, DW_AT_call_all_tail_calls,
                                     DW_AT_GNU_all_call_sites, DW_AT_GNU_all_tail_call_sites};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (dwarf_hasattr(function, marks[i]))
            return true;
    return false;
}

static void add_unlisted_jump(RouteSearch *search, Function *function)
{
    Dwarf_Addr base, start, end;
    if (lists_every_jump(&function->die) ||
        dwarf_ranges(&function->die, 0, &base, &start, &end) <= 0)
        return;
    search->route[search->length++] = (TailCall){function->module->bias + start, false};
    add_route(search);
    search->length--;
}

/* A call whose target is unknown might lead to the callee, so the route so far counts as a possible
 * one. */
static void follow(RouteSearch *search, const Module *module, Dwarf_Die *call)
{
    Function target = {.module = module};
    if (search->length == LONGEST_ROUTE || ++search->visits > MOST_VISITS ||
        !target_of(call, &target.die) || is_callee(search, &target.die) ||
        !find_body(search, &target) || is_callee(search, &target.die)) {
        add_route(search);
        return;
    }
    add_unlisted_jump(search, &target);
    g_autoptr(GArray) calls = calls_of(&target.die);
    for (guint i = 0; i < calls->len; i++) {
        Dwarf_Die *next = &g_array_index(calls, Dwarf_Die, i);
        uint64_t address = is_jump(next) ? call_address(target.module, next) : 0;
        if (!address)
            continue;
        search->route[search->length++] = (TailCall){address, true};
        follow(search, target.module, next);
        search->length--;
    }
}

static bool function_at(const AddressSpace *space, uint64_t address, Function *function)
{
    const Module *module = function->module = address_space_module(space, address);
    return module && module->binary &&
           names_function_at(module->binary, address - module->bias, &function->die);
}

GArray *tail_calls_between(const AddressSpace *space, uint64_t pc, uint64_t callee)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(TailCall));
    Function outer, inner;
    if (!function_at(space, pc - 1, &outer))
        return found;
    g_autofree char *name =
        function_at(space, callee, &inner) ? names_of_function(&inner.die) : NULL;
    RouteSearch search = {.callee_module = inner.module, .callee = name, .common = found};
    g_autoptr(GArray) calls = calls_of(&outer.die);
    for (guint i = 0; i < calls->len; i++) {
        Dwarf_Die *call = &g_array_index(calls, Dwarf_Die, i);
        if (call_address(outer.module, call) == pc - 1)
            follow(&search, outer.module, call);
    }
    return found;
}
