/* Makes a signature from evidence: what kind of failure it was, and what it said. */
#include <signal.h>

#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signals.h"
#include "triage/signature/draft.h"
#include "triage/signature/message.h"
#include "triage/signature/primary.h"

static const char *kind_of_signal(int signal)
{
    if (signal_is_fault(signal))
        return KIND_FAULT;
    return signal == SIGTRAP ? KIND_TRAP : signal_name(signal) ?: KIND_CRASH;
}

static void name_signal(Diagnosis *diagnosis, const TrimmedStack *trail)
{
    const char *logged = finding_field(diagnosis->cause, "signal");
    int signal = logged ? signal_parse(logged) : diagnosis->evidence->signal;
    if (trail && trail->handled && trail->aborted)
        signal = SIGABRT; /* Whatever became of the handler, that came first. */
    else if (trail && trail->handled && signal == SIGABRT && !trail_skipped(trail, "sigabrt*"))
        signal = SIGSEGV; /* The handler aborted, and a fault is nearly always why. */
    diagnosis->signature->kind = g_strdup(kind_of_signal(signal));
    diagnosis->label = signal_name(signal) ?: KIND_CRASH;
}

static bool says_overflow(const Finding *cause)
{
    const char *kind = finding_field(cause, "kind") ?: "";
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
    const char *kind = finding_field(cause, "kind"), *expression = expression_of(cause);
    const char *message = finding_field(cause, "detail");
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
    /* Rust's versions word the comparison differently, but not the user's own text after it. */
    const char *own =
        message && g_str_has_prefix(message, "assertion `left ") ? strstr(message, ": ") : NULL;
    message = own ?: message;
    signature->column = g_strdup(finding_field(cause, "column"));
    signature->message = message ? wording_of_message(message) : NULL;
    if (signature->message && !*signature->message)
        g_clear_pointer(&signature->message, g_free);
    if (cause->file && !strstr(cause->format, "sanitizer")) {
        const char *file = path_last(cause->file);
        signature->file = g_ascii_strdown(file + strspn(file, "."), -1);
    }
}

static bool diagnose_overflow(Diagnosis *diagnosis, const TrimmedStack *trail)
{
    Signature *signature = diagnosis->signature;
    bool is_known = diagnosis->cause && says_overflow(diagnosis->cause);
    if (!is_known && !g_str_equal(signature->kind, KIND_FAULT))
        return false;
    g_autoptr(GPtrArray) cycle = trail ? trail_recursion(trail, is_known) : NULL;
    if (!cycle && !is_known)
        return false;
    for (guint i = 0; cycle && i < cycle->len; i++)
        blame_peer(signature, cycle->pdata[i]);
    signature->peers_vary = true;
    g_free(signature->kind);
    signature->kind = g_strdup(diagnosis->label = KIND_OVERFLOW);
    g_clear_pointer(&signature->message, g_free);
    diagnosis->quote = NULL;
    return true;
}

/* Whom the log alone would have blamed, so that a sighting without a core still joins. */
static void take_alias(Signature *signature, const Thread *logged)
{
    g_autoptr(TrimmedStack) trail = trimmed_stack_new(logged);
    const TrimmedFrame *culprit = trimmed_stack_culprit(trail);
    signature->alias = culprit ? g_strdup(culprit->name) : NULL;
}

static void diagnose_crash(Diagnosis *diagnosis)
{
    const Finding *cause = diagnosis->cause;
    const Thread *thread = witness_crashed(diagnosis->evidence, cause);
    g_autoptr(TrimmedStack) trail = thread ? trail_after(thread, cause) : NULL;
    if (!cause || finding_is_signal(cause))
        name_signal(diagnosis, trail);
    else
        take_words(diagnosis);
    if (diagnose_overflow(diagnosis, trail))
        return;
    if (cause)
        blame_other_stacks(diagnosis);
    if (diagnosis->signature->peers->len)
        return;
    if (cause && cause->function)
        blame_named(diagnosis, trail);
    else if (trail)
        blame_stack(diagnosis, trail);
    const Thread *logged = witness_logged(cause);
    if (logged && logged != thread)
        take_alias(diagnosis->signature, logged);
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
    const char *command = finding_field(diagnosis->cause, "program");
    const char *last_word = command ? strrchr(command, ' ') ?: command : NULL;
    signature->scope = g_strdup(diagnosis->evidence->test
                                    ?: last_word ? path_last(last_word)
                                                 : NULL);
    if (signature->scope)
        g_strstrip(signature->scope);
}

Signature *signature_new(const Evidence *evidence)
{
    Diagnosis diagnosis = {.evidence = evidence, .cause = witness_cause(evidence)};
    bool hung = witness_is_hang(evidence);
    bool crashed = diagnosis.cause || evidence->signal || evidence->threads->len;
    if (!hung && !crashed && !evidence->reason)
        return NULL;

    diagnosis.signature = signature_alloc();
    if (hung)
        blame_hang(&diagnosis);
    else if (crashed)
        diagnose_crash(&diagnosis);
    else
        diagnose_reason(&diagnosis);
    take_scope(&diagnosis, !hung && !crashed);
    diagnosis.signature->title = diagnosis_title(&diagnosis);
    signature_seal(diagnosis.signature);
    return diagnosis.signature;
}
