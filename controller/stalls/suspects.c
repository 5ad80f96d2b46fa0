#include "controller/stalls/suspects.h"

#include "base/list.h"

enum {
    MOST_SUSPECTS = 8,
    SHORT_CALL = 200, /* Instructions. */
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

/* Whether ACCESS was made by the function that HOLD is in, or by a function that it had just
 * called.
 */
static bool is_close(const Explanation *explanation, const ThreadPoint *hold,
                     const ThreadPoint *access)
{
    const Frame *held = explanation_line(explanation, hold).own;
    const Frame *own = explanation_line(explanation, access).own;
    g_autoptr(GPtrArray) frames = call_stacks_frames(explanation->analysis.stacks, access);
    uint64_t distance =
        MAX(hold->position, access->position) - MIN(hold->position, access->position);

    if (held && own && !g_strcmp0(held->function, own->function))
        return true;
    each_in (const Frame, frame, frames)
        if (held && distance < SHORT_CALL && !g_strcmp0(held->function, frame->function))
            return true;
    return false;
}

/* The two sides of CONFLICT come first. The hold stands for its own side only if it is close:
 * otherwise it merely made the thread late. */
static void add_sides(const Explanation *explanation, const Window *window,
                      const Conflict *conflict, GPtrArray *suspects)
{
    const ThreadPoint *hold = &window->hold.held;
    const ThreadPoint *own = conflict == window->before ? &conflict->earlier : &conflict->later;
    const ThreadPoint *other = conflict == window->before ? &conflict->later : &conflict->earlier;
    bool hold_is_close = is_close(explanation, hold, own);

    add_point(explanation, hold_is_close ? hold : own,
              hold_is_close ? SUSPECT_STALLED : SUSPECT_NEARBY, suspects);
    add_point(explanation, other, SUSPECT_INTERVENED, suspects);
    add_point(explanation, own, SUSPECT_NEARBY, suspects);
}

static void add_last_conflict(const Explanation *explanation, GPtrArray *suspects)
{
    const Conflict *last = explanation->analysis.last;

    if (!last)
        return;
    add_point(explanation, &last->later, SUSPECT_NEARBY, suspects);
    add_point(explanation, &last->earlier, SUSPECT_INTERVENED, suspects);
}

static void add_race(const Explanation *explanation, GPtrArray *suspects)
{
    const WindowAnalysis *analysis = &explanation->analysis;
    const Window *window = analysis->windows->len ? (const Window *)analysis->windows->data : NULL;
    bool before_first = window && window->before == analysis->race;

    if (analysis->race == analysis->last)
        add_last_conflict(explanation, suspects);
    for (int i = 0; window && i < 2; i++) {
        const Conflict *conflict = before_first == (i == 0) ? window->before : window->after;
        if (conflict)
            add_sides(explanation, window, conflict, suspects);
    }
    if (window)
        add_point(explanation, &window->hold.held, SUSPECT_STALLED, suspects);
    add_last_conflict(explanation, suspects);
}

/* Whether WINDOW's hold is close to a use of the race's word. Otherwise it only made its thread
 * late. */
static bool is_at_race(const Explanation *explanation, const Window *window)
{
    const Conflict *race = explanation->analysis.race;
    const Conflict *const conflicts[] = {race, window->before, window->after};
    const ThreadPoint *hold = &window->hold.held;

    for (size_t i = 0; race && i < G_N_ELEMENTS(conflicts); i++)
        if (conflicts[i] && conflicts[i]->address == race->address &&
            (is_close(explanation, hold, &conflicts[i]->earlier) ||
             is_close(explanation, hold, &conflicts[i]->later)))
            return true;
    return !race;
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
        if (is_at_race(explanation, window))
            add_point(explanation, &window->hold.held, SUSPECT_STALLED, suspects);
}
