#include "jobs/project/presets.h"
#include "base/list.h"
#include "base/struct_type.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "jobs/project/configs.h"

typedef struct {
    char *name;
    GStrv env;
    GStrv args;
} PresetRow;
DECLARE_STRUCT_TYPE(PresetRow, preset_row)
STRUCT_TYPE(PresetRow, preset_row, FIELD(PresetRow, name), FIELD(PresetRow, env),
            FIELD(PresetRow, args));

static GPtrArray *look_up(Configs *configs, const char *const *names, GError **error)
{
    g_autoptr(GPtrArray) rows = struct_list_new(&preset_row_type);
    for (; *names; names++) {
        const Config *config = configs_get(configs, *names, error);
        if (!config)
            return NULL;
        PresetRow *row = struct_list_add(&preset_row_type, rows);
        *row = (PresetRow){g_strdup(config->name), g_strdupv(config->env), g_strdupv(config->args)};
    }
    return g_steal_pointer(&rows);
}

static void append_words(GString *text, GStrv words)
{
    for (; words && *words; words++)
        g_string_append_printf(text, "%s%s", text->len ? " " : "", *words);
}

static void print_presets(const GPtrArray *rows)
{
    Table *table = table_new("PRESET\tSETS");
    each_in (const PresetRow, row, rows) {
        g_autoptr(GString) settings = g_string_new(NULL);
        append_words(settings, row->env);
        append_words(settings, row->args);
        table_add(table, row->name, settings->str);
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
    g_autoptr(GPtrArray) rows = look_up(configs, (const char *const *)names, error);
    configs_free(configs);
    presets_free(known);
    if (!rows)
        return EXIT_USAGE;
    if (cli_wants_json(cli))
        print_struct_list(&preset_row_type, rows);
    else
        print_presets(rows);
    return EXIT_DONE;
}

COMMAND(presets, .name = "presets", .group = GROUP_RUN, .arguments = "[NAME...]",
        .summary = "List the built-in stress modes, and what each sets",
        .examples = "farm presets\nfarm presets gcstress0xc_zapdisable_jitstress2", .run = presets);
