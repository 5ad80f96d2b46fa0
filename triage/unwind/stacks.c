#include "triage/unwind/stacks.h"

#include <inttypes.h>
#include <signal.h>

#include "base/list.h"
#include "triage/unwind/names.h"
#include "triage/unwind/perfmap.h"
#include "triage/unwind/symtab.h"
#include "triage/unwind/tail_calls.h"
#include "triage/unwind/walk.h"

typedef struct {
    const AddressSpace *space;
    GHashTable *seen;  /* The Modules seen so far. */
    GHashTable *known; /* From an address to its Frames, since threads and recursion repeat them. */
    GHashTable *tail_calls; /* Likewise, from a pair of addresses to the TailCalls between them. */
    PerfMap *perf_map;
    GStrvBuilder *missing;
} StackNamer;

static GPtrArray *describe(StackNamer *namer, const RawFrame *raw, Module *module)
{
    if (module && g_hash_table_add(namer->seen, module) && !module->is_vdso &&
        !(module->binary && module->binary->host))
        g_strv_builder_add(namer->missing, module->guest);
    if (module && module->binary)
        return names_at(module->binary, raw->address - module->bias);

    GPtrArray *frames = list_new(frame_free);
    Frame *frame = frame_new();
    frame->generated = !module && !raw->signal && address_space_is_code(namer->space, raw->address);
    if (frame->generated) {
        if (!namer->perf_map)
            namer->perf_map = perfmap_open(namer->space);
        perfmap_name_frame(namer->perf_map, raw->address, frame);
    }
    g_ptr_array_add(frames, frame);
    return frames;
}

static void add_frames(StackNamer *namer, const RawFrame *raw, Thread *thread)
{
    Module *module = address_space_module(namer->space, raw->address);
    GPtrArray *frames = g_hash_table_lookup(namer->known, GSIZE_TO_POINTER(raw->address));
    if (!frames) {
        frames = describe(namer, raw, module);
        g_hash_table_insert(namer->known, GSIZE_TO_POINTER(raw->address), frames);
    }
    each_in (Frame, named, frames) {
        Frame *frame = frame_new();
        *frame = *named;
        frame->function = g_strdup(named->function);
        frame->file = g_strdup(named->file);
        frame->module = module ? g_strdup(module->guest) : NULL;
        frame->offset = raw->pc - (module ? module->bias : 0);
        frame->signal = raw->signal;
        g_ptr_array_add(thread->frames, frame);
    }
}

static void add_tail_call(StackNamer *namer, const TailCall *call, Thread *thread)
{
    GPtrArray *frames = thread->frames;
    guint first = frames->len;
    add_frames(namer, &(RawFrame){.pc = call->address + 1, .address = call->address}, thread);
    Frame *real = frames->pdata[frames->len - 1];
    real->tail_call = true;
    if (!call->is_exact) {
        real->line = 0;
        g_ptr_array_remove_range(frames, first, frames->len - 1 - first);
    }
}

static void add_tail_calls(StackNamer *namer, const RawFrame *callee, const RawFrame *caller,
                           Thread *thread)
{
    bool made_call = caller->address != caller->pc;
    if (!made_call || callee->signal)
        return;
    g_autofree char *key = g_strdup_printf("%" PRIx64 " %" PRIx64, caller->pc, callee->address);
    GArray *calls = g_hash_table_lookup(namer->tail_calls, key);
    if (!calls) {
        calls = tail_calls_between(namer->space, caller->pc, callee->address);
        g_hash_table_insert(namer->tail_calls, g_steal_pointer(&key), calls);
    }
    for (guint i = calls->len; i-- > 0;)
        add_tail_call(namer, &g_array_index(calls, TailCall, i), thread);
}

/* glibc keeps what it printed before abort(): a failed assert, or what malloc found wrong. */
static char *read_abort_message(const AddressSpace *space)
{
    each_in (Module, module, space->modules) {
        bool may_be_libc = module == space->modules->pdata[0] || strstr(module->guest, "/libc.so");
        uint64_t variable =
            may_be_libc && module->binary ? symtab_variable(module->binary, "__abort_msg") : 0;
        uint64_t message = 0;
        if (variable && corefile_word(space->core, module->bias + variable, &message) && message) {
            char *text = g_strdup(corefile_string(space->core, message + sizeof(uint32_t)));
            return text ? g_strchomp(text) : NULL;
        }
    }
    return NULL;
}

void stacks_read(const AddressSpace *space, Evidence *evidence, GStrvBuilder *missing)
{
    const CoreFile *core = space->core;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tail_calls = g_hash_table_new(g_str_hash, g_str_equal);
    StackNamer namer = {space, seen, known, tail_calls, NULL, missing};

    evidence->core_cut_off = core->cut_off;
    evidence->signal = g_array_index(core->threads, CoreThread, core->failing).signal;
    if (evidence->signal == SIGABRT)
        evidence->reason = read_abort_message(space);
    for (guint i = 0; i < core->threads->len; i++) {
        const CoreThread *dumped = &g_array_index(core->threads, CoreThread, i);
        g_autoptr(GArray) frames = walk_thread(space, dumped);
        Thread *thread = thread_new();
        thread->id = dumped->id;
        thread->signalled = i == core->failing && dumped->signal;
        for (guint j = 0; j < frames->len; j++) {
            const RawFrame *raw = &g_array_index(frames, RawFrame, j);
            if (j > 0)
                add_tail_calls(&namer, raw - 1, raw, thread);
            add_frames(&namer, raw, thread);
        }
        g_ptr_array_insert(evidence->threads, i == core->failing ? 0 : -1, thread);
    }
}
