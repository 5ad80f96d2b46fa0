#include "web/layout.h"

#include "base/list.h"
#include "base/process.h"
#include "base/units.h"
#include "controller/model/flagged_worker.h"
#include "controller/model/news.h"
#include "web/lists.h"

static const struct {
    const char *path;
    const char *name;
} tabs[] = {
    {"/", "Overview"},     {"/clusters", "Clusters"}, {"/rates", "Rates"},
    {"/report", "Report"}, {"/builds", "Builds"},     {"/workers", "Workers"},
};

static void add_navigation(Page *page, const char *section)
{
    html(page, "<nav aria-label=\"Sections\">");
    for (size_t i = 0; i < G_N_ELEMENTS(tabs); i++)
        html(page, "<a href=\"%s\" aria-current=\"%s\">%s</a>", tabs[i].path,
             g_str_equal(section, tabs[i].path) ? "page" : "false", tabs[i].name);
    html(page, "</nav><p id=\"offline\" class=\"warning\" role=\"status\" hidden></p>"
               "<button id=\"theme\" type=\"button\" aria-label=\"Switch between light and dark\" "
               "hidden>◐</button>");
}

void layout_begin(Page *page, const char *title, const char *section, bool live)
{
    const PageContext *context = page_context(page);
    const char *project = page_format(page, "%s", context->project ?: "");
    const char *root = context->files ? "" : "/";
    html(page,
         "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
         "<title>%s · %s farm</title><link rel=\"stylesheet\" href=\"%sstyle.css\">"
         "<link rel=\"icon\" href=\"%sicon.svg\">",
         title, project, root, root);
    if (!context->files)
        html(page, "<script src=\"/script.js\"></script>");
    html(page, "</head><body><a class=\"skip\" href=\"#main\">Skip to the content</a><header>");
    page_open_link(page, context->files ? "/report" : "/");
    html(page,
         "<img src=\"%sicon.svg\" alt=\"\" width=\"22\" "
         "height=\"22\"><b>farm</b><span>%s</span></a>",
         root, project);
    if (!context->files)
        add_navigation(page, section);
    html(page, "</header>\n<main id=\"main\" class=\"%s\">", live ? "live" : "still");
}

void layout_end(Page *page)
{
    const PageContext *context = page_context(page);
    g_autofree char *now = clock_format(clock_wall());
    html(page, "</main>\n<footer><span id=\"as-of\">As of %s UTC</span>", now);
    if (!context->files && context->path) {
        const char *path = g_str_equal(context->path, "/") ? "/overview" : context->path;
        html(page,
             "<a href=\"%s\">This page as JSON</a><a href=\"/metrics\">Metrics</a><span>%s</span>",
             page_url_with(page, page_format(page, "/api%s", path), "page",
                           page_parameter(page, "page")),
             context->signed_in ? "Signed in" : "Not signed in");
    }
    html(page, "</footer></body></html>\n");
}

void card_begin(Page *page, const char *span, const char *title, const char *hint)
{
    html(page, "\n<section class=\"card %s\"><div class=\"head\"><h2>%s</h2><p>%s</p></div>", span,
         title, hint);
}

void card_end(Page *page)
{
    html(page, "</section>");
}

void table_begin(Page *page, const char *headings)
{
    g_auto(GStrv) names = g_strsplit(headings, "\t", -1);
    html(page, "<div class=\"scroll\"><table><thead><tr>");
    for (char **name = names; *name; name++) {
        size_t marks = strspn(*name, ">~");
        html(page, "<th scope=\"col\" class=\"%s %s\">%s</th>",
             memchr(*name, '>', marks) ? "n" : "", memchr(*name, '~', marks) ? "extra" : "",
             *name + marks);
    }
    html(page, "</tr></thead><tbody>");
}

void table_end(Page *page)
{
    html(page, "</tbody></table></div>");
}

void part_figure(Page *page, const char *label, const char *value, const char *detail)
{
    html(page, "<div class=\"figure\"><span>%s</span><b>%s</b><small>%s</small></div>", label,
         value, detail);
}

void part_figure_link(Page *page, const char *url, const char *label, int64_t count,
                      const char *detail)
{
    html(page, "<a class=\"figure\" href=\"%s\"><span>%s</span><b>%s</b><small>%s</small></a>", url,
         label, units_count(count).text, detail);
}

void part_fact(Page *page, const char *label, const char *value)
{
    if (*value)
        html(page, "<dt>%s</dt><dd>%s</dd>", label, value);
}

