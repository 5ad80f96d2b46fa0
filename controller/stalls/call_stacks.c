#include "controller/stalls/call_stacks.h"

#include "base/list.h"
#include "jobs/wrapper_programs.h"
#include "triage/frames.h"
#include "triage/name.h"

enum {
    DEEPEST_STACK = OPENING_BLOCKS, /* A thread's opening is read as a stack, to its first block. */
    SHORT_NAME = 3,                 /* Words. */
    LONG_NAME = 5,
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

/* Whether FRAME's name has at most MOST words, and one of them is in LIST. */
static bool is_named(const Frame *frame, guint most, const char *list)
{
    g_autofree char *name = frame_name(frame);
    g_auto(GStrv) words = name ? name_words(name) : NULL;
    return words && g_strv_length(words) <= most && name_has_word(name, list);
}

static bool is_lock(const Frame *frame)
{
    return is_named(frame, SHORT_NAME, "lock unlock trylock") ||
           is_named(frame, LONG_NAME, "mutex futex spinlock rwlock");
}

static bool counts_references(const Frame *frame)
{
    return is_named(frame, LONG_NAME, "incref decref xincref xdecref") ||
           is_named(frame, SHORT_NAME, "ref unref") ||
           (is_named(frame, 2 * SHORT_NAME, "ref") &&
            is_named(frame, 2 * SHORT_NAME, "inc dec add"));
}

static bool frees(const Frame *frame)
{
    return is_named(frame, LONG_NAME, "free cfree");
}

static bool is_allocator(const Frame *frame)
{
    return frees(frame) || is_named(frame, LONG_NAME, "malloc calloc realloc");
}

/* By its name, as with Thread::SetFrame, spin_lock or PyMem_RawFree. */
static bool is_helper(const Frame *frame)
{
    g_autofree char *name = frame_name(frame);

    return name && (name_is_helper(name) || g_str_has_prefix(name_last(name), "operator") ||
                    is_named(frame, SHORT_NAME, "get set load store") || counts_references(frame) ||
                    is_lock(frame) || is_allocator(frame));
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

static bool is_inlined_from_c_header(const Frame *frame)
{
    return frame->inlined && frame->file && g_str_has_suffix(frame->file, ".h") &&
           frame->function && !strstr(frame->function, "::");
}

int call_stack_inline_caller(const GPtrArray *frames, int index, const char *kept_file)
{
    int real = index;

    while (real + 1 < (int)frames->len && frame_at(frames, real)->inlined)
        real++;
    for (; index < real; index++) {
        const Frame *frame = frame_at(frames, index);
        if (!is_inlined_from_c_header(frame) || !g_strcmp0(frame->file, kept_file) ||
            !g_strcmp0(frame->file, frame_at(frames, real)->file) ||
            !call_stack_frame_is_own(frame_at(frames, index + 1)))
            break;
    }
    return index;
}

static bool is_in_loader(const Frame *frame)
{
    return frame->module && g_str_has_prefix(module_name(frame->module), "ld-");
}

bool call_stack_frame_is_plumbing(const Frame *frame)
{
    g_autofree char *name = frame_name(frame);

    return is_in_loader(frame) ||
           (name && (frame_is_atomic(frame, name) ||
                     name_listed(name, "__aarch64_* __sync_* libat_* __clone* clone clone3")));
}

const char *call_stack_start_function(const GPtrArray *frames)
{
    for (guint i = frames->len; i-- > 0;) {
        const Frame *frame = frames->pdata[i];
        if (frame->function && name_listed(frame->function, "*deallocate_tsd *_dtors"))
            return NULL;
        if (frame->file && call_stack_frame_is_own(frame))
            return frame->function;
    }
    return NULL;
}

AccessKind call_stack_access_kind(const GPtrArray *frames)
{
    int own = call_stack_own_frame(frames, NULL);
    AccessKind kind = own < 0 ? ACCESS_NOBODYS : ACCESS_OWN;

    for (int i = 0; i < own; i++) {
        const Frame *frame = frame_at(frames, i);
        if (is_in_loader(frame))
            return ACCESS_NOBODYS;
        if (is_allocator(frame))
            kind = frees(frame) ? ACCESS_FREEING : ACCESS_ALLOCATING;
        else if (kind == ACCESS_OWN && (is_lock(frame) || counts_references(frame) ||
                                        (frame->module && module_is_runtime(frame->module))))
            kind = ACCESS_IN_LIBRARY;
    }
    return kind;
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
