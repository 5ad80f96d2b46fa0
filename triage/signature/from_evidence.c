/* Finds the kind of failure and its message. culprit.c finds the functions at fault. */
#include "triage/signature/from_evidence.h"

#include <signal.h>

#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signals.h"
#include "triage/signature/culprit.h"
#include "triage/signature/message.h"
#include "triage/signature/primary.h"
#include "triage/signature/title.h"

enum {
    FEW_WORDS = 3
};

static const char *kind_of_signal(int signal)
{
    if (signal_is_fault(signal))
        return SIGNATURE_KIND_FAULT;
    return signal == SIGTRAP ? SIGNATURE_KIND_TRAP : signal_name(signal) ?: SIGNATURE_KIND_CRASH;
}

static void describe_signal(SignatureDraft *draft, const TrimmedStack *stack)
{
    const char *logged = finding_field(draft->cause, "signal");
    int signal = logged ? signal_parse(logged) : draft->evidence->signal;
    /* Under a handler's frames, it is the interrupted code that had aborted. */
    if (stack && stack->aborted &&
        (stack->handled || (!signal && trimmed_stack_skipped(stack, "abort"))))
        signal = SIGABRT;
    else if (stack && stack->handled && signal == SIGABRT &&
             !trimmed_stack_skipped(stack, "sigabrt*"))
        signal = SIGSEGV; /* The handler aborted, and a fault is nearly always why. */
    draft->signature->kind = g_strdup(kind_of_signal(signal));
    draft->label = signal_name(signal) ?: SIGNATURE_KIND_CRASH;
    draft->quote =
        finding_field(draft->cause, "phase") ?: finding_field(draft->cause, "last_words");
}

static bool says_overflow(const Finding *cause)
{
    const char *kind = finding_field(cause, "kind") ?: "";
    return name_listed(
               kind,
               "*StackOverflow* RecursionError stack-overflow SystemStackError Stack_overflow") ||
           !g_ascii_strcasecmp(kind, SIGNATURE_KIND_OVERFLOW) ||
           g_str_equal(cause->message, SIGNATURE_KIND_OVERFLOW) ||
           (g_str_equal(cause->format, "rust") && g_str_equal(cause->message, "stack")) ||
           strstr(cause->message, "Maximum call stack size");
}

/* "assertion failed: x > 0" is an assert, even where it comes as a panic's message. */
static const char *expression_of(const Finding *cause)
{
    static const char prefix[] = "assertion failed: ";
    if (g_str_has_prefix(cause->message, prefix) && cause->message[strlen(prefix)] != '`')
        return cause->message + strlen(prefix);
    return cause->asserted ? cause->message : NULL;
}

/* Whether it is one of the complaints that a runtime makes of many different bugs. */
static bool is_stock_failure(const Finding *cause)
{
    static const char kinds[] = "*NullReference* *NullPointer* *AccessViolation* *OutOfMemory* "
                                "std::bad_* std::out_of_range std::length_error terminate* pure*";
    static const char *const messages[] = {"nil pointer dereference", "unexpected signal",
                                           "unreachable code",        "out of memory",
                                           "index out of range",      "out of bounds",
                                           "concurrent map",          "internal CLR error",
                                           "segmentation fault",      "be reached",
                                           "strange closure type",    "on a `None` value"};
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++)
        if (strcasestr(cause->message, messages[i]))
            return true;
    return finding_field(cause, "vague") ||
           (g_str_equal(cause->format, "rust") && finding_is_test_check(cause)) ||
           name_listed(finding_field(cause, "kind") ?: "", kinds);
}

/* Whether its expression or message is too short or too common to stand for one check. */
static bool has_common_words(const SignatureDraft *draft)
{
    const Signature *signature = draft->signature;
    if (signature->expression && !message_is_empty_check(signature->expression))
        return strstr(signature->expression, "notbereached");
    g_auto(GStrv) words = g_strsplit(signature->message ?: "", " ", -1);
    bool has_name = false;
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = name_words(*word);
        has_name |= g_strv_length(parts) > 1;
    }
    return (g_strv_length(words) <= FEW_WORDS && !has_name) || is_stock_failure(draft->cause);
}

