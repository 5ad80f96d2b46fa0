#include "controller/model/race.h"

#include "base/list.h"
#include "base/text.h"

enum {
    MOST_HOLDS = 4, /* Suspects are found for no more. */
    NO_LANE = -1,
    LONGEST_INSTRUCTION = 15, /* In bytes, on x86. */
};

static const char unknown_lane[] = "another thread or a signal handler";

const char *race_action_name(RaceAction action)
{
    static const char *const names[RACE_ACTION_COUNT] = {"runs", "held", "fails"};
    return names[action];
}

STRUCT_TYPE(RaceStep, race_step, FIELD(RaceStep, lane),
            ENUM_FIELD(RaceStep, action, race_action_name, RACE_ACTION_COUNT),
            FIELD(RaceStep, text),
            STRUCT_FIELD(RaceStep, location, CodeLocation, code_location_type, .flat = true),
            FIELD(RaceStep, code));

STRUCT_TYPE(Race, race, FIELD(Race, lanes), LIST_FIELD(Race, steps, race_step_type),
            FIELD(Race, failure), FIELD(Race, earlier));

/* One of the recipe's stalls. */
typedef struct {
    const RecipeStall *stall;
    const CodeLocation *location; /* In the program's own source, if possible. May be NULL. */
    bool exact; /* It is the stall's own, and not that of a call that led there. */
    char *thread;
} RaceHold;

typedef struct {
    const Recipe *recipe;
    const Evidence *evidence;   /* May be NULL. */
    RaceHold holds[MOST_HOLDS]; /* In the order in which they end. */
    int count;
    GPtrArray *lanes;
    GPtrArray *steps;
} Drawing;

static bool same_place(const CodeLocation *a, const CodeLocation *b)
{
    return a && b && code_location_same(a, b);
}

static bool same_function(const CodeLocation *a, const CodeLocation *b)
{
    return a && b && a->function && !g_strcmp0(a->function, b->function);
}

static bool is_a_hold(const Drawing *drawing, const CodeLocation *location)
{
    for (int i = 0; i < drawing->count; i++)
        if (same_place(drawing->holds[i].location, location))
            return true;
    return false;
}

static bool has_own_line(const RaceHold *hold)
{
    const StallInstruction *instruction = hold->stall->instruction;
    return instruction && instruction->symbol && instruction->symbol->own;
}

/* A hold in a library or in the kernel gets the line that led there. Those lines are among the
 * stalled suspects, the last hold's first. */
static void borrow_lines(Drawing *drawing)
{
    int next = drawing->count;
    each_in (const Suspect, suspect, drawing->recipe->suspects) {
        if (suspect->role != SUSPECT_STALLED || is_a_hold(drawing, &suspect->location))
            continue;
        while (--next >= 0 && has_own_line(&drawing->holds[next]))
            continue;
        if (next >= 0) {
            drawing->holds[next].location = &suspect->location;
            drawing->holds[next].exact = false;
        }
    }
}

static void choose_holds(Drawing *drawing)
{
    const GPtrArray *stalls = drawing->recipe->stalls;
    drawing->count = (int)MIN(stalls->len, MOST_HOLDS);
    for (int i = 0; i < drawing->count; i++) {
        const RecipeStall *stall = stalls->pdata[stalls->len - drawing->count + i];
        drawing->holds[i] = (RaceHold){
            stall, stall->instruction ? &stall->instruction->location : NULL,
            stall->instruction != NULL,
            stall->thread ? g_strdup_printf("thread %c", stalled_thread_letter(stall->thread))
                          : g_strdup(i ? "any other thread" : "any thread")};
    }
    borrow_lines(drawing);
}

static int find_lane(Drawing *drawing, const char *name)
{
    guint lane;
    if (g_ptr_array_find_with_equal_func(drawing->lanes, name, g_str_equal, &lane))
        return (int)lane;
    g_ptr_array_add(drawing->lanes, g_strdup(name));
    return (int)drawing->lanes->len - 1;
}

char *race_code_in(const SourceExcerpt *source, const CodeLocation *location)
{
    int index = source && source->lines ? location->line - source->first_line : -1;
    return index >= 0 && index < (int)g_strv_length(source->lines)
               ? g_strstrip(g_strdup(source->lines[index]))
               : NULL;
}

/* THREAD and LOCATION may be NULL. */
static void add_step(Drawing *drawing, const char *thread, RaceAction action, const char *text,
                     const CodeLocation *location)
{
    RaceStep *step = struct_list_add(&race_step_type, drawing->steps);
    *step = (RaceStep){.lane = thread ? find_lane(drawing, thread) : NO_LANE,
                       .action = action,
                       .text = g_strdup(text)};
    if (!location)
        return;
    step->location = code_location_copy(location);
    each_in (const Suspect, suspect, drawing->recipe->suspects)
        if (!step->code && !g_strcmp0(suspect->location.file, location->file))
            step->code = race_code_in(suspect->source, location);
}

