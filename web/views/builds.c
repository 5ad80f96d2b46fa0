#include "controller/store/builds.h"
#include "base/list.h"
#include "base/units.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/views.h"

typedef struct {
    GPtrArray *builds; /* StoredBuild */
} BuildsPage;
DECLARE_STRUCT_TYPE(BuildsPage, builds_page)
STRUCT_TYPE(BuildsPage, builds_page, LIST_FIELD(BuildsPage, builds, stored_build_type));

static void *read_builds(const ViewArgs *args, GError **error)
{
    BuildsPage page = {
        store_builds(args->store, page_number(args->context), LIST_PAGE_SIZE, error)};
    return page.builds ? g_memdup2(&page, sizeof page) : NULL;
}

static json_t *builds_to_json(const void *data)
{
    return struct_list_to_json(&stored_build_type, ((const BuildsPage *)data)->builds);
}

static void show_build(Page *page, const StoredBuild *build)
{
    html(page, "<tr><td>");
    part_badge(page, build->problem ? "failed" : "built");
    html(page, "</td><td class=\"commit\">");
    part_commit(page, build->commit, build->subject);
    if (build->local)
        html(page, " <span class=\"quiet\">(not on the branch)</span>");
    html(page,
         "<small>%s</small><small class=\"phone\">%s</small></td><td class=\"arch "
         "extra\">%s</td><td class=\"extra\">%s</td>"
         "<td class=\"n extra\">%s</td><td class=\"n quiet\">",
         page_format(page, "%s", build->problem ?: ""),
         page_format(page, "%s · %s", arch_name(build->arch), build->flavour),
         arch_name(build->arch), page_format(page, "%s", build->flavour),
         units_time(build->time).text);
    part_time(page, build->finished);
    html(page, "</td><td class=\"n\">");
    if (build->has_log)
        page_link(page, page_format(page, "/builds/%" G_GINT64_FORMAT "/log", build->id), "Log");
    html(page, "</td></tr>");
}

static void show_builds(Page *page, const void *data)
{
    const GPtrArray *builds = ((const BuildsPage *)data)->builds;
    layout_begin(page, "Builds", "/builds", true);
    html(page, "<h1>Builds</h1><section class=\"card wide\">");
    if (builds->len) {
        table_begin(page, "Result\tCommit\t~Architecture\t~Flavour\t>~Took\t>When\t>Log");
        each_in (const StoredBuild, build, builds)
            show_build(page, build);
        table_end(page);
    } else {
        part_empty(page,
                   "Nothing has been built. With a repo and a [build] in farm.toml, each commit "
                   "that is tested appears here.",
                   NULL);
    }
    part_pager(page, LIST_PAGE_SIZE, builds->len, TOTAL_UNKNOWN);
    card_end(page);
}

const View builds_view = {
    .type = &builds_page_type, .read = read_builds, .show = show_builds, .to_json = builds_to_json};
