#include "triage/signature/culprit.h"

#include <signal.h>

#include "base/list.h"
#include "base/text.h"
#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signature/hang.h"
#include "triage/signature/primary.h"

enum {
    MOST_FRAMES = 8,
    MOST_UNNAMED = 2, /* With more unnamed frames above it, a named one is no culprit. */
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
    signature->own_frames = (int)frames->len;
}

/* Whether the frames from INDEX on are the test's own code, which differs between tests that hit
 * one bug. */
static bool is_test_code(const GPtrArray *frames, guint index, bool after_helper)
{
    const TrimmedFrame *trimmed = frames->pdata[index];
    const TrimmedFrame *caller = index + 1 < frames->len ? frames->pdata[index + 1] : NULL;
    if (trimmed->name && name_is_main(trimmed->name))
        return true;
    if (after_helper)
        return trimmed->is_test && !(((TrimmedFrame *)frames->pdata[index - 1])->is_test);
    return trimmed->is_test || (caller && caller->name && name_is_main(caller->name));
}

/* Adds the culprit at FIRST and its callers. A small helper, such as xfree(), fails for many
 * causes, so its caller must match too. */
static void add_frames(Signature *signature, const TrimmedStack *stack, guint first)
{
    const GPtrArray *frames = stack->frames;
    bool is_wrapper = stack->in_library || stack->aborted, after_helper = false;
    signature->frames_to_match = 1;
    guint i = first;
    for (; i < frames->len; i++) {
        const TrimmedFrame *trimmed = frames->pdata[i];
        bool has_name = signature_first_named(signature) < signature->frames->len;
        bool test_is_culprit =
            after_helper && is_wrapper && !signature->expression && trimmed->is_test;
        if (has_name && !test_is_culprit && is_test_code(frames, i, after_helper))
            break;
        add_frame(signature, trimmed->name, trimmed->frame->line);
        after_helper = (after_helper || !has_name) && trimmed->name &&
                       name_is_helper(trimmed->name) && signature->frames_to_match < 3;
        signature->frames_to_match += after_helper;
    }
    int own = signature->own_frames;
    for (; i < frames->len; i++) {
        const TrimmedFrame *trimmed = frames->pdata[i];
        add_frame(signature, trimmed->name, trimmed->frame->line);
    }
    signature->own_frames = own;
    /* With no assert or file, one name is weak evidence, so the caller must match too.
     */
    if (!signature->expression && !signature->file)
        signature->frames_to_match = MAX(signature->frames_to_match, 2);
}

/* In a stripped static program, the frames inside abort() have no names and are the same for every
 * bug, so they are skipped by count. */
static guint first_own_frame(const SignatureDraft *draft, const TrimmedStack *stack)
{
    bool hidden = draft->evidence->signal == SIGABRT && !stack->aborted && !stack->handled &&
                  !trimmed_stack_culprit(stack);
    return hidden && stack->frames->len > ABORT_FRAMES ? ABORT_FRAMES : 0;
}

/* False if TOP lacks either. */
static bool set_module_and_offset(UnnamedCode *code, const Frame *top)
{
    if (!top->module || !(top->offset || top->symbol_offset))
        return false;
    code->module = g_ascii_strdown(path_last(top->module), -1);
    if (g_str_has_suffix(code->module, ".dll"))
        code->module[strlen(code->module) - strlen(".dll")] = '\0';
    code->offset = top->offset ?: top->symbol_offset;
    return true;
}

static void set_unnamed_code(SignatureDraft *draft, const TrimmedStack *stack)
{
    guint first = first_own_frame(draft, stack);
    UnnamedCode *code = &draft->signature->unnamed_code;
    if (!set_module_and_offset(code, ((TrimmedFrame *)stack->frames->pdata[first])->frame))
        return;
    if (stack->frames->len > first + 1)
        code->caller_offset =
            ((TrimmedFrame *)stack->frames->pdata[first + 1])->frame->symbol_offset;

    const char *address = finding_field(draft->cause, "address");
    uint64_t value = address ? g_ascii_strtoull(address, NULL, 16) : NEAR_NULL;
    int64_t distance = value >> 32 ? (int64_t)value : (int32_t)value;
    if (distance > -NEAR_NULL && distance < NEAR_NULL)
        code->address = g_strdup_printf("%" G_GINT64_FORMAT, distance);
}

