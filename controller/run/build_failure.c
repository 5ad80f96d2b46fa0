#include "controller/run/build_failure.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/process.h"
#include "controller/store/builds.h"
#include "jobs/build/diagnosis.h"
#include "workers/report_mask.h"

static bool is_commits_failure(const Build *build)
{
    return build && !build->folder && !build->host_fault;
}

/* TEXT without its digits, since an error moves as lines are added above it. */
static char *without_digits(const char *text)
{
    GString *rest = g_string_new(NULL);
    for (; *text; text++)
        if (!g_ascii_isdigit(*text))
            g_string_append_c(rest, *text);
    return g_string_free(rest, FALSE);
}

/* What PROBLEM quotes from the log; all of it, if it quotes nothing. */
static char *error_of(const char *problem)
{
    const char *colon = strstr(problem, ": ");
    return without_digits(colon ? colon + strlen(": ") : problem);
}

/* The latest ancestor of SHA that is known to have failed to build (BROKEN), or to have built. NULL
 * if there is none. */
static char *find_ancestor(Farm *farm, Variant variant, const char *sha, bool broken)
{
    g_auto(GStrv) known = store_built_commits(farm->store, variant, broken, NULL);
    for (char **other = known; other && *other; other++)
        if (!g_str_equal(*other, sha) && repo_contains(builder_repo(farm->builder), sha, *other))
            return g_strdup(*other);
    return NULL;
}

/* Empty if it is gone. */
static char *read_log(const Build *build)
{
    return (build->log ? files_read(build->log, SIZE_MAX / 2, NULL, NULL) : NULL) ?: g_strdup("");
}

bool build_failure_in(Farm *farm, const char *sha, const Product *product)
{
    if (!is_commits_failure(product->build))
        return false;
    g_autofree char *log = read_log(product->build);
    if (!diagnosis_lacks_dependency(log))
        return true;
    g_autofree char *good = find_ancestor(farm, product->variant, sha, false);
    return good != NULL;
}

char *build_failure_last_good(Farm *farm, const StoredFailure *failure, const char *sha)
{
    Variant variant = {failure->arch, matrix_flavour(farm->project, failure->flavour)};
    return variant.flavour ? find_ancestor(farm, variant, sha, false) : NULL;
}

/* EARLIER_BREAK is the last commit whose failure to build has since been mended, or "". */
static RunReport *report_of(const Build *build, const char *earlier_break)
{
    g_autofree char *error = error_of(build->problem);
    Evidence *evidence = evidence_new();
    evidence->reason = g_strdup(build->problem);
    /* A signature leaves out file names and whatever is quoted, which is all that tells one
     * "undeclared" from the next. This keeps them in separate clusters. An error that comes back
     * after it was mended has a new culprit, so it gets a new cluster too. */
    evidence->test =
        g_strdup_printf("(build %.6s)", hash_strings(STRINGS(error, earlier_break)).hex);

    RunReport *report = run_report_new();
    report->result.outcome = OUTCOME_WRONG_EXIT;
    report->result.reason = g_strdup(build->problem);
    run_report_add_failure(report, NULL, evidence);
    Fd log = build->log ? open(build->log, O_RDONLY | O_CLOEXEC) : -1;
    if (log >= 0)
        run_report_add_artifact(report, ARTIFACT_LOG, "build.log", log);
    run_report_mask(report);
    return report;
}

bool build_failure_record(Farm *farm, const char *sha, Product *product, Summary *summary,
                          GMutex *lock, Cancel *cancel, GError **error)
{
    Cell cell = {&(Test){.name = (char *)BUILD_TEST}, product->variant.arch,
                 &(Config){.name = (char *)"normal"}, product->variant.flavour};
    g_autoptr(Target) target = target_untested(farm, &cell, product, NULL, error);
    if (!target)
        return false;

    g_autofree char *good = find_ancestor(farm, product->variant, sha, false);
    g_autofree char *earlier = good ? find_ancestor(farm, product->variant, good, true) : NULL;
    g_autoptr(RunReport) report = report_of(product->build, earlier ?: "");
    g_autoptr(RunSpec) spec = run_spec_new(NULL, PURPOSE_SEARCH, 0, 0);
    g_autoptr(GArray) clusters = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    RunRecord record = {.cell = target->cell,
                        .arch = cell.arch,
                        .commit = target->commit,
                        .worker = WORKER_LOCAL,
                        .finished = farm_now(farm),
                        .spec = spec,
                        .report = report};
    if (!store_record(farm->store, &record, clusters, cancel, error))
        return false;
    g_mutex_lock(lock);
    summary_add(summary, target, &(RunCompletion){report, clusters});
    g_mutex_unlock(lock);
    return true;
}

bool build_failure_recurs(const StoredFailure *failure, const Build *build)
{
    if (!is_commits_failure(build) || !failure->evidence->reason)
        return false;
    g_autofree char *wanted = error_of(failure->evidence->reason);
    g_autofree char *first = error_of(build->problem);
    if (g_str_equal(wanted, first))
        return true;

    /* It need not be the first error in the log, least of all in a parallel build. */
    g_autofree char *log = read_log(build);
    g_autofree char *all = without_digits(log);
    return strstr(all, wanted) != NULL;
}
