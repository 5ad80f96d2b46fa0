#include "controller/import/import.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "controller/report/rates/review.h"
#include "controller/store/clusters.h"
#include "controller/store/imports.h"
#include "controller/store/names.h"
#include "workers/report_mask.h"

STRUCT_TYPE(ImportedCluster, imported_cluster, FIELD(ImportedCluster, id, .as_id = true),
            FIELD(ImportedCluster, title), FIELD(ImportedCluster, count));

STRUCT_TYPE(ImportProblem, import_problem, FIELD(ImportProblem, path), FIELD(ImportProblem, error));

STRUCT_TYPE(ImportResult, import_result, FIELD(ImportResult, runs), FIELD(ImportResult, passed),
            FIELD(ImportResult, failed), FIELD(ImportResult, skipped),
            FIELD(ImportResult, undecided), FIELD(ImportResult, repeats),
            LIST_FIELD(ImportResult, clusters, imported_cluster_type),
            LIST_FIELD(ImportResult, problems, import_problem_type));

/* A batch holds its logs open, and its cases in memory. */
enum {
    BATCH_RUNS = 256,
    BATCH_BYTES = 64 * MIB,
};

typedef struct {
    Store *store;
    const Examiner *examiner;
    const ImportSpec *spec;
    CommitId commit;
    WorkerId worker;
    GHashTable *names;  /* The files seen in this call. */
    GHashTable *copies; /* From a key to how many of those had it. */
    RunSpec *run;       /* The same for all. */
    GPtrArray *batch;   /* ImportedRun. */
    int64_t batch_bytes;
    GArray *clusters;
    ImportResult *summary;
} Import;

/* Empties EXAMINATION. */
static RunReport *report_of(Examination *examination, const char *test)
{
    RunReport *report = run_report_new();
    report->result.outcome = examination->outcome;
    report->result.reason = g_steal_pointer(&examination->reason);
    report->result.cases = g_steal_pointer(&examination->cases);
    g_ptr_array_set_free_func(examination->failed_cases, NULL);
    each_in (Evidence, evidence, examination->failed_cases) {
        /* In a pile of logs from unknown tests, a log's one report is grouped as `farm triage`
         * groups it. */
        bool is_lone_report = !test && examination->failed_cases->len == 1 &&
                              evidence->findings->len && !report->result.cases;
        if (evidence->suite && (test || is_lone_report)) {
            g_free(evidence->suite);
            evidence->suite = g_strdup(test);
        }
        run_report_add_failure(report, evidence->test, evidence);
    }
    if (examination->whole)
        run_report_add_failure(report, NULL, g_steal_pointer(&examination->whole));
    return report;
}

static RunReport *read_report(const Import *import, const char *name, Input *input, GError **error)
{
    const char *path = input_file(input, error);
    g_autoptr(Examination) examination =
        path ? examine_input(import->examiner, input, import->spec->claim, error) : NULL;
    if (!examination)
        return NULL;
    g_autoptr(RunReport) report = report_of(examination, import->spec->test);
    if (input_kind(input) == INPUT_CORE || !report->failures->len)
        return g_steal_pointer(&report);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_format_errno(error, "cannot open %s", name);
        return NULL;
    }
    g_autofree char *base = g_path_get_basename(name);
    run_report_add_artifact(report, ARTIFACT_LOG, base, fd);
    return g_steal_pointer(&report);
}

/* "gc-stress.log.gz" is of the test gc-stress. */
static char *test_of_file(const char *name)
{
    static const char *const endings[] = {".gz",  ".xz",  ".zst", ".bz2", ".log", ".txt",
                                          ".out", ".xml", ".tap", ".trx", ".core"};
    char *test = g_str_equal(name, "-") ? g_strdup("imported") : g_path_get_basename(name);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        char *dot = strrchr(test, '.');
        if (dot && dot > test && !g_ascii_strcasecmp(dot, endings[i]))
            *dot = '\0';
    }
    g_autofree char *raw = test;
    return g_utf8_make_valid(raw, -1);
}

/* A file counts once, even if it is imported again under another name. But passing runs often print
 * identical logs, so passes are told apart by name, and so are identical files within one call. A
 * skipped log may be imported again with --passed or --failed. */
static bool make_key(const Import *import, const char *name, Input *input, const RunRecord *record,
                     Hash *key, GError **error)
{
    const ImportSpec *spec = import->spec;
    Hash content;
    if (!hash_file(input_file(input, error), &content, error))
        return false;
    bool is_plain = record->report->failures->len == 0 && !record->report->result.cases;
    g_autofree char *file = is_plain ? test_of_file(name) : g_strdup("");
    const char *tested = outcome_tested(record->report->result.outcome) ? NULL : "untested";
    g_autofree char *time = g_strdup_printf("%" G_GINT64_FORMAT, spec->time / SECOND);
    *key = hash_strings((const char *[]){
        content.hex, file, arch_name(record->arch), spec->config, spec->flavour, spec->test ?: "",
        spec->worker, spec->commit ? spec->commit->sha : "", time, tested, NULL});
    guint copy = GPOINTER_TO_UINT(g_hash_table_lookup(import->copies, key->hex));
    g_hash_table_insert(import->copies, g_strdup(key->hex), GUINT_TO_POINTER(copy + 1));
    g_autofree char *ordinal = g_strdup_printf("%u", copy);
    *key = hash_strings((const char *[]){key->hex, ordinal, NULL});
    return true;
}

