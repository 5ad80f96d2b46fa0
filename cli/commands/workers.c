#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/store/worker_sessions.h"
#include "workers/remote/wire.h"

static char *describe_offer(const json_t *session)
{
    GString *offer = g_string_new(NULL);
    const char *engine = NULL;
    json_t *list = NULL;

    json_object_foreach (json_object_get(session, "engines"), engine, list) {
        g_auto(GStrv) archs = json_to_strv(list);
        g_autofree char *names =
            json_array_size(list) == ARCH_COUNT ? g_strdup("all") : g_strjoinv(" ", archs);
        if (*archs)
            g_string_append_printf(offer, "%s%s (%s)", offer->len ? ", " : "", engine, names);
    }
    if (json_get_bool(session, "builds"))
        g_string_append(offer, offer->len ? ", builds" : "builds");
    return g_string_free(offer, FALSE);
}

static void print_sessions(const json_t *sessions)
{
    if (!json_array_size(sessions)) {
        print_line("No worker has been here this week. `farm help worker` says how to add one.");
        return;
    }
    Table *table = table_new("NAME\tSTATE\t>SLOTS\t>RESULTS\t>SILENT\tOFFERS\tFLAGGED");
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        const json_t *session = json_array_get(sessions, i);
        g_autofree char *offer = describe_offer(session);
        table_add(table, json_get_text(session, "name"), json_get_text(session, "state"),
                  units_count(json_get_int(session, "slots")).text,
                  units_count(json_get_int(session, "results")).text,
                  units_time(MAX(clock_wall() - json_get_int(session, "last_seen"), 0)).text, offer,
                  json_get_text(session, "flagged"));
    }
    table_print(table);
}

static ExitStatus workers(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return EXIT_USAGE;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(json_t) sessions = store ? store_worker_sessions(store, WIRE_LEASE, error) : NULL;
    if (sessions)
        (cli_wants_json(cli) ? print_json : print_sessions)(sessions);
    return EXIT_DONE;
}

COMMAND(workers, .name = "workers", .group = GROUP_LOOK, .arguments = "",
        .summary = "List the remote workers", .examples = "farm workers", .run = workers);
