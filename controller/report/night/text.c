#include "controller/report/night/text.h"

#include "base/list.h"
#include "base/markdown.h"
#include "base/text.h"
#include "base/units.h"

enum {
    LONGEST_PHRASE = 400
};

typedef struct {
    GString *text;
    bool markdown;
} Writer;

/* For text that a test or a user wrote. In Markdown it is a code span, so it cannot be markup. */
static void add_quoted(Writer *writer, const char *phrase)
{
    g_autofree char *line = text_one_line(phrase ?: "", LONGEST_PHRASE);
    if (writer->markdown)
        markdown_code(writer->text, line);
    else
        g_string_append(writer->text, line);
}

/* Our own sentence, which may hold such text. It is quoted if it could be markup or a link. */
static void add_sentence(Writer *writer, const char *sentence)
{
    static const char harmless[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " ,.;:()/%-'";
    if (sentence[strspn(sentence, harmless)] || strstr(sentence, "://") || strstr(sentence, "www."))
        add_quoted(writer, sentence);
    else
        g_string_append(writer->text, sentence);
}

static void add_heading(Writer *writer, const char *title, const GPtrArray *items)
{
    if (items->len)
        g_string_append_printf(writer->text, writer->markdown ? "\n## %s\n\n" : "\n%s\n", title);
}

static void add_entry(Writer *writer, const char *prefix, const char *name, const char *sentence)
{
    g_string_append_printf(writer->text, "%s %s", writer->markdown ? "-" : " ", prefix);
    add_quoted(writer, name);
    g_string_append(writer->text, writer->markdown ? ": " : "\n      ");
    add_sentence(writer, sentence);
    g_string_append_c(writer->text, '\n');
}

static void add_rest(Writer *writer, const GPtrArray *items)
{
    if (items->len > NIGHT_LISTED)
        g_string_append_printf(writer->text, "%s and %u more (--json lists all)\n",
                               writer->markdown ? "-" : " ", items->len - NIGHT_LISTED);
}

static void add_clusters(Writer *writer, const char *title, const GPtrArray *items)
{
    add_heading(writer, title, items);
    for (guint i = 0; i < MIN(items->len, NIGHT_LISTED); i++) {
        const NewsItem *item = items->pdata[i];
        /* GitHub and the like would link "#12" to their own issue 12. */
        g_autofree char *prefix =
            g_strdup_printf(writer->markdown ? "**Cluster %s** " : "#%s ", units_id(item->id).text);
        add_entry(writer, prefix, item->title, item->text);
    }
    add_rest(writer, items);
}

static void add_untested(Writer *writer, const GPtrArray *groups)
{
    add_heading(writer, "Not tested", groups);
    for (guint i = 0; i < MIN(groups->len, NIGHT_LISTED); i++) {
        const UntestedGroup *group = groups->pdata[i];
        g_autoptr(GString) list = g_string_new(NULL);
        int named = 0;
        for (; named < NIGHT_CELLS_NAMED && group->cells[named]; named++)
            g_string_append_printf(list, "%s%s", named ? ", " : "", group->cells[named]);
        /* The JSON, too, names only so many. */
        bool in_json = group->count <= g_strv_length(group->cells);
        if (group->count > named)
            g_string_append_printf(list, ", and %s more (see %s)",
                                   units_count(group->count - named).text,
                                   in_json ? "--json" : "farm plan --all");
        g_autofree char *prefix = g_strdup_printf("%s cell%s: ", units_count(group->count).text,
                                                  text_plural(group->count));
        add_entry(writer, prefix, group->reason, list->str);
    }
    add_rest(writer, groups);
}

char *night_report_totals(const NightReport *report)
{
    const RunCounts *counts = &report->coverage->counts;
    g_autofree char *since = clock_format(report->since);
    g_autofree char *until = clock_format(report->until);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s run%s", units_count(counts->runs).text, text_plural(counts->runs));
    if (report->since)
        g_string_append_printf(text, " from %s to %s UTC", since, until);
    g_string_append_printf(text, ": %s passed, %s failed", units_count(counts->passed).text,
                           units_count(counts->failed).text);
    if (counts->skipped)
        g_string_append_printf(text, ", %s skipped", units_count(counts->skipped).text);
    if (counts->infra_errors)
        g_string_append_printf(text, ", %s infra error%s", units_count(counts->infra_errors).text,
                               text_plural(counts->infra_errors));
    return g_string_free(text, false);
}

GStrv night_report_warnings(const NightReport *report)
{
    GPtrArray *warnings = g_ptr_array_new();
    if (report->state == NIGHT_KILLED)
        g_ptr_array_add(
            warnings,
            g_strdup("The run was killed before its end. This covers what it had stored."));
    if (report->state == NIGHT_RUNNING)
        g_ptr_array_add(
            warnings,
            g_strdup("The run is still under way. What is worse or gone is settled when it ends."));
    if (report->unreviewed)
        g_ptr_array_add(
            warnings,
            g_strdup_printf(
                "There was no time to review %s cluster%s, which may have got worse or gone.",
                units_count(report->unreviewed).text, text_plural(report->unreviewed)));
    return list_to_strv(warnings);
}

static char *format_report(const NightReport *report, bool markdown)
{
    Writer writer = {g_string_new(markdown ? "# " : ""), markdown};
    g_autofree char *totals = night_report_totals(report);
    add_sentence(&writer, report->project ?: "farm");
    g_string_append_printf(writer.text, ": %s\n%s%s\n", report->headline, markdown ? "\n" : "",
                           totals);
    g_auto(GStrv) warnings = night_report_warnings(report);
    for (char **warning = warnings; *warning; warning++)
        g_string_append_printf(writer.text, "%s%s\n", markdown ? "\n" : "", *warning);
    for (NightSection section = 0; section < NIGHT_SECTION_COUNT; section++)
        add_clusters(&writer, night_section_title(section), report->sections[section]);
    add_heading(&writer, "Quarantine", report->quarantine);
    each_in (const QuarantinedTest, test, report->quarantine)
        add_entry(&writer, "", test->test, test->text);
    add_heading(&writer, "Flagged workers", report->flagged_workers);
    each_in (const FlaggedWorker, flag, report->flagged_workers)
        add_entry(&writer, "", flag->worker, flag->reason);
    add_untested(&writer, report->coverage->untested);
    return g_string_free(writer.text, false);
}

char *night_report_text(const NightReport *report)
{
    return format_report(report, false);
}

char *night_report_markdown(const NightReport *report)
{
    return format_report(report, true);
}