static void imported_run_free(ImportedRun *run)
{
    g_free((char *)run->record.test);
    run_report_free((RunReport *)run->record.report);
    g_free(run);
}

static bool store_batch(Import *import, GError **error)
{
    if (!store_import(import->store, import->batch, import->clusters, error))
        return false;
    each_in (const ImportedRun, run, import->batch) {
        const RunResult *result = &run->record.report->result;
        ImportResult *summary = import->summary;
        summary->repeats += !run->is_new;
        if (!run->is_new)
            continue;
        summary->runs++;
        summary->passed += result->outcome == OUTCOME_PASS;
        summary->failed += outcome_is_failure(result->outcome);
        summary->skipped += !outcome_tested(result->outcome);
        summary->undecided += !g_strcmp0(result->reason, EXAMINE_UNDECIDED);
    }
    g_ptr_array_set_size(import->batch, 0);
    import->batch_bytes = 0;
    return true;
}

static bool add_run(Import *import, const char *name, Input *input, Arch arch,
                    const RunReport *report, GError **error)
{
    const ImportSpec *spec = import->spec;
    ImportedRun *run = g_new(ImportedRun, 1);
    *run = (ImportedRun){.config = spec->config,
                         .flavour = spec->flavour,
                         .record = {.arch = arch,
                                    .commit = import->commit,
                                    .worker = import->worker,
                                    .finished = spec->time ?: input_time(input),
                                    .test = spec->test ? g_strdup(spec->test) : test_of_file(name),
                                    .spec = import->run,
                                    .report = run_report_ref(report)}};
    g_ptr_array_add(import->batch, run);
    if (!make_key(import, name, input, &run->record, &run->key, error))
        return false;
    struct stat status;
    import->batch_bytes += stat(input_file(input, NULL), &status) == 0 ? status.st_size : 0;
    return (import->batch->len < BATCH_RUNS && import->batch_bytes < BATCH_BYTES) ||
           store_batch(import, error);
}

static bool visit(const char *name, Input *input, const GError *problem, void *data, GError **error)
{
    Import *import = data;
    if (input && (input_kind(input) == INPUT_PROGRAM ||
                  !g_hash_table_add(import->names, g_canonicalize_filename(name, NULL))))
        return true;
    Arch arch = input && input_kind(input) == INPUT_CORE ? input_arch(input) : import->spec->arch;
    if (input && input_kind(input) == INPUT_TEXT && arch == ARCH_COUNT)
        return error_usage(error, "%s does not say what it ran on; give --arch", name);

    log_progress("Importing %s", name);
    g_autoptr(GError) failure = NULL;
    g_autoptr(RunReport) report = input ? read_report(import, name, input, &failure) : NULL;
    if (report)
        run_report_mask(report);
    if (report)
        return add_run(import, name, input, arch, report, error);
    if (error_is(failure, ERROR_CANCELLED))
        return error_cancelled(error);
    problem = problem ?: failure;
    ImportProblem *item = struct_list_add(&import_problem_type, import->summary->problems);
    *item = (ImportProblem){g_strdup(name), g_strdup(problem ? problem->message : NULL)};
    return true;
}

static bool list_clusters(const Import *import, GError **error)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < import->clusters->len; i++) {
        ClusterId id = g_array_index(import->clusters, ClusterId, i);
        ImportedCluster *item = g_hash_table_lookup(by_id, GSIZE_TO_POINTER(id));
        if (!item) {
            g_auto(ClusterSummary) stored = {0};
            if (!store_cluster(import->store, id, &stored, error))
                return false;
            item = struct_list_add(&imported_cluster_type, import->summary->clusters);
            *item = (ImportedCluster){id, g_steal_pointer(&stored.title), 0};
            g_hash_table_insert(by_id, GSIZE_TO_POINTER(id), item);
        }
        item->count++;
    }
    return true;
}

ImportResult *import_paths(Store *store, const Examiner *examiner, const ImportSpec *spec,
                           const char *const *paths, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) clusters = g_array_new(false, false, sizeof(ClusterId));
    g_autoptr(RunSpec) run = run_spec_new(NULL, PURPOSE_SEARCH, 0, 0);
    g_autoptr(GPtrArray) batch = list_new(imported_run_free);
    g_autoptr(ImportResult) summary = g_new0(ImportResult, 1);
    summary->clusters = struct_list_new(&imported_cluster_type);
    summary->problems = struct_list_new(&import_problem_type);
    Import import = {.store = store,
                     .examiner = examiner,
                     .spec = spec,
                     .commit = COMMIT_NONE,
                     .names = names,
                     .copies = copies,
                     .run = run,
                     .batch = batch,
                     .clusters = clusters,
                     .summary = summary};
    bool ok =
        (!spec->commit || (import.commit = store_commit(store, spec->commit, false, error))) &&
        (import.worker = store_worker(store, spec->worker, error)) &&
        inputs_walk(paths, visit, &import, examiner->cancel, error) &&
        store_batch(&import, error) && list_clusters(&import, error) && rates_review(store, error);
    return ok ? g_steal_pointer(&summary) : NULL;
}
