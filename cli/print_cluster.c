#include "cli/print_cluster.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"
#include "cli/print_bisection.h"
#include "cli/print_rates.h"
#include "cli/print_recipe.h"
#include "controller/model/code_location.h"

enum {
    MOST_FRAMES = 32,
    MOST_STACKS = 12,
    MOST_ROWS = 5,
};

char *print_join(const json_t *strings, const char *separator)
{
    g_auto(GStrv) items = json_to_strv(strings);
    return items ? g_strjoinv(separator, items) : g_strdup("");
}

static void print_list_field(const char *label, const json_t *strings, const char *separator)
{
    g_autofree char *text = print_join(strings, separator);
    print_field(label, text);
}

static void print_seen(const json_t *cluster)
{
    const json_t *seen = json_object_get(cluster, "seen");
    int64_t count = json_get_int(cluster, "count"), plain = json_get_int(seen, "without_stalls");
    int64_t stalled = json_get_int(seen, "with_stalls");
    g_autofree char *first = clock_format(json_get_int(cluster, "first_seen"));
    g_autofree char *last = clock_format(json_get_int(cluster, "last_seen"));
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s time%s", units_count(count).text, text_plural(count));
    if (plain + stalled > count)
        g_string_append_printf(text, " (and %s in follow-up runs)",
                               units_count(plain + stalled - count).text);
    g_string_append_printf(text, g_str_equal(first, last) ? ", at %s" : ", from %s to %s", first,
                           last);
    print_field("Seen", text->str);
}

static void print_summary(const json_t *cluster)
{
    print_heading("Cluster %s: %s", json_get_text(cluster, "id"), json_get_text(cluster, "title"));
    print_field("State", json_get_text(cluster, "state"));
    print_field("Ticket", json_get_text(cluster, "ticket"));
    print_field("Note", json_get_text(cluster, "note"));
    size_t i;
    json_t *rule;
    json_array_foreach (json_object_get(cluster, "rules"), i, rule) {
        g_autofree char *text = g_strdup_printf("rule %s, \"%s\"", json_get_text(rule, "id"),
                                                json_get_text(rule, "text"));
        print_field("Matches", text);
    }
    print_seen(cluster);
    print_list_field("On", json_object_get(cluster, "archs"), ", ");
    print_list_field("Engines", json_object_get(cluster, "engines"), ", ");
    print_field("Cross-check", json_get_text(json_object_get(cluster, "cross_check"), "summary"));
    print_field("Reproduce", json_get_text(cluster, "reproduce"));
}

static void print_frame(const json_t *frame, size_t index)
{
    const char *function = json_get_text(frame, "function"), *file = json_get_text(frame, "file");
    const char *module = json_get_text(frame, "module"), *offset = json_get_text(frame, "offset");
    g_autoptr(GString) text =
        g_string_new(json_get_bool(frame, "signal") ? "<signal handler called>" : function ?: "??");
    if (function && !file && json_get_text(frame, "symbol_offset"))
        g_string_append_printf(text, "+%s", json_get_text(frame, "symbol_offset"));
    if (json_get_bool(frame, "inlined"))
        g_string_append(text, " (inlined)");
    if (json_get_bool(frame, "tail_call"))
        g_string_append(text, " (tail call)");
    if (file)
        g_string_append_printf(text, " at %s", file + checkout_prefix_length(file));
    if (file && json_get_int(frame, "line"))
        g_string_append_printf(text, ":%" G_GINT64_FORMAT, json_get_int(frame, "line"));
    if (!file && (module || offset))
        g_string_append_printf(text, " in %s%s%s", module ?: "", module && offset ? "+" : "",
                               offset ?: "");
    print_line("%s #%-2zu %s", json_get_bool(frame, "culprit") ? "=>" : "  ", index, text->str);
}

static void print_frames(const json_t *frames, bool all)
{
    size_t count = json_array_size(frames), shown = all ? count : MIN(count, MOST_FRAMES);
    for (size_t i = 0; i < shown; i++)
        print_frame(json_array_get(frames, i), i);
    if (shown < count)
        print_line("   and %zu more frames (--all shows them)", count - shown);
}

