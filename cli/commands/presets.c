#include "jobs/project/presets.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "jobs/project/configs.h"

static json_t *describe(Configs *configs, const char *const *names, GError **error)
{
    g_autoptr(json_t) list = json_array();
    for (; *names; names++) {
        const Config *config = configs_get(configs, *names, error);
        if (!config)
            return NULL;
        json_array_append_new(list, json_pack("{ss so so}", "name", config->name, "env",
                                              json_texts((const char *const *)config->env), "args",
                                              json_texts((const char *const *)config->args)));
    }
    return g_steal_pointer(&list);
}

static void print_configs(json_t *list)
{
    Table *table = table_new("PRESET\tSETS");
    size_t index;
    json_t *config;
    json_array_foreach (list, index, config) {
        json_array_extend(json_object_get(config, "env"), json_object_get(config, "args"));
        g_auto(GStrv) words = json_to_strv(json_object_get(config, "env"));
        g_autofree char *settings = g_strjoinv(" ", words);
        table_add(table, json_get_text(config, "name"), settings);
    }
    table_print(table);
}

static ExitStatus presets(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, CLI_ANY, error))
        return EXIT_USAGE;

    Presets *known = presets_new();
    Configs *configs = configs_new(known, NULL, NULL);
    g_auto(GStrv) names =
        *cli_arguments(cli) ? g_strdupv(cli_arguments(cli)) : presets_config_names(known);
    g_autoptr(json_t) list = describe(configs, (const char *const *)names, error);
    configs_free(configs);
    presets_free(known);
    if (!list)
        return EXIT_USAGE;
    if (cli_wants_json(cli))
        print_json(list);
    else
        print_configs(list);
    return EXIT_DONE;
}

COMMAND(presets, .name = "presets", .group = GROUP_RUN, .arguments = "[NAME...]",
        .summary = "List the built-in stress modes, and what each sets",
        .examples = "farm presets\nfarm presets gcstress0xc_zapdisable_jitstress2", .run = presets);
