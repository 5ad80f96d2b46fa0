#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/investigate/debug/bundle.h"

/* Sets FOLDER to the bundle's path. */
static Bundle *make_bundle(const char *id, FailureId chosen, char **folder, GError **error)
{
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(StoredFailure) failure = store ? bundle_choose(store, id, chosen, error) : NULL;
    if (!failure)
        return NULL;
    g_autofree char *name = g_strdup_printf("failure-%" G_GINT64_FORMAT, failure->id);
    *folder = bundle_folder(store, name, error);
    g_autoptr(Bundle) bundle =
        *folder ? bundle_make(store, failure, BUNDLE_ALL, *folder, NULL, error) : NULL;
    if (!bundle)
        return NULL;
    if (!bundle->exe) {
        error_fail(error, "%s %s has no kept core; `farm show %s` has what is known",
                   chosen ? "that failure of cluster" : "cluster", id, id);
        return NULL;
    }
    log_notice("Failure %" G_GINT64_FORMAT ": %s on %s under %s%s%.12s%s", failure->id,
               failure->test, arch_name(failure->arch), failure->config,
               failure->sha ? ", at " : "", failure->sha ?: "",
               failure->evidence->core_cut_off ? "; its core was cut off" : "");
    return g_steal_pointer(&bundle);
}

static void print_bundle(const Cli *cli, const Bundle *bundle, const char *folder,
                         const char *const *command)
{
    g_autofree char *core = g_build_filename(folder, BUNDLE_CORE, NULL);
    g_autofree char *root = g_build_filename(folder, BUNDLE_ROOT, NULL);
    g_autofree char *exe = g_build_filename(root, bundle->exe, NULL);
    g_autofree char *line = text_shell_join(command);
    g_autoptr(json_t) json =
        json_pack("{so so so so so}", "folder", json_text(folder), "core", json_text(core), "exe",
                  json_text(exe), "root", json_text(root), "command", json_texts(command));
    if (cli_wants_json(cli))
        print_json(json);
    else
        print_line("%s", line);
}

static ExitStatus debug(Cli *cli, GError **error)
{
    gboolean print = FALSE;
    gint64 chosen = 0;
    g_autofree char *gdb = NULL;
    const GOptionEntry options[] = {
        {"print", 0, 0, G_OPTION_ARG_NONE, &print,
         "Only lay out the files, and print the command that opens them", NULL},
        {"failure", 0, 0, G_OPTION_ARG_INT64, &chosen, "Open this failure of the cluster", "ID"},
        {"gdb", 0, 0, G_OPTION_ARG_FILENAME, &gdb, "Use this in place of gdb-multiarch", "PROGRAM"},
        {0},
    };
    if (!cli_parse(cli, options, 1, CLI_ANY, error))
        return EXIT_USAGE;
    const char *const *extra = (const char *const *)cli_arguments(cli) + 1;
    if (cli_dashes_at(cli) != 1 && *extra) {
        error_usage(error, "debug takes one cluster; arguments for gdb go after --");
        return EXIT_USAGE;
    }
    g_autofree char *folder = NULL;
    g_autoptr(Bundle) bundle = make_bundle(cli_arguments(cli)[0], chosen, &folder, error);
    if (!bundle)
        return EXIT_TROUBLE;

    g_auto(GStrv) command = bundle_command(bundle, folder, gdb, extra);
    if (print || cli_wants_json(cli)) {
        print_bundle(cli, bundle, folder, (const char *const *)command);
        return EXIT_DONE;
    }
    execvp(command[0], command);
    error_fail(error, "cannot start %s: %s; install gdb-multiarch, or name another with --gdb",
               command[0], g_strerror(errno));
    return EXIT_TROUBLE;
}

COMMAND(debug, .name = "debug", .group = GROUP_INVESTIGATE,
        .arguments = "CLUSTER [-- GDB-ARGUMENTS...]",
        .summary = "Open a kept core in gdb, with the binaries that it is of",
        .examples = "farm debug 3\n"
                    "farm debug 3 -- -batch -ex 'thread apply all bt'\n"
                    "farm debug 3 --print",
        .run = debug);
