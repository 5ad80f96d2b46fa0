#include "cli/print_bisection.h"

#include "base/stats.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"

enum {
    MOST_NAMES = 6,
    MOST_CANDIDATES = 20,
};

static char *tell_hits(const json_t *counts)
{
    int64_t runs = json_get_int(counts, "runs");
    return g_strdup_printf("%s of %s run%s failed", units_count(json_get_int(counts, "hits")).text,
                           units_count(runs).text, text_plural(runs));
}

static void print_hits(const char *label, const json_t *counts)
{
    g_autofree char *text = tell_hits(counts);
    print_field(label, text);
}

static void print_names(const char *label, const json_t *names, const char *none)
{
    g_autoptr(GString) text = g_string_new(json_array_size(names) ? "" : none);
    for (size_t i = 0; i < MIN(json_array_size(names), MOST_NAMES); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               json_string_value(json_array_get(names, i)));
    if (json_array_size(names) > MOST_NAMES)
        g_string_append_printf(text, " and %zu more", json_array_size(names) - MOST_NAMES);
    print_field(label, text->str);
}

static void print_checks(const json_t *report)
{
    const json_t *parent = json_object_get(report, "parent");
    g_autofree char *parent_hits = tell_hits(parent);
    g_autofree char *about_parent =
        g_strdup_printf("%.12s: %s", json_get_text(parent, "commit"),
                        json_get_text(parent, "problem") ?: parent_hits);
    print_field("Parent", about_parent);

    const json_t *revert = json_object_get(report, "revert");
    g_autofree char *revert_hits = tell_hits(revert);
    g_autofree char *result = g_strdelimit(json_dup_text(revert, "result"), "-", ' ');
    g_autofree char *about_revert =
        g_strdup_printf("%s: %s", result, json_get_text(revert, "problem") ?: revert_hits);
    if (!g_str_equal(result, "not tried"))
        print_field("Revert", about_revert);
}

static void print_culprit(const json_t *report)
{
    print_field("Commit", json_get_text(report, "culprit"));
    print_field("Repository", json_get_text(report, "repository"));
    print_hits("With it", json_object_get(report, "with"));
    print_hits("Without", json_object_get(report, "without"));
    print_checks(report);
    print_names("Branches", json_object_get(report, "branches"), "none");
    print_names("Tags", json_object_get(report, "tags"), "none, so it has not shipped");
}

static int likeliest_first(const void *a, const void *b)
{
    double first = json_number_value(json_object_get(*(json_t *const *)a, "probability"));
    double second = json_number_value(json_object_get(*(json_t *const *)b, "probability"));
    return (first < second) - (first > second);
}

static void print_candidates(const json_t *report)
{
    const json_t *candidates = json_object_get(report, "candidates");
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(candidates); i++)
        g_ptr_array_add(sorted, json_array_get(candidates, i));
    if (!sorted->len)
        return;
    g_ptr_array_sort(sorted, likeliest_first);

    print_blank();
    Table *table = table_new(">CHANCE\tCOMMIT\tSUBJECT\tNOT TESTED");
    unsigned shown = MIN(sorted->len, MOST_CANDIDATES);
    for (unsigned i = 0; i < shown; i++) {
        const json_t *candidate = sorted->pdata[i];
        g_autofree char *sha = g_strndup(json_get_text(candidate, "commit"), 12);
        g_autofree char *subject = text_one_line(json_get_text(candidate, "subject"), 50);
        g_autofree char *problem = text_one_line(json_get_text(candidate, "problem") ?: "", 60);
        table_add(table,
                  stats_percent(json_number_value(json_object_get(candidate, "probability"))).text,
                  sha, subject, problem);
    }
    table_print(table);
    if (json_get_int(report, "remaining") > shown)
        print_line("and %s more", units_count(json_get_int(report, "remaining") - shown).text);
}

void print_bisection(const json_t *report)
{
    g_autofree char *summary = json_dup_text(report, "summary");
    summary[0] = g_ascii_toupper(summary[0]);
    print_line("%s.", summary);
    if (json_get_text(report, "culprit"))
        print_culprit(report);
    print_field("Tested in", json_get_text(report, "cell"));

    int64_t runs = json_get_int(report, "runs");
    int64_t builds = json_get_int(report, "builds");
    g_autofree char *cost = g_strdup_printf(
        "%s run%s and %s build%s, and %s runs to check the ends", units_count(runs).text,
        text_plural(runs), units_count(builds).text, text_plural(builds),
        units_count(json_get_int(json_object_get(report, "ends"), "runs")).text);
    print_field("Cost", cost);
    if (!json_get_text(report, "culprit"))
        print_candidates(report);
}

void print_bisections(const json_t *described)
{
    static const char *const sections[][2] = {{"bisection", "Bisection"}, {"fix", "Fix"}};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const json_t *report = json_object_get(described, sections[i][0]);
        if (report) {
            print_heading("%s", sections[i][1]);
            print_bisection(report);
        }
    }
}