static void describe_message(SignatureDraft *draft)
{
    const Finding *cause = draft->cause;
    Signature *signature = draft->signature;
    const char *kind = finding_field(cause, "kind"), *expression = expression_of(cause);
    const char *message = finding_field(cause, "detail");
    if (expression) {
        signature->expression = message_normalize_expression(expression);
        draft->quote = expression;
        if (message_is_empty_check(signature->expression) && message)
            draft->quote = message;
    } else if (!message && g_strcmp0(cause->message, kind)) {
        message = cause->message;
    }
    draft->quote = draft->quote ?: message;
    draft->label = expression || !g_ascii_strcasecmp(kind ?: "", SIGNATURE_KIND_ASSERT) ? SIGNATURE_KIND_ASSERT : kind ?: cause->format;
    signature->kind = g_strdup(draft->label);
    /* Versions of Rust word assert_eq! differently, so only the user's own text after it is kept.
     */
    const char *own =
        message && g_str_has_prefix(message, "assertion `left ") ? strstr(message, ": ") : NULL;
    message = own ?: message;
    signature->column = g_strdup(finding_field(cause, "column"));
    signature->message = message ? message_normalize(message) : NULL;
    if (signature->message && !*signature->message)
        g_clear_pointer(&signature->message, g_free);
    if (cause->file && !strstr(cause->format, "sanitizer")) {
        culprit_set_file(draft, cause->file);
        signature->check_line = has_common_words(draft) ? cause->line : 0;
    }
}

static bool describe_overflow(SignatureDraft *draft, const TrimmedStack *stack)
{
    Signature *signature = draft->signature;
    bool is_known = draft->cause && says_overflow(draft->cause);
    if (!is_known && !g_str_equal(signature->kind, SIGNATURE_KIND_FAULT))
        return false;
    g_autoptr(GPtrArray) cycle = stack ? trimmed_stack_recursion(stack, is_known) : NULL;
    if (!cycle && !is_known)
        return false;
    for (guint i = 0; cycle && i < cycle->len; i++)
        culprit_add_peer(signature, cycle->pdata[i]);
    signature->peers_vary = true;
    g_free(signature->kind);
    signature->kind = g_strdup(draft->label = SIGNATURE_KIND_OVERFLOW);
    g_clear_pointer(&signature->message, g_free);
    draft->quote = NULL;
    return true;
}

/* Notes the culprit that the log alone gives, so that the same failure without a core still joins
 * the cluster. */
static void set_logged_culprit(Signature *signature, const Thread *logged)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(logged);
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    signature->logged_culprit = culprit ? g_strdup(culprit->name) : NULL;
}

/* A full heap fails whichever allocation comes next, so its stack says nothing of the bug. */
static bool is_heap_full(const Finding *cause)
{
    return cause && (strstr(cause->message, "JavaScript heap out of memory") ||
                     strstr(cause->message, "Java heap space") ||
                     strstr(cause->message, "GC overhead limit"));
}

static void describe_crash(SignatureDraft *draft)
{
    const Finding *cause = draft->cause;
    const Thread *thread = primary_crashed_thread(draft->evidence, cause);
    g_autoptr(TrimmedStack) stack = thread ? trimmed_stack_for_finding(thread, cause) : NULL;
    if (!cause || finding_is_signal(cause))
        describe_signal(draft, stack);
    else
        describe_message(draft);
    if (is_heap_full(cause) || describe_overflow(draft, stack))
        return;
    if (cause)
        culprit_from_other_stacks(draft);
    if (draft->signature->peers->len)
        return;
    /* A check in a library fails because of what its caller did. */
    const TrimmedFrame *caller = stack ? trimmed_stack_culprit(stack) : NULL;
    bool has_caller = caller != NULL;
    draft->is_own_code = caller && (name_has_word(caller->name, "test") ||
                                    !(caller->is_test || frame_in_tests(caller->frame)));
    if (cause && cause->function && !(has_caller && frame_is_system(&(Frame){0}, cause->function)))
        culprit_from_log(draft, stack);
    else if (stack)
        culprit_from_stack(draft, stack);
    if (cause && cause->file && !draft->signature->file && !stack && finding_is_signal(cause)) {
        culprit_set_file(draft, cause->file);
        draft->signature->check_line = cause->line;
    }
    const Thread *logged = primary_logged_thread(cause);
    if (logged && logged != thread)
        set_logged_culprit(draft->signature, logged);
}

