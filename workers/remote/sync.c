#include "workers/remote/sync.h"

#include "base/error.h"
#include "base/list.h"

/* These tables cannot describe lists of numbers, a build's inputs or a report. The functions below
 * add those. */

DECLARE_STRUCT_TYPE(WireRunSpec, wire_run_spec)
STRUCT_TYPE(WireRunSpec, wire_run_spec, FIELD(WireRunSpec, job), FIELD(WireRunSpec, purpose),
            FIELD(WireRunSpec, seed), FIELD(WireRunSpec, timeout), FIELD(WireRunSpec, grace),
            FIELD(WireRunSpec, may_warm), FIELD(WireRunSpec, stalls, .omit_if_zero = true),
            FIELD(WireRunSpec, cell), FIELD(WireRunSpec, commit));

STRUCT_TYPE(WireRun, wire_run, FIELD(WireRun, lease),
            STRUCT_FIELD(WireRun, spec, WireRunSpec, wire_run_spec_type));

STRUCT_TYPE(WireResult, wire_result, FIELD(WireResult, number),
            STRUCT_FIELD(WireResult, run, WireRun, wire_run_type, .flat = true),
            FIELD(WireResult, controller));

STRUCT_TYPE(WireBuildInput, wire_build_input, FIELD(WireBuildInput, path));

STRUCT_TYPE(WireBuild, wire_build, FIELD(WireBuild, lease), FIELD(WireBuild, argv),
            FIELD(WireBuild, env), FIELD(WireBuild, folder), FIELD(WireBuild, timeout),
            LIST_FIELD(WireBuild, inputs, wire_build_input_type, .hidden = true),
            FIELD(WireBuild, out), FIELD(WireBuild, cache));

STRUCT_TYPE(WantedFiles, wanted_files, FIELD(WantedFiles, number), FIELD(WantedFiles, run),
            FIELD(WantedFiles, keep));

STRUCT_TYPE(SyncRequest, sync_request, FIELD(SyncRequest, instance), FIELD(SyncRequest, serial),
            FIELD(SyncRequest, name), FIELD(SyncRequest, slots), FIELD(SyncRequest, memory),
            FIELD(SyncRequest, builds), LIST_FIELD(SyncRequest, results, wire_result_type),
            FIELD(SyncRequest, uploading), FIELD(SyncRequest, leaving),
            FIELD(SyncRequest, runs_wanted), FIELD(SyncRequest, build_wanted),
            FIELD(SyncRequest, wait));

STRUCT_TYPE(SyncAnswer, sync_answer, FIELD(SyncAnswer, controller),
            LIST_FIELD(SyncAnswer, wanted, wanted_files_type),
            LIST_FIELD(SyncAnswer, builds, wire_build_type),
            LIST_FIELD(SyncAnswer, runs, wire_run_type));

static char *to_base64(GBytes *bytes)
{
    return bytes ? g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

static GBytes *from_base64(const char *text)
{
    size_t size = 0;
    guchar *data = text ? g_base64_decode(text, &size) : NULL;
    return text ? g_bytes_new_take(data, size) : NULL;
}

WireRun *wire_run_new(LeaseId lease, const RunSpec *spec, int64_t cell, int64_t commit)
{
    WireRun *run = g_new(WireRun, 1);
    *run = (WireRun){lease,
                     {.job = g_strdup(spec->job->key.hex),
                      .purpose = spec->purpose,
                      .seed = spec->seed,
                      .timeout = spec->timeout,
                      .grace = spec->grace,
                      .may_warm = spec->may_warm,
                      .stalls = to_base64(spec->stalls),
                      .cell = cell,
                      .commit = commit}};
    return run;
}

RunSpec *wire_run_to_spec(const WireRun *run, Job *job)
{
    const WireRunSpec *sent = &run->spec;
    RunSpec *spec = run_spec_new(job, sent->purpose % PURPOSE_COUNT, sent->seed, sent->timeout);
    spec->grace = sent->grace;
    spec->may_warm = sent->may_warm;
    spec->stalls = from_base64(sent->stalls);
    return spec;
}

static json_t *report_to_json(const RunReport *report)
{
    const RunResult *result = &report->result;
    g_autofree char *trace = to_base64(result->trace);
    json_t *json = json_pack("{si sI sI sI sI sb ss*}", "outcome", result->outcome, "wall",
                             result->wall, "cpu", result->cpu, "stalled", result->stalled, "memory",
                             result->peak_memory, "warm", result->warm, "trace", trace);
    if (result->cases) {
        json_t *cases = json_array();
        each_in (const CaseResult, each, result->cases)
            json_array_append_new(cases, json_pack("[oi]", json_text(each->name), each->outcome));
        json_object_set_new(json, "cases", cases);
    }
    if (result->outcome == OUTCOME_PASS)
        return json;

    if (result->load_error)
        json_object_set_new(json, "load_error",
                            struct_to_json(&load_error_type, result->load_error));
    json_t *failures = json_array();
    each_in (const RunFailure, failure, report->failures)
        json_array_append_new(failures, json_pack("{so so}", "case", json_text(failure->case_name),
                                                  "evidence", evidence_to_json(failure->evidence)));
    json_object_update_new(json, json_pack("{so si si sb so}", "reason", json_text(result->reason),
                                           "exit_code", result->exit_code, "signal", result->signal,
                                           "computing", result->computing, "failures", failures));
    return json;
}

static GPtrArray *cases_from_json(const json_t *array)
{
    GPtrArray *cases = array ? list_new(case_result_free) : NULL;
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *name = NULL;
        unsigned outcome = 0;
        if (json_unpack(json_array_get(array, i), "[si]", &name, &outcome) < 0 ||
            outcome >= OUTCOME_SCOUTED)
            continue;
        CaseResult *each = g_new(CaseResult, 1);
        *each = (CaseResult){.name = g_strdup(name), .outcome = outcome};
        g_ptr_array_add(cases, each);
    }
    return cases;
}

