#include "controller/stalls/explanation.h"

#include "base/list.h"
#include "triage/frames.h"
#include "triage/signature/primary.h"
#include "triage/signature/trimmed_stack.h"

static void set_failing_line(Explanation *explanation, CodeLocation location)
{
    if (explanation->failed_at || (!location.function && !location.file && !location.module))
        return;
    location = code_location_copy(&location);
    explanation->failed_at = g_memdup2(&location, sizeof location);
}

static void add_failing_frame(Explanation *explanation, const Frame *frame)
{
    if (frame->module && !call_stack_frame_is_own(frame))
        return;
    set_failing_line(explanation, code_location_of_frame(frame));
    aim_add_name(explanation->failing.functions, frame->function);
}

/* Triage knows which frames only report the failure, and which thread of a hang is at fault. */
static void read_failing_stack(Explanation *explanation, const Evidence *evidence)
{
    const Finding *cause = primary_finding(evidence);
    const Thread *thread = primary_thread(evidence);
    g_autoptr(TrimmedStack) stack = thread ? trimmed_stack_for_finding(thread, cause) : NULL;

    explanation->failing.was_handled = stack && stack->handled;
    int own = stack ? call_stack_own_frame(thread->frames, NULL) : -1;
    if (evidence->hang && own >= 0)
        add_failing_frame(explanation, thread->frames->pdata[own]);
    for (guint i = 0; stack && i < stack->library->len; i++)
        add_failing_frame(explanation, ((TrimmedFrame *)stack->library->pdata[i])->frame);
    for (guint i = 0; stack && i < stack->frames->len; i++)
        add_failing_frame(explanation, ((TrimmedFrame *)stack->frames->pdata[i])->frame);
    if (cause && cause->file && !explanation->failed_at)
        add_failing_frame(explanation, &(Frame){cause->function, cause->file, .line = cause->line});
    /* The code that several asserts share has no line. */
    CodeLocation *at = explanation->failed_at;
    if (cause && cause->file && at && at->file && !at->line &&
        g_str_equal(path_last(at->file), path_last(cause->file)))
        at->line = cause->line;
    each_in (const Thread, other, evidence->threads)
        if (evidence->hang ? other == thread : other->signalled)
            explanation->failing.thread =
                conflict_log_tid(&explanation->run->trace->log, other->id);
}

/* A test that only exits with a bad status leaves no core, but the log has the stack of that call.
 */
static void read_exit(Explanation *explanation)
{
    const ConflictLog *log = &explanation->run->trace->log;
    const LoggedThread *first = NULL;

    each_record (const LoggedThread, thread, log->threads)
        if (thread->exit_status && (!first || thread->end.position < first->end.position))
            first = thread;
    if (!(explanation->failing.thread = first))
        return;
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    g_ptr_array_add(points, (void *)&first->end);
    g_autoptr(CallStacks) stacks = call_stacks_new(explanation->symbolizer, log, points);
    g_autoptr(GPtrArray) frames = call_stacks_frames(stacks, &first->end);
    each_in (const Frame, frame, frames)
        if (frame->function && !frame->generated)
            add_failing_frame(explanation, frame);
}

static const char *find_window_file(const WindowAnalysis *analysis)
{
    const Window *window = (const Window *)analysis->windows->data;
    if (!analysis->windows->len || !window->before)
        return NULL;

    g_autoptr(GPtrArray) before = call_stacks_frames(analysis->stacks, &window->before->earlier);
    g_autoptr(GPtrArray) after = call_stacks_frames(
        analysis->stacks, window->after ? &window->after->later : &window->hold.held);
    const Frame *common = call_stack_common_frame(before, after);
    return common ? common->file : NULL;
}

/* The accesses that the steps tell of. */
static GPtrArray *list_told_conflicts(const WindowAnalysis *analysis)
{
    const Window *first = (const Window *)analysis->windows->data;
    const Conflict *const all[] = {first->before, first->after, analysis->last};
    GPtrArray *conflicts = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i])
            g_ptr_array_add(conflicts, (void *)all[i]);
    return conflicts;
}

static bool has_word(const Conflict *conflict, uint64_t address)
{
    return conflict && conflict->address == address;
}

/* Whether WINDOW holds ACCESS's thread in the same function, or at any time from SINCE up to it. */
static bool leads_to(const Explanation *explanation, const Window *window,
                     const ThreadPoint *access, uint64_t since)
{
    const HoldWindow *hold = &window->hold;
    const Frame *held = explanation_line(explanation, &hold->held).own;
    const Frame *own = explanation_line(explanation, access).own;

    if ((hold->held.thread | IN_HANDLER) != (access->thread | IN_HANDLER))
        return false;
    return (held && own && !g_strcmp0(held->function, own->function)) ||
           (hold->held.position < access->position && (!hold->end || hold->end >= since));
}

static bool bears_on(const Explanation *explanation, const Window *window,
                     const GPtrArray *conflicts)
{
    uint64_t since = ((const Window *)explanation->analysis.windows->data)->hold.held.position;

    each_in (const Conflict, conflict, conflicts)
        if (has_word(window->before, conflict->address) ||
            has_word(window->after, conflict->address) ||
            leads_to(explanation, window, &conflict->earlier, since) ||
            leads_to(explanation, window, &conflict->later, since))
            return true;
    return false;
}

