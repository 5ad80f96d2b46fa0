#include "controller/stalls/symbolize.h"

#include "base/list.h"

static bool is_system_header(const char *file)
{
    return (g_str_has_prefix(file, "/usr/") && strstr(file, "/include/")) ||
           strstr(file, "/include/c++/") || strstr(file, "/libgcc/") || strstr(file, "/sysdeps/") ||
           g_str_has_prefix(file, "/rustc/");
}

bool symbolize_is_own_source(const Frame *frame, const char *module)
{
    return frame->file && frame->line > 0 && !is_system_header(frame->file) &&
           !module_is_runtime(module);
}

/* Atomic operations and lock guards are inlined from system headers, whose lines tell a reader
 * nothing. So the location is the innermost frame in the program's own source, and `inlined_at` is
 * the next such frame. */
static void add_symbol(StallInstruction *instruction, const SymbolsPlace *place, const char *module)
{
    StallSymbol *symbol = instruction->symbol = g_new(StallSymbol, 1);
    const Frame *shown = place->frames->pdata[0];

    *symbol = (StallSymbol){.name = g_strdup(place->symbol), .offset = place->symbol_offset};
    each_in (Frame, frame, place->frames) {
        if (!symbolize_is_own_source(frame, module))
            continue;
        if (symbol->own) {
            symbol->inlined_at = g_new(InlineCaller, 1);
            *symbol->inlined_at =
                (InlineCaller){g_strdup(frame->function), g_strdup(frame->file), frame->line};
            break;
        }
        shown = frame;
        symbol->own = true;
    }
    instruction->location.function = g_strdup(shown->function);
    instruction->location.file = g_strdup(shown->file);
    instruction->location.line = MAX(shown->line, 0);
}

static RecipeStall stall_without_symbol(const Symbolizer *symbolizer, const PlanPoint *point)
{
    Place place = point->place - point->after;
    if (place_module(place) == MODULE_MOMENTS)
        return (RecipeStall){.moment = place_offset(place) % MOMENT_COUNT};

    const StallModule *module = module_find(symbolizer->modules, place_module(place));
    const ProfileSite *site = symbolizer->profile ? profile_site(symbolizer->profile, place) : NULL;
    StallInstruction *instruction = g_new(StallInstruction, 1);
    *instruction = (StallInstruction){
        .location = {.module = g_strdup(module ? module->path : "(generated code)"),
                     .offset = place_offset(place)},
        .side = point->after ? STALL_AFTER : STALL_BEFORE,
        .module_identity = place_module(place),
        .fingerprint = site ? site->print : 0,
        .flags = site ? site->flags & (SITE_CALL | SITE_WRITES) : 0,
    };
    return (RecipeStall){.instruction = instruction, .moment = MOMENT_COUNT};
}

static void add_symbols(const Symbolizer *symbolizer, const StallModule *module, GPtrArray *stalls)
{
    g_autoptr(GArray) offsets = records_new(uint64_t);
    g_autoptr(GPtrArray) instructions = g_ptr_array_new();

    each_in (RecipeStall, stall, stalls) {
        StallInstruction *instruction = stall->instruction;
        if (!instruction || instruction->symbol || instruction->module_identity != module->identity)
            continue;
        records_add(offsets, uint64_t, instruction->location.offset);
        g_ptr_array_add(instructions, instruction);
    }
    g_autoptr(GPtrArray) places =
        offsets->len ? aim_describe(symbolizer->job, module, offsets, symbolizer->cancel) : NULL;
    for (guint i = 0; places && i < places->len; i++)
        add_symbol(instructions->pdata[i], places->pdata[i], module->path);
}

void symbolize_points(const Symbolizer *symbolizer, GArray *points, GPtrArray *stalls)
{
    each_record (PlanPoint, point, points) {
        RecipeStall *stall = struct_list_add(&recipe_stall_type, stalls);
        *stall = stall_without_symbol(symbolizer, point);
    }
    each_record (StallModule, module, symbolizer->modules)
        if (symbolizer->job)
            add_symbols(symbolizer, module, stalls);
}

int symbolize_thread_number(GPtrArray *threads, uint32_t id)
{
    guint index = threads->len;
    if (!g_ptr_array_find(threads, GUINT_TO_POINTER(id), &index))
        g_ptr_array_add(threads, GUINT_TO_POINTER(id));
    return (int)index + 1;
}

void symbolize_holds(const Symbolizer *symbolizer, const SteeredRun *run, GPtrArray *stalls)
{
    g_autoptr(Script) script = script_of_holds(run);
    g_autoptr(GArray) points = records_new(PlanPoint);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();

    each_record (Hold, hold, script->holds)
        g_array_append_val(points, hold->point);
    symbolize_points(symbolizer, points, stalls);
    for (guint i = 0; i < script->holds->len; i++) {
        const StallEvent *event = &records_at(script->holds, Hold, i)->event;
        RecipeStall *stall = stalls->pdata[i];
        stall->overtakers = event->reordering.overtakers;
        stall->thread = g_new(StalledThread, 1);
        *stall->thread = (StalledThread){.number = symbolize_thread_number(threads, event->thread),
                                         .visit = event->followed ? 0 : (int)event->visit + 1};
    }
}
