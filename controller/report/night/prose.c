/* The report as plain text and as Markdown, which say the same. */
#include "base/json_items.h"
#include "base/markdown.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/report/night/night_report.h"

enum {
    LONGEST_PHRASE = 400
};

typedef struct {
    GString *text;
    bool markdown;
} Prose;

/* Text from outside. */
static void add_quoted(Prose *prose, const char *phrase)
{
    g_autofree char *line = text_one_line(phrase ?: "", LONGEST_PHRASE);
    if (prose->markdown)
        markdown_code(prose->text, line);
    else
        g_string_append(prose->text, line);
}

/* A sentence that may have outside text in it: it is quoted unless it plainly need not be. */
static void add_sentence(Prose *prose, const char *sentence)
{
    static const char harmless[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " ,.;:()/%-'";
    if (sentence[strspn(sentence, harmless)] || strstr(sentence, "://") || strstr(sentence, "www."))
        add_quoted(prose, sentence);
    else
        g_string_append(prose->text, sentence);
}

static void add_heading(Prose *prose, const char *title, const json_t *items)
{
    if (json_array_size(items))
        g_string_append_printf(prose->text, prose->markdown ? "\n## %s\n\n" : "\n%s\n", title);
}

static void add_entry(Prose *prose, const char *mark, const char *name, const char *sentence)
{
    g_string_append_printf(prose->text, "%s %s", prose->markdown ? "-" : " ", mark);
    add_quoted(prose, name);
    g_string_append(prose->text, prose->markdown ? ": " : "\n      ");
    add_sentence(prose, sentence);
    g_string_append_c(prose->text, '\n');
}

static void add_clusters(Prose *prose, const char *title, const json_t *items)
{
    add_heading(prose, title, items);
    each_item (item, items) {
        if (item_index == NIGHT_LISTED) {
            g_string_append_printf(prose->text, "%s and %zu more\n", prose->markdown ? "-" : " ",
                                   json_array_size(items) - item_index);
            break;
        }
        /* To a forge, #12 would be its own issue 12. */
        g_autofree char *mark = g_strdup_printf(prose->markdown ? "**Cluster %s** " : "#%s ",
                                                json_get_text(item, "id"));
        add_entry(prose, mark, json_get_text(item, "title"), json_get_text(item, "text"));
    }
}

static void add_untested(Prose *prose, const json_t *groups)
{
    add_heading(prose, "Not tested", groups);
    each_item (group, groups) {
        int64_t count = json_get_int(group, "count");
        g_auto(GStrv) cells = json_to_strv(json_object_get(group, "cells"));
        g_autofree char *names = g_strjoinv(", ", cells);
        g_autofree char *list =
            g_strconcat(names, count > g_strv_length(cells) ? ", ..." : "", NULL);
        g_autofree char *mark =
            g_strdup_printf("%s cell%s: ", units_count(count).text, text_plural(count));
        add_entry(prose, mark, json_get_text(group, "reason"), list);
    }
}

static void add_list(Prose *prose, const char *title, const json_t *items, const char *name,
                     const char *sentence)
{
    add_heading(prose, title, items);
    each_item (item, items)
        add_entry(prose, "", json_get_text(item, name), json_get_text(item, sentence));
}

static char *write_prose(const json_t *digest, bool markdown)
{
    Prose prose = {g_string_new(markdown ? "# " : ""), markdown};
    g_autofree char *totals = night_report_totals(digest);
    add_sentence(&prose, json_get_text(digest, "project") ?: "farm");
    g_string_append_printf(prose.text, ": %s\n%s%s\n", json_get_text(digest, "headline"),
                           markdown ? "\n" : "", totals);
    for (const NightSection *section = night_sections; section->key; section++)
        add_clusters(&prose, section->title, json_object_get(digest, section->key));
    add_list(&prose, "Quarantine", json_object_get(digest, "quarantine"), "test", "text");
    add_list(&prose, "Flagged workers", json_object_get(digest, "flagged_workers"), "worker",
             "reason");
    add_untested(&prose, json_object_get(digest, "untested"));
    return g_string_free(prose.text, false);
}

char *night_report_text(const json_t *digest)
{
    return write_prose(digest, false);
}

char *night_report_markdown(const json_t *digest)
{
    return write_prose(digest, true);
}
