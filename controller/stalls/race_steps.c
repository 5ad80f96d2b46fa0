#include "controller/stalls/race_steps.h"

#include <inttypes.h>

#include "base/list.h"

typedef enum {
    INCIDENT_HOLD,
    INCIDENT_RELEASE,
    INCIDENT_ACCESS,
} IncidentKind;

/* Something that a step may tell of. */
typedef struct {
    ThreadPoint point;
    IncidentKind kind;
    const Window *window;     /* Of a hold. */
    const Conflict *conflict; /* Of an access. */
    bool writes;
} Incident;

typedef struct {
    const Explanation *explanation;
    Race *race;
    GArray *incidents;
    GPtrArray *threads; /* The ids of those that have letters, in that order. */
    GArray *lanes;      /* uint32_t: the thread of each. */
    GHashTable *words;  /* From a Conflict to the name of its word. */
} Narrator;

static const ConflictLog *log_of(const Narrator *narrator)
{
    return &narrator->explanation->run->trace->log;
}

static void add_conflict(Narrator *narrator, const Conflict *conflict)
{
    if (!conflict)
        return;
    records_add(narrator->incidents, Incident,
                {conflict->earlier, INCIDENT_ACCESS, NULL, conflict,
                 conflict->flags & CONFLICT_EARLIER_WRITES});
    records_add(narrator->incidents, Incident,
                {conflict->later, INCIDENT_ACCESS, NULL, conflict,
                 conflict->flags & CONFLICT_LATER_WRITES});
}

/* An access shares its position with a hold that comes just after it, and with a release that comes
 * just before. */
static int compare_incidents(const void *a, const void *b)
{
    static const int order[] = {[INCIDENT_RELEASE] = 0, [INCIDENT_ACCESS] = 1, [INCIDENT_HOLD] = 2};
    const Incident *first = a, *second = b;

    return (first->point.position > second->point.position) -
                   (first->point.position < second->point.position)
               ?: order[first->kind] - order[second->kind];
}

static void list_incidents(Narrator *narrator)
{
    const WindowAnalysis *analysis = &narrator->explanation->analysis;
    const Window *first = analysis->windows->len ? (const Window *)analysis->windows->data : NULL;

    each_record (const Window, window, analysis->windows) {
        ThreadPoint release = window->hold.held;
        release.position = window->hold.end;
        records_add(narrator->incidents, Incident,
                    {window->hold.held, INCIDENT_HOLD, .window = window});
        if (release.position)
            records_add(narrator->incidents, Incident,
                        {release, INCIDENT_RELEASE, .window = window});
    }
    add_conflict(narrator, first ? first->before : NULL);
    add_conflict(narrator, first ? first->after : NULL);
    add_conflict(narrator, analysis->last);
    g_array_sort(narrator->incidents, compare_incidents);
}

/* A language's own start of a thread may be too long for the log to show where it led. */
static char *start_function(const Narrator *narrator, const LoggedThread *thread)
{
    char *function = explanation_start_function(narrator->explanation, thread);

    each_record (const Incident, incident, narrator->incidents) {
        if (function || !thread->born || incident->point.thread != thread->id)
            continue;
        g_autoptr(GPtrArray) frames =
            call_stacks_frames(narrator->explanation->analysis.stacks, &incident->point);
        function = g_strdup(call_stack_start_function(frames));
    }
    return function;
}

/* Threads inherit their names, so one counts only if the process's first thread has another. */
static char *describe_thread(const Narrator *narrator, const LoggedThread *thread)
{
    const LoggedThread *leader = conflict_log_tid(log_of(narrator), thread->pid);
    bool several_processes = false;

    each_record (const Incident, incident, narrator->incidents) {
        const LoggedThread *other = conflict_log_thread(log_of(narrator), incident->point.thread);
        several_processes |= other && other->pid != thread->pid;
    }
    if (thread == leader)
        return several_processes ? g_strdup_printf("process %d", thread->pid) : g_strdup("main");
    if (*thread->name && !(leader && g_str_equal(thread->name, leader->name)))
        return g_utf8_make_valid(thread->name, -1);
    return start_function(narrator, thread) ?: g_strdup_printf("id %d", thread->tid);
}

static char *lane_name(Narrator *narrator, uint32_t id)
{
    const LoggedThread *thread = conflict_log_thread(log_of(narrator), id);
    g_autofree char *name = thread ? describe_thread(narrator, thread) : NULL;
    StalledThread lettered = {.number =
                                  symbolize_thread_number(narrator->threads, id & ~IN_HANDLER)};
    char letter = stalled_thread_letter(&lettered);

    if (id & IN_HANDLER)
        return g_strdup_printf("a signal handler in thread %c", letter);
    return name ? g_strdup_printf("thread %c (%s)", letter, name)
                : g_strdup_printf("thread %c", letter);
}

