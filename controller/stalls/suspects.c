#include "controller/stalls/suspects.h"

#include "base/list.h"

enum {
    HOLDS_TO_EXPLAIN = 4,
    STAND_INS = 8,
    MOST_SUSPECTS = 8,
};

/* One suspect: the first of a few points that is on a line of the program's own. */
typedef struct {
    const char *role;
    guint start; /* In `points`. */
    guint end;
} Lead;

typedef struct {
    const Profile *profile;
    const SteeredRun *run;
    const StallEvent *events;
    int count;
    GArray *points; /* PlanPoint */
    GArray *leads;
} Inquiry;

static const ProfileSite *site_of(const Inquiry *inquiry, int event)
{
    PlanPoint point = steered_run_point(inquiry->run, &inquiry->events[event]);
    return profile_site(inquiry->profile, point.place - point.after);
}

/* The same thread's event before (STEP -1) or after (+1); -1 if there is none. */
static int neighbour(const Inquiry *inquiry, int event, int step)
{
    for (int i = event + step; event >= 0 && i >= 0 && i < inquiry->count; i += step)
        if (inquiry->events[i].thread == inquiry->events[event].thread &&
            steered_run_point(inquiry->run, &inquiry->events[i]).place !=
                place_make(MODULE_MOMENTS, MOMENT_CLOCK))
            return i;
    return -1;
}

/* An event in a library or the kernel is stood in for by the call that led there. */
static void add_lead(Inquiry *inquiry, const char *role, int event)
{
    Lead lead = {role, inquiry->points->len, 0};

    if (event < 0)
        return;
    Place place = steered_run_point(inquiry->run, &inquiry->events[event]).place;
    int step = place == place_make(MODULE_MOMENTS, MOMENT_THREAD_START) ? 1 : -1;
    for (int i = 0; i < STAND_INS && event >= 0; i++, event = neighbour(inquiry, event, step))
        records_add(inquiry->points, PlanPoint,
                    steered_run_point(inquiry->run, &inquiry->events[event]));
    lead.end = inquiry->points->len;
    g_array_append_val(inquiry->leads, lead);
}

static GPtrArray *peers_around(const Inquiry *inquiry, int event)
{
    GPtrArray *peers = g_ptr_array_new();
    int before = neighbour(inquiry, event, -1);
    const int around[] = {event, before, neighbour(inquiry, before, -1),
                          neighbour(inquiry, event, 1)};

    for (size_t i = 0; i < G_N_ELEMENTS(around); i++)
        if (around[i] >= 0 && site_of(inquiry, around[i]))
            profile_peers(inquiry->profile, site_of(inquiry, around[i]), NULL, peers);
    return peers;
}

