#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/mask.h"
#include "base/text.h"
#include "cli/bug_report.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/investigate/debug/bundle.h"
#include "controller/investigate/debug/portable_replay.h"
#include "controller/report/cluster_report.h"

typedef struct {
    Store *store;
    const StoredFailure *failure;
    BundleContent content;
    const char *archive;
    char *name; /* Of the one folder in the archive. */
    char *report;
    bool has_core;
    bool is_chosen;  /* The user named the failure. */
    char *no_replay; /* Why there is none; NULL if there is. */
} Export;

static bool write_text(const char *folder, const char *name, const char *text, int mode,
                       GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return files_write(path, text, strlen(text), error) &&
           (chmod(path, mode) == 0 || error_errno(error, "cannot write %s", path));
}

static bool write_script(const Bundle *bundle, const char *folder, GError **error)
{
    g_auto(GStrv) command = bundle_command(bundle, ".", NULL, NULL);
    g_autofree char *arguments = text_shell_join((const char *const *)command + 1);
    g_autofree char *script =
        g_strdup_printf("#!/bin/sh\n"
                        "# Opens the core in $GDB, with any more arguments given here.\n"
                        "cd \"$(dirname \"$0\")\" || exit\n"
                        "exec \"${GDB:-%s}\" %s \"$@\"\n",
                        command[0], arguments);
    return write_text(folder, "debug", script, 0755, error);
}

static void add_source_files(GPtrArray *paths, const GPtrArray *frames)
{
    each_in (const Frame, frame, frames)
        if (checkout_prefix_length(frame->file) > 0)
            g_ptr_array_add(paths, frame->file);
}

/* What gdb needs, beside the files that the run uses. They are not copies. */
static GPtrArray *files_for_gdb(const FailedExactRun *run, const Bundle *bundle,
                                const ClusterReport *report)
{
    GPtrArray *paths = g_ptr_array_new();

    g_ptr_array_extend(paths, bundle->debug_files, NULL, NULL);
    each_in (const Thread, thread, run->evidence->threads)
        add_source_files(paths, thread->frames);
    each_in (const LastWrite, write, report->last_writes)
        add_source_files(paths, write->frames);
    return paths;
}

static FailedExactRun *repeat_failure(const Export *export, const char *scratch, Cancel *cancel,
                                      GError **error)
{
    const StoredFailure *failure = export->failure;
    StoredFailure *own = export->is_chosen ? store_failure(export->store, failure->id, NULL) : NULL;
    g_autoptr(ReproSource) source =
        own ? repro_source_of_own_run(own)
            : repro_source_from_store(export->store, failure->cluster, error);
    FailedExactRun *run =
        source ? failed_run_repeat(export->store, source, NULL, scratch, cancel) : NULL;

    if (source && !run)
        error_format(error, ERROR_NOT_FOUND,
                     "no steered run is known to fail so; `farm replay %" PRId64
                     "` searches for one",
                     failure->cluster);
    return run;
}

/* The export is of use without it, so this only says why there is none. */
static char *add_replay(const Export *export, const Bundle *bundle, const ClusterReport *report,
                        const char *folder, Cancel *cancel)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(folder, PORTABLE_REPLAY, NULL);
    g_autofree char *name = g_strdup_printf("export-%d-runs", getpid());
    g_autofree char *scratch = bundle_folder(export->store, name, &error);
    g_autoptr(FailedExactRun) run =
        scratch ? repeat_failure(export, scratch, cancel, &error) : NULL;
    g_autoptr(GPtrArray) extra = run ? files_for_gdb(run, bundle, report) : NULL;

    if (run &&
        !portable_replay_write(run, report->last_writes, extra, path, scratch, cancel, &error))
        files_remove(path, NULL);
    if (scratch)
        files_remove(scratch, NULL);
    return error ? g_strdup(error->message) : NULL;
}

static bool stage_files(Export *export, const char *staging, Cancel *cancel, GError **error)
{
    const StoredFailure *failure = export->failure;
    g_autofree char *folder = g_build_filename(staging, export->name, NULL);
    g_autoptr(ClusterReport) report =
        cluster_report_new(export->store, failure->cluster, failure->id, error);
    g_autoptr(Bundle) bundle =
        report ? bundle_make(export->store, failure, export->content, folder, cancel, error) : NULL;
    if (!bundle)
        return false;

    export->no_replay = export->content == BUNDLE_ALL
                            ? add_replay(export, bundle, report, folder, cancel)
                            : g_strdup("it needs the binaries");
    if (cancel_is_set(cancel))
        return error_cancelled(error);
    g_autoptr(json_t) as_json = cluster_report_to_json(report);
    g_autofree char *json = json_dumps(as_json, JSON_INDENT(2));
    export->has_core = bundle->exe != NULL;
    export->report = bug_report(export->store, report, export->has_core, !export->no_replay);
    /* They quote the command and its environment, which may hold a URL with a password. */
    mask_text(json);
    mask_text(export->report);
    return write_text(folder, "cluster.json", json, 0644, error) &&
           write_text(folder, "report.md", export->report, 0644, error) &&
           (!export->has_core || write_script(bundle, folder, error));
}

