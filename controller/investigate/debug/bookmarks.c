#include "controller/investigate/debug/bookmarks.h"

#include <string.h>

#include "base/list.h"
#include "controller/model/last_write.h"
#include "controller/stalls/symbolize.h"
#include "workers/debug/gdb_target.h"

static void bookmark_free(Bookmark *bookmark)
{
    g_free(bookmark->name);
    g_free(bookmark->description);
    g_free(bookmark);
}

/* Takes DESCRIPTION. */
static void add(GPtrArray *bookmarks, const char *name, Landmark at, char *description)
{
    g_ptr_array_add(bookmarks,
                    g_memdup2(&(Bookmark){g_strdup(name), description, at}, sizeof(Bookmark)));
}

/* A run that was never shrunk can have thousands of holds, of which the last matter most. */
static void add_steps(GPtrArray *bookmarks, const Timeline *timeline, const FailedExactRun *run,
                      Cancel *cancel)
{
    g_autoptr(Script) script = script_of_holds(run->steered);
    g_autoptr(Recipe) recipe = recipe_new(0, 0, 0, 0);
    guint count = script->holds->len;
    Landmark at;

    symbolize_holds(&(Symbolizer){run->spec->job, NULL, run->steered->trace->modules, cancel},
                    run->steered, recipe->stalls);
    g_auto(GStrv) lines = recipe_lines(recipe);
    for (guint i = count - MIN(count, RECIPE_SHORT); i < count; i++) {
        g_autofree char *name = g_strdup_printf("step%u", i + 1);
        if (timeline_find_hold(timeline, &records_at(script->holds, Hold, i)->event, &at))
            add(bookmarks, name, at, g_strdup(lines[i]));
    }
}

char *bookmarks_describe_end(const TimelineSpan *span)
{
    if (span->kind == END_SIGNAL)
        return g_strdup_printf("SIG%s kills the process", sigabbrev_np(span->detail) ?: "RT");
    if (span->kind == END_EXIT)
        return g_strdup_printf("the process exits with status %d", span->detail);
    return g_strdup("the process is stuck");
}

static int compare_bookmarks(const void *a, const void *b)
{
    Position left = (*(Bookmark *const *)a)->at.position;
    Position right = (*(Bookmark *const *)b)->at.position;
    return (left > right) - (left < right);
}

GPtrArray *bookmarks_new(const Timeline *timeline, const FailedExactRun *run,
                         const GPtrArray *writes, Cancel *cancel)
{
    const TimelineSpan *span = timeline_span(timeline);
    GPtrArray *bookmarks = list_new(bookmark_free);

    add(bookmarks, "start", (Landmark){.position = span->start}, g_strdup("the program starts"));
    add_steps(bookmarks, timeline, run, cancel);
    for (guint i = 0; writes && i < writes->len; i++) {
        const LastWrite *write = writes->pdata[i];
        g_autofree char *name = i ? g_strdup_printf("write%u", i + 1) : g_strdup("write");
        if (write->run_hash == run->steered->trace->summary.hash)
            add(bookmarks, name, (Landmark){write->position, write->thread},
                last_write_summary(write));
    }
    if (span->fault.position && span->fault.position != span->end.position)
        add(bookmarks, "fault", span->fault, g_strdup("the fault that its handler could not mend"));
    add(bookmarks, "failure", span->end, bookmarks_describe_end(span));
    g_ptr_array_sort(bookmarks, compare_bookmarks);
    return bookmarks;
}
