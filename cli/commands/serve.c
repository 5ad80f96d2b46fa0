#include <stdio.h>

#include "base/log.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "web/server.h"

static ExitStatus serve(Cli *cli, GError **error)
{
    g_autofree char *listen = NULL;
    g_autofree char *certificate = NULL;
    g_autofree char *key = NULL;
    const GOptionEntry options[] = {
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &listen,
         "Where to listen (" SERVER_DEFAULT_ADDRESS ")", "ADDR"},
        {"tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &certificate, "A certificate, in PEM", "FILE"},
        {"tls-key", 0, 0, G_OPTION_ARG_FILENAME, &key, "Its key", "FILE"},
        {0},
    };
    if (!cli_parse(cli, options, 0, 0, error))
        return EXIT_USAGE;

    /* Only the project's name is needed, so a broken farm.toml does not stop the dashboard. */
    g_autoptr(Project) project = cli_project(NULL);
    g_autofree char *state = cli_state();
    Cancel *cancel = cli_cancel(cli);
    g_autoptr(Server) server =
        server_start(&(ServerOptions){.state = state,
                                      .title = project ? project->name : NULL,
                                      .listen = listen ? listen : SERVER_DEFAULT_ADDRESS,
                                      .certificate = certificate,
                                      .key = key},
                     error);
    if (!server)
        return EXIT_TROUBLE;

    g_autofree char *link = server_sign_in_link(server);
    g_autoptr(json_t) links = json_pack("{ss ss}", "url", server_url(server), "sign_in", link);
    log_notice("the dashboard is at %s until Ctrl-C; this link signs you in:", server_url(server));
    if (cli_wants_json(cli))
        print_json(links);
    else
        print_line("%s", link);
    fflush(stdout);
    while (cancel_sleep(cancel, HOUR))
        continue;
    return EXIT_DONE;
}

COMMAND(serve, .name = "serve", .group = GROUP_LOOK, .arguments = "",
        .summary = "Show the dashboard in a browser",
        .examples = "farm serve\nfarm serve --listen 0.0.0.0:8420", .run = serve);