static LoadError *load_error_from_json(const json_t *json)
{
    g_autoptr(LoadError) error = json ? struct_from_json(&load_error_type, json, NULL) : NULL;
    return error && error->file && error->complaint ? g_steal_pointer(&error) : NULL;
}

/* NULL if it is not a report that a runner could have made. */
static RunReport *report_from_json(const json_t *json)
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
        .load_error = load_error_from_json(json_object_get(json, "load_error")),
        .exit_code = (int)json_get_int(json, "exit_code"),
        .signal = (int)json_get_int(json, "signal"),
        .wall = json_get_int(json, "wall"),
        .cpu = json_get_int(json, "cpu"),
        .stalled = json_get_int(json, "stalled"),
        .peak_memory = json_get_int(json, "memory"),
        .warm = json_get_bool(json, "warm"),
        .computing = json_get_bool(json, "computing"),
        .cases = cases_from_json(json_object_get(json, "cases")),
        .trace = from_base64(json_get_text(json, "trace")),
    };
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *failure = json_array_get(failures, i);
        run_report_add_failure(report, json_get_text(failure, "case"),
                               evidence_from_json(json_object_get(failure, "evidence")));
    }
    return report;
}

size_t wire_report_size(const RunReport *report)
{
    g_autoptr(json_t) json = report_to_json(report);
    return json_dumpb(json, NULL, 0, JSON_COMPACT);
}

WireResult *wire_result_new(int64_t number, WireRun *run, const char *controller, RunReport *report)
{
    WireResult *result = g_new(WireResult, 1);
    *result = (WireResult){number, *run, g_strdup(controller), report};
    g_free(run);
    return result;
}

void wire_result_free(WireResult *result)
{
    if (result)
        run_report_free(result->report);
    struct_free(&wire_result_type, result);
}

static json_t *leases_to_json(const GArray *leases)
{
    json_t *array = json_array();
    for (guint i = 0; i < leases->len; i++)
        json_array_append_new(array, json_integer((json_int_t)g_array_index(leases, LeaseId, i)));
    return array;
}

static GArray *leases_from_json(const json_t *array)
{
    GArray *leases = g_array_new(FALSE, FALSE, sizeof(LeaseId));
    for (size_t i = 0; i < json_array_size(array); i++) {
        LeaseId lease = (LeaseId)json_integer_value(json_array_get(array, i));
        g_array_append_val(leases, lease);
    }
    return leases;
}

SyncRequest *sync_request_new(void)
{
    SyncRequest *request = g_new0(SyncRequest, 1);
    request->results = g_ptr_array_new();
    request->held = g_array_new(FALSE, FALSE, sizeof(LeaseId));
    return request;
}

void sync_request_free(SyncRequest *request)
{
    if (request)
        g_array_unref(request->held);
    struct_free(&sync_request_type, request);
}

GBytes *sync_request_encode(const SyncRequest *request)
{
    g_autoptr(json_t) json = struct_to_json(&sync_request_type, request);
    json_t *archs = json_array();
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        json_array_append_new(archs, json_integer(request->archs[engine]));
    json_object_update_new(json, json_pack("{ss so so}", "version", WIRE_VERSION, "archs", archs,
                                           "held", leases_to_json(request->held)));

    const json_t *results = json_object_get(json, "results");
    for (guint i = 0; i < request->results->len; i++) {
        const WireResult *result = request->results->pdata[i];
        json_object_set_new(json_array_get(results, i), "report", report_to_json(result->report));
    }
    char *text = json_dumps(json, JSON_COMPACT);
    return g_bytes_new_take(text, strlen(text));
}

