#include "cli/examiner.h"

static bool find_images(CliExaminer *state, GError **error)
{
    if (!state->image)
        return true;
    g_autofree char *folder = g_get_current_dir();
    if (!state->project)
        state->images = image_table_new(folder);
    state->examiner.images =
        image_table_find(state->images ?: state->project->definitions->images, state->image, error);
    return state->examiner.images != NULL;
}

bool cli_examiner_start(CliExaminer *state, Cli *cli, GError **error)
{
    if (state->exe && !g_file_test(state->exe, G_FILE_TEST_IS_REGULAR))
        return error_usage(error, "--exe: there is no file %s", state->exe);
    if (g_file_test("farm.toml", G_FILE_TEST_EXISTS) && !(state->project = cli_project(error)))
        return false;
    const Project *project = state->project;
    state->formats = log_formats_new(project ? project->formats : NULL, error);
    state->examiner = (Examiner){state->formats, state->exe, NULL, cli_cancel(cli)};
    return state->formats && find_images(state, error);
}

void cli_examiner_clear(CliExaminer *state)
{
    g_free(state->exe);
    g_free(state->image);
    g_clear_pointer(&state->project, project_free);
    log_formats_free(state->formats);
    g_clear_pointer(&state->images, image_table_free);
}
