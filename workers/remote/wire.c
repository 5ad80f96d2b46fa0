#include "workers/remote/wire.h"

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"

char *wire_read_token(const char *path, GError **error)
{
    static const char mark[] = "\ufeff";
    g_autofree char *saved = files_read(path, 4 * KIB, NULL, error);
    if (!saved)
        return NULL;
    const char *token = g_strstrip(saved + (g_str_has_prefix(saved, mark) ? strlen(mark) : 0));
    if (*token && !strpbrk(token, "\r\n"))
        return g_strdup(token);
    error_usage(error, "%s must hold a token, on one line", path);
    return NULL;
}

static json_t *bytes_to_json(GBytes *bytes)
{
    if (!bytes)
        return NULL;
    g_autofree char *text = g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return json_string_nocheck(text);
}

static GBytes *get_bytes(const json_t *json, const char *key)
{
    const char *text = json_get_text(json, key);
    size_t size = 0;
    guchar *data = text ? g_base64_decode(text, &size) : NULL;
    return text ? g_bytes_new_take(data, size) : NULL;
}

json_t *wire_spec(const RunSpec *spec)
{
    return json_pack("{ss si sI sI sI sb so*}", "job", spec->job->key.hex, "purpose", spec->purpose,
                     "seed", (json_int_t)spec->seed, "timeout", spec->timeout, "grace", spec->grace,
                     "may_warm", spec->may_warm, "stalls", bytes_to_json(spec->stalls));
}

RunSpec *wire_to_spec(const json_t *json, Job *job)
{
    RunSpec *spec =
        run_spec_new(job, (Purpose)((uint64_t)json_get_int(json, "purpose") % PURPOSE_COUNT),
                     (uint64_t)json_get_int(json, "seed"), json_get_int(json, "timeout"));
    spec->grace = json_get_int(json, "grace");
    spec->may_warm = json_get_bool(json, "may_warm");
    spec->stalls = get_bytes(json, "stalls");
    return spec;
}

json_t *wire_report(const RunReport *report)
{
    const RunResult *result = &report->result;
    json_t *json =
        json_pack("{si sI sI sI sI sb so*}", "outcome", result->outcome, "wall", result->wall,
                  "cpu", result->cpu, "stalled", result->stalled, "memory", result->peak_memory,
                  "warm", result->warm, "trace", bytes_to_json(result->trace));
    if (result->cases) {
        json_t *cases = json_array();
        each_in (const CaseResult, each, result->cases)
            json_array_append_new(cases, json_pack("[oi]", json_text(each->name), each->outcome));
        json_object_set_new(json, "cases", cases);
    }
    if (result->outcome == OUTCOME_PASS)
        return json;

    json_t *failures = json_array();
    each_in (const RunFailure, failure, report->failures)
        json_array_append_new(failures, json_pack("{so so}", "case", json_text(failure->case_name),
                                                  "evidence", evidence_to_json(failure->evidence)));
    json_object_update_new(json, json_pack("{so si si sb so}", "reason", json_text(result->reason),
                                           "exit_code", result->exit_code, "signal", result->signal,
                                           "computing", result->computing, "failures", failures));
    return json;
}

static GPtrArray *to_cases(const json_t *array)
{
    GPtrArray *cases = array ? list_new(case_result_free) : NULL;
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *name = NULL;
        unsigned outcome = 0;
        if (json_unpack(json_array_get(array, i), "[si]", &name, &outcome) < 0 ||
            outcome >= OUTCOME_COUNT)
            continue;
        CaseResult *each = g_new(CaseResult, 1);
        *each = (CaseResult){.name = g_strdup(name), .outcome = outcome};
        g_ptr_array_add(cases, each);
    }
    return cases;
}

RunReport *wire_to_report(const json_t *json)
{
    const json_t *failures = json_object_get(json, "failures");
    uint64_t outcome = (uint64_t)json_get_int(json, "outcome");
    if (!json_is_integer(json_object_get(json, "outcome")) || outcome >= OUTCOME_COUNT ||
        outcome_is_failure((Outcome)outcome) != (json_array_size(failures) > 0))
        return NULL;

    RunReport *report = run_report_new();
    report->result = (RunResult){
        .outcome = (Outcome)outcome,
        .reason = json_dup_text(json, "reason"),
        .exit_code = (int)json_get_int(json, "exit_code"),
        .signal = (int)json_get_int(json, "signal"),
        .wall = json_get_int(json, "wall"),
        .cpu = json_get_int(json, "cpu"),
        .stalled = json_get_int(json, "stalled"),
        .peak_memory = json_get_int(json, "memory"),
        .warm = json_get_bool(json, "warm"),
        .computing = json_get_bool(json, "computing"),
        .cases = to_cases(json_object_get(json, "cases")),
        .trace = get_bytes(json, "trace"),
    };
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *failure = json_array_get(failures, i);
        run_report_add_failure(report, json_get_text(failure, "case"),
                               evidence_from_json(json_object_get(failure, "evidence")));
    }
    return report;
}

bool wire_stays_local(const Job *job)
{
    return g_str_equal(job->image.host, "/");
}
