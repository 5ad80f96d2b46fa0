/* Makes a signature from evidence: what kind of failure it was, what it said, and who is to blame.
 */
#include <signal.h>

#include "base/list.h"
#include "base/text.h"
#include "triage/frames.h"
#include "triage/hang.h"
#include "triage/name.h"
#include "triage/signals.h"
#include "triage/signature_parts.h"
#include "triage/wording.h"

enum {
    MOST_FRAMES = 8,
    MOST_UNNAMED = 2, /* Below more unnamed frames than this, a name says little of the culprit. */
    MOST_TITLE_NAMES = 3,
    NEAR_NULL = 0x10000,
    QUOTE_WIDTH = 100,
    TITLE_WIDTH = 500,
};

typedef struct {
    const Evidence *evidence;
    const Finding *cause; /* NULL if the log told nothing. */
    Signature *signature;
    const char *label; /* The kind, as the title gives it. */
    const char *quote; /* What the failure said, as the title gives it. */
} Diagnosis;

static const char *field(const Finding *finding, const char *name)
{
    return finding ? g_hash_table_lookup(finding->fields, name) : NULL;
}

/* In a hang, the notice of a death by signal is only of the signal that we sent. */
static const Finding *find_cause(const Evidence *evidence)
{
    each_in (const Finding, finding, evidence->findings)
        if (!evidence->hang || finding->asserted || field(finding, "kind"))
            return finding;
    return NULL;
}

static const Thread *signalled_thread(const Evidence *evidence)
{
    each_in (const Thread, thread, evidence->threads)
        if (thread->signalled)
            return thread;
    return evidence->threads->len ? evidence->threads->pdata[0] : NULL;
}

/* The threads to judge a hang by: the core's, or else those that the runtime printed. */
static const GPtrArray *hung_threads(const Evidence *evidence)
{
    if (!evidence->threads->len)
        each_in (const Finding, finding, evidence->findings)
            if (finding->stacks->len)
                return finding->stacks;
    return evidence->threads;
}

/* A core taken of a live process: the thread that took the signal was not dying, but blocked. */
static bool is_hang(const Evidence *evidence)
{
    if (find_cause(evidence))
        return false;
    const Thread *thread = signalled_thread(evidence);
    if (evidence->hang || !thread || evidence->signal == SIGQUIT)
        return evidence->hang || thread;
    if (evidence->signal != SIGABRT && evidence->signal != SIGTRAP && evidence->signal != 0)
        return false;
    g_autoptr(Trail) trail = trail_new(thread);
    if (trail->aborted || trail->handled || trail_skipped(trail, "*kill*"))
        return false;
    if (trail->in_library)
        return trail->skipped->len > 0;
    return evidence->signal != SIGTRAP && trail_culprit(trail);
}

/* How well a stack shows the culprit. */
static int clarity(const Thread *thread)
{
    g_autoptr(Trail) trail = trail_new(thread);
    const Step *culprit = trail_culprit(trail);
    if (!culprit)
        return trail->steps->len > 0;
    return culprit == trail->steps->pdata[0] ? 3 : 2;
}

static const Thread *crashed_thread(const Evidence *evidence, const Finding *cause)
{
    const Thread *core = signalled_thread(evidence), *logged = NULL;
    int best = -1;
    for (guint i = 0; cause && i < cause->stacks->len && best < 2; i++) {
        /* A later stack is another view of the failing thread only if it says so. */
        const Thread *stack = cause->stacks->pdata[i];
        if (i > 0 && stack->name && !strcasestr(stack->name, "stacktrace") &&
            !strstr(stack->name, "frames"))
            continue;
        int score = clarity(stack);
        if (score > best && (i == 0 || score > 1)) {
            best = score;
            logged = stack;
        }
    }
    if (!core || !logged)
        return core ?: logged;
    /* The core has inlined and static functions. But where a runtime reported the failure in its
     * own terms, the core shows only how the runtime then shut down. */
    const Frame *top = logged->frames->len ? logged->frames->pdata[0] : NULL;
    return best < 2 ? (clarity(core) >= best ? core : logged)
           : top && top->module && !top->file && clarity(core) == 3 &&
                   !strstr(cause->format, "sanitizer")
               ? core
               : logged;
}

