#include "base/list.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/store/worker_sessions.h"

static char *describe_offer(const WorkerSession *session)
{
    GString *offer = g_string_new(NULL);
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++) {
        unsigned archs = session->engines.archs[engine];
        g_autofree char *names = archs == ARCHS_ALL ? g_strdup("all") : arch_list(archs, " ");
        if (archs)
            g_string_append_printf(offer, "%s%s (%s)", offer->len ? ", " : "",
                                   engine_kind_name(engine), names);
    }
    if (session->builds)
        g_string_append(offer, offer->len ? ", builds" : "builds");
    return g_string_free(offer, FALSE);
}

static void print_sessions(const GPtrArray *sessions)
{
    if (!sessions->len) {
        print_line("No worker has been here this week. `farm help worker` says how to add one.");
        return;
    }
    Table *table = table_new("NAME\tSTATE\t>SLOTS\t>RESULTS\t>SILENT\tOFFERS\tFLAGGED");
    each_in (const WorkerSession, session, sessions) {
        g_autofree char *offer = describe_offer(session);
        table_add(table, session->name, worker_state_name(session->state),
                  units_count(session->slots).text, units_count(session->results).text,
                  units_time(MAX(clock_wall() - session->last_seen, 0)).text, offer,
                  session->flagged);
    }
    table_print(table);
}

static ExitStatus workers(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return EXIT_USAGE;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(GPtrArray) sessions = store ? store_worker_sessions(store, error) : NULL;
    if (!sessions)
        return EXIT_TROUBLE;

    if (cli_wants_json(cli))
        print_struct_list(&worker_session_type, sessions);
    else
        print_sessions(sessions);
    return EXIT_DONE;
}

COMMAND(workers, .name = "workers", .group = GROUP_LOOK, .arguments = "",
        .summary = "List the remote workers", .examples = "farm workers", .run = workers);
