#include "cli/replaying.h"

#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/print.h"
#include "controller/investigate/debug/replay_session.h"

static void print_address(const Cli *cli, const ReplayAddress *address)
{
    const char *const *command = (const char *const *)address->command;
    g_autofree char *line = text_shell_join(command);
    g_autoptr(json_t) json =
        json_pack("{si so so so}", "port", address->port, "exe", json_text(address->exe), "root",
                  json_text(address->root), "command", json_texts(command));

    log_notice("Listening on 127.0.0.1:%d until Ctrl-C. This connects gdb:", address->port);
    if (cli_wants_json(cli))
        print_json(json);
    else
        print_line("%s", line);
    fflush(stdout);
}

bool cli_replay(Cli *cli, Farm *farm, const ReplayRequest *request, int *status, GError **error)
{
    g_autoptr(FailedExactRun) run = failed_run_find(farm, &request->search, farm->cancel, error);
    if (!run)
        return false;
    log_notice("Replaying %s. `reverse-continue` and the like go backwards, and `goto` to a place.",
               request->search.target->name);
    g_autoptr(ReplaySession) session = replay_session_new(farm, run, error);
    if (!session)
        return false;
    if (!request->listens)
        return replay_session_run_gdb(session, request->gdb, request->extra, status, error);

    const ReplayAddress *address =
        replay_session_listen(session, request->port, request->gdb, request->extra, error);
    if (address)
        print_address(cli, address);
    return address && replay_session_serve(session, error);
}