/* Of what others did during a hold, the likeliest to matter: a rare write to the same memory. */
static int find_intruder(const Inquiry *inquiry, int held)
{
    g_autoptr(GPtrArray) peers = peers_around(inquiry, held);
    const StallEvent *hold = &inquiry->events[held];
    int best = -1, best_score = 0;

    for (int i = 0; i < inquiry->count; i++) {
        const StallEvent *event = &inquiry->events[i];
        const ProfileSite *site = site_of(inquiry, i);
        if (!site || event->left <= hold->arrived || i == held)
            continue;
        bool in_handler = hold->kind == EVENT_SIGNALLED && (site->flags & SITE_HANDLER);
        if (event->thread == hold->thread ? !in_handler : event->left > event_departure(hold))
            continue;
        int score = 1 + 8 * g_ptr_array_find(peers, site, NULL) + 4 * (site->count <= RARE_COUNT) +
                    2 * !(site->flags & SITE_CALL) + ((site->flags & SITE_WRITES) != 0) +
                    4 * in_handler - 6 * ((site->flags & (SITE_RUNTIME | SITE_WRAPPER)) != 0);
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

/* When a thread was held before it had done anything, what matters is what it had yet to do: the
 * rare writes to whatever was used last. */
static void add_ending(Inquiry *inquiry)
{
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    int last = inquiry->count - 1;

    while (last >= 0 && (inquiry->events[last].left == 0 || !site_of(inquiry, last)))
        last--;
    if (last < 0)
        return;
    add_lead(inquiry, "nearby", last);
    profile_peers(inquiry->profile, site_of(inquiry, last), NULL, peers);
    for (guint i = 0; i < MIN(peers->len, 4 * STAND_INS); i++) {
        const ProfileSite *site = peers->pdata[i];
        if ((site->flags & (SITE_WRITES | SITE_WRAPPER)) != SITE_WRITES || site->count > RARE_COUNT)
            continue;
        records_add(inquiry->leads, Lead,
                    {"nearby", inquiry->points->len, inquiry->points->len + 1});
        records_add(inquiry->points, PlanPoint, {.place = site->place});
    }
}

/* The holds that ended last, latest first. Pins are not the cause of anything. */
static GArray *key_holds(const Inquiry *inquiry, const Script *script)
{
    GArray *keys = records_new(int);

    for (guint h = script->holds->len; h-- > 0 && keys->len < HOLDS_TO_EXPLAIN;) {
        const Hold *hold = records_at(script->holds, Hold, h);
        for (int i = inquiry->count; !hold->pin && i-- > 0;) {
            const StallEvent *event = &inquiry->events[i];
            if (script->by_rule
                    ? event->kind != EVENT_PASSED &&
                          steered_run_point(inquiry->run, event).place == hold->point.place
                    : event->step == (int32_t)h) {
                g_array_append_val(keys, i);
                break;
            }
        }
    }
    return keys;
}

static const json_t *choose_name(const json_t *names, const Lead *lead, bool own)
{
    for (guint i = lead->start; i < lead->end; i++) {
        const json_t *name = json_array_get(names, i);
        if (json_get_text(name, "module") && (!own || json_is_true(json_object_get(name, "own"))))
            return name;
    }
    return NULL;
}

static bool is_listed(const json_t *suspects, const json_t *name)
{
    const char *position = json_get_int(name, "line") ? "line" : "offset";
    size_t i;
    const json_t *suspect;

    json_array_foreach (suspects, i, suspect)
        if (json_equal(json_object_get(suspect, "file"), json_object_get(name, "file")) &&
            json_equal(json_object_get(suspect, position), json_object_get(name, position)))
            return true;
    return false;
}

static void add_suspect(json_t *suspects, const json_t *name, const char *role)
{
    static const char *const keys[] = {"function", "file", "line", "module", "offset"};

    if (!name || is_listed(suspects, name) || json_array_size(suspects) == MOST_SUSPECTS)
        return;
    json_t *suspect = json_pack("{s:s}", "role", role);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(suspect, keys[i], json_object_get(name, keys[i]));
    json_array_append_new(suspects, suspect);
}

/* A lock is often taken in a small function, while the window is in the one that calls it. */
static void add_caller(json_t *suspects, const json_t *name)
{
    json_t *line = json_object_get(name, "inlined_at");

    if (!line || !(json_get_int(name, "kind") & SITE_CALL))
        return;
    g_autoptr(json_t) caller = json_deep_copy(name);
    json_object_update(caller, line);
    add_suspect(suspects, caller, "nearby");
}

/* Code that only runs when things go wrong has never been learned, so no event names it. */
static json_t *name_failing_line(const Evidence *evidence)
{
    each_in (Thread, thread, evidence->threads)
        each_in (Frame, frame, thread->frames)
            if (thread->signalled && !evidence->hang && frame->module &&
                naming_is_own(frame, frame->module))
                return json_pack("{s:o, s:o, s:i, s:o, s:I}", "function",
                                 json_text(frame->function), "file", json_text(frame->file), "line",
                                 frame->line, "module", json_text(frame->module), "offset",
                                 (json_int_t)frame->offset);
    return NULL;
}

/* Places in libraries, or with no source, are given only when the program's own lines are few. */
static json_t *name_leads(const Naming *naming, const Inquiry *inquiry, const Evidence *evidence)
{
    g_autoptr(json_t) names = naming_points(naming, inquiry->points);
    g_autoptr(json_t) failing = name_failing_line(evidence);
    json_t *suspects = json_array();

    const Lead *first = (const Lead *)inquiry->leads->data;

    each_record (Lead, lead, inquiry->leads) {
        add_suspect(suspects, choose_name(names, lead, true), lead->role);
        if (json_array_size(suspects) >= 3 || lead == first + inquiry->leads->len - 1)
            add_caller(suspects, choose_name(names, first, true));
    }
    add_suspect(suspects, failing, "failed");
    if (json_array_size(suspects) < 3)
        each_record (Lead, lead, inquiry->leads)
            add_suspect(suspects, choose_name(names, lead, false), lead->role);
    return suspects;
}

json_t *suspects_find(const Naming *naming, const Script *script, const SteeredRun *run,
                      const Evidence *evidence)
{
    g_autoptr(GArray) points = records_new(PlanPoint);
    g_autoptr(GArray) leads = records_new(Lead);
    Inquiry inquiry = {naming->profile,
                       run,
                       (const StallEvent *)run->trace->events->data,
                       (int)run->trace->events->len,
                       points,
                       leads};
    g_autoptr(GArray) keys = key_holds(&inquiry, script);

    for (guint i = 0; i < keys->len; i++) {
        add_lead(&inquiry, "stalled", g_array_index(keys, int, i));
        if (i == 0)
            add_lead(&inquiry, "intervened", find_intruder(&inquiry, g_array_index(keys, int, 0)));
    }
    for (guint i = 0; i < keys->len; i++) {
        int key = g_array_index(keys, int, i);
        add_lead(&inquiry, "nearby", neighbour(&inquiry, key, -1));
        add_lead(&inquiry, "intervened", find_intruder(&inquiry, key));
    }
    if (keys->len > 0)
        add_ending(&inquiry);
    return name_leads(naming, &inquiry, evidence);
}
