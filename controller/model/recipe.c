#include "controller/model/recipe.h"
#include "base/list.h"
#include "base/text.h"

const char *suspect_role_name(SuspectRole role)
{
    static const char *const names[SUSPECT_ROLE_COUNT] = {
        [SUSPECT_STALLED] = "stalled",     [SUSPECT_INTERVENED] = "intervened",
        [SUSPECT_NEARBY] = "nearby",       [SUSPECT_FAILED] = "failed",
        [SUSPECT_OVERTAKEN] = "overtaken", [SUSPECT_OVERTOOK] = "overtook",
    };
    return names[role];
}

bool suspects_include(const GPtrArray *suspects, const CodeLocation *location)
{
    each_in (const Suspect, suspect, suspects)
        if (code_location_same(location, &suspect->location))
            return true;
    return false;
}

char *suspect_text(const Suspect *suspect)
{
    g_autofree char *where = code_location_with_function(&suspect->location);
    return g_strdup_printf("%-10s  %s", suspect_role_name(suspect->role), where);
}

static const char *stall_side_name(StallSide side)
{
    return side == STALL_AFTER ? "after" : "before";
}

const char *moment_phrase(Moment moment)
{
    static const char *const phrases[MOMENT_COUNT] = {
        [MOMENT_THREAD_START] = "as it starts",
        [MOMENT_SPAWNED] = "after starting a thread or process",
        [MOMENT_THREAD_EXIT] = "as it ends",
        [MOMENT_PROCESS_EXIT] = "as it ends the process",
        [MOMENT_WAIT] = "before it waits",
        [MOMENT_WOKEN] = "as it is woken",
        [MOMENT_WOKE_ANOTHER] = "after waking another",
        [MOMENT_SIGNAL] = "before it sends a signal",
        [MOMENT_SYSCALL] = "before a system call",
        [MOMENT_CLOCK] = "as it looks at the time",
        [MOMENT_SLEEP] = "after a sleep",
    };
    return phrases[moment];
}

STRUCT_TYPE(Suspect, suspect, ENUM_FIELD(Suspect, role, suspect_role_name, SUSPECT_ROLE_COUNT),
            STRUCT_FIELD(Suspect, location, CodeLocation, code_location_type, .flat = true),
            STRUCT_FIELD(Suspect, source, SourceExcerpt, source_excerpt_type,
                         .omit_if_zero = true));

STRUCT_TYPE(InlineCaller, inline_caller, FIELD(InlineCaller, function), FIELD(InlineCaller, file),
            FIELD(InlineCaller, line, .null_if_zero = true));

STRUCT_TYPE(StallSymbol, stall_symbol, FIELD(StallSymbol, name, .key = "symbol"),
            FIELD(StallSymbol, offset, .key = "symbol_offset"), FIELD(StallSymbol, own),
            STRUCT_FIELD(StallSymbol, inlined_at, InlineCaller, inline_caller_type,
                         .omit_if_zero = true));

STRUCT_TYPE(StallInstruction, stall_instruction,
            STRUCT_FIELD(StallInstruction, location, CodeLocation, code_location_type,
                         .flat = true),
            ENUM_FIELD(StallInstruction, side, stall_side_name, STALL_SIDE_COUNT, .key = "when"),
            FIELD(StallInstruction, module_identity, .key = "identity"),
            FIELD(StallInstruction, fingerprint, .key = "print"),
            FIELD(StallInstruction, flags, .key = "kind"),
            STRUCT_FIELD(StallInstruction, symbol, StallSymbol, stall_symbol_type, .flat = true,
                         .omit_if_zero = true));

STRUCT_TYPE(StalledThread, stalled_thread, FIELD(StalledThread, number, .key = "thread"),
            FIELD(StalledThread, visit, .null_if_zero = true));

STRUCT_TYPE(StallLine, stall_line,
            STRUCT_FIELD(StallLine, location, CodeLocation, code_location_type, .flat = true),
            FIELD(StallLine, inside), FIELD(StallLine, is_innermost, .key = "innermost"));

STRUCT_TYPE(RecipeStall, recipe_stall,
            STRUCT_FIELD(RecipeStall, instruction, StallInstruction, stall_instruction_type,
                         .flat = true, .omit_if_zero = true),
            ENUM_FIELD(RecipeStall, moment, moment_phrase, MOMENT_COUNT, .omit_if_zero = true),
            STRUCT_FIELD(RecipeStall, thread, StalledThread, stalled_thread_type, .flat = true,
                         .omit_if_zero = true),
            FIELD(RecipeStall, overtakers, .omit_if_zero = true),
            STRUCT_FIELD(RecipeStall, user_line, StallLine, stall_line_type, .omit_if_zero = true));

STRUCT_TYPE(RunFingerprint, run_fingerprint, FIELD(RunFingerprint, hash),
            FIELD(RunFingerprint, instructions), FIELD(RunFingerprint, checkpoints),
            FIELD(RunFingerprint, inexact));

RunFingerprint *run_fingerprint_copy(const RunFingerprint *fingerprint)
{
    g_autoptr(json_t) json = struct_to_json(&run_fingerprint_type, fingerprint);
    return fingerprint ? struct_from_json(&run_fingerprint_type, json, NULL) : NULL;
}

GPtrArray *recipe_stalls_from_json(const json_t *json, GError **error)
{
    GPtrArray *stalls = struct_list_from_json(&recipe_stall_type, json, error);

    for (guint i = 0; stalls && i < stalls->len; i++) {
        RecipeStall *stall = stalls->pdata[i];
        const json_t *item = json_array_get(json, i);
        if (!json_object_get(item, "own"))
            g_clear_pointer(&stall->instruction->symbol, stall_symbol_free);
        if (stall->moment != MOMENT_COUNT)
            g_clear_pointer(&stall->instruction, stall_instruction_free);
        if (!stall->thread->number)
            g_clear_pointer(&stall->thread, stalled_thread_free);
    }
    return stalls;
}

