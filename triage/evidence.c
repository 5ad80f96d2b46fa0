#include "triage/evidence.h"

#include <inttypes.h>

#include "base/list.h"

/* The JSON leaves out whatever is not known, since there is one for every failure. */

static void put_text(json_t *json, const char *key, const char *text)
{
    if (text)
        json_object_set_new(json, key, json_text(text));
}

static void put_int(json_t *json, const char *key, int64_t value)
{
    if (value)
        json_object_set_new(json, key, json_integer(value));
}

static void put_flag(json_t *json, const char *key, bool set)
{
    if (set)
        json_object_set_new(json, key, json_true());
}

static void put_offset(json_t *json, const char *key, uint64_t offset)
{
    if (offset)
        json_object_set_new(json, key, json_sprintf("0x%" PRIx64, offset));
}

static uint64_t get_offset(const json_t *json, const char *key)
{
    const char *text = json_get_text(json, key);
    return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

Frame *frame_new(void)
{
    return g_new0(Frame, 1);
}

void frame_free(Frame *frame)
{
    g_free(frame->function);
    g_free(frame->file);
    g_free(frame->module);
    g_free(frame);
}

json_t *frame_to_json(const Frame *frame)
{
    json_t *json = json_pack("{so so so}", "function", json_text(frame->function), "file",
                             json_text(frame->file), "line",
                             frame->line ? json_integer(frame->line) : json_null());
    put_text(json, "module", frame->module);
    put_offset(json, "offset", frame->offset);
    put_offset(json, "symbol_offset", frame->symbol_offset);
    put_flag(json, "inlined", frame->inlined);
    put_flag(json, "tail_call", frame->tail_call);
    put_flag(json, "signal", frame->signal);
    put_flag(json, "generated", frame->generated);
    return json;
}

Frame *frame_from_json(const json_t *json)
{
    Frame *frame = frame_new();
    frame->function = json_dup_text(json, "function");
    frame->file = json_dup_text(json, "file");
    frame->line = (int)json_get_int(json, "line");
    frame->module = json_dup_text(json, "module");
    frame->offset = get_offset(json, "offset");
    frame->symbol_offset = get_offset(json, "symbol_offset");
    frame->inlined = json_get_bool(json, "inlined");
    frame->tail_call = json_get_bool(json, "tail_call");
    frame->signal = json_get_bool(json, "signal");
    frame->generated = json_get_bool(json, "generated");
    return frame;
}

Thread *thread_new(void)
{
    Thread *thread = g_new0(Thread, 1);
    thread->frames = list_new(frame_free);
    return thread;
}

void thread_free(Thread *thread)
{
    g_free(thread->name);
    g_ptr_array_unref(thread->frames);
    g_free(thread);
}

static json_t *threads_to_json(const GPtrArray *threads)
{
    json_t *array = json_array();
    each_in (const Thread, thread, threads) {
        json_t *frames = json_array();
        each_in (const Frame, frame, thread->frames)
            json_array_append_new(frames, frame_to_json(frame));

        json_t *json = json_pack("{so}", "frames", frames);
        put_int(json, "id", thread->id);
        put_text(json, "name", thread->name);
        put_flag(json, "signalled", thread->signalled);
        put_flag(json, "running", thread->running);
        json_array_append_new(array, json);
    }
    return array;
}

static void threads_from_json(GPtrArray *threads, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *json = json_array_get(array, i);
        const json_t *frames = json_object_get(json, "frames");
        Thread *thread = thread_new();

        thread->id = json_get_int(json, "id");
        thread->name = json_dup_text(json, "name");
        thread->signalled = json_get_bool(json, "signalled");
        thread->running = json_get_bool(json, "running");
        for (size_t j = 0; j < json_array_size(frames); j++)
            g_ptr_array_add(thread->frames, frame_from_json(json_array_get(frames, j)));
        g_ptr_array_add(threads, thread);
    }
}