/* Where the function that the failure names is in its stack. */
static bool find_frame(const TrimmedStack *stack, const char *name, guint *index)
{
    for (*index = 0; *index < stack->frames->len; ++*index) {
        const TrimmedFrame *trimmed = stack->frames->pdata[*index];
        if (trimmed->name && name_same(trimmed->name, name))
            return true;
    }
    return false;
}

void culprit_from_log(SignatureDraft *draft, const TrimmedStack *stack)
{
    Signature *signature = draft->signature;
    g_autofree char *name = name_plain(draft->cause->function);
    guint index;
    if (stack && find_frame(stack, name, &index)) {
        add_frames(signature, stack, index);
        return;
    }
    /* The stack lacks it, because it was inlined, has no symbol or was trimmed. So the stack starts
     * at its caller. */
    add_frame(signature, name, 0);
    signature->frames_to_match = 1 + (name_is_helper(name) || name_is_reporter(name));
    const TrimmedFrame *caller = stack && stack->aborted ? trimmed_stack_culprit(stack) : NULL;
    if (caller && !caller->is_test && !name_is_main(caller->name))
        add_frame(signature, caller->name, 0);
    else
        signature->instance = name_instance(draft->cause->function);
}

/* It all happened in a library. A language's own may be the very runtime under test. The C
 * library's says little, so it is noted only for a fault. */
static void culprit_from_library(SignatureDraft *draft, const TrimmedStack *stack)
{
    Signature *signature = draft->signature;
    signature->frames_to_match = 2;
    if (signature->file)
        return; /* The stack was cut off above the place that the message gives. */
    each_in (const TrimmedFrame, trimmed, stack->library)
        if (trimmed->name && (strpbrk(trimmed->name, ".:") || frame_is_managed(trimmed->frame)))
            add_frame(signature, trimmed->name, 0);
    /* These are how a library passes on what went wrong outside it. */
    draft->is_shared_code =
        signature->frames->len &&
        name_listed(signature->kind, "Error *Exception *AssertionError OSError") &&
        !name_listed(signature->kind, "*NullPointer* *NullReference* *IndexOutOf*");
    if (signature->frames->len || !stack->library->len || stack->aborted ||
        !g_str_equal(signature->kind, SIGNATURE_KIND_FAULT))
        return;
    const TrimmedFrame *top = stack->library->pdata[0];
    if (top->name)
        add_frame(signature, top->name, 0);
    draft->is_shared_code =
        top->name || set_module_and_offset(&signature->unnamed_code, top->frame);
}

void culprit_set_file(SignatureDraft *draft, const char *path)
{
    const char *file = path_last(path);
    draft->file = path;
    draft->signature->file = g_ascii_strdown(file + strspn(file, "."), -1);
}

void culprit_from_stack(SignatureDraft *draft, const TrimmedStack *stack)
{
    Signature *signature = draft->signature;
    if (!stack->frames->len) {
        culprit_from_library(draft, stack);
        return;
    }
    const TrimmedFrame *top = stack->frames->pdata[0];
    add_frames(signature, stack, 0);
    guint unnamed = signature_first_named(signature);
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    bool only_test_code = unnamed && culprit && (culprit->is_test || name_is_main(culprit->name));
    if (unnamed == signature->frames->len || unnamed > MOST_UNNAMED || only_test_code ||
        trimmed_stack_blamed(stack) != culprit) {
        g_ptr_array_set_size(signature->frames, signature->own_frames = 0);
        if (!signature->file && top->frame->file) {
            culprit_set_file(draft, top->frame->file);
            signature->check_line = signature->expression ? 0 : top->frame->line;
        } else if (!signature->expression) {
            set_unnamed_code(draft, stack);
        }
        return;
    }
    bool may_be_tail_call = stack->in_library && top->frame->module != NULL;
    bool may_be_inlined = top->frame->module && !top->frame->file;
    signature->top_may_be_missing =
        may_be_tail_call || may_be_inlined ||
        (stack->in_library && trimmed_stack_skipped(stack, "*free *alloc __mem* __str*"));
}

