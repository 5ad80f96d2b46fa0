/* The sync messages between a worker and its controller. */
#include "workers/remote/sync.h"

#include "base/error.h"
#include "tests/support/support.h"

#define INSTANCE "3f0e5c1a-8f5b-4c2e-9d57-0a1b2c3d4e5f"
#define SENDER "\"version\": \"" WIRE_VERSION "\", \"instance\": \"" INSTANCE "\""

static SyncRequest *decode(const char *text, GError **error)
{
    g_autoptr(GBytes) body = g_bytes_new(text, strlen(text));
    return sync_request_decode(body, error);
}

static void test_request_round_trip(void)
{
    g_autoptr(Job) job = job_new();
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_BISECT, 77, SECOND);
    spec->stalls = g_bytes_new("a\0b", 3);
    RunReport *report = run_report_new();
    report->result = (RunResult){.outcome = OUTCOME_CRASH, .signal = 11};
    run_report_add_failure(report, "case", evidence_new());
    WireResult *result = wire_result_new(5, wire_run_new(1ULL << 61, spec, 3, 4), "first", report);

    g_autoptr(SyncRequest) sent = sync_request_new();
    sent->instance = g_strdup(INSTANCE);
    sent->archs[ENGINE_NATIVE] = 6;
    g_array_append_vals(sent->held, &(LeaseId){9}, 1);
    g_ptr_array_add(sent->results, result);
    g_autoptr(GBytes) body = sync_request_encode(sent);
    wire_result_free(result);

    g_autoptr(SyncRequest) got = sync_request_decode(body, NULL);
    g_assert_cmpuint(got->archs[ENGINE_NATIVE], ==, 6);
    g_assert_cmpmem(got->held->data, got->held->len * sizeof(LeaseId), &(LeaseId){9},
                    sizeof(LeaseId));
    result = got->results->pdata[0];
    g_assert_cmpuint(result->run.lease, ==, 1ULL << 61);
    g_assert_cmpint(result->run.spec.commit, ==, 4);
    g_assert_cmpstr(result->controller, ==, "first");
    g_assert_cmpint(result->report->result.signal, ==, 11);
    g_autoptr(RunSpec) again = wire_run_to_spec(&result->run, job);
    g_assert_cmpint(again->purpose, ==, PURPOSE_BISECT);
    g_assert_true(g_bytes_equal(again->stalls, spec->stalls));
}

static void test_refusals(void)
{
    const char *const cases[][2] = {
        {"{", "the sync: "},
        {"[]", "version unknown"},
        {"{\"version\": \"0\", \"instance\": \"x\", \"slots\": []}", "must be the same"},
        {"{\"version\": \"" WIRE_VERSION "\", \"instance\": \"x\"}", "is a UUID"},
        {"{" SENDER ", \"slots\": \"many\"}", "'slots'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(decode(cases[i][0], &error));
        g_assert_true(error_is(error, ERROR_USAGE));
        g_assert_nonnull(strstr(error->message, cases[i][1]));
    }
}

static void test_bad_report_spares_the_others(void)
{
    /* No outcome, an unknown one, a crash with no failure, and a pass. */
    g_autoptr(SyncRequest) request =
        decode("{" SENDER ", \"results\": [{}, {\"report\": {\"outcome\": 99, \"failures\": [{}]}},"
               " {\"report\": {\"outcome\": 2}}, {\"report\": {\"outcome\": 0}}]}",
               NULL);
    g_assert_cmpuint(request->results->len, ==, 4);
    for (guint i = 0; i < 4; i++)
        g_assert_cmpint(((WireResult *)request->results->pdata[i])->report != NULL, ==, i == 3);
}

static void test_answer_round_trip(void)
{
    g_autoptr(SyncAnswer) sent = sync_answer_new(INSTANCE);
    WireBuild *build = struct_list_add(&wire_build_type, sent->builds);
    build->inputs = struct_list_new(&wire_build_input_type);
    WireBuildInput *input = struct_list_add(&wire_build_input_type, build->inputs);
    *input = (WireBuildInput){g_strdup("/src"), hash_bytes("x", 1)};
    g_array_append_vals(sent->cancelled, &(LeaseId){9}, 1);

    g_autoptr(json_t) json = sync_answer_to_json(sent);
    g_autoptr(SyncAnswer) got = sync_answer_from_json(json, NULL);
    const WireBuildInput *got_input = ((WireBuild *)got->builds->pdata[0])->inputs->pdata[0];
    g_assert_cmpstr(got_input->path, ==, "/src");
    g_assert_cmpstr(got_input->hash.hex, ==, input->hash.hex);
    g_assert_cmpuint(g_array_index(got->cancelled, LeaseId, 0), ==, 9);

    /* Any JSON from some other server must not acknowledge results. */
    g_autoptr(json_t) empty = json_object();
    g_assert_null(sync_answer_from_json(empty, NULL));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/sync/request-round-trip", test_request_round_trip);
    g_test_add_func("/sync/refusals", test_refusals);
    g_test_add_func("/sync/bad-report-spares-the-others", test_bad_report_spares_the_others);
    g_test_add_func("/sync/answer-round-trip", test_answer_round_trip);
    return g_test_run();
}