Finding *finding_new(void)
{
    Finding *finding = g_new0(Finding, 1);
    finding->stacks = list_new(thread_free);
    finding->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return finding;
}

void finding_free(Finding *finding)
{
    g_free(finding->format);
    g_free(finding->message);
    g_free(finding->function);
    g_free(finding->file);
    g_ptr_array_unref(finding->stacks);
    g_hash_table_unref(finding->fields);
    g_free(finding);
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

bool finding_is_general(const Finding *finding)
{
    return g_str_equal(finding->format, "general");
}

static void put_field(void *name, void *value, void *fields)
{
    put_text(fields, name, value);
}

static json_t *finding_to_json(const Finding *finding)
{
    json_t *fields = json_object();
    g_hash_table_foreach(finding->fields, put_field, fields);

    json_t *json =
        json_pack("{so so}", "stacks", threads_to_json(finding->stacks), "fields", fields);
    put_text(json, "format", finding->format);
    put_flag(json, "asserted", finding->asserted);
    put_text(json, "message", finding->message);
    put_text(json, "function", finding->function);
    put_text(json, "file", finding->file);
    put_int(json, "line", finding->line);
    put_int(json, "log_line", finding->log_line);
    return json;
}

static Finding *finding_from_json(const json_t *json)
{
    Finding *finding = finding_new();
    finding->format = g_strdup(json_get_text(json, "format") ?: "");
    finding->asserted = json_get_bool(json, "asserted");
    finding->message = g_strdup(json_get_text(json, "message") ?: "");
    finding->function = json_dup_text(json, "function");
    finding->file = json_dup_text(json, "file");
    finding->line = (int)json_get_int(json, "line");
    finding->log_line = json_get_int(json, "log_line");
    threads_from_json(finding->stacks, json_object_get(json, "stacks"));

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(json, "fields"), name, value) {
        if (json_is_string(value))
            g_hash_table_insert(finding->fields, g_strdup(name),
                                g_strdup(json_string_value(value)));
    }
    return finding;
}

Evidence *evidence_new(void)
{
    Evidence *evidence = g_new0(Evidence, 1);
    evidence->findings = list_new(finding_free);
    evidence->threads = list_new(thread_free);
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    if (!evidence)
        return;
    g_ptr_array_unref(evidence->findings);
    g_ptr_array_unref(evidence->threads);
    g_free(evidence->reason);
    g_free(evidence->test);
    g_free(evidence->suite);
    g_free(evidence->error_line);
    g_free(evidence->source);
    g_free(evidence);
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
    json_t *findings = json_array();
    each_in (const Finding, finding, evidence->findings)
        json_array_append_new(findings, finding_to_json(finding));

    json_t *json =
        json_pack("{so so}", "findings", findings, "threads", threads_to_json(evidence->threads));
    put_int(json, "signal", evidence->signal);
    put_flag(json, "hang", evidence->hang);
    put_flag(json, "core_cut_off", evidence->core_cut_off);
    put_text(json, "reason", evidence->reason);
    put_text(json, "test", evidence->test);
    put_text(json, "suite", evidence->suite);
    put_text(json, "error_line", evidence->error_line);
    return json;
}

Evidence *evidence_from_json(const json_t *json)
{
    Evidence *evidence = evidence_new();
    const json_t *findings = json_object_get(json, "findings");

    for (size_t i = 0; i < json_array_size(findings); i++)
        g_ptr_array_add(evidence->findings, finding_from_json(json_array_get(findings, i)));
    threads_from_json(evidence->threads, json_object_get(json, "threads"));
    evidence->signal = (int)json_get_int(json, "signal");
    evidence->hang = json_get_bool(json, "hang");
    evidence->core_cut_off = json_get_bool(json, "core_cut_off");
    evidence->reason = json_dup_text(json, "reason");
    evidence->test = json_dup_text(json, "test");
    evidence->suite = json_dup_text(json, "suite");
    evidence->error_line = json_dup_text(json, "error_line");
    return evidence;
}