void culprit_add_peer(Signature *signature, const char *name)
{
    if (g_ptr_array_find_with_equal_func(signature->peers, name, g_str_equal, NULL))
        return;
    g_ptr_array_add(signature->peers, g_strdup(name));
    g_ptr_array_sort(signature->peers, text_compare);
}

/* The index of the first frame that is more than a wrapper of a library call; 0 if there is none.
 */
static guint first_non_wrapper(const TrimmedStack *stack)
{
    for (guint i = 0; i < stack->frames->len; i++) {
        const TrimmedFrame *trimmed = stack->frames->pdata[i];
        if (trimmed->name && (trimmed->is_test || name_is_main(trimmed->name)))
            break;
        if (trimmed->name && !(stack->in_library && name_is_helper(trimmed->name)) &&
            !name_listed(trimmed->name, "*_realloc* *_allocf *_dealloc *_deallocate"))
            return i;
    }
    return 0;
}

static const char *name_at(const TrimmedStack *stack, guint index)
{
    return index < stack->frames->len ? ((TrimmedFrame *)stack->frames->pdata[index])->name : NULL;
}

void culprit_from_other_stacks(SignatureDraft *draft)
{
    Signature *signature = draft->signature;
    each_in (const Thread, thread, draft->cause->stacks) {
        bool is_peer = thread->name && g_str_has_prefix(thread->name, STACK_PEER);
        bool is_origin = thread->name && g_str_has_prefix(thread->name, STACK_ORIGIN);
        g_autoptr(TrimmedStack) stack = is_peer || is_origin ? trimmed_stack_new(thread) : NULL;
        guint owner = stack ? first_non_wrapper(stack) : 0;
        if (!stack || !name_at(stack, owner))
            continue;
        if (is_peer) {
            culprit_add_peer(signature, name_at(stack, owner));
        } else if (!signature->freed_in) {
            signature->freed_in = g_strdup(name_at(stack, owner));
            signature->freed_in_caller = g_strdup(name_at(stack, owner + 1));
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
    StuckKind how;
    g_autoptr(GPtrArray) threads = primary_hang_threads(draft->evidence);
    g_autoptr(GPtrArray) suspects = hang_find_stuck_threads(threads, &how);
    signature->kind = g_strdup(SIGNATURE_KIND_HANG);
    draft->label =
        g_strcmp0(draft->evidence->reason, EVIDENCE_STOPPED) ? labels[how] : "hang, stopped";
    signature->peers_vary = how == STUCK_LOCKING;
    const StuckThread *unsure = NULL;
    each_in (const StuckThread, stuck, suspects) {
        const TrimmedFrame *trimmed = stuck->stack->frames->pdata[stuck->culprit];
        if (trimmed->name && stuck->is_sure)
            culprit_add_peer(signature, trimmed->name);
        else if (trimmed->name &&
                 (!unsure || stuck->stack->frames->len < unsure->stack->frames->len))
            unsure = stuck;
    }
    if (signature->peers->len || !unsure)
        return;
    for (guint i = unsure->culprit; i < unsure->stack->frames->len; i++) {
        const TrimmedFrame *trimmed = unsure->stack->frames->pdata[i];
        if (trimmed->name && (i == unsure->culprit || !name_is_main(trimmed->name)))
            add_frame(signature, trimmed->name, trimmed->frame->line);
    }
    signature->frames_to_match = 1;
    signature->is_spin = true;
}