static bool is_drawn(const Drawing *drawing, const CodeLocation *location)
{
    each_in (const RaceStep, step, drawing->steps)
        if (same_place(&step->location, location))
            return true;
    return is_a_hold(drawing, location);
}

static bool is_held_before(const RaceHold *hold)
{
    return hold->exact && hold->stall->instruction->side == STALL_BEFORE;
}

/* The index of the same thread's next hold (STEP +1) or its previous one (-1); -1 if it has none.
 */
static int neighbour(const Drawing *drawing, int index, int step)
{
    for (int i = index + step; i >= 0 && i < drawing->count; i += step)
        if (g_str_equal(drawing->holds[i].thread, drawing->holds[index].thread))
            return i;
    return -1;
}

/* A nearby suspect may also be another thread's use of the memory, so only an earlier line of the
 * same function is taken for what the thread had just done. */
static void add_lead_up(Drawing *drawing, const RaceHold *hold)
{
    const CodeLocation *latest = NULL;
    int previous = neighbour(drawing, (int)(hold - drawing->holds), -1);
    const CodeLocation *from = previous < 0 ? NULL : drawing->holds[previous].location;
    each_in (const Suspect, suspect, drawing->recipe->suspects) {
        const CodeLocation *location = &suspect->location;
        if (suspect->role == SUSPECT_NEARBY && same_function(location, hold->location) &&
            location->line < hold->location->line &&
            (!same_function(from, location) || from->line < location->line) &&
            !is_drawn(drawing, location) && (!latest || location->line > latest->line))
            latest = location;
    }
    if (latest)
        add_step(drawing, hold->thread, RACE_RUNS, "runs", latest);
}

static void add_arrival(Drawing *drawing, const RaceHold *hold)
{
    const StallInstruction *instruction = hold->stall->instruction;
    add_lead_up(drawing, hold);
    if (is_held_before(hold)) {
        add_step(drawing, hold->thread, RACE_IS_HELD, "is held before", hold->location);
    } else if (hold->exact) {
        add_step(drawing, hold->thread, RACE_RUNS, "runs", hold->location);
        add_step(drawing, hold->thread, RACE_IS_HELD, "is held just after that", NULL);
    } else {
        g_autofree char *text = g_strdup_printf(
            "is held %s%s", instruction ? "in a library" : moment_phrase(hold->stall->moment),
            hold->location ? ", near" : "");
        add_step(drawing, hold->thread, RACE_IS_HELD, text, hold->location);
    }
}

/* The thread of the hold that is in LOCATION's function, among the first COUNT; NULL if none is. */
static const char *thread_in(const Drawing *drawing, int count, const CodeLocation *location)
{
    while (count-- > 0)
        if (same_function(drawing->holds[count].location, location))
            return drawing->holds[count].thread;
    return NULL;
}

/* What got in during the last hold, unless a stall has shown it already. */
static void add_intervention(Drawing *drawing)
{
    const char *held = drawing->holds[drawing->count - 1].thread;
    each_in (const Suspect, suspect, drawing->recipe->suspects) {
        if (suspect->role != SUSPECT_INTERVENED)
            continue;
        const char *thread = thread_in(drawing, drawing->count - 1, &suspect->location);
        if (!is_drawn(drawing, &suspect->location))
            add_step(drawing, thread && !g_str_equal(thread, held) ? thread : unknown_lane,
                     RACE_RUNS, "meanwhile runs", &suspect->location);
        return;
    }
}

/* The one lane that has been in the innermost function of FAILING that any lane has been in. */
static const char *failing_thread(const Drawing *drawing, const GPtrArray *failing)
{
    for (guint i = 0; failing && i < failing->len; i++) {
        CodeLocation frame = code_location_of_frame(failing->pdata[i]);
        int lane = NO_LANE;
        each_in (const RaceStep, step, drawing->steps) {
            if (!same_function(&step->location, &frame))
                continue;
            if (lane != NO_LANE && lane != step->lane)
                return NULL;
            lane = step->lane;
        }
        if (lane != NO_LANE)
            return drawing->lanes->pdata[lane];
    }
    return NULL;
}

/* A thread that is held after an instruction stands at the next, which may be on another line. */
static bool stands_at(const RaceHold *hold, const Frame *frame)
{
    CodeLocation location = code_location_of_frame(frame);
    return same_place(&location, hold->location) ||
           (hold->exact && !is_held_before(hold) && same_function(&location, hold->location) &&
            frame->offset - hold->location->offset <= LONGEST_INSTRUCTION);
}

/* Whether the core shows a thread still at HOLD, so that the failure came before it went on. In a
 * hang, a thread may as well be waiting there for good. */
static bool lasts_until_failure(const Drawing *drawing, const RaceHold *hold)
{
    if (!drawing->evidence || drawing->evidence->hang)
        return false;
    each_in (const Thread, thread, drawing->evidence->threads) {
        each_in (const Frame, frame, thread->frames)
            if (!thread->signalled && stands_at(hold, frame))
                return true;
    }
    return false;
}

