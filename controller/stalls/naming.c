#include "controller/stalls/naming.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/process.h"

enum {
    MOST_CANDIDATES = 2000
};

static const char *const moment_names[MOMENT_COUNT] = {
    [MOMENT_THREAD_START] = "as it starts",
    [MOMENT_SPAWNED] = "after starting a thread or process",
    [MOMENT_THREAD_EXIT] = "as it ends",
    [MOMENT_PROCESS_EXIT] = "as it ends the process",
    [MOMENT_WAIT] = "before it waits",
    [MOMENT_WOKEN] = "as it is woken",
    [MOMENT_WOKE_ANOTHER] = "after waking another",
    [MOMENT_SIGNAL] = "before it sends a signal",
    [MOMENT_SYSCALL] = "before a system call",
    [MOMENT_CLOCK] = "as it looks at the time",
};

static bool is_system_header(const char *file)
{
    return (g_str_has_prefix(file, "/usr/") && strstr(file, "/include/")) ||
           strstr(file, "/include/c++/") || strstr(file, "/libgcc/") || strstr(file, "/sysdeps/") ||
           g_str_has_prefix(file, "/rustc/");
}

bool naming_is_own(const Frame *frame, const char *module)
{
    return frame->file && frame->line > 0 && !is_system_header(frame->file) &&
           !module_is_runtime(module);
}

static json_t *name_line(const Frame *frame)
{
    return json_pack("{s:o, s:o, s:o}", "function", json_text(frame->function), "file",
                     json_text(frame->file), "line",
                     frame->line > 0 ? json_integer(frame->line) : json_null());
}

/* An atomic operation or a lock guard is inlined from a header; the line that uses it is wanted,
 * and the one that this was itself inlined at. */
static void add_source(json_t *name, const SymbolsPlace *place, const StallModule *module)
{
    const Frame *shown = place->frames->pdata[0];
    int own = 0;

    each_in (Frame, frame, place->frames) {
        if (own == 2 || !naming_is_own(frame, module->path))
            continue;
        if (own++ == 0)
            shown = frame;
        else
            json_object_set_new(name, "inlined_at", name_line(frame));
    }
    json_object_update_new(name, name_line(shown));
    json_object_set_new(name, "symbol", json_text(place->symbol));
    json_object_set_new(name, "symbol_offset", json_integer((json_int_t)place->symbol_offset));
    json_object_set_new(name, "own", json_boolean(own));
}

static json_t *name_without_source(const Naming *naming, const PlanPoint *point)
{
    Place place = point->place - point->after;
    const StallModule *module = module_find(naming->modules, place_module(place));
    const ProfileSite *site = profile_site(naming->profile, place);

    if (place_module(place) == MODULE_MOMENTS)
        return json_pack("{s:s}", "moment", moment_names[place_offset(place) % MOMENT_COUNT]);
    return json_pack("{s:n, s:n, s:n, s:o, s:I, s:s, s:I, s:I, s:i}", "function", "file", "line",
                     "module", json_text(module ? module->path : "(generated code)"), "offset",
                     (json_int_t)place_offset(place), "when", point->after ? "after" : "before",
                     "identity", (json_int_t)place_module(place), "print",
                     (json_int_t)(site ? site->print : 0), "kind",
                     site ? site->flags & (SITE_CALL | SITE_WRITES) : 0);
}

json_t *naming_points(const Naming *naming, GArray *points)
{
    json_t *names = json_array();

    each_record (PlanPoint, point, points)
        json_array_append_new(names, name_without_source(naming, point));
    each_record (StallModule, module, naming->modules) {
        g_autoptr(GArray) offsets = records_new(uint64_t);
        g_autoptr(GPtrArray) wanted = g_ptr_array_new();
        for (guint i = 0; i < points->len; i++) {
            const PlanPoint *point = records_at(points, PlanPoint, i);
            if (place_module(point->place) != module->identity)
                continue;
            records_add(offsets, uint64_t, place_offset(point->place) - point->after);
            g_ptr_array_add(wanted, json_array_get(names, i));
        }
        g_autoptr(GPtrArray) places =
            wanted->len ? aim_describe(naming->job, module, offsets, naming->cancel) : NULL;
        for (guint i = 0; places && i < places->len; i++)
            add_source(wanted->pdata[i], places->pdata[i], module);
    }
    return names;
}

