#include "controller/stalls/call_stacks.h"

#include "base/list.h"
#include "jobs/wrapper_programs.h"
#include "triage/frames.h"
#include "triage/name.h"

enum {
    DEEPEST_STACK = 64,
    MOST_HELPER_WORDS = 3,
    MOST_ALLOCATOR_WORDS = 5,
};

struct CallStacks {
    const ConflictLog *log;
    GArray *places;    /* Place, rising. */
    GPtrArray *frames; /* For each of those, its Frames. */
};

static GPtrArray *unknown_frames(Place place)
{
    GPtrArray *frames = list_new(frame_free);
    Frame *frame = frame_new();

    frame->generated = place_module(place) == MODULE_GENERATED;
    frame->function = frame->generated ? g_strdup("(generated code)") : NULL;
    g_ptr_array_add(frames, frame);
    return frames;
}

/* The places from START up to END are all in one module. */
static void describe_module(CallStacks *stacks, const Symbolizer *symbolizer, guint start,
                            guint end)
{
    const Place *places = (const Place *)stacks->places->data;
    const StallModule *module = module_find(symbolizer->modules, place_module(places[start]));
    g_autoptr(GArray) offsets = records_new(uint64_t);

    for (guint i = start; i < end; i++)
        records_add(offsets, uint64_t, place_offset(places[i]));
    g_autoptr(GPtrArray) described =
        module ? aim_describe(symbolizer->job, module, offsets, symbolizer->cancel) : NULL;
    for (guint i = start; i < end; i++) {
        const SymbolsPlace *place =
            described && i - start < described->len ? described->pdata[i - start] : NULL;
        GPtrArray *frames = place ? g_ptr_array_ref(place->frames) : unknown_frames(places[i]);
        each_in (Frame, frame, frames) {
            frame->module = module ? g_strdup(module->path) : NULL;
            frame->offset = module ? place_offset(places[i]) : 0;
        }
        g_ptr_array_add(stacks->frames, frames);
    }
}

CallStacks *call_stacks_new(const Symbolizer *symbolizer, const ConflictLog *log,
                            const GPtrArray *points)
{
    CallStacks *stacks = g_new(CallStacks, 1);

    *stacks = (CallStacks){log, records_new(Place), list_new(g_ptr_array_unref)};
    each_in (const ThreadPoint, point, points)
        conflict_log_stack(log, point, DEEPEST_STACK, stacks->places);
    g_array_sort(stacks->places, records_compare_places);
    Place *places = (Place *)stacks->places->data;
    records_keep(Place, place, stacks->places, place == places || *place != place[-1]);
    for (guint start = 0, end = 0; start < stacks->places->len; start = end) {
        while (end < stacks->places->len &&
               place_module(places[end]) == place_module(places[start]))
            end++;
        describe_module(stacks, symbolizer, start, end);
    }
    return stacks;
}

void call_stacks_free(CallStacks *stacks)
{
    g_array_unref(stacks->places);
    g_ptr_array_unref(stacks->frames);
    g_free(stacks);
}

GPtrArray *call_stacks_frames(const CallStacks *stacks, const ThreadPoint *point)
{
    g_autoptr(GArray) places = records_new(Place);
    GPtrArray *frames = g_ptr_array_new();

    conflict_log_stack(stacks->log, point, DEEPEST_STACK, places);
    each_record (Place, place, places)
        g_ptr_array_extend(frames, stacks->frames->pdata[records_find(stacks->places, *place)],
                           NULL, NULL);
    return frames;
}

/* Triage passes over all of a library such as GLib, but a race that is in one must be named. */
bool call_stack_frame_is_own(const Frame *frame)
{
    g_autofree char *name = frame_name(frame);
    Frame anywhere = {.file = frame->file};

    if (frame->generated)
        return true;
    return frame->module && !module_is_runtime(frame->module) &&
           !wrapper_is_program(frame->module) && !frame_is_system(&anywhere, name) &&
           !(frame->file && frame->line && !symbolize_is_own_source(frame, frame->module)) &&
           !(name && name_is_fatal(name));
}

/* By its name, as with Thread::SetFrame, spin_lock or PyMem_RawFree. */
static bool is_helper(const Frame *frame)
{
    g_autofree char *name = frame_name(frame);
    if (!name)
        return false;
    g_auto(GStrv) words = name_words(name);
    guint count = g_strv_length(words);

    return name_is_helper(name) || g_str_has_prefix(name_last(name), "operator") ||
           (count <= MOST_HELPER_WORDS &&
            name_has_word(name, "get set load store lock unlock trylock mutex incref decref "
                                "xincref xdecref")) ||
           (count <= MOST_ALLOCATOR_WORDS && name_has_word(name, "free malloc calloc realloc"));
}

static const Frame *frame_at(const GPtrArray *frames, int index)
{
    return frames->pdata[index];
}

/* A stripped library names only the functions that it exports. */
static int named_caller(const GPtrArray *frames, int index)
{
    const char *module = frame_at(frames, index)->module;

    for (int i = index; i < (int)frames->len && !g_strcmp0(frame_at(frames, i)->module, module);
         i++)
        if (frame_at(frames, i)->function)
            return call_stack_frame_is_own(frame_at(frames, i)) ? i : index;
    return index;
}

static const char *home_of(const Frame *frame)
{
    return frame->file ?: frame->module;
}

int call_stack_own_frame(const GPtrArray *frames, const char *kept_file)
{
    int chosen = -1;

    for (int i = 0; i < (int)frames->len; i++) {
        if (!call_stack_frame_is_own(frame_at(frames, i)))
            continue;
        const Frame *frame = frame_at(frames, i = named_caller(frames, i));
        if (chosen < 0 || g_strcmp0(home_of(frame), home_of(frame_at(frames, chosen))) != 0 ||
            (frame_at(frames, chosen)->inlined && g_str_has_suffix(home_of(frame), ".h")))
            chosen = i;
        if (!is_helper(frame) || (kept_file && !g_strcmp0(frame->file, kept_file)))
            break;
    }
    return chosen;
}

const Frame *call_stack_common_frame(const GPtrArray *a, const GPtrArray *b)
{
    for (int i = (int)a->len - 1, j = (int)b->len - 1;
         i >= 0 && j >= 0 && !g_strcmp0(frame_at(a, i)->function, frame_at(b, j)->function);
         i--, j--)
        if (frame_at(a, i)->line != frame_at(b, j)->line)
            return frame_at(a, i);
    return NULL;
}
