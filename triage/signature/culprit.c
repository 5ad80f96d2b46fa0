#include "triage/signature/culprit.h"

#include <signal.h>

#include "base/list.h"
#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signature/hang.h"
#include "triage/signature/primary.h"

enum {
    MOST_FRAMES = 8,
    MOST_UNNAMED = 2, /* Below more unnamed frames than this, a name says little of the culprit. */
    NEAR_NULL = 0x10000,
    ABORT_FRAMES = 4, /* From abort() to the kernel, on arm32; one fewer elsewhere. */
};

static void add_frame(Signature *signature, const char *name, int line)
{
    GPtrArray *frames = signature->frames;
    bool repeats = name && frames->len && name_same(frames->pdata[frames->len - 1], name);
    if (frames->len == MOST_FRAMES || repeats)
        return;
    if (frames->len < SIGNATURE_LINES)
        signature->lines[frames->len] = line;
    g_ptr_array_add(frames, g_strdup(name ?: SIGNATURE_UNNAMED));
    signature->own = (int)frames->len;
}

/* Whether the steps from INDEX on belong to whichever test happened to run. */
static bool is_driver(const GPtrArray *steps, guint index, bool after_helper)
{
    const TrimmedFrame *step = steps->pdata[index];
    const TrimmedFrame *caller = index + 1 < steps->len ? steps->pdata[index + 1] : NULL;
    if (step->name && name_is_main(step->name))
        return true;
    if (after_helper)
        return step->is_test && !(((TrimmedFrame *)steps->pdata[index - 1])->is_test);
    return step->is_test || (caller && caller->name && name_is_main(caller->name));
}

/* Takes the culprit at FIRST and its callers. A helper is blamed together with its caller. */
static void take_frames(Signature *signature, const TrimmedStack *stack, guint first)
{
    const GPtrArray *steps = stack->steps;
    bool is_wrapper = stack->in_library || stack->aborted, after_helper = false;
    signature->decisive = 1;
    guint i = first;
    for (; i < steps->len; i++) {
        const TrimmedFrame *step = steps->pdata[i];
        bool has_name = signature_first_named(signature) < signature->frames->len;
        bool test_is_culprit =
            after_helper && is_wrapper && !signature->expression && step->is_test;
        if (has_name && !test_is_culprit && is_driver(steps, i, after_helper))
            break;
        add_frame(signature, step->name, step->frame->line);
        after_helper = (after_helper || !has_name) && step->name && name_is_helper(step->name) &&
                       signature->decisive < 3;
        signature->decisive += after_helper;
    }
    int own = signature->own;
    for (; i < steps->len; i++) {
        const TrimmedFrame *step = steps->pdata[i];
        add_frame(signature, step->name, step->frame->line);
    }
    signature->own = own;
    /* With nothing but a function's name to go by, its caller counts too. */
    if (!signature->expression && !signature->file)
        signature->decisive = MAX(signature->decisive, 2);
}

/* In a stripped static program, every abort() ends in the same few frames, and none is named. */
static guint first_own_step(const SignatureDraft *draft, const TrimmedStack *stack)
{
    bool hidden = draft->evidence->signal == SIGABRT && !stack->aborted && !stack->handled &&
                  !trimmed_stack_culprit(stack);
    return hidden && stack->steps->len > ABORT_FRAMES ? ABORT_FRAMES : 0;
}

static void take_place(SignatureDraft *draft, const TrimmedStack *stack)
{
    guint first = first_own_step(draft, stack);
    const Frame *top = ((TrimmedFrame *)stack->steps->pdata[first])->frame;
    UnnamedCode *place = &draft->signature->place;
    if (!top->module || !(top->offset || top->symbol_offset))
        return;
    place->module = g_ascii_strdown(path_last(top->module), -1);
    if (g_str_has_suffix(place->module, ".dll"))
        place->module[strlen(place->module) - strlen(".dll")] = '\0';
    place->offset = top->offset ?: top->symbol_offset;
    if (stack->steps->len > first + 1)
        place->caller_offset =
            ((TrimmedFrame *)stack->steps->pdata[first + 1])->frame->symbol_offset;

    const char *address = finding_field(draft->cause, "address");
    uint64_t value = address ? g_ascii_strtoull(address, NULL, 16) : NEAR_NULL;
    int64_t distance = value >> 32 ? (int64_t)value : (int32_t)value;
    if (distance > -NEAR_NULL && distance < NEAR_NULL)
        place->address = g_strdup_printf("%" G_GINT64_FORMAT, distance);
}

/* Where the function that the failure names is in its stack. */
static bool find_step(const TrimmedStack *stack, const char *name, guint *index)
{
    for (*index = 0; *index < stack->steps->len; ++*index) {
        const TrimmedFrame *step = stack->steps->pdata[*index];
        if (step->name && name_same(step->name, name))
            return true;
    }
    return false;
}

void culprit_from_log(SignatureDraft *draft, const TrimmedStack *stack)
{
    Signature *signature = draft->signature;
    g_autofree char *name = name_plain(draft->cause->function);
    guint index;
    if (stack && find_step(stack, name, &index)) {
        take_frames(signature, stack, index);
        return;
    }
    /* It was inlined, has no symbol, or was passed over as a reporter: the trail has its caller. */
    add_frame(signature, name, 0);
    signature->decisive = 1 + (name_is_helper(name) || name_is_reporter(name));
    const TrimmedFrame *caller = stack && stack->aborted ? trimmed_stack_culprit(stack) : NULL;
    if (caller && !caller->is_test && !name_is_main(caller->name))
        add_frame(signature, caller->name, 0);
}

