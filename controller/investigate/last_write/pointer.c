/* Where a bad pointer came from: one that faulted, or that a runtime's own check refused. */
#include "controller/investigate/last_write/pointer.h"

#include "base/list.h"
#include "controller/investigate/last_write/calls.h"
#include "controller/investigate/last_write/stale.h"

/* A Checked CoreCLR's. Its first argument is the object. */
#define OBJECT_CHECK "Object::ValidateInner"

static const Frame *find_check(const Evidence *evidence)
{
    return search_failing_frame(evidence, OBJECT_CHECK "*");
}

bool pointer_is_suspected(const Evidence *evidence)
{
    return evidence->signal == SIGSEGV || evidence->signal == SIGBUS ||
           search_failing_frame(evidence, NULL) || ending_is_fault_exception(evidence) ||
           find_check(evidence);
}

/* A value that came with a block of bytes, as from memcpy(), was made a pointer by that. */
static bool may_be_copy(const Holder *holder, const LastWrite *write)
{
    return search_is_collector(write) || (holder->store.size == holder->load.size &&
                                          last_write_culprit(write) == write->frames->pdata[0]);
}

/* The last write of the word that held it may only be a copy, as to an interpreter's operand stack.
 * Or that word may have been read through a stale pointer, and its writer be innocent. */
static void follow_wild_pointer(WriteSearch *search, PointerUse use)
{
    g_autoptr(GPtrArray) writes = struct_list_new(&last_write_type);
    Holder holder;

    while (writes->len < MOST_HOLDERS && flow_step(search, &use, &holder)) {
        g_autoptr(LastWrite) write =
            search_describe(search, WRITE_POINTER, &holder.store, holder.load.address);
        if (!write)
            return;
        if (search_stack_has(write->frames, FREE_FUNCTIONS))
            write->kind = WRITE_FREE;
        else if (stale_explain_overwritten(
                     search, (PointerUse){USE_ADDRESS, holder.load, holder.load.address}, &holder,
                     &write))
            return;
        if (writes->len > 0)
            ((LastWrite *)writes->pdata[0])->kind = WRITE_COPY;
        bool goes_on = write->kind != WRITE_FREE && may_be_copy(&holder, write);
        search->may_be_innocent = goes_on || (write->kind != WRITE_FREE && holder.value == 0);
        g_ptr_array_insert(writes, 0, g_steal_pointer(&write));
        if (!goes_on)
            break;
    }
    g_ptr_array_extend_and_steal(search->writes, g_steal_pointer(&writes));
}

/* A stack that overflows is no bad pointer. */
static void explain_fault(WriteSearch *search, Landmark fault)
{
    const DebugStop *now = timeline_now(search->timeline);

    if (!search_seek(search, fault.position) || (now->signal != SIGSEGV && now->signal != SIGBUS) ||
        now->fault_address - search_thread(search, fault.tid).sp + LOWEST_MAPPING <=
            2 * LOWEST_MAPPING)
        return;
    PointerUse use = {USE_FAULT, {fault.position, .tid = fault.tid}, now->fault_address};
    if (!stale_explain_unmapped(search, use))
        follow_wild_pointer(search, use);
}

/* The check can also fail for what is wrong with other objects. So it is certain only if there is
 * no object, or no type where that points. */
static void explain_check(WriteSearch *search, const Frame *check)
{
    Holder type = {0};

    if (!calls_find_last(search, check, OBJECT_CHECK, &type.load) ||
        !search_seek(search, type.load.position))
        return;
    PointerUse use = {USE_ARGUMENT, type.load, search_thread(search, type.load.tid).argument};
    Watchpoint word = {use.pointer, search_word_size(search), .kind = WATCH_WRITES};
    type.load.address = word.address;
    type.load.size = (uint32_t)word.size;
    if (!search_read(search, word.address, word.size, &type.value)) {
        if (!stale_explain_unmapped(search, use))
            follow_wild_pointer(search, use);
        return;
    }
    g_autoptr(LastWrite) write =
        !search_read(search, type.value, 1, &(uint64_t){0}) &&
                search_last_write(search, word, type.load.position, &type.store)
            ? search_describe(search, WRITE_POINTER, &type.store, word.address)
            : NULL;
    if (!write || stale_explain_overwritten(search, use, &type, &write))
        return;
    search->may_be_innocent = true;
    g_ptr_array_add(search->writes, g_steal_pointer(&write));
}

void pointer_find_origin(WriteSearch *search)
{
    const Frame *check = find_check(search->run->evidence);
    Landmark fault = timeline_span(search->timeline)->fault;

    if (check)
        explain_check(search, check);
    else if (fault.position)
        explain_fault(search, fault);
}
