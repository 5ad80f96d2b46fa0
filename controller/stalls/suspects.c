#include "controller/stalls/suspects.h"

#include "base/list.h"

enum {
    MOST_SUSPECTS = 8,
};

static void add_suspect(GPtrArray *suspects, const CodeLocation *location, SuspectRole role)
{
    if (suspects_include(suspects, location) || suspects->len == MOST_SUSPECTS)
        return;
    Suspect *suspect = struct_list_add(&suspect_type, suspects);
    *suspect = (Suspect){.role = role, .location = code_location_copy(location)};
}

static void add_point(const Explanation *explanation, const ThreadPoint *point, SuspectRole role,
                      GPtrArray *suspects)
{
    const Frame *frame = explanation_line(explanation, point).own;
    CodeLocation location = frame ? code_location_of_frame(frame) : (CodeLocation){0};

    if (frame)
        add_suspect(suspects, &location, role);
}

static bool in_one_function(const Explanation *explanation, const ThreadPoint *a,
                            const ThreadPoint *b)
{
    const Frame *first = explanation_line(explanation, a).own;
    const Frame *second = explanation_line(explanation, b).own;
    return first && second && !g_strcmp0(first->function, second->function);
}

/* The two sides of CONFLICT come first. The hold stands for its own side only if it is in the same
 * function: otherwise it merely made the thread late. */
static void add_sides(const Explanation *explanation, const Window *window,
                      const Conflict *conflict, GPtrArray *suspects)
{
    const ThreadPoint *hold = &window->hold.held;
    const ThreadPoint *own = conflict == window->before ? &conflict->earlier : &conflict->later;
    const ThreadPoint *other = conflict == window->before ? &conflict->later : &conflict->earlier;
    bool hold_is_close = in_one_function(explanation, hold, own);

    add_point(explanation, hold_is_close ? hold : own,
              hold_is_close ? SUSPECT_STALLED : SUSPECT_NEARBY, suspects);
    add_point(explanation, other, SUSPECT_INTERVENED, suspects);
    add_point(explanation, own, SUSPECT_NEARBY, suspects);
    add_point(explanation, hold, SUSPECT_STALLED, suspects);
}

static void add_race(const Explanation *explanation, GPtrArray *suspects)
{
    const WindowAnalysis *analysis = &explanation->analysis;
    const Window *window = analysis->windows->len ? (const Window *)analysis->windows->data : NULL;

    if (window && (window->before || window->after)) {
        const Conflict *second = analysis->race == window->after ? window->before : window->after;
        add_sides(explanation, window, analysis->race, suspects);
        if (second)
            add_sides(explanation, window, second, suspects);
        return;
    }
    if (window)
        add_point(explanation, &window->hold.held, SUSPECT_STALLED, suspects);
    if (analysis->race) {
        add_point(explanation, &analysis->race->later, SUSPECT_NEARBY, suspects);
        add_point(explanation, &analysis->race->earlier, SUSPECT_INTERVENED, suspects);
    }
}

void suspects_find(const Explanation *explanation, const GPtrArray *stalls, GPtrArray *suspects)
{
    GArray *windows = explanation->analysis.windows;

    add_race(explanation, suspects);
    /* A replay that differed logged no windows, so only the stalls' own lines are known. */
    for (guint i = stalls->len; windows->len == 0 && i-- > 0 && suspects->len < MOST_WINDOWS;) {
        const StallInstruction *at = ((const RecipeStall *)stalls->pdata[i])->instruction;
        if (at && at->symbol && at->symbol->own)
            add_suspect(suspects, &at->location, SUSPECT_STALLED);
    }
    if (explanation->failed_at)
        add_suspect(suspects, explanation->failed_at, SUSPECT_FAILED);
    each_record (const Window, window, windows)
        add_point(explanation, &window->hold.held, SUSPECT_STALLED, suspects);
}