const Thread *signature_failing_thread(const Evidence *evidence)
{
    if (!is_hang(evidence))
        return crashed_thread(evidence, find_cause(evidence));
    Stuck how;
    g_autoptr(GPtrArray) blamed = hang_blame(hung_threads(evidence), &how);
    return blamed->len ? ((StuckThread *)blamed->pdata[0])->thread : signalled_thread(evidence);
}

static const char *kind_of_signal(int signal)
{
    if (signal_is_fault(signal))
        return KIND_FAULT;
    return signal == SIGTRAP ? KIND_TRAP : signal_name(signal) ?: KIND_CRASH;
}

static void name_signal(Diagnosis *diagnosis, const Trail *trail)
{
    const char *logged = field(diagnosis->cause, "signal");
    int signal = logged ? signal_parse(logged) : diagnosis->evidence->signal;
    bool from_handler = trail && trail->handled && !trail->aborted;
    if (signal == SIGABRT && from_handler && !trail_skipped(trail, "*kill* sigabrt*"))
        signal = SIGSEGV;
    else if (signal == SIGABRT && from_handler && !trail->in_library)
        signal = SIGSEGV; /* A handler for the fault aborted. */
    diagnosis->signature->kind = g_strdup(kind_of_signal(signal));
    diagnosis->label = signal_name(signal) ?: KIND_CRASH;
}

static bool says_overflow(const Finding *cause)
{
    const char *kind = field(cause, "kind") ?: "";
    return name_listed(kind, "*StackOverflow* RecursionError stack-overflow") ||
           !g_ascii_strcasecmp(kind, KIND_OVERFLOW) || g_str_equal(cause->message, KIND_OVERFLOW) ||
           (g_str_equal(cause->format, "rust") && g_str_equal(cause->message, "stack")) ||
           strstr(cause->message, "Maximum call stack size");
}

/* "assertion failed: x > 0" is an assert, even where it comes as a panic's message. */
static const char *expression_of(const Finding *cause)
{
    static const char spoken[] = "assertion failed: ";
    if (g_str_has_prefix(cause->message, spoken) && cause->message[strlen(spoken)] != '`')
        return cause->message + strlen(spoken);
    return cause->asserted ? cause->message : NULL;
}

static void take_words(Diagnosis *diagnosis)
{
    const Finding *cause = diagnosis->cause;
    Signature *signature = diagnosis->signature;
    const char *kind = field(cause, "kind"), *expression = expression_of(cause);
    const char *message = field(cause, "detail");
    if (expression) {
        signature->expression = wording_of_expression(expression);
        diagnosis->quote = expression;
        if (wording_is_empty_check(signature->expression) && message)
            diagnosis->quote = message;
    } else if (!message && g_strcmp0(cause->message, kind)) {
        message = cause->message;
    }
    diagnosis->quote = diagnosis->quote ?: message;
    diagnosis->label = expression || !g_ascii_strcasecmp(kind ?: "", KIND_ASSERT) ? KIND_ASSERT : kind ?: cause->format;
    signature->kind = g_strdup(diagnosis->label);
    signature->message = message ? wording_of_message(message) : NULL;
    if (signature->message && !*signature->message)
        g_clear_pointer(&signature->message, g_free);
    if (cause->file && !strstr(cause->format, "sanitizer")) {
        const char *file = path_last(cause->file);
        signature->file = g_ascii_strdown(file + strspn(file, "."), -1);
    }
}

static bool is_signal_only(const Finding *cause)
{
    return !cause || (!cause->asserted && !field(cause, "kind") &&
                      (!*cause->message || !g_strcmp0(cause->message, field(cause, "signal"))));
}

static void add_frame(Signature *signature, const char *name)
{
    GPtrArray *frames = signature->frames;
    bool repeats = name && frames->len && name_same(frames->pdata[frames->len - 1], name);
    if (frames->len < MOST_FRAMES && !repeats)
        g_ptr_array_add(frames, g_strdup(name ?: UNNAMED));
}