static int find_lane(const Narrator *narrator, uint32_t thread)
{
    for (guint i = 0; i < narrator->lanes->len; i++)
        if (g_array_index(narrator->lanes, uint32_t, i) == thread)
            return (int)i;
    return RACE_NO_LANE;
}

/* In the order of their letters, with a thread's handlers beside it. */
static void make_lanes(Narrator *narrator)
{
    g_autoptr(Script) script = script_of_holds(narrator->explanation->run);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    const LoggedThread *failing = narrator->explanation->failing.thread;

    each_record (const Hold, hold, script->holds)
        symbolize_thread_number(narrator->threads, hold->event.thread);
    each_record (const Incident, incident, narrator->incidents) {
        symbolize_thread_number(narrator->threads, incident->point.thread & ~IN_HANDLER);
        g_hash_table_add(used, GUINT_TO_POINTER(incident->point.thread));
    }
    if (failing) {
        symbolize_thread_number(narrator->threads, failing->id);
        g_hash_table_add(used, GUINT_TO_POINTER(failing->id));
    }
    for (guint i = 0; i < 2 * narrator->threads->len; i++) {
        uint32_t thread = GPOINTER_TO_UINT(narrator->threads->pdata[i / 2]) | i % 2 * IN_HANDLER;
        if (!g_hash_table_contains(used, GUINT_TO_POINTER(thread)))
            continue;
        g_autofree char *name = lane_name(narrator, thread);
        g_strv_builder_add(names, name);
        g_array_append_val(narrator->lanes, thread);
        const LoggedThread *logged = conflict_log_thread(log_of(narrator), thread);
        records_add(narrator->race->thread_ids, int64_t,
                    logged && !(thread & IN_HANDLER) ? logged->tid : 0);
    }
    narrator->race->lanes = g_strv_builder_end(names);
}

/* NULL if it has no name. */
static const char *name_of_word(Narrator *narrator, const Conflict *conflict)
{
    void *address = GSIZE_TO_POINTER(conflict->address);

    if (!g_hash_table_lookup(narrator->words, address))
        g_hash_table_insert(narrator->words, address,
                            explanation_word(narrator->explanation, conflict));
    return g_hash_table_lookup(narrator->words, address);
}

static char *access_phrase(Narrator *narrator, const Incident *incident, bool past)
{
    static const char *const verbs[2][2] = {{"reads", "writes"}, {"read", "wrote"}};
    const Conflict *conflict = incident->conflict;
    const char *name = g_hash_table_lookup(narrator->words, GSIZE_TO_POINTER(conflict->address));
    const char *verb = verbs[past][incident->writes];

    if (conflict->flags & CONFLICT_IN_KERNEL)
        return g_strdup(past ? "made a system call" : "makes a system call");
    return name ? g_strdup_printf("%s %s", verb, name)
                : g_strdup_printf("%s the word at 0x%" PRIx64, verb, conflict->address);
}

/* Adds to TEXT what leads from its verb to LINE. */
static void add_preposition(GString *text, const UserLine *line)
{
    if (line->callee)
        g_string_append_printf(text, ", inside %s, called from", line->callee->function);
    else if (line->own)
        g_string_append(text, " in");
}

static void describe_hold(const Narrator *narrator, const Window *window, const UserLine *line,
                          GString *text)
{
    PlanPoint point = steered_run_point(narrator->explanation->run, window->event);

    g_string_append(text, "is held");
    if (place_module(point.place) == MODULE_MOMENTS)
        g_string_append_printf(text, " %s",
                               moment_phrase(place_offset(point.place) % MOMENT_COUNT));
    else if (!line->own)
        g_string_append(text, " in a system library");
    if (place_module(point.place) != MODULE_MOMENTS && line->is_innermost)
        g_string_append(text, point.after ? " after" : " before");
    else
        add_preposition(text, line);
}

static RaceStep *last_step(const Race *race)
{
    return race->steps->len ? race->steps->pdata[race->steps->len - 1] : NULL;
}

static bool repeats(const RaceStep *last, const RaceStep *step)
{
    return last && last->lane == step->lane && g_str_has_suffix(last->text, step->text) &&
           code_location_same(&last->location, &step->location);
}