Recipe *recipe_new(FailureId failure, CellId cell, CommitId commit, uint64_t seed)
{
    Recipe *recipe = g_new(Recipe, 1);
    *recipe = (Recipe){.failure = failure,
                       .cell = cell,
                       .commit = commit,
                       .seed = seed,
                       .stalls = struct_list_new(&recipe_stall_type),
                       .suspects = struct_list_new(&suspect_type)};
    return recipe;
}

void recipe_free(Recipe *recipe)
{
    if (!recipe)
        return;
    g_clear_pointer(&recipe->plan, g_bytes_unref);
    run_fingerprint_free(recipe->fingerprint);
    race_free(recipe->race);
    g_ptr_array_unref(recipe->stalls);
    g_ptr_array_unref(recipe->suspects);
    g_free(recipe);
}

char stalled_thread_letter(const StalledThread *thread)
{
    return (char)('A' + (thread->number - 1) % 26);
}

static bool is_known(const CodeLocation *location)
{
    return location->function || location->file || location->module;
}

/* "before sweep (gc.c:12)", or "inside write, called from sweep (gc.c:12)". */
static char *stall_place_text(const RecipeStall *stall)
{
    const StallInstruction *instruction = stall->instruction;
    const StallLine *line = stall->user_line;

    if (line && !is_known(&line->location))
        return g_strdup("in a system library");
    g_autofree char *where =
        code_location_with_function(line ? &line->location : &instruction->location);
    if (line && line->inside)
        return g_strdup_printf("inside %s, called from %s", line->inside, where);
    bool is_exact = instruction && !stall->overtakers && (!line || line->is_innermost);
    return g_strdup_printf("%s %s", is_exact ? stall_side_name(instruction->side) : "in", where);
}

static char *stall_text(const RecipeStall *stall)
{
    bool has_place =
        stall->instruction || (stall->user_line && is_known(&stall->user_line->location));
    g_autofree char *place = has_place ? stall_place_text(stall) : NULL;
    GString *line = g_string_new("hold ");

    if (stall->thread)
        g_string_append_printf(line, "thread %c ", stalled_thread_letter(stall->thread));
    if (!stall->instruction)
        g_string_append_printf(line, "%s%s%s", moment_phrase(stall->moment), place ? ", " : "",
                               place ?: "");
    else if (stall->overtakers)
        g_string_append_printf(line, "with its access %s overtaken by %d later one%s", place,
                               stall->overtakers, text_plural(stall->overtakers));
    else
        g_string_append(line, place);
    if (stall->thread && stall->thread->visit > 1)
        g_string_append_printf(line, ", on visit %d", stall->thread->visit);
    return g_string_free(line, false);
}

GStrv recipe_lines(const Recipe *recipe)
{
    const GPtrArray *stalls = recipe->stalls;
    GPtrArray *lines = g_ptr_array_new();
    for (guint i = 0; i < stalls->len; i++)
        g_ptr_array_add(lines, stall_text(stalls->pdata[i]));
    if (stalls->len > 1 && ((RecipeStall *)stalls->pdata[0])->thread)
        g_ptr_array_add(lines, g_strdup("and let them go in that order"));
    if (stalls->len == 0)
        g_ptr_array_add(lines, g_strdup(recipe->plan ? "threads take turns, with no stalls"
                                                     : "a plain run, with no stalls"));
    return list_to_strv(lines);
}

bool recipe_reorders(const Recipe *recipe)
{
    each_in (const RecipeStall, stall, recipe->stalls)
        if (stall->overtakers)
            return true;
    return false;
}

bool recipe_is_exact(const Recipe *recipe)
{
    return recipe->fingerprint && !recipe->fingerprint->inexact;
}

bool recipe_is_plain(const Recipe *recipe)
{
    return recipe->plain || !recipe->plan;
}

bool recipe_is_reliable(const Recipe *recipe)
{
    return recipe_is_exact(recipe) || (recipe->hits >= 3 && recipe->hits * 10 >= recipe->runs * 8);
}

bool recipe_is_final(const Recipe *recipe)
{
    return recipe->not_a_race || (recipe_is_reliable(recipe) && !recipe->unfinished &&
                                  recipe->stalls->len <= RECIPE_SHORT);
}

/* Laplace's rule of succession, so that 1 failure in 1 trial ranks below 9 in 10. */
static double expected_rate(const Recipe *recipe)
{
    return (recipe->hits + 1.0) / (recipe->runs + 2.0);
}

bool recipe_is_better(const Recipe *recipe, const Recipe *other)
{
    if (recipe->not_a_race != other->not_a_race) {
        const Recipe *rival = recipe->not_a_race ? other : recipe;
        return (rival == recipe) == (rival->stalls->len > 0 && recipe_is_final(rival));
    }
    if (recipe_is_reliable(recipe) != recipe_is_reliable(other))
        return recipe_is_reliable(recipe);
    if (recipe_is_final(recipe) != recipe_is_final(other))
        return recipe_is_final(recipe);
    if (recipe_is_reliable(recipe) && !recipe_is_final(recipe))
        return recipe->stalls->len < other->stalls->len;
    if (recipe_is_exact(recipe) != recipe_is_exact(other))
        return recipe_is_exact(recipe);
    return expected_rate(recipe) > expected_rate(other);
}