void part_command(Page *page, const char *command)
{
    html(page, "<div class=\"command\"><code>%s</code>", command);
    if (!page_context(page)->files)
        html(page, "<button type=\"button\" class=\"copy\">Copy</button>");
    html(page, "</div>");
}

void part_empty(Page *page, const char *text, const char *command)
{
    html(page, "<div class=\"empty\"><p>%s</p>", text);
    if (command)
        part_command(page, command);
    html(page, "</div>");
}

void part_sign_in(Page *page, const char *text)
{
    const PageContext *context = page_context(page);
    html(page,
         "<form class=\"empty\" action=\"%s\"><p>%s Open the link that <code>farm serve</code> "
         "prints, or paste what <code>.farm/token</code> holds.</p><div class=\"filters\">"
         "<input type=\"password\" name=\"token\" aria-label=\"Token\" placeholder=\"Token\" "
         "required>",
         context->path ?: "", text);
    part_keep_parameters(page, STRINGS("token"));
    html(page, "<button>Sign in</button></div></form>");
}

void part_badge(Page *page, const char *word)
{
    html(page, "<span class=\"badge %s\">%s</span>", word, word);
}

void part_time(Page *page, Micros time)
{
    static const struct {
        Micros size;
        const char *name;
    } units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "min"}};
    g_autofree char *exact = clock_format(time);
    Micros age = clock_wall() - time;
    const char *shown = "just now";
    for (size_t i = G_N_ELEMENTS(units); i-- > 0 && age >= units[i].size;)
        shown = page_format(page, "%d %s ago", (int)(age / units[i].size), units[i].name);
    if (time)
        html(page, "<time datetime=\"%sZ\" title=\"%s UTC\">%s</time>", exact, exact,
             page_context(page)->files || age < -MINUTE ? exact : shown);
}

void part_sentences(Page *page, GStrv sentences)
{
    if (!sentences || !*sentences)
        return;
    html(page, "<ul class=\"findings\">");
    for (char **sentence = sentences; *sentence; sentence++) {
        const char *text = page_format(page, "%s", *sentence);
        const char *figures = strstr(text, " (") ?: "";
        html(page, "<li><b>%s</b>%s</li>",
             page_format(page, "%.*s", (int)(strlen(text) - strlen(figures)), text), figures);
    }
    html(page, "</ul>");
}

void part_cluster_link(Page *page, ClusterId id, const char *title)
{
    UnitText number = units_id(id);
    page_open_link(page, page_format(page, "/clusters/%s", number.text));
    html(page, "<span class=\"id\">#%s</span> <span class=\"title\">%s</span></a>", number.text,
         page_format(page, "%s", title));
}

void part_test_link(Page *page, const char *test)
{
    page_link(page, page_url(page, "/test", "name", test, NULL), page_format(page, "%s", test));
}

void part_ticket(Page *page, const char *ticket)
{
    if (g_str_has_prefix(ticket, "https://") || g_str_has_prefix(ticket, "http://"))
        html(page, "<a href=\"%s\" rel=\"noreferrer\">%s</a>", ticket, strstr(ticket, "//") + 2);
    else
        html(page, "%s", ticket);
}

void part_commit(Page *page, const char *sha, const char *subject)
{
    if (sha && *sha)
        html(page, "<code title=\"%s\">%s</code> %s", page_format(page, "%s", sha),
             page_format(page, "%.10s", sha), page_format(page, "%s", subject ?: ""));
    else
        html(page, "<span class=\"quiet\">none</span>");
}

void part_news(Page *page, const GPtrArray *items, guint limit)
{
    html(page, "<ul class=\"news\">");
    for (guint i = 0; i < MIN(items->len, limit); i++) {
        const NewsItem *item = items->pdata[i];
        html(page, "<li>");
        part_badge(page, news_kind_name(item->kind));
        html(page, "<div>");
        part_cluster_link(page, item->id, item->title);
        html(page, "<p>%s</p></div><span class=\"quiet\">", page_format(page, "%s", item->text));
        part_time(page, item->time);
        html(page, "</span></li>");
    }
    html(page, "</ul>");
}

void part_flagged_workers(Page *page, const GPtrArray *workers)
{
    each_in (const FlaggedWorker, flag, workers) {
        html(page, "<p class=\"warning wide\">Worker ");
        page_link(page, "/workers", page_format(page, "%s", flag->worker));
        html(page, " %s. Its runs since %s are kept out of the rates.</p>",
             page_format(page, "%s", flag->reason), page_format(page, "%s", flag->since));
    }
}
