#include "cli/print_recipe.h"

#include <stdbool.h>

#include "base/text.h"
#include "cli/print.h"
#include "controller/model/code_location.h"
#include "controller/store/recipes.h"

static char *describe_place(const json_t *place)
{
    const char *function = json_get_text(place, "function"), *file = json_get_text(place, "file");
    g_autofree char *where =
        file ? g_strdup_printf("%s:%" G_GINT64_FORMAT, file + checkout_prefix_length(file),
                               json_get_int(place, "line"))
             : g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", json_get_text(place, "module"),
                               json_get_int(place, "offset"));
    return function ? g_strdup_printf("%s (%s)", function, where) : g_steal_pointer(&where);
}

static void print_suspects(const json_t *suspects)
{
    size_t i;
    const json_t *suspect;

    if (json_array_size(suspects) == 0)
        return;
    print_blank();
    print_heading("Suspects");
    json_array_foreach (suspects, i, suspect) {
        g_autofree char *place = describe_place(suspect);
        print_line("  %-10s  %s", json_get_text(suspect, "role"), place);
    }
}

static void print_stall(const json_t *stall)
{
    g_autoptr(GString) line = g_string_new("  hold ");
    int64_t thread = json_get_int(stall, "thread"), visit = json_get_int(stall, "visit");

    if (thread)
        g_string_append_printf(line, "thread %c ", (int)('A' + (thread - 1) % 26));
    if (json_get_text(stall, "moment")) {
        g_string_append(line, json_get_text(stall, "moment"));
    } else {
        g_autofree char *place = describe_place(stall);
        g_string_append_printf(line, "%s %s", json_get_text(stall, "when"), place);
    }
    if (visit > 1)
        g_string_append_printf(line, ", on visit %" G_GINT64_FORMAT, visit);
    print_line("%s", line->str);
}

static void print_stalls(const json_t *stalls)
{
    size_t count = json_array_size(stalls);

    if (count > RECIPE_SHORT) {
        print_line("  %zu stalls, which were not cut down further; --json lists them", count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        print_stall(json_array_get(stalls, i));
    if (count > 1 && json_get_int(json_array_get(stalls, 0), "thread"))
        print_line("  and let them go in that order");
    if (count == 0)
        print_line("  a plain run, with no stalls");
}

void print_recipe(const json_t *cluster)
{
    const json_t *recipe = json_object_get(cluster, "recipe");
    bool plain = json_is_true(json_object_get(cluster, "seen_without_stalls"));

    print_suspects(json_object_get(cluster, "suspects"));
    print_blank();
    if (json_is_object(recipe)) {
        int64_t runs = json_get_int(recipe, "runs");
        print_heading("Recipe (failed %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT
                      " run%s with seed %s; farm repro %s)",
                      json_get_int(recipe, "hits"), runs, text_plural(runs),
                      json_get_text(recipe, "seed"), json_get_text(cluster, "id"));
        print_stalls(json_object_get(recipe, "stalls"));
    }
    print_line(plain ? "It has been seen without stalls." : "It has only been seen under stalls.");
    if (json_is_true(json_object_get(cluster, "own_deadline")))
        print_line(
            "It also fails when the whole process is merely paused for as long: the cause is a "
            "tight deadline of the test's own, not the order of its threads.");
}
