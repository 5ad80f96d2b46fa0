#include <unistd.h>

#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/examiner.h"
#include "cli/print.h"
#include "triage/signature/clusterer.h"
#include "triage/signature/from_evidence.h"

enum {
    PATHS_SHOWN = 5
};

typedef struct {
    const Examiner *examiner;
    gboolean all;
    json_t *files;
    GPtrArray *signatures; /* One for each file; NULL where it shows no failure. */
    GError *problem;       /* The first. */
    int problems;
} Triage;

static void add_file(Triage *triage, const char *name, const Evidence *evidence,
                     const GError *problem)
{
    Signature *signature = evidence ? signature_new(evidence) : NULL;
    json_t *file = json_pack("{so sn sn}", "path", json_text(name), "cluster", "title");
    g_ptr_array_add(triage->signatures, signature);
    json_array_append_new(triage->files, file);
    if (problem) {
        json_object_set_new(file, "error", json_text(problem->message));
        if (!triage->problems++)
            triage->problem = g_error_copy(problem);
    }
    if (signature && triage->all)
        json_object_set_new(file, "evidence", evidence_to_json(evidence));
    if (signature && evidence->findings->len)
        json_object_set_new(file, "line",
                            json_integer(((Finding *)evidence->findings->pdata[0])->log_line));
    if (evidence && evidence->core_cut_off) {
        json_object_set_new(file, "cut_off", json_true());
        log_notice("%s is cut off, so its stacks may be short or missing", name);
    }
}

static bool visit(const char *name, Input *input, const GError *problem, void *data, GError **error)
{
    Triage *triage = data;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Evidence) evidence = input ? examine_input(triage->examiner, input, &failure) : NULL;
    if (error_is(failure, ERROR_CANCELLED))
        return error_cancelled(error);
    add_file(triage, name, evidence, problem ?: failure);
    return true;
}

typedef struct {
    ClusterId id;
    const Signature *fullest;
    json_t *files;
} Group;

static void group_free(Group *group)
{
    json_decref(group->files);
    g_free(group);
}

static int compare_groups(const void *a, const void *b)
{
    const Group *first = *(Group *const *)a, *second = *(Group *const *)b;
    return (int)json_array_size(second->files) - (int)json_array_size(first->files)
               ?: (int)(first->id - second->id);
}

/* Gives each file its cluster and title, and returns the clusters, the largest first. */
static GPtrArray *group_files(const Triage *triage)
{
    GPtrArray *groups = list_new(group_free);
    g_autofree ClusterId *clusters = clusterer_group(triage->signatures);
    for (guint i = 0; i < triage->signatures->len; i++) {
        const Signature *signature = triage->signatures->pdata[i];
        if (clusters[i] > groups->len)
            g_ptr_array_add(
                groups, g_memdup2(&(Group){clusters[i], signature, json_array()}, sizeof(Group)));
        if (!signature)
            continue;
        Group *group = groups->pdata[clusters[i] - 1];
        json_array_append(group->files, json_array_get(triage->files, i));
        if (clusterer_order(signature, group->fullest) < 0)
            group->fullest = signature;
    }
    each_in (const Group, group, groups) {
        g_autoptr(json_t) id = json_u64(group->id);
        g_autoptr(json_t) title = json_text(signature_title(group->fullest));
        size_t i;
        json_t *file;
        json_array_foreach (group->files, i, file) {
            json_object_set(file, "cluster", id);
            json_object_set(file, "title", title);
        }
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

static void print_group(const Group *group, bool all)
{
    size_t count = json_array_size(group->files), shown = all ? count : MIN(count, PATHS_SHOWN);
    print_heading("%s", signature_title(group->fullest));
    for (size_t i = 0; i < shown; i++) {
        const json_t *file = json_array_get(group->files, i);
        if (json_get_int(file, "line"))
            print_line("    %s:%" G_GINT64_FORMAT, json_get_text(file, "path"),
                       json_get_int(file, "line"));
        else
            print_line("    %s", json_get_text(file, "path"));
    }
    if (shown < count)
        print_line("    and %zu more (--all lists them)", count - shown);
    print_blank();
}

static void print_groups(const Triage *triage, const GPtrArray *groups)
{
    size_t failed = 0, count = json_array_size(triage->files), i;
    each_in (const Group, group, groups) {
        print_group(group, triage->all);
        failed += json_array_size(group->files);
    }
    json_t *file;
    json_array_foreach (triage->files, i, file) {
        if (json_object_get(file, "error") && count > 1)
            print_line("Not read: %s: %s", json_get_text(file, "path"),
                       json_get_text(file, "error"));
        else if (triage->all && !json_get_text(file, "cluster"))
            print_line("No failure: %s", json_get_text(file, "path"));
    }
    if ((size_t)triage->problems < count || !count)
        print_line("%zu file%s: %zu failure%s in %u cluster%s, %zu with no failure.", count,
                   text_plural((gint64)count), failed, text_plural((gint64)failed), groups->len,
                   text_plural(groups->len), count - failed - triage->problems);
}

static ExitStatus conclude(Cli *cli, Triage *triage, GError **error)
{
    g_autoptr(GPtrArray) groups = group_files(triage);
    if (cli_wants_json(cli))
        print_json(triage->files);
    else
        print_groups(triage, groups);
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

    g_autoptr(json_t) files = triage.files = json_array();
    g_autoptr(GPtrArray) signatures = triage.signatures = list_new(signature_free);
    const char *const *paths = (const char *const *)cli_arguments(cli);
    if (inputs_walk(*paths ? paths : (const char *[]){"-", NULL}, visit, &triage,
                    reader.examiner.cancel, error))
        return conclude(cli, &triage, error);
    g_clear_error(&triage.problem);
    return EXIT_TROUBLE;
}

COMMAND(triage, .name = "triage", .group = GROUP_LOOK, .arguments = "PATH...",
        .summary = "Cluster logs and cores, or folders and archives of them, storing nothing",
        .examples = "farm triage nightly-logs/ artifacts.zip\n"
                    "farm triage --exe build/vm qemu_vm_20270102-054500_4242.core\n"
                    "make check 2>&1 | farm triage -",
        .run = run_triage);