static bool same_stack(const json_t *a, const json_t *b)
{
    return json_equal(json_object_get(a, "frames"), json_object_get(b, "frames"));
}

/* All but the failing one, with those that are alike printed once. */
static void print_stacks(const json_t *threads, bool all)
{
    size_t count = json_array_size(threads), printed = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *thread = json_array_get(threads, i);
        size_t alike = 0;
        bool is_new = !json_get_bool(thread, "failing");
        for (size_t j = 0; j < count && is_new; j++) {
            const json_t *other = json_array_get(threads, j);
            bool matches = j != i && !json_get_bool(other, "failing") && same_stack(thread, other);
            is_new = !matches || j > i;
            alike += matches;
        }
        if (!is_new)
            continue;
        if (!all && printed++ == MOST_STACKS) {
            print_line("\nMore threads follow (--all shows them).");
            return;
        }
        g_autoptr(GString) heading = g_string_new(NULL);
        if (json_get_int(thread, "id"))
            g_string_printf(heading, "Thread %" G_GINT64_FORMAT " ", json_get_int(thread, "id"));
        g_string_append(heading, json_get_text(thread, "name") ?: heading->len ? "" : "In the log");
        g_strchomp(heading->str);
        g_autofree char *others =
            alike ? g_strdup_printf(", and %zu like it", alike) : g_strdup("");
        print_blank();
        print_heading("%s%s%s", heading->str, json_get_bool(thread, "running") ? ", running" : "",
                      others);
        print_frames(json_object_get(thread, "frames"), all);
    }
}

static void print_finding(const char *label, const json_t *finding)
{
    const json_t *fields = json_object_get(finding, "fields");
    const char *kind = json_get_text(fields, "kind"), *message = json_get_text(finding, "message");
    g_autoptr(GString) text = g_string_new(NULL);
    if (kind && g_strcmp0(kind, message))
        g_string_printf(text, "%s: ", kind);
    g_string_append(text, message && *message ? message : "a crash");
    if (json_get_text(fields, "detail"))
        g_string_append_printf(text, ": %s", json_get_text(fields, "detail"));
    if (json_get_text(finding, "file"))
        g_string_append_printf(text, ", at %s:%" G_GINT64_FORMAT, json_get_text(finding, "file"),
                               json_get_int(finding, "line"));
    g_string_append_printf(text, " (log line %" G_GINT64_FORMAT ")",
                           json_get_int(finding, "log_line"));
    print_field(label, text->str);
}

static void print_files(const json_t *cluster, const json_t *files)
{
    size_t i, libraries = 0;
    json_t *file;
    json_array_foreach (files, i, file) {
        const char *kind = json_get_text(file, "kind"), *id = json_get_text(cluster, "id");
        libraries += g_str_equal(kind, "library");
        g_autofree char *how = g_str_equal(kind, "core") ? g_strdup_printf("; farm debug %s", id)
                               : g_str_equal(kind, "log")
                                   ? g_strdup_printf("; farm show %s --log", id)
                                   : g_strdup("");
        g_autofree char *text = g_strdup_printf("%s %s (%s)%s", kind, json_get_text(file, "name"),
                                                units_size(json_get_int(file, "size")).text, how);
        if (!g_str_equal(kind, "library"))
            print_field("Kept", text);
    }
    g_autofree char *rest =
        g_strdup_printf("%zu librar%s", libraries, libraries == 1 ? "y" : "ies");
    print_field("Kept", libraries ? rest : NULL);
}

