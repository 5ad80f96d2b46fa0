#include "cli/print_recipe.h"

#include "base/list.h"
#include "cli/print.h"

static void print_suspects(const GPtrArray *suspects)
{
    if (suspects->len == 0)
        return;
    print_blank();
    print_heading("Suspects");
    each_in (const Suspect, suspect, suspects) {
        g_autofree char *text = suspect_text(suspect);
        print_line("  %s", text);
    }
}

static void print_stall(const RecipeStall *stall)
{
    g_autoptr(GString) line = g_string_new("  hold ");

    if (stall->thread)
        g_string_append_printf(line, "thread %c ", 'A' + (stall->thread->number - 1) % 26);
    if (stall->instruction) {
        g_autofree char *where = code_location_with_function(&stall->instruction->location);
        g_string_append_printf(line, "%s %s", stall_side_name(stall->instruction->side), where);
    } else {
        g_string_append(line, moment_phrase(stall->moment));
    }
    if (stall->thread && stall->thread->visit > 1)
        g_string_append_printf(line, ", on visit %d", stall->thread->visit);
    print_line("%s", line->str);
}

static void print_stalls(const GPtrArray *stalls)
{
    if (stalls->len > RECIPE_SHORT) {
        print_line("  %u stalls, which were not cut down further; --json lists them", stalls->len);
        return;
    }
    each_in (const RecipeStall, stall, stalls)
        print_stall(stall);
    if (stalls->len > 1 && ((RecipeStall *)stalls->pdata[0])->thread)
        print_line("  and let them go in that order");
    if (stalls->len == 0)
        print_line("  a plain run, with no stalls");
}

void print_recipe(const ClusterReport *report)
{
    print_suspects(report->suspects);
    if (report->recipe || report->stalls_sentence)
        print_blank();
    if (report->recipe) {
        print_heading("Recipe (%s with seed %" G_GUINT64_FORMAT "; farm repro %" G_GINT64_FORMAT
                      ")",
                      report->recipe_score, report->recipe->seed, report->summary.id);
        print_stalls(report->recipe->stalls);
    }
    if (report->stalls_sentence)
        print_line("%s", report->stalls_sentence);
    if (report->cause_sentence)
        print_line("%s", report->cause_sentence);
}