json_t *naming_script(const Naming *naming, const Script *script)
{
    g_autoptr(GArray) points = records_new(PlanPoint);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();

    each_record (Hold, hold, script->holds)
        g_array_append_val(points, hold->point);
    json_t *names = naming_points(naming, points);
    for (guint i = 0; i < script->holds->len && !script->by_rule; i++) {
        const StallEvent *event = &records_at(script->holds, Hold, i)->event;
        guint number = threads->len;
        if (!g_ptr_array_find(threads, GUINT_TO_POINTER(event->thread), &number))
            g_ptr_array_add(threads, GUINT_TO_POINTER(event->thread));
        json_object_set_new(json_array_get(names, i), "thread", json_integer(number + 1));
        json_object_set_new(json_array_get(names, i), "visit",
                            event->followed ? json_null() : json_integer(event->visit + 1));
    }
    return names;
}

/* The sites of this build that lie in the function called NAME. */
static void add_candidates(const Naming *naming, const StallModule *module, const char *name,
                           GArray *points)
{
    g_autoptr(GPtrArray) located = aim_locate(naming->job, module, STRINGS(name), naming->cancel);
    Place base = place_make(module->identity, 0);

    if (!located)
        return;
    each_record (SymbolsRange, range, (GArray *)located->pdata[0])
        each_record (ProfileSite, site, naming->profile->sites)
            if (site->place >= base + range->start && site->place < base + range->end &&
                points->len < MOST_CANDIDATES)
                records_add(points, PlanPoint, {.place = site->place});
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* Lines move when others are added above, and instructions differ between architectures. Each sign
 * of sameness counts, and none is needed. */
static double likeness(const json_t *old, const json_t *new, const ProfileSite *site)
{
    double distance = (double)llabs(json_get_int(old, "line") - json_get_int(new, "line"));
    bool same_print = same_member(old, new, "print");

    return 4 * same_print + 2 * same_member(old, new, "kind") +
           4 * same_member(old, new, "function") +
           (same_member(old, new, "symbol") && same_member(old, new, "symbol_offset")
                ? 1 + 2 * same_print
                : 0) +
           3 / (1 + distance) + 2 * ((site->flags & SITE_SHARED) != 0) +
           (site->count <= RARE_COUNT);
}

static Carried carry_point(const Naming *naming, const json_t *old, PlanPoint *point)
{
    const char *path = json_get_text(old, "module"), *function = json_get_text(old, "function");
    uint32_t identity = place_module(point->place);

    if (identity < MODULE_FIRST_FILE || module_find(naming->modules, identity))
        return CARRIED_SURELY;
    const char *file = module_name(path ? path : "");
    g_autoptr(GArray) points = records_new(PlanPoint);
    for (int any = 0; any < 2 && function && points->len == 0; any++)
        each_record (StallModule, module, naming->modules)
            if (any ? !module_is_runtime(module->path)
                    : g_str_equal(module_name(module->path), file))
                add_candidates(naming, module, function, points);

    g_autoptr(json_t) names = naming_points(naming, points);
    Carried carried = CARRIED_NOT;
    double best = 0;
    for (guint i = 0; i < points->len; i++) {
        const ProfileSite *site =
            profile_site(naming->profile, records_at(points, PlanPoint, i)->place);
        double score = likeness(old, json_array_get(names, i), site);
        if (score <= best)
            continue;
        best = score;
        point->after = point->after ? site->size : 0;
        point->place = site->place + point->after;
        carried =
            same_member(old, json_array_get(names, i), "print") ? CARRIED_SURELY : CARRIED_ROUGHLY;
    }
    return carried;
}

static const json_t *name_of(const json_t *stalls, const PlanPoint *point)
{
    size_t i;
    const json_t *name;

    json_array_foreach (stalls, i, name)
        if (place_make(json_get_int(name, "identity"), json_get_int(name, "offset")) ==
            point->place - point->after)
            return name;
    return NULL;
}

Carried naming_carry(const Naming *naming, const json_t *stalls, StallPlan *plan)
{
    Carried worst = CARRIED_SURELY;

    each_record (PlanPoint, point, plan->points) {
        Carried carried = carry_point(naming, name_of(stalls, point), point);
        worst = MIN(worst, carried);
    }
    return worst;
}
