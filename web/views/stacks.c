/* The parts of a cluster's page that show code. */
#include "base/list.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/views/cluster_parts.h"

enum {
    MOST_THREADS = 200,
    SUSPECTS_QUOTED = 4,
};

/* The file's name with its last folder. The whole path goes in a tooltip. */
static const char *path_tail(const char *path)
{
    const char *tail = path + strlen(path);
    for (int slashes = 0; tail > path && (slashes += tail[-1] == '/') < 2;)
        tail--;
    return tail;
}

static void show_location(Page *page, const char *function, const CodeLocation *location)
{
    g_autofree char *where = code_location_text(location);
    html(page, "%s <span class=\"quiet\" title=\"%s\">%s</span>", page_format(page, "%s", function),
         page_format(page, "%s", location->file ?: location->module ?: ""),
         page_format(page, "%s", path_tail(where ?: "")));
}

static void show_source(Page *page, const SourceExcerpt *source, int marked_line)
{
    html(page, "<pre class=\"source\">");
    for (int i = 0; source->lines && source->lines[i]; i++) {
        int number = source->first_line + i;
        html(page, "<span class=\"%s\"><i>%d</i>%s\n</span>", number == marked_line ? "marked" : "",
             number, page_format(page, "%s", source->lines[i]));
    }
    html(page, "</pre>");
}

static void show_stack(Page *page, const GPtrArray *frames, const Frame *culprit)
{
    html(page, "<ol class=\"stack\" start=\"0\">");
    for (guint i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        CodeLocation location = code_location_of_frame(frame);
        g_autofree char *function = frame_function_text(frame);
        html(page, "<li class=\"%s\">", frame == culprit ? "marked" : "");
        show_location(page, function, &location);
        html(page, "</li>");
    }
    html(page, "</ol>");
}

static void show_other_stacks(Page *page, const FailureReport *example, guint shown, guint finding)
{
    for (guint i = 0; i < shown; i++) {
        const OtherStack *stack = example->other_stacks->pdata[i];
        if (stack->finding != finding)
            continue;
        html(page, "<details %s><summary>%s · <code>%s</code></summary>",
             i < example->racing_stacks ? "open" : "", page_format(page, "%s", stack->heading),
             page_format(page, "%s", ((Frame *)stack->frames->pdata[0])->function ?: ""));
        show_stack(page, stack->frames, NULL);
        html(page, "</details>");
    }
}

void stacks_show_threads(Page *page, const FailureReport *example, const SourceExcerpt *source)
{
    const StoredFailure *failure = example->failure;
    const GPtrArray *findings = failure->evidence->findings;
    if (!example->frames->len && !example->other_stacks->len && !failure->evidence->core_cut_off)
        return;
    card_begin(page, "wide", "Stacks",
               page_format(page, "%s · %s · %s", failure->test, arch_name(failure->arch),
                           failure->config));
    if (failure->evidence->core_cut_off)
        html(page, "<p class=\"warning\">%s</p>", CORE_CUT_OFF_WARNING);
    if (source)
        show_source(page, source, example->culprit->line);
    if (example->frames->len)
        show_stack(page, example->frames, example->culprit);
    if (example->managed_frames->len) {
        html(page, "<h3>%s</h3>", MANAGED_STACK_HEADING);
        show_stack(page, example->managed_frames, NULL);
    }
    guint shown = part_limit(page, "other stacks", example->other_stacks->len, MOST_THREADS);
    show_other_stacks(page, example, shown, 0);
    for (guint i = 1; i < findings->len; i++) {
        g_autofree char *text = finding_text(findings->pdata[i]);
        html(page, "<h3>Then: %s</h3>", page_format(page, "%s", text));
        show_other_stacks(page, example, shown, i);
    }
    card_end(page);
}

void stacks_show_last_writes(Page *page, const GPtrArray *writes)
{
    if (!writes->len)
        return;
    card_begin(page, "wide", "The last write", "Found by going backwards from the failure.");
    each_in (const LastWrite, write, writes) {
        g_autofree char *heading = last_write_heading(write);
        html(page, "<h3>%s</h3>", page_format(page, "%s", heading));
        if (write->code)
            show_source(page, &(SourceExcerpt){write->location.line, (char *[]){write->code, NULL}},
                        write->location.line);
        show_stack(page, write->frames, last_write_culprit(write));
    }
    card_end(page);
}

void stacks_show_suspects(Page *page, const GPtrArray *suspects)
{
    if (!suspects->len)
        return;
    card_begin(page, "wide", "Suspects",
               "Lines that probably take part in the race, the likeliest first.");
    for (guint i = 0; i < suspects->len; i++) {
        const Suspect *suspect = suspects->pdata[i];
        html(page, "<div class=\"suspect\">");
        part_badge(page, suspect_role_name(suspect->role));
        html(page, " <code>");
        show_location(page, suspect->location.function ?: "??", &suspect->location);
        html(page, "</code>");
        if (i < SUSPECTS_QUOTED && suspect->source)
            show_source(page, suspect->source, suspect->location.line);
        html(page, "</div>");
    }
    card_end(page);
}
