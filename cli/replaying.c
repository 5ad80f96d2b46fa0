#include "cli/replaying.h"

#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/print.h"
#include "controller/investigate/debug/replay_session.h"
#include "controller/store/last_writes.h"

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

bool cli_replay_run(Cli *cli, ReplayRequest *request, const FailedExactRun *run,
                    const GPtrArray *writes, const char *scratch, GError **error)
{
    log_notice(
        "Replaying it. `reverse-continue` and the like go backwards, and `goto` to a place.");
    g_autoptr(ReplaySession) session =
        replay_session_new(run, writes, scratch, cli_cancel(cli), error);
    if (!session)
        return false;
    if (!request->listens)
        return replay_session_run_gdb(session, request->gdb, request->extra, &request->status,
                                      error);

    const ReplayAddress *address =
        replay_session_listen(session, request->port, request->gdb, request->extra, error);
    if (address)
        print_address(cli, address);
    return address && replay_session_serve(session, error);
}

static FailedExactRun *find_run(Farm *farm, const FailedRunSearch *search, const GError *no_target,
                                GError **error)
{
    const ReproSource *source = search->source;
    bool has_plan = source->recipe && source->recipe->plan;

    if (!has_plan)
        log_notice("This failure came in a plain run, which cannot be replayed. Searching near it "
                   "for a steered run that fails in the same way.");
    FailedExactRun *run =
        failed_run_repeat(farm->store, source, search->target, farm->scratch, farm->cancel);
    if (run && run->has_kept_binaries)
        log_notice("The program has changed, so this is the one that was kept with a core.");
    if (run)
        return run;
    if (!search->target) {
        g_propagate_error(error, g_error_copy(no_target));
        return NULL;
    }
    if (has_plan)
        log_notice("The recipe's own run did not fail. Searching near it for one that does.");
    return failed_run_search(farm, search, error);
}

bool cli_replay_cluster(Cli *cli, ReplayRequest *request, Farm *farm, const FailedRunSearch *search,
                        const GError *no_target, GError **error)
{
    g_autoptr(FailedExactRun) run = find_run(farm, search, no_target, error);
    g_autoptr(GPtrArray) writes =
        run ? store_last_writes(farm->store, search->source->failure->cluster, error) : NULL;

    return writes && cli_replay_run(cli, request, run, writes, farm->scratch, error);
}
