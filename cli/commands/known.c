#include "controller/store/known.h"
#include "base/units.h"
#include "cli/editing.h"
#include "cli/print.h"

static void print_rules(const json_t *rules)
{
    if (!json_array_size(rules)) {
        print_line("No rules yet. `farm known TEXT` adds one.");
        return;
    }
    Table *table = table_new(">Rule\tMarks as\t>Clusters\t>Failures\tTicket\tKind\tText");
    size_t i;
    json_t *rule;
    json_array_foreach (rules, i, rule)
        table_add(table, json_get_text(rule, "id"), json_get_text(rule, "state"),
                  units_count(json_get_int(rule, "clusters")).text,
                  units_count(json_get_int(rule, "failures")).text, json_get_text(rule, "ticket"),
                  json_get_bool(rule, "is_pattern") ? "pattern" : "text",
                  json_get_text(rule, "text"));
    table_print(table);
}

static void print_matches(const json_t *matches)
{
    if (!json_array_size(matches)) {
        print_line("It matches no stored failure.");
        return;
    }
    Table *table = table_new(">Cluster\t>Matched\t>Of\tState\tTitle");
    size_t i;
    json_t *match;
    json_array_foreach (matches, i, match)
        table_add(table, json_get_text(match, "id"),
                  units_count(json_get_int(match, "matched")).text,
                  units_count(json_get_int(match, "failures")).text, json_get_text(match, "state"),
                  json_get_text(match, "title"));
    table_print(table);
}

/* Takes RESULT, which is NULL after an error. */
static ExitStatus print_result(const Cli *cli, json_t *result, void (*print)(const json_t *))
{
    g_autoptr(json_t) taken = result;
    if (taken)
        (cli_wants_json(cli) ? print_json : print)(taken);
    return taken ? EXIT_DONE : EXIT_TROUBLE;
}

static ExitStatus run_known(Cli *cli, GError **error)
{
    gboolean is_pattern = FALSE, only_try = FALSE, ignores = FALSE;
    g_autofree char *ticket = NULL, *removed = NULL;
    const GOptionEntry options[] = {
        {"pattern", 0, 0, G_OPTION_ARG_NONE, &is_pattern, "TEXT is a regular expression", NULL},
        {"try", 0, 0, G_OPTION_ARG_NONE, &only_try, "Show what it matches, and save nothing", NULL},
        {"ignore", 0, 0, G_OPTION_ARG_NONE, &ignores, "Mark its clusters as ignored", NULL},
        {"ticket", 0, 0, G_OPTION_ARG_FILENAME, &ticket, "Link its clusters to this", "TICKET"},
        {"remove", 0, 0, G_OPTION_ARG_FILENAME, &removed, "Take back a rule and its marks", "RULE"},
        {0},
    };
    if (!cli_parse(cli, options, 0, 1, error))
        return EXIT_USAGE;
    KnownRule rule = {cli_arguments(cli)[0], is_pattern, ignores, ticket};
    if (rule.text ? removed != NULL : is_pattern || only_try || ignores || ticket) {
        error_usage(error, rule.text ? "--remove takes only a rule's id" : "give the rule's text");
        return EXIT_USAGE;
    }
    g_autoptr(Store) store = cli_store(rule.text && !only_try ? STORE_CREATE : STORE_READ, error);
    if (!store)
        return EXIT_TROUBLE;
    if (removed)
        return editing_report(cli, store_known_remove(store, removed, error));
    if (!rule.text)
        return print_result(cli, store_known_rules(store, error), print_rules);
    if (only_try)
        return print_result(cli, store_known_try(store, &rule, cli_cancel(cli), error),
                            print_matches);
    json_t *record = store_known_add(store, &rule, cli_cancel(cli), error);
    if (record && !cli_wants_json(cli))
        print_matches(json_object_get(record, "matches"));
    return editing_report(cli, record);
}

COMMAND(known, .name = "known", .group = GROUP_EDIT, .arguments = "[TEXT]",
        .summary = "List, try, add or remove rules that mark failures as known issues",
        .examples = "farm known 'Connection reset by peer' --try\n"
                    "farm known --pattern 'region_(retire|sweep)' --ticket VM-812\n"
                    "farm known --remove 2",
        .run = run_known);