/* Checked before the rest, which another version may write differently. */
static bool check_sender(const json_t *json, GError **error)
{
    const char *version = json_get_text(json, "version");
    const char *instance = json_get_text(json, "instance");
    if (g_strcmp0(version, WIRE_VERSION) != 0 || !instance)
        return error_usage(error,
                           "the worker is version %s and the controller " WIRE_VERSION
                           "; they must be the same",
                           version ?: "unknown");
    return g_uuid_string_is_valid(instance) || error_usage(error, "a worker's instance is a UUID");
}

SyncRequest *sync_request_decode(GBytes *body, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) json =
        json_parse(g_bytes_get_data(body, NULL) ?: "", g_bytes_get_size(body), &cause);
    if (json && !check_sender(json, error))
        return NULL;
    SyncRequest *request = json ? struct_from_json(&sync_request_type, json, &cause) : NULL;
    if (!request) {
        error_usage(error, "the sync: %s", cause->message);
        return NULL;
    }

    const json_t *archs = json_object_get(json, "archs");
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        request->archs[engine] = (unsigned)json_integer_value(json_array_get(archs, engine));
    request->held = leases_from_json(json_object_get(json, "held"));
    request->results = request->results ?: struct_list_new(&wire_result_type);

    const json_t *results = json_object_get(json, "results");
    for (guint i = 0; i < request->results->len; i++) {
        WireResult *result = request->results->pdata[i];
        result->report = report_from_json(json_object_get(json_array_get(results, i), "report"));
    }
    return request;
}

SyncAnswer *sync_answer_new(const char *controller)
{
    SyncAnswer *answer = g_new(SyncAnswer, 1);
    *answer = (SyncAnswer){.controller = g_strdup(controller),
                           .wanted = struct_list_new(&wanted_files_type),
                           .cancelled = g_array_new(FALSE, FALSE, sizeof(LeaseId)),
                           .builds = struct_list_new(&wire_build_type),
                           .runs = struct_list_new(&wire_run_type)};
    return answer;
}

void sync_answer_free(SyncAnswer *answer)
{
    if (answer)
        g_array_unref(answer->cancelled);
    struct_free(&sync_answer_type, answer);
}

/* An object that maps each path to its hash. */
static json_t *inputs_to_json(const GPtrArray *inputs)
{
    json_t *object = json_object();
    each_in (const WireBuildInput, input, inputs)
        json_object_set_new(object, input->path, json_string(input->hash.hex));
    return object;
}

static GPtrArray *inputs_from_json(json_t *object)
{
    GPtrArray *inputs = struct_list_new(&wire_build_input_type);
    const char *path = NULL;
    json_t *hash = NULL;
    json_object_foreach (object, path, hash) {
        WireBuildInput *input = struct_list_add(&wire_build_input_type, inputs);
        input->path = g_strdup(path);
        hash_parse(json_string_value(hash) ?: "", &input->hash);
    }
    return inputs;
}

json_t *sync_answer_to_json(const SyncAnswer *answer)
{
    json_t *json = struct_to_json(&sync_answer_type, answer);
    json_object_set_new(json, "cancelled", leases_to_json(answer->cancelled));

    const json_t *builds = json_object_get(json, "builds");
    for (guint i = 0; i < answer->builds->len; i++) {
        const WireBuild *build = answer->builds->pdata[i];
        json_object_set_new(json_array_get(builds, i), "inputs", inputs_to_json(build->inputs));
    }
    return json;
}

SyncAnswer *sync_answer_from_json(const json_t *json, GError **error)
{
    g_autoptr(SyncAnswer) answer = struct_from_json(&sync_answer_type, json, error);
    if (!answer)
        return NULL;
    answer->cancelled = leases_from_json(json_object_get(json, "cancelled"));
    if (!answer->controller || !answer->wanted || !answer->builds || !answer->runs) {
        error_set(error, ERROR_DAMAGED, "the controller's answer is incomplete");
        return NULL;
    }

    const json_t *builds = json_object_get(json, "builds");
    for (guint i = 0; i < answer->builds->len; i++) {
        WireBuild *build = answer->builds->pdata[i];
        build->inputs = inputs_from_json(json_object_get(json_array_get(builds, i), "inputs"));
    }
    return g_steal_pointer(&answer);
}
