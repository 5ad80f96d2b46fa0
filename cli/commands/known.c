#include "controller/store/known.h"
#include "base/list.h"
#include "base/units.h"
#include "cli/editing.h"
#include "cli/print.h"

static void print_rules(const GPtrArray *rules)
{
    if (!rules->len) {
        print_line("No rules yet. `farm known TEXT` adds one.");
        return;
    }
    Table *table = table_new(">Rule\tMarks as\t>Clusters\t>Failures\tTicket\tKind\tText");
    each_in (const StoredRule, rule, rules)
        table_add(table, units_id(rule->id).text, cluster_state_name(rule->state),
                  units_count(rule->clusters).text, units_count(rule->failures).text, rule->ticket,
                  rule->is_pattern ? "pattern" : "text", rule->text);
    table_print(table);
}

static void print_matches(const GPtrArray *matches)
{
    if (!matches->len) {
        print_line("It matches no stored failure.");
        return;
    }
    Table *table = table_new(">Cluster\t>Matched\t>Of\tState\tTitle");
    each_in (const RuleMatchCount, match, matches)
        table_add(table, units_id(match->id).text, units_count(match->matched).text,
                  units_count(match->failures).text, cluster_state_name(match->state),
                  match->title);
    table_print(table);
}

/* Takes LIST, which is NULL after an error. */
static ExitStatus print_list(const Cli *cli, const StructType *type, GPtrArray *list,
                             void (*print)(const GPtrArray *))
{
    g_autoptr(GPtrArray) taken = list;
    if (!taken)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli))
        print_struct_list(type, taken);
    else
        print(taken);
    return EXIT_DONE;
}

static ExitStatus add_rule(Cli *cli, Store *store, const KnownRule *rule, GError **error)
{
    g_autoptr(AddedRule) added = store_known_add(store, rule, cli_cancel(cli), error);
    if (!added)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli)) {
        print_struct(&added_rule_type, added);
    } else {
        print_matches(added->matches);
        editing_print(added->edit);
    }
    return EXIT_DONE;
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
        return print_list(cli, &stored_rule_type, store_known_rules(store, error), print_rules);
    if (only_try)
        return print_list(cli, &rule_match_count_type,
                          store_known_try(store, &rule, cli_cancel(cli), error), print_matches);
    return add_rule(cli, store, &rule, error);
}

COMMAND(known, .name = "known", .group = GROUP_EDIT, .arguments = "[TEXT]",
        .summary = "List, try, add or remove rules that mark failures as known issues",
        .examples = "farm known 'Connection reset by peer' --try\n"
                    "farm known --pattern 'region_(retire|sweep)' --ticket VM-812\n"
                    "farm known --remove 2",
        .run = run_known);