static void print_example(const json_t *cluster, const json_t *example, bool all)
{
    g_autofree char *time = clock_format(json_get_int(example, "time"));
    print_blank();
    print_heading("Failure %s: %s on %s under %s, at %s", json_get_text(example, "id"),
                  json_get_text(example, "test"), json_get_text(example, "arch"),
                  json_get_text(example, "config"), time);
    print_field("Case", json_get_text(example, "case"));
    print_field("Commit", json_get_text(example, "commit"));
    g_auto(GStrv) words = json_to_strv(json_object_get(example, "command"));
    g_autofree char *command = words ? text_shell_join((const char *const *)words) : NULL;
    print_field("Command", command);
    print_field("Ended", json_get_text(example, "reason"));
    const json_t *findings = json_object_get(example, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        print_finding(i ? "Follow-on" : "Cause", json_array_get(findings, i));
    print_files(cluster, json_object_get(example, "files"));
    if (json_get_bool(example, "core_cut_off"))
        print_field("Warning", "the core was cut off, so stacks may be short or missing");

    if (json_array_size(json_object_get(cluster, "frames"))) {
        print_blank();
        print_heading("Failing thread");
        print_frames(json_object_get(cluster, "frames"), all);
    }
    print_recipe(cluster);
    print_stacks(json_object_get(json_array_get(findings, 0), "stacks"), all);
    print_stacks(json_object_get(example, "threads"), all);
}

static void print_members(const json_t *cluster, bool all)
{
    const json_t *signatures = json_object_get(cluster, "signatures");
    size_t count = json_array_size(signatures), shown = all ? count : MIN(count, MOST_ROWS), i;
    if (!count)
        return;
    print_blank();
    print_heading("Why these are one bug");
    print_list_field("They share", json_object_get(cluster, "common"), "; ");
    json_t *merged;
    json_array_foreach (json_object_get(cluster, "merged"), i, merged) {
        const char *ticket = json_get_text(merged, "ticket"), *note = json_get_text(merged, "note");
        g_autofree char *text = g_strdup_printf(
            "cluster %s, %s%s%s%s%s", json_get_text(merged, "id"), json_get_text(merged, "title"),
            ticket ? "; " : "", ticket ?: "", note ? "; " : "", note ?: "");
        print_field("Merged in", text);
    }
    if (count == 1)
        return;
    Table *table = table_new(">Signature\t>Failures\tOn\tTitle\tStack");
    for (i = 0; i < shown; i++) {
        const json_t *signature = json_array_get(signatures, i);
        g_autofree char *archs = print_join(json_object_get(signature, "archs"), " ");
        g_autofree char *stack = print_join(json_object_get(signature, "frames"), " < ");
        table_add(table, json_get_text(signature, "id"),
                  units_count(json_get_int(signature, "count")).text, archs,
                  json_get_text(signature, "title"), stack);
    }
    table_print(table);
    if (shown < count)
        print_line("and %zu more signatures (--all shows them)", count - shown);
}

static void print_related(const json_t *related)
{
    if (!json_array_size(related))
        return;
    print_blank();
    Table *table = table_new(">Related\t>Failures\tTitle\tWhy");
    size_t i;
    json_t *other;
    json_array_foreach (related, i, other)
        table_add(table, json_get_text(other, "id"), units_count(json_get_int(other, "count")).text,
                  json_get_text(other, "title"), json_get_text(other, "why"));
    table_print(table);
}

static void print_failures(const json_t *failures, bool all)
{
    size_t count = json_array_size(failures);
    if (count < 2)
        return;
    print_blank();
    Table *table = table_new(">Failure\tWhen\tTest\tOn\tConfig\tCommit\tRun for");
    for (size_t i = 0; i < (all ? count : MIN(count, MOST_ROWS)); i++) {
        const json_t *failure = json_array_get(failures, i);
        g_autofree char *time = clock_format(json_get_int(failure, "time"));
        g_autofree char *commit = g_strndup(json_get_text(failure, "commit"), 12);
        g_autofree char *purpose =
            g_strconcat(json_get_text(failure, "purpose"),
                        json_get_bool(failure, "stalls") ? ", with stalls" : "", NULL);
        table_add(table, json_get_text(failure, "id"), time, json_get_text(failure, "test"),
                  json_get_text(failure, "arch"), json_get_text(failure, "config"), commit,
                  purpose);
    }
    table_print(table);
}

void print_cluster(const json_t *cluster, bool all)
{
    print_summary(cluster);
    if (json_is_object(json_object_get(cluster, "example")))
        print_example(cluster, json_object_get(cluster, "example"), all);
    print_bisections(cluster);
    g_autoptr(RateStudy) study =
        struct_from_json(&rate_study_type, json_object_get(cluster, "rates"), NULL);
    if (study)
        print_cluster_rates(study);
    print_members(cluster, all);
    print_related(json_object_get(cluster, "related"));
    print_failures(json_object_get(cluster, "failures"), all);
}