/* Whether the steps from INDEX on belong to whichever test happened to run. */
static bool is_driver(const GPtrArray *steps, guint index, bool after_helper)
{
    const Step *step = steps->pdata[index];
    const Step *caller = index + 1 < steps->len ? steps->pdata[index + 1] : NULL;
    if (step->name && name_is_main(step->name))
        return true;
    if (after_helper)
        return step->is_test && !(((Step *)steps->pdata[index - 1])->is_test);
    return step->is_test || (caller && caller->name && name_is_main(caller->name));
}

/* Takes the culprit at FIRST and its callers. A helper is blamed together with its caller. */
static void take_frames(Signature *signature, const Trail *trail, guint first)
{
    const GPtrArray *steps = trail->steps;
    bool is_wrapper = trail->in_library || trail->aborted, after_helper = false;
    signature->decisive = 1;
    for (guint i = first; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        bool has_name = signature_first_named(signature) < signature->frames->len;
        bool blames_test = after_helper && is_wrapper && !signature->expression && step->is_test;
        if (has_name && !blames_test && is_driver(steps, i, after_helper))
            break;
        add_frame(signature, step->name);
        after_helper = (after_helper || !has_name) && step->name && name_is_helper(step->name) &&
                       signature->decisive < 3;
        signature->decisive += after_helper;
    }
    /* With nothing but a function's name to go by, its caller counts too. */
    if (!signature->expression && !signature->file)
        signature->decisive = MAX(signature->decisive, 2);
}

static void take_place(Diagnosis *diagnosis, const Trail *trail)
{
    const Frame *top = ((Step *)trail->steps->pdata[0])->frame;
    Place *place = &diagnosis->signature->place;
    if (!top->module || !(top->offset || top->symbol_offset))
        return;
    place->module = g_ascii_strdown(path_last(top->module), -1);
    if (g_str_has_suffix(place->module, ".dll"))
        place->module[strlen(place->module) - strlen(".dll")] = '\0';
    place->offset = top->offset ?: top->symbol_offset;
    if (trail->steps->len > 1)
        place->caller_offset = ((Step *)trail->steps->pdata[1])->frame->symbol_offset;

    const char *address = field(diagnosis->cause, "address");
    uint64_t value = address ? g_ascii_strtoull(address, NULL, 16) : NEAR_NULL;
    int64_t distance = value >> 32 ? (int64_t)value : (int32_t)value;
    if (distance > -NEAR_NULL && distance < NEAR_NULL)
        place->address = g_strdup_printf("%" G_GINT64_FORMAT, distance);
}

/* Where the function that the failure names is in its stack. */
static bool find_step(const Trail *trail, const char *name, guint *index)
{
    for (*index = 0; *index < trail->steps->len; ++*index) {
        const Step *step = trail->steps->pdata[*index];
        if (step->name && name_same(step->name, name))
            return true;
    }
    return false;
}

static void blame_named(Diagnosis *diagnosis, const Trail *trail)
{
    Signature *signature = diagnosis->signature;
    g_autofree char *name = name_plain(diagnosis->cause->function);
    guint index;
    if (trail && find_step(trail, name, &index)) {
        take_frames(signature, trail, index);
        return;
    }
    add_frame(signature, name);
    signature->decisive = 1;
    /* An assert helper that names itself: the trail has already passed over it. */
    const Step *caller = trail && trail_skipped(trail, name) ? trail_culprit(trail) : NULL;
    if (caller)
        add_frame(signature, caller->name);
    signature->decisive += caller || name_is_helper(name) || name_is_reporter(name);
}

