#include "triage/evidence.h"

#include "base/list.h"
#include "triage/name.h"

/* The JSON leaves out whatever is not known, since there is one for every failure. */
#define OPTIONAL(Type, name, ...) FIELD(Type, name, .omit_if_zero = true, __VA_ARGS__)

STRUCT_TYPE(Frame, frame, FIELD(Frame, function), FIELD(Frame, file),
            FIELD(Frame, line, .null_if_zero = true), OPTIONAL(Frame, module),
            OPTIONAL(Frame, offset, .as_hex = true), OPTIONAL(Frame, symbol_offset, .as_hex = true),
            OPTIONAL(Frame, inlined), OPTIONAL(Frame, tail_call), OPTIONAL(Frame, signal),
            OPTIONAL(Frame, generated));

STRUCT_TYPE(Thread, thread, OPTIONAL(Thread, id), OPTIONAL(Thread, name),
            OPTIONAL(Thread, signalled), OPTIONAL(Thread, running),
            LIST_FIELD(Thread, frames, frame_type));

STRUCT_TYPE(Finding, finding, OPTIONAL(Finding, format), OPTIONAL(Finding, asserted),
            OPTIONAL(Finding, message), OPTIONAL(Finding, function), OPTIONAL(Finding, file),
            OPTIONAL(Finding, line), OPTIONAL(Finding, log_line),
            LIST_FIELD(Finding, stacks, thread_type), FIELD(Finding, fields));

STRUCT_TYPE(Evidence, evidence, LIST_FIELD(Evidence, findings, finding_type),
            LIST_FIELD(Evidence, threads, thread_type), OPTIONAL(Evidence, signal),
            OPTIONAL(Evidence, hang), OPTIONAL(Evidence, core_cut_off), OPTIONAL(Evidence, reason),
            OPTIONAL(Evidence, test), OPTIONAL(Evidence, suite), OPTIONAL(Evidence, error_line),
            FIELD(Evidence, source, .hidden = true));

Frame *frame_new(void)
{
    return g_new0(Frame, 1);
}

/* These three give a value to each member that may not be NULL, and is. */

static Thread *complete_thread(Thread *thread)
{
    thread->frames = thread->frames ?: struct_list_new(&frame_type);
    return thread;
}

static Finding *complete_finding(Finding *finding)
{
    finding->stacks = finding->stacks ?: struct_list_new(&thread_type);
    finding->fields =
        finding->fields ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    each_in (Thread, stack, finding->stacks)
        complete_thread(stack);
    return finding;
}

static Evidence *complete_evidence(Evidence *evidence)
{
    evidence->findings = evidence->findings ?: struct_list_new(&finding_type);
    evidence->threads = evidence->threads ?: struct_list_new(&thread_type);
    each_in (Finding, finding, evidence->findings) {
        complete_finding(finding);
        finding->format = finding->format ?: g_strdup("");
        finding->message = finding->message ?: g_strdup("");
    }
    each_in (Thread, thread, evidence->threads)
        complete_thread(thread);
    return evidence;
}

Thread *thread_new(void)
{
    return complete_thread(g_new0(Thread, 1));
}

Finding *finding_new(void)
{
    return complete_finding(g_new0(Finding, 1));
}

const char *finding_field(const Finding *finding, const char *name)
{
    return finding ? g_hash_table_lookup(finding->fields, name) : NULL;
}

bool finding_is_signal(const Finding *finding)
{
    return !finding->asserted && !finding_field(finding, "kind") &&
           (!*finding->message || !g_strcmp0(finding->message, finding_field(finding, "signal")));
}

bool finding_has_words(const Finding *finding)
{
    return *finding->message && g_strcmp0(finding->message, finding_field(finding, "kind"));
}

bool finding_is_test_check(const Finding *finding)
{
    if (g_str_equal(finding->format, "rust"))
        return g_str_has_prefix(finding->message, "assertion") && strstr(finding->message, "`") &&
               !strstr(finding->message, "` failed: ");
    return name_listed(finding_field(finding, "kind") ?: "",
                       "*AssertionError *AssertError *AssertionFailed* *AssertionException "
                       "*AssertFailedException *ComparisonFailure *ExpectationFailed* Xunit.Sdk.*");
}

bool finding_is_timeout(const Finding *finding)
{
    g_autofree char *words =
        g_ascii_strdown(g_hash_table_lookup(finding->fields, "detail") ?: finding->message, -1);
    return strstr(words, "timed out") || strstr(words, "timeout of ") ||
           name_listed(finding_field(finding, "kind") ?: "",
                       "*TimeoutException *TimeoutError *TimedOutException");
}

bool finding_is_general(const Finding *finding)
{
    return g_str_equal(finding->format, FINDING_GENERAL);
}

Evidence *evidence_new(void)
{
    return complete_evidence(g_new0(Evidence, 1));
}

static void append_line(GString *text, const char *line)
{
    if (line)
        g_string_append_printf(text, "%s\n", line);
}

static void append_stack(GString *text, const Thread *thread)
{
    each_in (const Frame, frame, thread->frames) {
        append_line(text, frame->function);
        append_line(text, frame->file);
    }
}

char *evidence_to_text(const Evidence *evidence)
{
    GString *text = g_string_new(NULL);
    append_line(text, evidence->reason);
    append_line(text, evidence->error_line);
    each_in (const Finding, finding, evidence->findings) {
        append_line(text, finding_field(finding, "kind"));
        append_line(text, finding->message);
        append_line(text, finding->function);
        append_line(text, finding->file);
        if (finding->stacks->len)
            append_stack(text, finding->stacks->pdata[0]);
    }
    each_in (const Thread, thread, evidence->threads)
        if (thread->signalled || evidence->hang)
            append_stack(text, thread);
    return g_string_free(text, false);
}

json_t *evidence_to_json(const Evidence *evidence)
{
    return struct_to_json(&evidence_type, evidence);
}

Evidence *evidence_from_json(const json_t *json)
{
    return complete_evidence(struct_from_json(&evidence_type, json, NULL) ?: g_new0(Evidence, 1));
}
