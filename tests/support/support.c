#include "tests/support/support.h"

#include <stdlib.h>

#include "base/files.h"

static char *scratch;

static void remove_scratch(void)
{
    files_remove(scratch, NULL);
    g_free(scratch);
}

void support_init(int *argc, char ***argv)
{
    g_setenv("GIT_CONFIG_GLOBAL", "/dev/null", TRUE);
    g_setenv("GIT_AUTHOR_NAME", "farm-test", TRUE);
    g_setenv("GIT_COMMITTER_NAME", "farm-test", TRUE);
    g_setenv("EMAIL", "test@example.invalid", TRUE);
    g_test_init(argc, argv, NULL);
    g_random_set_seed(1);
    scratch = g_dir_make_tmp("farm-test-XXXXXX", NULL);
    g_assert_nonnull(scratch);
    atexit(remove_scratch);
}

char *support_folder(void)
{
    return g_mkdtemp(g_build_filename(scratch, "XXXXXX", NULL));
}

char *support_write(const char *folder, const char *name, const char *text)
{
    char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) error = NULL;

    files_write(path, text, strlen(text), &error);
    g_assert_no_error(error);
    return path;
}

char *support_source(const char *relative)
{
    g_assert_nonnull(g_getenv("FARM_SOURCE"));
    return g_build_filename(g_getenv("FARM_SOURCE"), relative, NULL);
}

char *support_shell(const char *folder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *script = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const char *argv[] = {"/bin/sh", "-ec", script, NULL};
    g_autoptr(GError) error = NULL;
    char *output = NULL;
    int status = 0;

    if (g_spawn_sync(folder, (char **)argv, NULL, 0, NULL, NULL, &output, NULL, &status, &error))
        g_spawn_check_wait_status(status, &error);
    g_assert_no_error(error);
    return g_strstrip(output);
}
