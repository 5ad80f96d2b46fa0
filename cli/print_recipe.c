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

/* Takes LINES. */
static void print_indented(GStrv lines)
{
    for (char **line = lines; *line; line++)
        print_line("  %s", *line);
    g_strfreev(lines);
}

static void print_stalls(const Recipe *recipe)
{
    if (recipe->stalls->len > RECIPE_SHORT)
        print_line("  %u stalls, which were not cut down further; --json lists them",
                   recipe->stalls->len);
    else
        print_indented(recipe_lines(recipe));
}

void print_race(const ClusterReport *report)
{
    if (report->race) {
        print_blank();
        print_heading("The race");
        print_indented(race_lines(report->race));
    }
    print_suspects(report->suspects);
    if (report->cause_sentence) {
        print_blank();
        print_line("%s", report->cause_sentence);
    }
}

void print_recipe(const ClusterReport *report)
{
    print_race(report);
    if (report->recipe || report->stalls_sentence)
        print_blank();
    if (report->recipe) {
        print_heading("Recipe (%s with seed %" G_GUINT64_FORMAT "; farm repro %" G_GINT64_FORMAT
                      ")",
                      report->recipe_score, report->recipe->seed, report->summary.id);
        print_stalls(report->recipe);
    }
    if (report->replay_sentence)
        print_line("%s", report->replay_sentence);
    if (report->stalls_sentence)
        print_line("%s", report->stalls_sentence);
    if (report->poison_sentence)
        print_line("%s", report->poison_sentence);
}