/* The others only shifted the threads' turns, or set the scene. */
static void keep_windows_of_race(Explanation *explanation)
{
    GArray *windows = explanation->analysis.windows;
    if (!windows->len || !explanation->analysis.race)
        return;

    g_autoptr(GPtrArray) conflicts = list_told_conflicts(&explanation->analysis);
    for (guint i = windows->len; i-- > 1;)
        if (!bears_on(explanation, records_at(windows, Window, i), conflicts))
            g_array_remove_index(windows, i);
}

Explanation explanation_new(const Symbolizer *symbolizer, const SteeredRun *run,
                            const Evidence *evidence)
{
    Explanation explanation = {.symbolizer = symbolizer,
                               .run = run,
                               .evidence = evidence,
                               .failing.functions = list_new(g_free)};

    explanation.failing.is_poisoned = run->plan->header.poison;
    explanation.failing.hangs = evidence->hang;
    read_failing_stack(&explanation, evidence);
    if (!evidence->hang && !evidence->signal && !evidence->threads->len)
        read_exit(&explanation);
    explanation.analysis = windows_analyse(symbolizer, run, &explanation.failing);
    explanation.window_file = find_window_file(&explanation.analysis);
    keep_windows_of_race(&explanation);
    return explanation;
}

void explanation_clear(Explanation *explanation)
{
    window_analysis_clear(&explanation->analysis);
    g_clear_pointer(&explanation->failing.functions, g_ptr_array_unref);
    g_clear_pointer(&explanation->failed_at, code_location_free);
}

UserLine explanation_line(const Explanation *explanation, const ThreadPoint *point)
{
    g_autoptr(GPtrArray) frames = call_stacks_frames(explanation->analysis.stacks, point);
    int own = call_stack_own_frame(frames, explanation->window_file);
    if (own < 0)
        return (UserLine){0};

    own = call_stack_inline_caller(frames, own, explanation->window_file);
    UserLine line = {frames->pdata[own], NULL, true};
    for (int i = own - 1; i >= 0 && !line.callee; i--) {
        const Frame *frame = frames->pdata[i];
        line.is_innermost &= frame->inlined;
        if (!frame->inlined && frame->function)
            line.callee = frame;
    }
    if (line.callee && call_stack_frame_is_plumbing(line.callee))
        line.callee = NULL;
    return line;
}

void explanation_place_stalls(const Explanation *explanation, GPtrArray *stalls)
{
    const GArray *holds = explanation->analysis.holds;

    for (guint i = 0; i < holds->len; i++) {
        RecipeStall *stall = stalls->pdata[stalls->len - holds->len + i];
        UserLine line = explanation_line(explanation, &g_array_index(holds, ThreadPoint, i));
        CodeLocation location = line.own ? code_location_of_frame(line.own) : (CodeLocation){0};
        stall->user_line = g_new(StallLine, 1);
        *stall->user_line =
            (StallLine){code_location_copy(&location),
                        line.callee ? g_strdup(line.callee->function) : NULL, line.is_innermost};
    }
}

static char *start_in_log(const Explanation *explanation, const ThreadPoint *point)
{
    g_autoptr(GPtrArray) points = g_ptr_array_new();

    g_ptr_array_add(points, (void *)point);
    g_autoptr(CallStacks) stacks =
        call_stacks_new(explanation->symbolizer, &explanation->run->trace->log, points);
    g_autoptr(GPtrArray) frames = call_stacks_frames(stacks, point);
    return g_strdup(call_stack_start_function(frames));
}

/* A stack in a core may stop short of its thread's start. */
static char *start_in_core(const Evidence *evidence, int64_t tid)
{
    each_in (const Thread, thread, evidence->threads) {
        const GPtrArray *frames = thread->frames;
        const Frame *last = frames->len ? frames->pdata[frames->len - 1] : NULL;
        if (thread->id == tid && last && !call_stack_frame_is_own(last))
            return g_strdup(call_stack_start_function(frames));
    }
    return NULL;
}

char *explanation_start_function(const Explanation *explanation, const LoggedThread *thread)
{
    return start_in_log(explanation, &(ThreadPoint){.call = thread->opening})
               ?: start_in_core(explanation->evidence, thread->tid);
}

static char *name_in_module(const Symbolizer *symbolizer, Place variable, Place code)
{
    const StallModule *module = module_find(symbolizer->modules, place_module(variable ?: code));
    bool is_its_code = module && module->identity == place_module(code);

    if (!module || (!variable && module_is_runtime(module->path)))
        return NULL;
    return aim_name_data(symbolizer->job, module, place_offset(variable),
                         is_its_code ? place_offset(code) : 0, symbolizer->cancel);
}

char *explanation_word(const Explanation *explanation, const Conflict *conflict)
{
    const Symbolizer *symbolizer = explanation->symbolizer;
    Place one = conflict->later.place, other = conflict->earlier.place;
    char *name = NULL;

    if (conflict->flags & CONFLICT_IN_KERNEL)
        return NULL;
    if (conflict->variable) {
        g_autoptr(GPtrArray) frames =
            call_stacks_frames(explanation->analysis.stacks, &conflict->later);
        int own = call_stack_own_frame(frames, NULL);
        const Frame *user = own < 0 ? NULL : frames->pdata[own];
        const StallModule *home =
            module_find(symbolizer->modules, place_module(conflict->variable));
        bool is_at_home = user && home && !g_strcmp0(user->module, home->path);
        name = name_in_module(symbolizer, conflict->variable,
                              is_at_home ? place_make(home->identity, user->offset) : other);
    }
    return name ?: name_in_module(symbolizer, 0, one) ?: name_in_module(symbolizer, 0, other);
}
