#include "controller/stalls/explanation.h"

#include "base/list.h"
#include "triage/signature/primary.h"
#include "triage/signature/trimmed_stack.h"

static CodeLocation *find_failing_line(const Evidence *evidence, const Thread *thread)
{
    const Finding *cause = primary_finding(evidence);
    g_autoptr(TrimmedStack) stack = thread ? trimmed_stack_for_finding(thread, cause) : NULL;
    const TrimmedFrame *blamed = stack ? trimmed_stack_blamed(stack) : NULL;
    CodeLocation location = {0};

    if (blamed && (!blamed->frame->module || call_stack_frame_is_own(blamed->frame)))
        location = code_location_of_frame(blamed->frame);
    if (!location.file && cause && cause->file && cause->line && !blamed)
        location = (CodeLocation){cause->function, cause->file, cause->line, NULL, 0};
    if (!location.function && !location.file && !location.module)
        return NULL;
    location = code_location_copy(&location);
    return g_memdup2(&location, sizeof location);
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

Explanation explanation_new(const Symbolizer *symbolizer, const SteeredRun *run,
                            const Evidence *evidence)
{
    Explanation explanation = {.symbolizer = symbolizer, .run = run};

    if (!evidence->hang) {
        explanation.failed_at = find_failing_line(evidence, primary_thread(evidence));
        each_in (const Thread, thread, evidence->threads)
            if (thread->signalled)
                explanation.failing_tid = thread->id;
    }
    explanation.analysis = windows_analyse(symbolizer, run, explanation.failed_at);
    explanation.window_file = find_window_file(&explanation.analysis);
    return explanation;
}

void explanation_clear(Explanation *explanation)
{
    window_analysis_clear(&explanation->analysis);
    g_clear_pointer(&explanation->failed_at, code_location_free);
}

UserLine explanation_line(const Explanation *explanation, const ThreadPoint *point)
{
    g_autoptr(GPtrArray) frames = call_stacks_frames(explanation->analysis.stacks, point);
    int own = call_stack_own_frame(frames, explanation->window_file);
    UserLine line = {own < 0 ? NULL : frames->pdata[own], NULL, own >= 0};

    for (int i = own - 1; i >= 0 && !line.callee; i--) {
        const Frame *frame = frames->pdata[i];
        line.is_innermost &= frame->inlined;
        if (!frame->inlined && frame->function)
            line.callee = frame;
    }
    return line;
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
