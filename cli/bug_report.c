#include "cli/bug_report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/json_items.h"
#include "base/list.h"
#include "base/markdown.h"
#include "base/text.h"
#include "cli/print_cluster.h"
#include "controller/model/code_location.h"

/* These keep a report inside the 65,536 characters that GitHub takes. */
enum {
    MOST_FRAMES = 40,
    MOST_OTHER_FRAMES = 12,
    MOST_OTHER_THREADS = 6,
    MOST_ROWS = 12,
    LOG_LINES = 60,
    LOG_LINES_BEFORE = 15,
    LONGEST_LINE = 240,
    LONGEST_COMMAND = 8000,
};

static void add_fact(GString *page, const char *label, const char *value)
{
    if (!value || !*value)
        return;
    g_autofree char *line = text_one_line(value, LONGEST_LINE);
    g_string_append_printf(page, "- %s: ", label);
    markdown_code(page, line);
    g_string_append_c(page, '\n');
}

static void add_commit(GString *page, const char *role, const json_t *bisection)
{
    double confidence = json_number_value(json_object_get(bisection, "confidence"));
    g_autofree char *label =
        g_strdup_printf("%s (%.1f%% sure)", role, floor(1000 * confidence) / 10);
    add_fact(page, label, json_get_text(bisection, "culprit"));
}

static void add_summary(GString *page, const json_t *report)
{
    g_autofree char *first = clock_format(json_get_int(report, "first_seen"));
    g_autofree char *last = clock_format(json_get_int(report, "last_seen"));
    g_autofree char *archs = print_join(json_object_get(report, "archs"), ", ");
    int64_t count = json_get_int(report, "count");

    g_string_append(page, "# ");
    markdown_code(page, json_get_text(report, "title"));
    g_string_append_printf(page, "\n\nSeen %" PRId64 " time%s on %s, from %s to %s UTC.\n\n", count,
                           text_plural(count), archs, first, last);
    add_commit(page, "Brought in by", json_object_get(report, "bisection"));
    add_commit(page, "Ended by", json_object_get(report, "fix"));
    add_fact(page, "Cross-check", json_get_text(json_object_get(report, "cross_check"), "summary"));
    add_fact(page, "Ticket", json_get_text(report, "ticket"));
    add_fact(page, "Note", json_get_text(report, "note"));
}

static void add_command(GString *page, const json_t *example, const RunSpec *spec)
{
    g_auto(GStrv) env = job_with_seed(spec->job->env, spec->seed);
    g_auto(GStrv) command = json_to_strv(json_object_get(example, "command"));
    g_autofree char *settings = text_shell_join((const char *const *)env);
    g_autofree char *words = text_shell_join((const char *const *)command);
    g_autofree char *whole = g_strjoin(" ", "env", settings, words, NULL);
    g_autofree char *line = text_one_line(whole, LONGEST_COMMAND);
    markdown_block(page, line);
    if (spec->stalls)
        g_string_append(page, "The farm stalled its threads in this run, to bring races out. The "
                              "command alone may fail far less often.\n\n");
}

static void add_example(GString *page, const json_t *example, const StoredFailure *failure)
{
    static const char *const facts[][2] = {
        {"Test", "test"},     {"Case", "case"},     {"Architecture", "arch"},
        {"Engine", "engine"}, {"Config", "config"}, {"Flavour", "flavour"},
        {"Commit", "commit"}, {"Seed", "seed"},     {"Ended", "reason"},
    };
    g_string_append(page, "\n## One failure\n\n");
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        add_fact(page, facts[i][0], json_get_text(example, facts[i][1]));
    g_string_append_c(page, '\n');
    if (failure->spec->job)
        add_command(page, example, failure->spec);
}

/* A path in one of the farm's checkouts means more to a reader from the top of the repository. */
static void add_place(GString *text, const json_t *place)
{
    const char *file = json_get_text(place, "file");
    const char *module = json_get_text(place, "module");
    g_autoptr(GString) whole = g_string_new(json_is_true(json_object_get(place, "signal"))
                                                ? "<signal handler called>"
                                                : json_get_text(place, "function") ?: "??");
    if (file)
        g_string_append_printf(whole, " at %s:%" PRId64, file + checkout_prefix_length(file),
                               json_get_int(place, "line"));
    else if (module)
        g_string_append_printf(whole, " in %s+%s", module, json_get_text(place, "offset") ?: "0");
    g_autofree char *line = text_one_line(whole->str, LONGEST_LINE);
    g_string_append_printf(text, "%s\n", line);
}

