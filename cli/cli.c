#include "cli/cli.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>

#include "base/error.h"
#include "base/units.h"

enum {
    MOST_JOBS = 4096
};

static const Micros longest_time = 3650 * DAY;

struct Cli {
    const Command *command;
    GOptionContext *context;
    GStrv words;
    int dashes_at;
    gboolean json;
    gboolean no_chaos;
    gboolean cold;
    int jobs;
    GStrv aim;
    Cancel *cancel;
    GThread *watcher;
};

/* A signal handler can reach nothing but a global. */
static sem_t interrupted;

static void on_signal(G_GNUC_UNUSED int number)
{
    sem_post(&interrupted);
}

static void *await_signal(void *cancel)
{
    TEMP_FAILURE_RETRY(sem_wait(&interrupted));
    cancel_trigger(cancel);
    return NULL;
}

Cancel *cli_cancel(Cli *cli)
{
    if (cli->cancel)
        return cli->cancel;
    cli->cancel = cancel_new(NULL);
    sem_init(&interrupted, 0, 0);
    cli->watcher = g_thread_new("signals", await_signal, cli->cancel);

    /* SIGTERM stays handled, since supervisors send it to a process and then to its group. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    action.sa_flags |= (int)SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
    return cli->cancel;
}

ExitStatus cli_run(const Command *command, char **words, GError **error)
{
    g_autofree char *name = g_strconcat("farm ", command->name, NULL);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
    g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);
    g_autofree char *indented = g_strjoinv("\n  ", lines);
    g_autofree char *examples = g_strconcat("Examples:\n  ", indented, NULL);
    Cli cli = {command, g_option_context_new(command->arguments), g_strdupv(words),
               .jobs = G_MININT};

    g_set_prgname(name);
    g_option_context_set_summary(cli.context, summary);
    g_option_context_set_description(cli.context, g_strchomp(examples));
    ExitStatus status = command->run(&cli, error);

    if (cli.cancel) {
        sem_post(&interrupted);
        g_thread_join(cli.watcher);
        cancel_free(cli.cancel);
    }
    g_option_context_free(cli.context);
    g_strfreev(cli.words);
    g_strfreev(cli.aim);
    return status;
}

void cli_accept(Cli *cli, const GOptionEntry *options)
{
    g_option_context_add_main_entries(cli->context, options, NULL);
}

void cli_accept_run_options(Cli *cli)
{
    const GOptionEntry options[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &cli->jobs,
         "Runs at once (default: enough to keep every core busy)", "N"},
        {"no-chaos", 0, 0, G_OPTION_ARG_NONE, &cli->no_chaos, "Never stall threads", NULL},
        {"cold", 0, 0, G_OPTION_ARG_NONE, &cli->cold, "Use no code that earlier runs translated",
         NULL},
        {0},
    };
    cli_accept(cli, options);
}

void cli_accept_aim(Cli *cli)
{
    const GOptionEntry options[] = {
        {"aim", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli->aim,
         "Stall in this module, function or FILE:LINE", "NAME"},
        {0},
    };
    cli_accept(cli, options);
}

/* Parses the words before "--" and puts those after it back behind what is left. */
static bool parse_words(Cli *cli, GError **error)
{
    g_autoptr(GStrvBuilder) before = g_strv_builder_new();
    char **rest = cli->words;
    for (; *rest && !g_str_equal(*rest, "--"); rest++) {
        if (g_str_has_prefix(*rest, "-j") && g_ascii_isdigit((*rest)[2]))
            g_strv_builder_add_many(before, "-j", *rest + 2, NULL);
        else
            g_strv_builder_add(before, *rest);
    }
    g_auto(GStrv) parsed = g_strv_builder_end(before);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(cli->context, &parsed, &cause))
        return error_usage(error, "%s; see `farm help %s`", cause->message, cli->command->name);

    g_autoptr(GStrvBuilder) left = g_strv_builder_new();
    g_strv_builder_addv(left, (const char **)parsed + 1);
    cli->dashes_at = *rest ? (int)g_strv_length(parsed) - 1 : -1;
    if (*rest)
        g_strv_builder_addv(left, (const char **)rest + 1);
    g_strfreev(cli->words);
    cli->words = g_strv_builder_end(left);
    return true;
}

bool cli_parse(Cli *cli, const GOptionEntry *options, int least, int most, GError **error)
{
    const GOptionEntry common[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &cli->json, "Print the result as JSON", NULL},
        {0},
    };
    if (options)
        cli_accept(cli, options);
    cli_accept(cli, common);
    if (!parse_words(cli, error))
        return false;

    const char *name = cli->command->name;
    int count = (int)g_strv_length(cli->words);
    if (count < least)
        return error_usage(error, "%s needs %s; see `farm help %s`", name, cli->command->arguments,
                           name);
    if (count > most)
        return error_usage(error, "unexpected argument '%s'; see `farm help %s`", cli->words[most],
                           name);
    if (cli->jobs == G_MININT)
        cli->jobs = -1;
    else if (cli->jobs < 0 || cli->jobs > MOST_JOBS)
        return error_usage(error, "-j takes a number from 0 to %d", MOST_JOBS);
    return true;
}

char **cli_arguments(const Cli *cli)
{
    return cli->words;
}

int cli_dashes_at(const Cli *cli)
{
    return cli->dashes_at;
}

bool cli_wants_json(const Cli *cli)
{
    return cli->json;
}

FarmOptions cli_run_options(const Cli *cli)
{
    return (FarmOptions){
        .jobs = cli->jobs, .chaos = !cli->no_chaos, .aim = cli->aim, .cold = cli->cold};
}

bool cli_time(const char *option, const char *text, Micros *time, GError **error)
{
    if (!text || (units_parse_time(text, time, error) &&
                  ((*time > 0 && *time <= longest_time) ||
                   error_usage(error, "must be more than nothing, and at most 3650 days"))))
        return true;
    g_prefix_error(error, "%s: ", option);
    return false;
}
