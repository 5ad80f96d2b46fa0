#include "base/units.h"
#include "controller/store/views.h"
#include "web/layout.h"
#include "web/views.h"

static json_t *read_builds(const Question *question, GError **error)
{
    return store_view_builds(question->store, page_number(question->context), error);
}

static void show_build(Page *page, const json_t *build)
{
    const char *problem = page_text(page, build, "problem");
    html(page, "<tr><td>");
    part_badge(page, *problem ? "failed" : "built");
    html(page, "</td><td class=\"commit\">");
    part_commit(page, json_get_text(build, "commit"), json_get_text(build, "subject"));
    if (json_get_bool(build, "local"))
        html(page, " <span class=\"quiet\">(not on the branch)</span>");
    html(page,
         "<small>%s</small></td><td class=\"arch\">%s</td><td class=\"extra\">%s</td><td class=\"n "
         "extra\">%s</td><td class=\"n quiet\">",
         problem, page_text(page, build, "arch"), page_text(page, build, "flavour"),
         units_time(json_get_int(build, "time")).text);
    part_time(page, json_get_int(build, "finished"));
    html(page, "</td><td class=\"n\">");
    if (json_get_bool(build, "has_log"))
        page_link(page, page_format(page, "/builds/%s/log", page_text(page, build, "id")), "Log");
    html(page, "</td></tr>");
}

static void show_builds(Page *page, const json_t *builds)
{
    layout_begin(page, "Builds", "/builds", true);
    html(page, "<h1>Builds</h1><section class=\"card wide\">");
    if (json_array_size(builds)) {
        table_begin(page, "Result\tCommit\tArchitecture\t~Flavour\t>~Took\t>When\t>Log");
        each_item (build, builds)
            show_build(page, build);
        table_end(page);
    } else {
        part_empty(page,
                   "Nothing has been built. With a repo and a [build] in farm.toml, each commit "
                   "that is tested appears here.",
                   NULL);
    }
    part_pager(page, json_array_size(builds));
    card_end(page);
}

const View builds_view = {.read_json = read_builds, .show_json = show_builds};