static void add_stack(GString *text, const json_t *frames, size_t most)
{
    each_item (frame, frames) {
        if (frame_index == most) {
            g_string_append_printf(text, "and %zu more\n", json_array_size(frames) - most);
            break;
        }
        g_string_append_printf(text, "#%-2zu ", frame_index);
        add_place(text, frame);
    }
}

static void add_block(GString *page, const char *heading, const GString *text)
{
    if (text->len == 0)
        return;
    g_string_append_printf(page, "## %s\n\n", heading);
    markdown_block(page, text->str);
}

static void add_stacks(GString *page, const json_t *report)
{
    const json_t *example = json_object_get(report, "example");
    g_autoptr(GString) failing = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    int count = 0;

    add_stack(failing, json_object_get(report, "frames"), MOST_FRAMES);
    each_item (thread, json_object_get(example, "threads")) {
        if (json_is_true(json_object_get(thread, "failing")) || ++count > MOST_OTHER_THREADS)
            continue;
        g_string_append_printf(others, "Thread %" PRId64 "\n", json_get_int(thread, "id"));
        add_stack(others, json_object_get(thread, "frames"), MOST_OTHER_FRAMES);
        g_string_append_c(others, '\n');
    }
    if (count > MOST_OTHER_THREADS)
        g_string_append_printf(others, "and %d more\n", count - MOST_OTHER_THREADS);
    add_block(page, "Failing thread", failing);
    add_block(page, "Other threads", others);
    if (json_is_true(json_object_get(example, "core_cut_off")))
        g_string_append(page, "The core was cut off, so stacks may be short.\n\n");
}

static void add_suspects(GString *page, const json_t *suspects)
{
    g_autoptr(GString) text = g_string_new(NULL);
    each_item (suspect, suspects) {
        if (suspect_index < MOST_ROWS)
            add_place(text, suspect);
    }
    add_block(page, "Where a stall brings it on", text);
}

static void add_rates(GString *page, const json_t *cells)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int rows = 0;
    each_item (cell, cells) {
        if (json_get_int(cell, "failed") == 0 || ++rows > MOST_ROWS)
            continue;
        g_string_append_printf(
            text, "%s on %s under %s, %s stalls: %" PRId64 " of %" PRId64 " runs (%.2g to %.2g)\n",
            json_get_text(cell, "test"), json_get_text(cell, "arch"), json_get_text(cell, "config"),
            json_is_true(json_object_get(cell, "stalls")) ? "with" : "without",
            json_get_int(cell, "failed"), json_get_int(cell, "runs"),
            json_number_value(json_object_get(cell, "low")),
            json_number_value(json_object_get(cell, "high")));
    }
    add_block(page, "Rates, with 95% intervals", text);
}

/* The lines around the first failure that was recognised, or else the last ones. */
static void add_log(GString *page, const char *path, const Evidence *evidence)
{
    int64_t cause =
        evidence->findings->len ? ((Finding *)evidence->findings->pdata[0])->log_line : 0;
    int64_t last = cause ? MAX(cause - LOG_LINES_BEFORE, 0) + LOG_LINES : INT64_MAX;
    g_autoptr(GPtrArray) lines = list_new(g_free);
    g_autofree char *line = NULL;
    size_t room = 0;
    FILE *log = fopen(path, "re");
    if (!log)
        return;
    for (int64_t number = 1; number <= last && getline(&line, &room, log) > 0; number++) {
        if (lines->len == LOG_LINES)
            g_ptr_array_remove_index(lines, 0);
        g_ptr_array_add(lines, g_strndup(g_strchomp(line), LONGEST_LINE));
    }
    fclose(log);

    g_autoptr(GString) text = g_string_new(NULL);
    each_in (char, kept, lines)
        g_string_append_printf(text, "%s\n", kept);
    add_block(page, cause ? "Log, around the failure" : "End of the log", text);
}

char *bug_report(const json_t *report, const StoredFailure *failure, const char *log, bool has_core)
{
    GString *page = g_string_new(NULL);
    add_summary(page, report);
    add_example(page, json_object_get(report, "example"), failure);
    add_stacks(page, report);
    add_suspects(page, json_object_get(report, "suspects"));
    add_rates(page, json_object_get(json_object_get(report, "rates"), "cells"));
    if (log)
        add_log(page, log, failure->evidence);
    if (has_core)
        g_string_append(page,
                        "## Debugging\n\nThe archive has the core and the binaries that it is "
                        "of. Unpack it and run `./debug`, which needs only gdb-multiarch.\n");
    return g_string_free(page, FALSE);
}
