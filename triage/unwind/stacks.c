#include "triage/unwind/stacks.h"

#include <inttypes.h>
#include <signal.h>

#include "base/list.h"
#include "triage/unwind/names.h"
#include "triage/unwind/perfmap.h"
#include "triage/unwind/symtab.h"
#include "triage/unwind/tails.h"
#include "triage/unwind/walk.h"

typedef struct {
    const Space *space;
    GHashTable *met;   /* Modules. */
    GHashTable *known; /* From an address to its Frames, since threads and recursion repeat them. */
    GHashTable *tails; /* Likewise, from a pair of addresses to the TailCalls between them. */
    PerfMap *perf_map;
    json_t *missing;
} Namer;

static GPtrArray *describe(Namer *namer, const RawFrame *raw, Module *module)
{
    if (module && g_hash_table_add(namer->met, module) && !module->is_vdso &&
        !(module->binary && module->binary->host))
        json_array_append_new(namer->missing, json_text(module->guest));
    if (module && module->binary)
        return names_at(module->binary, raw->address - module->bias);

    GPtrArray *frames = list_new(frame_free);
    Frame *frame = frame_new();
    frame->generated = !module && !raw->signal && space_is_code(namer->space, raw->address);
    if (frame->generated) {
        if (!namer->perf_map)
            namer->perf_map = perfmap_open(namer->space);
        frame->function = perfmap_name(namer->perf_map, raw->address);
    }
    g_ptr_array_add(frames, frame);
    return frames;
}

static void add_frames(Namer *namer, const RawFrame *raw, Thread *thread)
{
    Module *module = space_module(namer->space, raw->address);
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

static void add_tail_call(Namer *namer, const TailCall *call, Thread *thread)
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

static void add_tail_calls(Namer *namer, const RawFrame *callee, const RawFrame *caller,
                           Thread *thread)
{
    bool made_call = caller->address != caller->pc;
    if (!made_call || callee->signal)
        return;
    g_autofree char *key = g_strdup_printf("%" PRIx64 " %" PRIx64, caller->pc, callee->address);
    GArray *calls = g_hash_table_lookup(namer->tails, key);
    if (!calls) {
        calls = tails_between(namer->space, caller->pc, callee->address);
        g_hash_table_insert(namer->tails, g_steal_pointer(&key), calls);
    }
    for (guint i = calls->len; i-- > 0;)
        add_tail_call(namer, &g_array_index(calls, TailCall, i), thread);
}

/* glibc keeps what it printed before abort(): a failed assert, or what malloc found wrong. */
static char *read_abort_message(const Space *space)
{
    each_in (Module, module, space->modules) {
        bool may_be_libc = module == space->modules->pdata[0] || strstr(module->guest, "/libc.so");
        uint64_t variable =
            may_be_libc && module->binary ? symtab_variable(module->binary, "__abort_msg") : 0;
        uint64_t message = 0;
        if (variable && dump_word(space->dump, module->bias + variable, &message) && message) {
            char *text = g_strdup(dump_string(space->dump, message + sizeof(uint32_t)));
            return text ? g_strchomp(text) : NULL;
        }
    }
    return NULL;
}

void stacks_read(const Space *space, Evidence *evidence, json_t *missing)
{
    const Dump *dump = space->dump;
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tails = g_hash_table_new(g_str_hash, g_str_equal);
    Namer namer = {space, met, known, tails, NULL, missing};

    evidence->core_cut_off = dump->cut_off;
    evidence->signal = g_array_index(dump->threads, DumpThread, dump->failing).signal;
    if (evidence->signal == SIGABRT)
        evidence->reason = read_abort_message(space);
    for (guint i = 0; i < dump->threads->len; i++) {
        const DumpThread *dumped = &g_array_index(dump->threads, DumpThread, i);
        g_autoptr(GArray) frames = walk_thread(space, dumped);
        Thread *thread = thread_new();
        thread->id = dumped->id;
        thread->signalled = i == dump->failing && dumped->signal;
        for (guint j = 0; j < frames->len; j++) {
            const RawFrame *raw = &g_array_index(frames, RawFrame, j);
            if (j > 0)
                add_tail_calls(&namer, raw - 1, raw, thread);
            add_frames(&namer, raw, thread);
        }
        g_ptr_array_insert(evidence->threads, i == dump->failing ? 0 : -1, thread);
    }
}
