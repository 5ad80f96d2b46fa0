/* The picture of a race: a table with a column for each thread, and a row for each step. */
#include "base/text.h"
#include "web/layout.h"
#include "web/views/cluster_parts.h"

static void show_step(Page *page, const Race *race, const RaceStep *step)
{
    const CodeLocation *location = &step->location;
    html(page, "<div class=\"step %s\"><b>%s%s</b> <code>", race_action_name(step->action),
         step->lane < 0 ? "the test " : "", step->text);
    g_autofree char *where = code_location_text(location);
    g_autofree char *name = where ? g_path_get_basename(where) : NULL;
    html(page, "%s <span class=\"quiet\" title=\"%s\">%s</span>",
         page_format(page, "%s", location->function ?: ""), page_format(page, "%s", where ?: ""),
         page_format(page, "%s", name ?: ""));
    html(page, "</code>");
    if (step->code)
        html(page, "<pre>%s</pre>", page_format(page, "%s", step->code));
    if (step->action == RACE_FAILS)
        html(page, "<p>%s</p>", page_format(page, "%s", race->failure));
    html(page, "</div>");
}

static void show_row(Page *page, const Race *race, guint index)
{
    const RaceStep *step = race->steps->pdata[index];
    int lanes = (int)g_strv_length(race->lanes);
    html(page, "<tr><th scope=\"row\">%u</th>", index + 1);
    for (int lane = 0; lane < (step->lane < 0 ? 1 : lanes); lane++) {
        html(page, "<td colspan=\"%d\" class=\"%s\">", step->lane < 0 ? lanes : 1,
             step->action == RACE_FAILS             ? "ended"
             : race_lane_is_held(race, lane, index) ? "held"
                                                    : "");
        if (step->lane == lane || step->lane < 0)
            show_step(page, race, step);
        html(page, "</td>");
    }
    html(page, "</tr>");
}

void race_show(Page *page, const Race *race)
{
    card_begin(page, "wide", "The race",
               "Time runs down. A dashed line is a thread that is being held.");
    if (race->left_out)
        html(page,
             "<p class=\"rest\">This leaves out %d stall%s of <a href=\"#recipe\">the "
             "recipe</a>.</p>",
             race->left_out, text_plural(race->left_out));
    html(page, "<table class=\"race\"><thead><tr><th scope=\"col\" aria-label=\"Step\"></th>");
    for (char **lane = race->lanes; *lane; lane++)
        html(page, "<th scope=\"col\">%s</th>", *lane);
    html(page, "</tr></thead><tbody>");
    for (guint i = 0; i < race->steps->len; i++)
        show_row(page, race, i);
    html(page, "</tbody></table>");
    card_end(page);
}