static void add_step(Narrator *narrator, const Incident *incident)
{
    UserLine line = incident->kind == INCIDENT_RELEASE
                        ? (UserLine){0}
                        : explanation_line(narrator->explanation, &incident->point);
    CodeLocation location = line.own ? code_location_of_frame(line.own) : (CodeLocation){0};
    g_autoptr(GString) text = g_string_new(incident->kind == INCIDENT_RELEASE ? "goes on" : "");
    RaceStep *last = last_step(narrator->race);

    if (incident->kind == INCIDENT_HOLD)
        describe_hold(narrator, incident->window, &line, text);
    if (incident->kind == INCIDENT_ACCESS) {
        g_autofree char *phrase = access_phrase(narrator, incident, false);
        g_string_append(text, phrase);
        add_preposition(text, &line);
    }
    RaceStep step = {find_lane(narrator, incident->point.thread),
                     incident->kind == INCIDENT_HOLD ? RACE_IS_HELD : RACE_RUNS, text->str,
                     location, NULL};
    if (repeats(last, &step))
        return;
    if (last && last->lane == step.lane && incident->kind == INCIDENT_ACCESS &&
        g_str_equal(last->text, "goes on")) {
        g_string_prepend(text, "goes on, and ");
        g_ptr_array_remove_index(narrator->race->steps, narrator->race->steps->len - 1);
    }
    step.text = g_strdup(text->str);
    step.location = code_location_copy(&location);
    *(RaceStep *)struct_list_add(&race_step_type, narrator->race->steps) = step;
}

static void add_failure(Narrator *narrator)
{
    const CodeLocation *location = narrator->explanation->failed_at;
    const LoggedThread *thread = narrator->explanation->failing.thread;
    RaceStep *step = struct_list_add(&race_step_type, narrator->race->steps);

    *step = (RaceStep){thread ? find_lane(narrator, thread->id) : RACE_NO_LANE, RACE_FAILS,
                       g_strdup(location ? "fails at" : "fails"),
                       location ? code_location_copy(location) : (CodeLocation){0}, NULL};
}

static void add_stack(Narrator *narrator, const Incident *side)
{
    g_autoptr(GPtrArray) frames =
        call_stacks_frames(narrator->explanation->analysis.stacks, &side->point);
    g_autofree char *phrase = access_phrase(narrator, side, true);
    const char *lane = narrator->race->lanes[find_lane(narrator, side->point.thread)];

    if (frames->len == 0)
        return;
    RaceStack *stack = struct_list_add(&race_stack_type, narrator->race->stacks);
    *stack =
        (RaceStack){g_strdup_printf("%c%s, as it %s", g_ascii_toupper(*lane), lane + 1, phrase),
                    struct_list_new(&race_frame_type)};
    each_in (const Frame, frame, frames) {
        g_autoptr(json_t) json = struct_to_json(&race_frame_type, frame);
        g_ptr_array_add(stack->frames, struct_from_json(&race_frame_type, json, NULL));
    }
}

/* The side that is not the failing thread's comes first. */
static void add_stacks(Narrator *narrator, const Conflict *race)
{
    const LoggedThread *failing = narrator->explanation->failing.thread;

    for (int is_failing = 0; is_failing < 2; is_failing++)
        each_record (const Incident, incident, narrator->incidents)
            if (incident->conflict == race &&
                (failing && failing->id == incident->point.thread) == is_failing)
                add_stack(narrator, incident);
}

Race *race_steps_find(const Explanation *explanation)
{
    const WindowAnalysis *analysis = &explanation->analysis;
    g_autoptr(GArray) incidents = records_new(Incident);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_autoptr(GArray) lanes = records_new(uint32_t);
    g_autoptr(GHashTable) words = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (analysis->windows->len == 0 && !analysis->race)
        return NULL;

    Race *race = g_new(Race, 1);
    Narrator narrator = {explanation, race, incidents, threads, lanes, words};
    *race = (Race){.thread_ids = records_new(int64_t),
                   .steps = struct_list_new(&race_step_type),
                   .stacks = struct_list_new(&race_stack_type),
                   .left_out = (int)(steered_run_holds(explanation->run) - analysis->windows->len)};
    list_incidents(&narrator);
    make_lanes(&narrator);
    each_record (const Incident, incident, incidents)
        if (incident->conflict)
            name_of_word(&narrator, incident->conflict);
    each_record (const Incident, incident, incidents)
        add_step(&narrator, incident);
    add_failure(&narrator);
    if (analysis->race) {
        race->word =
            g_strdup(g_hash_table_lookup(words, GSIZE_TO_POINTER(analysis->race->address)));
        add_stacks(&narrator, analysis->race);
    }
    return race;
}
