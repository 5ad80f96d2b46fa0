#include "triage/core/helper.h"

#include "base/error.h"
#include "base/paths.h"
#include "base/process.h"

/* Enough to unpack a core of many gigabytes on a busy host. */
#define DEADLINE (5 * MINUTE)

void core_helper_set_path(json_t *object, const char *key, const char *path)
{
    g_autofree char *escaped = path ? g_uri_escape_string(path, "/", FALSE) : NULL;
    json_object_set_new(object, key, json_text(escaped));
}

char *core_helper_get_path(const json_t *object, const char *key)
{
    return g_uri_unescape_string(json_get_text(object, key), NULL);
}

static void add_source(json_t *request, const CoreSource *source)
{
    json_t *mappings = json_array();
    for (size_t i = 0; i < source->mapping_count; i++) {
        json_t *mapping = json_object();
        core_helper_set_path(mapping, "guest", source->mappings[i].guest);
        core_helper_set_path(mapping, "host", source->mappings[i].host);
        json_array_append_new(mappings, mapping);
    }
    json_object_set_new(request, "mappings", mappings);
    json_object_set_new(request, "search", json_boolean(source->search));
    core_helper_set_path(request, "core", source->core);
    core_helper_set_path(request, "origin", source->origin);
    core_helper_set_path(request, "exe", source->exe);
    core_helper_set_path(request, "folder", source->folder);
    core_helper_set_path(request, "perf_map", source->perf_map);
}

static bool take_answer(ProcessResult *result, const char *subject, json_t **answer, GError **error)
{
    if (result->timed_out || result->status > 128)
        return error_fail(error, "%s, or a file that it names, is damaged: reading it %s", subject,
                          result->timed_out ? "took too long" : "stopped the unwinder");
    if (result->status != 0)
        return error_fail(error, "cannot read %s: %s", subject, g_strstrip(result->errors->str));
    g_autoptr(json_t) reply = json_parse(result->output->str, result->output->len, error);
    if (!reply)
        return false;
    *answer = json_incref(json_object_get(reply, "answer"));
    return *answer || error_set(error, (ErrorCode)json_get_int(reply, "code"), "%s",
                                json_get_text(reply, "error"));
}

json_t *core_helper_ask(CoreHelperTask task, const CoreSource *source, json_t *details,
                        Cancel *cancel, GError **error)
{
    g_autoptr(json_t) request = details;
    json_object_set_new(request, "task", json_integer(task));
    add_source(request, source);

    g_autofree char *program = paths_helper("triage/unwind/farm-unwind");
    g_autofree char *input = json_to_text(request);
    ProcessSpec spec = {.argv = STRINGS(program), .input = input, .timeout = DEADLINE};
    g_auto(ProcessResult) result = {0};
    json_t *answer = NULL;
    if (process_run(&spec, cancel, &result, error))
        take_answer(&result, source->origin ?: source->core ?: source->exe, &answer, error);
    return answer;
}