static void describe_reason(SignatureDraft *draft)
{
    draft->signature->kind = g_strdup(SIGNATURE_KIND_FAILURE);
    draft->label = draft->evidence->reason;
    /* Exit status 1 and exit status 3 are different failures, but other numbers are values. */
    const char *reason = draft->evidence->reason;
    draft->signature->expression =
        g_str_has_prefix(reason, "exit ") ? g_strdup(reason) : message_normalize(reason);
    const char *line = draft->evidence->error_line;
    draft->quote = line && *line ? line : NULL;
    /* That a log has no error line tells it from one that has, so the message is never empty. */
    if (line && !draft->evidence->suite) {
        g_autofree char *words = message_normalize(line);
        draft->signature->message = g_strdup(*words ? words : "(no error line)");
    }
}

/* Whether what is known of the failure would fit many bugs. */
static bool is_vague(const SignatureDraft *draft)
{
    const Signature *signature = draft->signature;
    const Finding *cause = draft->cause;
    if (draft->is_shared_code)
        return true;
    /* Many tests wait in one helper or library, each for something else. */
    if (cause && finding_is_timeout(cause) && !draft->is_own_code)
        return true;
    bool has_check = signature->expression && !message_is_empty_check(signature->expression);
    if (signature->frames->len == 1 && name_is_helper(signature->frames->pdata[0]))
        return cause && !has_check && has_common_words(draft);
    if (signature->frames->len || signature->peers->len || signature->unnamed_code.module)
        return false;
    if (!cause)
        return true;
    /* A check in a standard library fails for whichever caller misuses it. */
    if (signature->file)
        return frame_is_system(&(Frame){.file = (char *)draft->file}, NULL) ||
               (finding_is_general(cause) && finding_field(cause, "vague"));
    if (has_check)
        return false;
    return finding_is_general(cause) ? has_common_words(draft)
                                     : !signature->message || is_stock_failure(cause);
}

/* The last word of COMMAND that is neither an option nor a number, or NULL if that names no one
 * test. A shell prints its command with the variables still in it, and sometimes only the
 * interpreter. */
static char *test_of_command(const char *command)
{
    static const char runners[] = "node python* ruby java dotnet mono julia swift go cargo npm "
                                  "make php perl lua luajit erl sh bash run test check";
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    const char *last = "";
    for (char **word = words; *word; word++)
        if (**word != '-' && strspn(*word, "0123456789") < strlen(*word))
            last = path_last(*word);
    return *last && !strpbrk(command, "$<>") && !name_listed(last, runners) ? g_strdup(last) : NULL;
}

/* A vague failure can be told from others only by its test. A failed case is always told by its
 * name. */
static void set_test(SignatureDraft *draft)
{
    const Evidence *evidence = draft->evidence;
    const Finding *first = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    g_autofree char *program = test_of_command(finding_field(first, "program") ?: "");
    const char *test = evidence->test ?: finding_field(first, "test") ?: program ?: evidence->source;
    draft->signature->test = test ? g_strstrip(g_strdup(test)) : NULL;
}

/* What a failed case printed may differ from run to run, so that goes only into the title. */
static void set_named_case(SignatureDraft *draft, const char *name)
{
    Signature *signature = draft->signature;
    g_free(signature->test);
    signature->test = g_strdup(name);
    signature->suite = g_strdup("");
    signature->check_line = 0;
    g_clear_pointer(&signature->message, g_free);
    if (g_str_equal(signature->kind, SIGNATURE_KIND_FAILURE))
        draft->label = EVIDENCE_CASE_FAILED;
}

Signature *signature_new(const Evidence *evidence)
{
    SignatureDraft draft = {.evidence = evidence, .cause = primary_finding(evidence)};
    bool hung = primary_is_hang(evidence);
    bool crashed = draft.cause || evidence->signal || evidence->threads->len;
    if (!hung && !crashed && !evidence->reason)
        return NULL;

    const char *named_case = finding_field(draft.cause, "case");
    bool is_own_case = evidence->suite && evidence->test;
    draft.signature = signature_alloc();
    if (hung)
        culprit_from_hang(&draft);
    else if (crashed)
        describe_crash(&draft);
    else
        describe_reason(&draft);
    if (is_own_case || is_vague(&draft))
        set_test(&draft);
    draft.signature->suite = is_own_case ? g_strdup(evidence->suite) : NULL;
    if (named_case && !is_own_case)
        set_named_case(&draft, named_case);
    draft.signature->title = title_of_draft(&draft);
    signature_seal(draft.signature);
    return draft.signature;
}
