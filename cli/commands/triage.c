#include <unistd.h>

#include "base/list.h"
#include "base/log.h"
#include "base/struct_type.h"
#include "base/text.h"
#include "cli/examiner.h"
#include "cli/print.h"
#include "triage/signature/clusterer.h"
#include "triage/signature/from_evidence.h"
#include "triage/signature/title.h"

enum {
    PATHS_SHOWN = 5
};

typedef struct {
    char *case_name; /* NULL if it is the whole file's. */
    ClusterId cluster;
    char *title;      /* The cluster's. */
    const char *path; /* Its file's. */
    int64_t line;     /* Where it starts, if it is a report in a log. */
} TriagedFailure;
DECLARE_STRUCT_TYPE(TriagedFailure, triaged_failure)
STRUCT_TYPE(TriagedFailure, triaged_failure, FIELD(TriagedFailure, case_name, .key = "case"),
            FIELD(TriagedFailure, cluster, .as_id = true), FIELD(TriagedFailure, title));

typedef struct {
    char *path;
    ClusterId cluster; /* Of its first failure; 0 if it shows none. */
    char *title;
    char *error; /* Why it could not be read. */
    int64_t line;
    bool cut_off;
    GPtrArray *failures; /* TriagedFailure; NULL if it shows none. */
} TriagedFile;
DECLARE_STRUCT_TYPE(TriagedFile, triaged_file)
STRUCT_TYPE(TriagedFile, triaged_file, FIELD(TriagedFile, path),
            FIELD(TriagedFile, cluster, .as_id = true, .null_if_zero = true),
            FIELD(TriagedFile, title), FIELD(TriagedFile, error, .omit_if_zero = true),
            FIELD(TriagedFile, line, .omit_if_zero = true),
            FIELD(TriagedFile, cut_off, .omit_if_zero = true),
            LIST_FIELD(TriagedFile, failures, triaged_failure_type, .omit_if_zero = true));

typedef struct {
    const Examiner *examiner;
    gboolean all;
    GPtrArray *files;      /* TriagedFile */
    GPtrArray *evidence;   /* Of each file's first failure, if it has one and `all` is set. */
    GPtrArray *failures;   /* Those of all the files, borrowed. */
    GPtrArray *signatures; /* One for each failure. */
    GError *problem;       /* The first. */
    int problems;
} Triage;

static void add_failure(Triage *triage, TriagedFile *file, const Evidence *evidence)
{
    if (!file->failures)
        file->failures = struct_list_new(&triaged_failure_type);
    TriagedFailure *failure = struct_list_add(&triaged_failure_type, file->failures);
    failure->case_name = g_strdup(evidence->test);
    failure->path = file->path;
    if (!evidence->test && evidence->findings->len)
        file->line = failure->line = ((Finding *)evidence->findings->pdata[0])->log_line;
    g_ptr_array_add(triage->failures, failure);
    g_ptr_array_add(triage->signatures, signature_new(evidence));
}

/* Returns the evidence of the first failure, or NULL. */
static Evidence *add_failures(Triage *triage, TriagedFile *file, Examination *examination)
{
    /* A crash says more than the cases that failed before it, so it comes first. */
    GPtrArray *failures = examination->failed_cases;
    if (examination->whole)
        g_ptr_array_insert(failures, examination->whole->findings->len ? 0 : -1,
                           examination->whole);
    examination->whole = NULL;
    each_in (const Evidence, evidence, failures)
        add_failure(triage, file, evidence);
    file->cut_off = examination->core_cut_off;
    if (file->cut_off)
        log_notice("%s is cut off, so its stacks may be short or missing", file->path);
    return triage->all && failures->len ? g_ptr_array_steal_index(failures, 0) : NULL;
}

static bool visit(const char *name, Input *input, const GError *problem, void *data, GError **error)
{
    Triage *triage = data;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Examination) examination =
        input ? examine_input(triage->examiner, input, EXAMINE_ANY_FILE, &failure) : NULL;
    if (error_is(failure, ERROR_CANCELLED))
        return error_cancelled(error);
    TriagedFile *file = struct_list_add(&triaged_file_type, triage->files);
    file->path = g_strdup(name);
    problem = problem ?: failure;
    if (problem) {
        file->error = g_strdup(problem->message);
        if (!triage->problems++)
            triage->problem = g_error_copy(problem);
    }
    g_ptr_array_add(triage->evidence, examination ? add_failures(triage, file, examination) : NULL);
    return true;
}

typedef struct {
    ClusterId id;
    const Signature *most_detailed; /* It gives the title. */
    GPtrArray *failures;            /* Borrowed TriagedFailures. */
} FileCluster;

static void file_cluster_free(FileCluster *cluster)
{
    g_ptr_array_unref(cluster->failures);
    g_free(cluster);
}

static int compare_clusters(const void *a, const void *b)
{
    const FileCluster *first = *(FileCluster *const *)a, *second = *(FileCluster *const *)b;
    return (int)second->failures->len - (int)first->failures->len ?: (int)(first->id - second->id);
}

static bool is_title_taken(const char *title, void *titles)
{
    return g_hash_table_contains(titles, title);
}

static void give_titles(const GPtrArray *clusters)
{
    g_autoptr(GHashTable) titles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    each_in (const FileCluster, cluster, clusters) {
        const Signature *signature = cluster->most_detailed;
        char *title =
            title_make_unique(signature_title(signature), signature, is_title_taken, titles);
        g_hash_table_add(titles, title);
        each_in (TriagedFailure, failure, cluster->failures) {
            failure->cluster = cluster->id;
            failure->title = g_strdup(title);
        }
    }
}