void culprit_from_stack(SignatureDraft *draft, const TrimmedStack *stack)
{
    Signature *signature = draft->signature;
    if (!stack->steps->len) {
        /* It all happened in a standard library, which may be the very runtime under test. */
        each_in (const char, name, stack->skipped)
            if (name_is_fatal(name) || g_str_equal(name, "runtime.sigpanic"))
                g_ptr_array_set_size(signature->frames, signature->own = 0);
            else if (strpbrk(name, ".:") && !name_is_reporter(name))
                add_frame(signature, name, 0);
        signature->decisive = 2;
        return;
    }
    const TrimmedFrame *top = stack->steps->pdata[0];
    take_frames(signature, stack, 0);
    guint unnamed = signature_first_named(signature);
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    bool only_driver = unnamed && culprit && (culprit->is_test || name_is_main(culprit->name));
    if (unnamed == signature->frames->len || unnamed > MOST_UNNAMED || only_driver) {
        g_ptr_array_set_size(signature->frames, signature->own = 0);
        if (!signature->expression)
            take_place(draft, stack);
        return;
    }
    bool may_be_tail_call = stack->in_library && top->frame->module != NULL;
    bool may_be_inlined = top->frame->module && !top->frame->file;
    signature->lost_top =
        may_be_tail_call || may_be_inlined ||
        (stack->in_library && trimmed_stack_skipped(stack, "*free *alloc __mem* __str*"));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void culprit_add_peer(Signature *signature, const char *name)
{
    if (g_ptr_array_find_with_equal_func(signature->peers, name, g_str_equal, NULL))
        return;
    g_ptr_array_add(signature->peers, g_strdup(name));
    g_ptr_array_sort(signature->peers, compare_names);
}

/* The first step that is not a mere wrapper of the library call; failing that, the first. */
static guint owner_of(const TrimmedStack *stack)
{
    for (guint i = 0; i < stack->steps->len; i++) {
        const TrimmedFrame *step = stack->steps->pdata[i];
        if (step->name && (step->is_test || name_is_main(step->name)))
            break;
        if (step->name && !(stack->in_library && name_is_helper(step->name)))
            return i;
    }
    return 0;
}

static const char *name_at(const TrimmedStack *stack, guint index)
{
    return index < stack->steps->len ? ((TrimmedFrame *)stack->steps->pdata[index])->name : NULL;
}

void culprit_from_other_stacks(SignatureDraft *draft)
{
    Signature *signature = draft->signature;
    each_in (const Thread, thread, draft->cause->stacks) {
        bool is_peer = thread->name && g_str_has_prefix(thread->name, STACK_PEER);
        bool is_origin = thread->name && g_str_has_prefix(thread->name, STACK_ORIGIN);
        g_autoptr(TrimmedStack) stack = is_peer || is_origin ? trimmed_stack_new(thread) : NULL;
        guint owner = stack ? owner_of(stack) : 0;
        if (!stack || !name_at(stack, owner))
            continue;
        if (is_peer) {
            culprit_add_peer(signature, name_at(stack, owner));
        } else if (!signature->origin) {
            signature->origin = g_strdup(name_at(stack, owner));
            signature->origin_caller = g_strdup(name_at(stack, owner + 1));
        }
    }
}

void culprit_from_hang(SignatureDraft *draft)
{
    static const char *const labels[] = {
        [STUCK_NOWHERE] = "hang",
        [STUCK_JOINING] = "hang, joining",
        [STUCK_IDLE] = "hang, waiting",
        [STUCK_SLEEPING] = "hang, sleeping",
        [STUCK_WAITING] = "hang, waiting",
        [STUCK_LOCKING] = "hang, deadlocked",
        [STUCK_SPINNING] = "hang, spinning",
    };
    Signature *signature = draft->signature;
    Stuck how;
    g_autoptr(GPtrArray) suspects =
        hang_find_stuck_threads(primary_hang_threads(draft->evidence), &how);
    signature->kind = g_strdup(SIGNATURE_KIND_HANG);
    draft->label = labels[how];
    signature->peers_vary = how == STUCK_LOCKING;
    const StuckThread *unsure = NULL;
    each_in (const StuckThread, stuck, suspects) {
        const TrimmedFrame *step = stuck->stack->steps->pdata[stuck->culprit];
        if (step->name && stuck->is_sure)
            culprit_add_peer(signature, step->name);
        else if (step->name && (!unsure || stuck->stack->steps->len < unsure->stack->steps->len))
            unsure = stuck;
    }
    if (signature->peers->len || !unsure)
        return;
    for (guint i = unsure->culprit; i < unsure->stack->steps->len; i++) {
        const TrimmedFrame *step = unsure->stack->steps->pdata[i];
        if (step->name && (i == unsure->culprit || !name_is_main(step->name)))
            add_frame(signature, step->name, step->frame->line);
    }
    signature->decisive = 1;
    signature->wandering = true;
}
