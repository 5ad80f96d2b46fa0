#include <stdio.h>
#include <unistd.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "cli/print_cluster.h"
#include "controller/report/cluster_report.h"
#include "controller/store/clusters.h"

/* A file gets the log byte for byte. On a terminal, control characters are escaped. */
static bool write_piece(const void *piece, size_t size, G_GNUC_UNUSED void *data, GError **error)
{
    if (!isatty(STDOUT_FILENO))
        return fwrite(piece, 1, size, stdout) == size || error_errno(error, "cannot write the log");
    for (const char *at = piece, *end = at + size; at < end; at++) {
        g_autofree char *part = g_strndup(at, end - at);
        g_autofree char *safe = text_printable(part);
        fputs(safe, stdout);
        at += strlen(part);
    }
    return true;
}

static bool print_log(Store *store, const FailureReport *example, GError **error)
{
    const StoredArtifact *log = example ? failure_report_artifact(example, ARTIFACT_LOG) : NULL;
    if (!log)
        return error_fail(error, "no log of that failure is kept");
    return blobs_stream(store_blobs(store), &log->hash, write_piece, NULL, error);
}

static void print_as_json(const ClusterReport *report)
{
    g_autoptr(json_t) json = cluster_report_to_json(report);
    print_json(json);
}

static ExitStatus show(Cli *cli, GError **error)
{
    gboolean all = FALSE, log = FALSE;
    gint64 failure = 0;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Cut no stack or list short", NULL},
        {"failure", 0, 0, G_OPTION_ARG_INT64, &failure,
         "Take the stacks from this failure, not from the best example", "ID"},
        {"log", 0, 0, G_OPTION_ARG_NONE, &log, "Print only the failure's log", NULL},
        {0},
    };
    if (!cli_parse(cli, options, 1, 1, error))
        return EXIT_USAGE;
    ClusterId cluster = 0;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    if (!store || !store_cluster_find(store, cli_arguments(cli)[0], &cluster, error))
        return EXIT_TROUBLE;
    g_autoptr(ClusterReport) report = cluster_report_new(store, cluster, failure, error);
    if (!report)
        return EXIT_TROUBLE;

    if (log)
        print_log(store, report->example, error);
    else if (cli_wants_json(cli))
        print_as_json(report);
    else
        print_cluster(report, all);
    return EXIT_DONE;
}

COMMAND(show, .name = "show", .group = GROUP_LOOK, .arguments = "CLUSTER",
        .summary = "Print all that is known of a cluster",
        .examples = "farm show 3\nfarm show 3 --failure 118 --all\nfarm show 3 --log | less",
        .run = show);