static void blame_stack(Diagnosis *diagnosis, const Trail *trail)
{
    Signature *signature = diagnosis->signature;
    if (!trail->steps->len) {
        /* It all happened in a standard library, which may be the very runtime under test. */
        each_in (const char, name, trail->skipped)
            if (name_is_fatal(name) || g_str_equal(name, "runtime.sigpanic"))
                g_ptr_array_set_size(signature->frames, 0);
            else if (strpbrk(name, ".:") && !name_is_reporter(name))
                add_frame(signature, name);
        signature->decisive = 2;
        return;
    }
    const Step *top = trail->steps->pdata[0];
    take_frames(signature, trail, 0);
    guint unnamed = signature_first_named(signature);
    const Step *culprit = trail_culprit(trail);
    bool only_driver = unnamed && culprit && (culprit->is_test || name_is_main(culprit->name));
    if (unnamed == signature->frames->len || unnamed > MOST_UNNAMED || only_driver) {
        g_ptr_array_set_size(signature->frames, 0);
        if (!signature->expression)
            take_place(diagnosis, trail);
        return;
    }
    bool may_be_tail_call = trail->in_library && top->frame->module != NULL;
    bool may_be_inlined = top->frame->module && !top->frame->file;
    signature->lost_top = may_be_tail_call || may_be_inlined ||
                          (trail->in_library && trail_skipped(trail, "*free *alloc __mem* __str*"));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_peer(Signature *signature, const char *name)
{
    if (g_ptr_array_find_with_equal_func(signature->peers, name, g_str_equal, NULL))
        return;
    g_ptr_array_add(signature->peers, g_strdup(name));
    g_ptr_array_sort(signature->peers, compare_names);
}

/* The first function of a stack that is not a helper, or else the first. */
static char *owner_of(const Thread *stack)
{
    g_autoptr(Trail) trail = trail_new(stack);
    each_in (const Step, step, trail->steps) {
        if (step->name && (step->is_test || name_is_main(step->name)))
            break;
        if (step->name && !(trail->in_library && name_is_helper(step->name)))
            return g_strdup(step->name);
    }
    const Step *culprit = trail_culprit(trail);
    return culprit ? g_strdup(culprit->name) : NULL;
}

static void take_other_stacks(Diagnosis *diagnosis)
{
    each_in (const Thread, stack, diagnosis->cause->stacks) {
        bool is_peer = stack->name && g_str_has_prefix(stack->name, STACK_PEER);
        bool is_origin = stack->name && g_str_has_prefix(stack->name, STACK_ORIGIN);
        g_autofree char *owner = is_peer || is_origin ? owner_of(stack) : NULL;
        if (owner && is_peer)
            add_peer(diagnosis->signature, owner);
        else if (owner && !diagnosis->signature->origin)
            diagnosis->signature->origin = g_steal_pointer(&owner);
    }
}

static bool diagnose_overflow(Diagnosis *diagnosis, const Trail *trail)
{
    Signature *signature = diagnosis->signature;
    bool is_known = diagnosis->cause && says_overflow(diagnosis->cause);
    if (!is_known && !g_str_equal(signature->kind, KIND_FAULT))
        return false;
    g_autoptr(GPtrArray) cycle = trail ? trail_recursion(trail, is_known) : NULL;
    if (!cycle && !is_known)
        return false;
    for (guint i = 0; cycle && i < cycle->len; i++)
        add_peer(signature, cycle->pdata[i]);
    g_free(signature->kind);
    signature->kind = g_strdup(diagnosis->label = KIND_OVERFLOW);
    g_clear_pointer(&signature->message, g_free);
    diagnosis->quote = NULL;
    return true;
}

static void diagnose_crash(Diagnosis *diagnosis)
{
    const Finding *cause = diagnosis->cause;
    const Thread *thread = crashed_thread(diagnosis->evidence, cause);
    g_autoptr(Trail) trail = thread ? trail_new(thread) : NULL;
    if (is_signal_only(cause))
        name_signal(diagnosis, trail);
    else
        take_words(diagnosis);
    if (diagnose_overflow(diagnosis, trail))
        return;
    if (cause)
        take_other_stacks(diagnosis);
    if (diagnosis->signature->peers->len)
        return;
    if (cause && cause->function)
        blame_named(diagnosis, trail);
    else if (trail)
        blame_stack(diagnosis, trail);
}

static void diagnose_hang(Diagnosis *diagnosis)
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
    Signature *signature = diagnosis->signature;
    Stuck how;
    g_autoptr(GPtrArray) blamed = hang_blame(hung_threads(diagnosis->evidence), &how);
    signature->kind = g_strdup(KIND_HANG);
    diagnosis->label = labels[how];
    const StuckThread *unsure = NULL;
    each_in (const StuckThread, stuck, blamed) {
        const Step *step = stuck->trail->steps->pdata[stuck->culprit];
        if (step->name && stuck->is_sure)
            add_peer(signature, step->name);
        else if (step->name && (!unsure || stuck->trail->steps->len < unsure->trail->steps->len))
            unsure = stuck;
    }
    if (signature->peers->len || !unsure)
        return;
    for (guint i = unsure->culprit; i < unsure->trail->steps->len; i++) {
        const Step *step = unsure->trail->steps->pdata[i];
        if (step->name && (i == unsure->culprit || !name_is_main(step->name)))
            add_frame(signature, step->name);
    }
    signature->decisive = 1;
    signature->wandering = true;
}