/* Under another name first, so that an archive which exists is whole. */
static bool pack(const char *staging, const char *archive, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(archive);
    g_autofree char *name = g_path_get_basename(archive);
    g_autofree char *partial = g_strdup_printf("%s/.partial-%s", folder, name);
    bool packed = archive_pack(staging, NULL, partial, error) &&
                  (rename(partial, archive) == 0 || error_errno(error, "cannot write %s", archive));
    if (!packed)
        unlink(partial);
    return packed;
}

/* ARCHIVE with .md for its ending. NULL if that is not an archive's. */
static char *report_path(const char *archive, GError **error)
{
    static const char *const endings[] = {".tar.gz", ".tgz", ".tar.zst", ".tar.xz", ".tar", ".zip"};
    g_autofree char *lower = g_ascii_strdown(archive, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(lower, endings[i]))
            return g_strdup_printf("%.*s.md", (int)(strlen(archive) - strlen(endings[i])), archive);
    error_usage(error, "%s must end in .tar.gz, .tar.zst, .tar.xz, .tar or .zip", archive);
    return NULL;
}

static bool write_files(Cli *cli, Export *export, GError **error)
{
    g_autofree char *report = report_path(export->archive, error);
    g_autofree char *name = g_strdup_printf("export-%d", getpid());
    g_autofree char *staging = report ? bundle_folder(export->store, name, error) : NULL;
    if (!staging)
        return false;
    bool done = stage_files(export, staging, cli_cancel(cli), error) &&
                pack(staging, export->archive, error) &&
                files_write(report, export->report, strlen(export->report), error);
    files_remove(staging, NULL);
    if (!done)
        return false;

    g_autoptr(json_t) json =
        json_pack("{so so sb sb}", "archive", json_text(export->archive), "report",
                  json_text(report), "core", export->has_core, "replay", !export->no_replay);
    if (cli_wants_json(cli)) {
        print_json(json);
        return true;
    }
    print_field("Report", report);
    print_field("Archive", export->archive);
    print_field("Core", export->has_core ? "included: it holds all that the test had in memory; "
                                           "--no-core leaves it out"
                                         : "not included");
    g_autofree char *replay =
        export->no_replay
            ? g_strconcat("not included: ", export->no_replay, NULL)
            : g_strdup(
                  "included, with the files that the test opened; `farm replay ARCHIVE` runs it");
    print_field("Replay", replay);
    return true;
}

static ExitStatus export_cluster(Cli *cli, GError **error)
{
    g_autofree char *output = NULL;
    gboolean no_core = FALSE;
    gint64 chosen = 0;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "The archive (default cluster-ID.tar.gz); the report goes beside it", "FILE"},
        {"failure", 0, 0, G_OPTION_ARG_INT64, &chosen, "Take this failure of the cluster", "ID"},
        {"no-core", 0, 0, G_OPTION_ARG_NONE, &no_core,
         "Leave out the core, the binaries and the replay", NULL},
        {0},
    };
    if (!cli_parse(cli, options, 1, 1, error))
        return EXIT_USAGE;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(StoredFailure) failure =
        store ? bundle_choose(store, cli_arguments(cli)[0], chosen, error) : NULL;
    if (!failure)
        return EXIT_TROUBLE;

    g_autofree char *name = g_strdup_printf("cluster-%" G_GINT64_FORMAT, failure->cluster);
    g_autofree char *usual = g_strconcat(name, ".tar.gz", NULL);
    Export export = {.store = store,
                     .failure = failure,
                     .content = no_core ? BUNDLE_NO_CORE : BUNDLE_ALL,
                     .archive = output ? output : usual,
                     .name = name,
                     .is_chosen = chosen != 0};
    bool done = write_files(cli, &export, error);
    g_free(export.report);
    g_free(export.no_replay);
    return done ? EXIT_DONE : EXIT_TROUBLE;
}

COMMAND(export, .name = "export", .group = GROUP_INVESTIGATE, .arguments = "CLUSTER",
        .summary = "Write a bug report, and an archive that can be debugged without the farm",
        .examples = "farm export 3\nfarm export 3 -o race.zip --no-core", .run = export_cluster);