/* Gives each file its cluster and title, and returns the FileClusters, the largest first. */
static GPtrArray *cluster_files(const Triage *triage)
{
    GPtrArray *clusters = list_new(file_cluster_free);
    g_autofree ClusterId *ids = clusterer_group(triage->signatures);
    for (guint i = 0; i < triage->signatures->len; i++) {
        const Signature *signature = triage->signatures->pdata[i];
        if (ids[i] > clusters->len)
            g_ptr_array_add(clusters,
                            g_memdup2(&(FileCluster){ids[i], signature, g_ptr_array_new()},
                                      sizeof(FileCluster)));
        FileCluster *cluster = clusters->pdata[ids[i] - 1];
        g_ptr_array_add(cluster->failures, triage->failures->pdata[i]);
        if (clusterer_order(signature, cluster->most_detailed) < 0)
            cluster->most_detailed = signature;
    }
    give_titles(clusters);
    each_in (TriagedFile, file, triage->files) {
        const TriagedFailure *first = file->failures ? file->failures->pdata[0] : NULL;
        file->cluster = first ? first->cluster : 0;
        file->title = first ? g_strdup(first->title) : NULL;
    }
    g_ptr_array_sort(clusters, compare_clusters);
    return clusters;
}

static void print_file_cluster(const FileCluster *cluster, bool all)
{
    guint count = cluster->failures->len, shown = all ? count : MIN(count, PATHS_SHOWN);
    print_heading("%s", ((TriagedFailure *)cluster->failures->pdata[0])->title);
    for (guint i = 0; i < shown; i++) {
        const TriagedFailure *failure = cluster->failures->pdata[i];
        if (failure->line)
            print_line("    %s:%" G_GINT64_FORMAT, failure->path, failure->line);
        else if (failure->case_name)
            print_line("    %s: %s", failure->path, failure->case_name);
        else
            print_line("    %s", failure->path);
    }
    if (shown < count)
        print_line("    and %u more (--all lists them)", count - shown);
    print_blank();
}

static void print_as_text(const Triage *triage, const GPtrArray *clusters)
{
    size_t failed = triage->failures->len, count = triage->files->len, clean = 0;
    each_in (const FileCluster, cluster, clusters)
        print_file_cluster(cluster, triage->all);
    each_in (const TriagedFile, file, triage->files) {
        clean += !file->error && !file->cluster;
        if (file->error && count > 1)
            print_line("Not read: %s: %s", file->path, file->error);
        else if (triage->all && !file->cluster)
            print_line("No failure: %s", file->path);
    }
    if ((size_t)triage->problems < count || !count)
        print_line("%zu file%s: %zu failure%s in %u cluster%s, %zu with no failure.", count,
                   text_plural((gint64)count), failed, text_plural((gint64)failed), clusters->len,
                   text_plural(clusters->len), clean);
}

static void print_as_json(const Triage *triage)
{
    g_autoptr(json_t) files = struct_list_to_json(&triaged_file_type, triage->files);
    for (guint i = 0; i < triage->evidence->len; i++)
        if (triage->evidence->pdata[i])
            json_object_set_new(json_array_get(files, i), "evidence",
                                evidence_to_json(triage->evidence->pdata[i]));
    print_json(files);
}

static ExitStatus conclude(Cli *cli, Triage *triage, GError **error)
{
    g_autoptr(GPtrArray) clusters = cluster_files(triage);
    if (cli_wants_json(cli))
        print_as_json(triage);
    else
        print_as_text(triage, clusters);
    if (triage->problems > 1)
        g_prefix_error(&triage->problem,
                       "%d files could not be read; the first: ", triage->problems);
    if (triage->problem)
        g_propagate_error(error, g_steal_pointer(&triage->problem));
    return EXIT_DONE;
}

static ExitStatus run_triage(Cli *cli, GError **error)
{
    g_auto(CliExaminer) reader = {0};
    Triage triage = {.examiner = &reader.examiner};
    const GOptionEntry options[] = {
        EXAMINER_OPTIONS(reader),
        {"all", 0, 0, G_OPTION_ARG_NONE, &triage.all,
         "List every file; with --json, give each one's evidence too", NULL},
        {0},
    };
    if (!cli_parse(cli, options, isatty(STDIN_FILENO), CLI_ANY, error) ||
        !cli_examiner_start(&reader, cli, error))
        return EXIT_USAGE;

    g_autoptr(GPtrArray) files = triage.files = struct_list_new(&triaged_file_type);
    g_autoptr(GPtrArray) evidence = triage.evidence = list_new(evidence_free);
    g_autoptr(GPtrArray) failures = triage.failures = g_ptr_array_new();
    g_autoptr(GPtrArray) signatures = triage.signatures = list_new(signature_free);
    const char *const *paths = (const char *const *)cli_arguments(cli);
    if (inputs_walk(*paths ? paths : (const char *[]){"-", NULL}, visit, &triage,
                    reader.examiner.cancel, error))
        return conclude(cli, &triage, error);
    g_clear_error(&triage.problem);
    return EXIT_TROUBLE;
}

COMMAND(
    triage, .name = "triage", .group = GROUP_LOOK, .arguments = "PATH...",
    .summary = "Cluster logs, cores and results files, in folders or archives too, storing nothing",
    .examples = "farm triage nightly-logs/ artifacts.zip\n"
                "farm triage --exe build/vm qemu_vm_20270102-054500_4242.core\n"
                "make check 2>&1 | farm triage -",
    .run = run_triage);
