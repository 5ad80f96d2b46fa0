#include "workers/remote/worker.h"
#include "base/error.h"
#include "base/host.h"
#include "base/mask.h"
#include "base/paths.h"
#include "base/units.h"
#include "cli/cli.h"
#include "images/emulator.h"
#include "workers/remote/wire.h"
#include "workers/sandbox/host_features.h"

#define DEFAULT_CACHE_SIZE "20G"

typedef struct {
    char *url;
    char *token_file;
    char *certificate;
    char *name;
    char *give_up_after;
    char *cache_size;
    GStrv pass_env;
    GStrv archs;
    GStrv engines;
    int slots;
    gboolean builds;
} WorkerOptions;

static void options_clear(WorkerOptions *options)
{
    g_free(options->url);
    g_free(options->token_file);
    g_free(options->certificate);
    g_free(options->name);
    g_free(options->give_up_after);
    g_free(options->cache_size);
    g_strfreev(options->pass_env);
    g_strfreev(options->archs);
    g_strfreev(options->engines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WorkerOptions, options_clear)

static bool parse(Cli *cli, WorkerOptions *options, GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionArg list = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        {"controller", 0, 0, text, &options->url, "Where `farm run --listen` is", "URL"},
        {"token-file", 0, 0, text, &options->token_file, "A copy of its .farm/token", "FILE"},
        {"ca-file", 0, 0, text, &options->certificate,
         "Trust this certificate (default: tls.crt beside the token)", "FILE"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &options->slots,
         "Runs at once (default: one for each core)", "N"},
        {"name", 0, 0, text, &options->name, "Its name in the rates (default: the host's)", "NAME"},
        {"arch", 0, 0, list, &options->archs, "Offer only these architectures", "A,..."},
        {"engine", 0, 0, list, &options->engines, "Offer these engines (default: qemu-user,native)",
         "E,..."},
        {"builds", 0, 0, G_OPTION_ARG_NONE, &options->builds,
         "Take builds too. They are not sandboxed", NULL},
        {"pass-env", 0, 0, list, &options->pass_env,
         "Give builds these variables of this machine's", "NAME,..."},
        {"cache", 0, 0, text, &options->cache_size,
         "Keep this much of what it fetches (default: " DEFAULT_CACHE_SIZE ")", "SIZE"},
        {"patience", 0, 0, text, &options->give_up_after,
         "End when the controller has been out of reach this long", "TIME"},
        {0},
    };
    options->slots = host_cores();
    if (!cli_parse(cli, entries, 0, 0, error))
        return false;
    if (!options->url || !options->token_file)
        return error_usage(error,
                           "worker needs --controller and --token-file; see `farm help worker`");
    if (options->slots < !options->builds || options->slots > WIRE_MOST_SLOTS)
        return error_usage(error, "-j takes a number from 1 to %d, or 0 with --builds",
                           WIRE_MOST_SLOTS);

    g_autofree char *folder = g_path_get_dirname(options->token_file);
    g_autofree char *beside = g_build_filename(folder, "tls.crt", NULL);
    if (!options->certificate && g_file_test(beside, G_FILE_TEST_EXISTS))
        options->certificate = g_steal_pointer(&beside);
    return true;
}

static GStrv items_of(GStrv lists, const char *otherwise)
{
    g_autofree char *joined = lists ? g_strjoinv(",", lists) : g_strdup(otherwise);
    return g_strsplit(joined, ",", -1);
}

static bool choose_offer(const WorkerOptions *options, WorkerSpec *spec, GError **error)
{
    g_auto(GStrv) archs = items_of(options->archs, "arm32,x86-32,x86-64,aarch64");
    g_auto(GStrv) engines = items_of(options->engines, "qemu-user,native");

    for (char **engine_name = engines; *engine_name; engine_name++) {
        for (char **arch_text = archs; *arch_text; arch_text++) {
            EngineKind engine;
            Arch arch;
            if (!engine_kind_parse(*engine_name, &engine, error) ||
                !arch_parse(*arch_text, &arch, error))
                return false;
            if (engine != ENGINE_NATIVE || host_runs_natively(arch))
                spec->archs[engine] |= 1U << arch;
        }
    }
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        if (spec->archs[engine])
            return true;
    return error_usage(error, "--arch and --engine leave nothing that this %s host can run",
                       arch_name(arch_host()));
}

static char *read_token(const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    char *token = wire_read_token(path, &cause);
    if (!token)
        error_usage(error, "--token-file: %s", cause->message);
    return token;
}

/* The emulator is readied first, so that no lease waits minutes for it. */
static bool ready_emulator(const WorkerSpec *spec, Cancel *cancel, GError **error)
{
    int arch = g_bit_nth_lsf(spec->archs[ENGINE_QEMU_USER], -1);
    if (arch < 0 || !spec->slots)
        return true;
    g_autoptr(Emulator) emulator = emulator_get((Arch)arch, NULL, cancel, error);
    return emulator != NULL;
}

static ExitStatus worker(Cli *cli, GError **error)
{
    g_auto(WorkerOptions) options = {0};
    WorkerSpec spec = {0};
    if (!parse(cli, &options, error) || !choose_offer(&options, &spec, error) ||
        !cli_time("--patience", options.give_up_after, &spec.give_up_after, error))
        return EXIT_USAGE;
    if (!units_parse_size(options.cache_size ?: DEFAULT_CACHE_SIZE, &spec.cache_size, error)) {
        g_prefix_error(error, "--cache: ");
        return EXIT_USAGE;
    }

    g_autofree char *token = read_token(options.token_file, error);
    g_auto(GStrv) pass_env = items_of(options.pass_env, "");
    spec.pass_env = pass_env;
    for (char **name = pass_env; name && *name; name++)
        mask_add_variable(*name);
    spec.controller = (ControllerAddress){options.url, token, options.certificate};
    spec.name = options.name ? options.name : g_get_host_name();
    spec.slots = options.slots;
    spec.builds = options.builds;
    g_autoptr(ControllerClient) client = token ? client_new(&spec.controller, error) : NULL;
    if (!client || !ready_emulator(&spec, cli_cancel(cli), error))
        return EXIT_TROUBLE;

    /* By host, since a cluster's nodes may share a home folder but not its locks. */
    g_autofree char *name = g_build_filename("workers", g_get_host_name(), NULL);
    g_autofree char *state = paths_cache(name);
    Activity *activity = activity_start(state, error);
    if (activity) {
        worker_run(&spec, activity_folder(activity), cli_cancel(cli), error);
        activity_end(activity);
    }
    return EXIT_DONE;
}

COMMAND(
    worker, .name = "worker", .group = GROUP_RUN, .arguments = "--controller URL --token-file FILE",
    .summary = "Lend this machine to a `farm run --listen`",
    .examples = "farm worker --controller https://build1:8420 --token-file token\n"
                "farm worker --controller https://build1:8420 --token-file token --engine native",
    .run = worker);