/* Only the order in which holds end is known. Each is drawn as starting as soon as it can. */
static void add_holds(Drawing *drawing, const GPtrArray *failing)
{
    for (int i = 0; i < drawing->count; i++)
        if (neighbour(drawing, i, -1) < 0)
            add_arrival(drawing, &drawing->holds[i]);
    for (int i = 0; i < drawing->count; i++) {
        const RaceHold *hold = &drawing->holds[i];
        if (i == drawing->count - 1)
            add_intervention(drawing);
        if (i == drawing->count - 1 && lasts_until_failure(drawing, hold) &&
            g_strcmp0(failing_thread(drawing, failing), hold->thread) != 0)
            return;
        if (is_held_before(hold))
            add_step(drawing, hold->thread, RACE_RUNS, "goes on, and runs", hold->location);
        else
            add_step(drawing, hold->thread, RACE_RUNS, "goes on", NULL);
        if (neighbour(drawing, i, 1) >= 0)
            add_arrival(drawing, &drawing->holds[neighbour(drawing, i, 1)]);
    }
}

static void add_failure(Drawing *drawing, const GPtrArray *failing, const Frame *culprit)
{
    CodeLocation blamed = culprit ? code_location_of_frame(culprit) : (CodeLocation){0};
    const CodeLocation *location = culprit ? &blamed : NULL;
    each_in (const Suspect, suspect, drawing->recipe->suspects)
        if (suspect->role == SUSPECT_FAILED)
            location = &suspect->location;
    add_step(drawing, failing_thread(drawing, failing), RACE_FAILS, location ? "fails at" : "fails",
             location);
}

Race *race_new(const Recipe *recipe, const Evidence *evidence, const GPtrArray *failing,
               const Frame *culprit, const char *failure)
{
    if (!recipe->stalls->len || recipe->not_a_race)
        return NULL;
    Drawing drawing = {.recipe = recipe,
                       .evidence = evidence,
                       .lanes = g_ptr_array_new_null_terminated(MOST_HOLDS, NULL, true),
                       .steps = struct_list_new(&race_step_type)};
    choose_holds(&drawing);
    add_holds(&drawing, failing);
    add_failure(&drawing, failing, culprit);
    for (int i = 0; i < drawing.count; i++)
        g_free(drawing.holds[i].thread);

    Race *race = g_new(Race, 1);
    *race = (Race){(GStrv)g_ptr_array_free(drawing.lanes, false), drawing.steps, g_strdup(failure),
                   (int)recipe->stalls->len - drawing.count};
    return race;
}

bool race_lane_is_held(const Race *race, int lane, guint index)
{
    for (guint i = index + 1; i-- > 0;) {
        const RaceStep *step = race->steps->pdata[i];
        if (step->lane == lane)
            return step->action == RACE_IS_HELD;
    }
    return false;
}

/* A column for each lane: * for the step at INDEX if MARKED, : for a held thread, and otherwise |.
 */
static GString *draw_lanes(const Race *race, guint index, bool marked)
{
    const RaceStep *step = race->steps->pdata[index];
    GString *line = g_string_new(NULL);
    if (marked)
        g_string_printf(line, "%2u  ", index + 1);
    else
        g_string_assign(line, "    ");
    for (int lane = 0; race->lanes[lane]; lane++) {
        bool own = marked && (step->lane == lane || step->lane == NO_LANE);
        g_string_append(line, own && step->action == RACE_FAILS      ? "X  "
                              : own                                  ? "*  "
                              : race_lane_is_held(race, lane, index) ? ":  "
                                                                     : "|  ");
    }
    return line;
}

static void add_step_lines(GStrvBuilder *lines, const Race *race, guint index)
{
    const RaceStep *step = race->steps->pdata[index];
    const CodeLocation *location = &step->location;
    g_autoptr(GString) line = draw_lanes(race, index, true);
    g_string_append_printf(
        line, "%s %s", step->lane == NO_LANE ? "the test" : race->lanes[step->lane], step->text);
    if (location->function || location->file || location->module) {
        g_autofree char *where = code_location_with_function(location);
        g_string_append_printf(line, " %s", where);
    }
    if (step->action == RACE_FAILS)
        g_string_append_printf(line, ": %s", race->failure);
    g_strv_builder_add(lines, line->str);
    if (step->code) {
        g_autoptr(GString) code = draw_lanes(race, index, false);
        g_string_append_printf(code, "    %s", step->code);
        g_strv_builder_add(lines, code->str);
    }
}

GStrv race_lines(const Race *race)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GString) heading = g_string_new("  ");
    for (char **lane = race->lanes; *lane; lane++)
        g_string_append_printf(
            heading, "  %c", g_str_has_prefix(*lane, "thread ") ? (*lane)[strlen("thread ")] : '?');
    if (race->earlier)
        g_string_append_printf(heading, "  (after %d earlier stall%s)", race->earlier,
                               text_plural(race->earlier));
    g_strv_builder_add(lines, heading->str);
    for (guint i = 0; i < race->steps->len; i++)
        add_step_lines(lines, race, i);
    return g_strv_builder_end(lines);
}
