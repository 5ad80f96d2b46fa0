/* Opens what is in the current folder. */
#include "base/error.h"
#include "cli/cli.h"

static const char project_file[] = "farm.toml";

Project *cli_project(GError **error)
{
    if (g_file_test(project_file, G_FILE_TEST_EXISTS))
        return app_load_project(project_file, error);
    g_autofree char *folder = g_get_current_dir();
    error_usage(error, "there is no farm.toml in %s; `farm init` writes one", folder);
    return NULL;
}

bool cli_optional_project(Project **project, GError **error)
{
    return !g_file_test(project_file, G_FILE_TEST_EXISTS) || (*project = cli_project(error));
}

char *cli_state(void)
{
    return g_canonicalize_filename(".farm", NULL);
}

Store *cli_store(StoreMode mode, GError **error)
{
    g_autofree char *state = cli_state();
    return store_open(state, mode, error);
}

Farm *cli_farm_for_workers(Cli *cli, Project *project, GError **error)
{
    if (!project && !cli_optional_project(&project, error))
        return NULL;
    g_autofree char *state = cli_state();
    FarmOptions options = cli_run_options(cli);
    return app_open_farm(state, project, &options, cli_cancel(cli), error);
}

Farm *cli_farm(Cli *cli, Project *project, GError **error)
{
    if (cli_run_options(cli).jobs != 0)
        return cli_farm_for_workers(cli, project, error);
    g_clear_pointer(&project, project_free);
    error_usage(error, "with -j 0 nothing would run; only `farm run --listen` has workers");
    return NULL;
}