static void diagnose_reason(Diagnosis *diagnosis)
{
    diagnosis->signature->kind = g_strdup("failure");
    diagnosis->label = diagnosis->evidence->reason;
    /* Exit status 1 and exit status 3 are different failures, but other numbers are values. */
    const char *reason = diagnosis->evidence->reason;
    diagnosis->signature->expression =
        g_str_has_prefix(reason, "exit ") ? g_strdup(reason) : wording_of_message(reason);
}

/* With no culprit and no words of its own, a failure is told from others only by its test. */
static void take_scope(Diagnosis *diagnosis, bool is_reason)
{
    Signature *signature = diagnosis->signature;
    if (signature->frames->len || signature->peers->len || signature->place.module ||
        (!is_reason && (signature->expression || signature->message || signature->file)))
        return;
    const char *command = field(diagnosis->cause, "program");
    const char *last_word = command ? strrchr(command, ' ') ?: command : NULL;
    signature->scope = g_strdup(diagnosis->evidence->test
                                    ?: last_word ? path_last(last_word)
                                                 : NULL);
    if (signature->scope)
        g_strstrip(signature->scope);
}

static void append_names(GString *title, const GPtrArray *names, guint from, guint count,
                         const char *separator)
{
    for (guint i = from; i < MIN(names->len, from + count); i++)
        if (!g_str_equal(names->pdata[i], UNNAMED))
            g_string_append_printf(title, "%s%s", i > from ? separator : "",
                                   (char *)names->pdata[i]);
}

static char *make_title(const Diagnosis *diagnosis)
{
    const Signature *signature = diagnosis->signature;
    g_autoptr(GString) title = g_string_new(diagnosis->label);
    guint first = signature_first_named(signature);
    if (signature->peers->len) {
        g_string_append(title, " in ");
        append_names(title, signature->peers, 0, MOST_TITLE_NAMES + 1, " and ");
    } else if (first < signature->frames->len) {
        guint count = signature->wandering ? MOST_TITLE_NAMES : signature->decisive;
        const char *culprit = signature->frames->pdata[first];
        if (!signature->wandering && !name_is_helper(culprit) && !name_is_reporter(culprit))
            count = 1;
        g_string_append(title, first ? " under " : " in ");
        append_names(title, signature->frames, first, count, " < ");
    } else if (signature->place.module) {
        g_string_append_printf(title, " at %s+0x%" G_GINT64_MODIFIER "x", signature->place.module,
                               signature->place.offset);
    } else if (signature->file || signature->scope) {
        g_string_append_printf(title, " in %s",
                               signature->file ? path_last(diagnosis->cause->file)
                                               : signature->scope);
    }
    if (signature->origin)
        g_string_append_printf(title, ", freed in %s", signature->origin);
    if (diagnosis->quote) {
        g_autofree char *quote =
            text_one_line(diagnosis->quote, signature->expression ? TITLE_WIDTH : QUOTE_WIDTH);
        g_string_append_printf(title, ": %s", quote);
    }
    return text_one_line(title->str, TITLE_WIDTH);
}

Signature *signature_new(const Evidence *evidence)
{
    Diagnosis diagnosis = {.evidence = evidence, .cause = find_cause(evidence)};
    bool hung = is_hang(evidence);
    bool crashed = diagnosis.cause || evidence->signal || evidence->threads->len;
    if (!hung && !crashed && !evidence->reason)
        return NULL;

    diagnosis.signature = signature_alloc();
    if (hung)
        diagnose_hang(&diagnosis);
    else if (crashed)
        diagnose_crash(&diagnosis);
    else
        diagnose_reason(&diagnosis);
    take_scope(&diagnosis, !hung && !crashed);
    diagnosis.signature->title = make_title(&diagnosis);
    signature_seal(diagnosis.signature);
    return diagnosis.signature;
}
