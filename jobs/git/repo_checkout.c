/* Questions about the user's own checkouts, which are only ever read. */
#include "jobs/git/repo.h"

#include "base/process.h"
#include "jobs/git/command.h"

char *repo_top_of(const char *folder, GError **error)
{
    char *top =
        git_command_output(folder, NULL, STRINGS("rev-parse", "--show-toplevel"), NULL, NULL);
    if (!top)
        error_usage(error, "%s is not in a git checkout", folder);
    return top;
}

/* Git writes one name on each line, and an unusual name as a C string. */
static GStrv split_names(const char *listed)
{
    GStrv files = g_strsplit(listed, "\n", -1);
    for (char **file = files; *file; file++) {
        if (**file != '"')
            continue;
        g_autofree char *quoted = *file;
        quoted[strlen(quoted) - 1] = '\0';
        *file = g_strcompress(quoted + 1);
    }
    return files;
}

GStrv repo_untracked(const char *top, const char *path, GError **error)
{
    g_autofree char *others = git_command_output(
        top, NULL, STRINGS("ls-files", "--others", "--exclude-standard", "--exclude=.farm"), NULL,
        error);
    if (!others)
        return NULL;
    g_autofree char *ignored =
        git_command_output(top, NULL, STRINGS("ls-files", "--others", "--", path), NULL, NULL);
    g_autofree char *both = g_strconcat(others, "\n", ignored, NULL);
    return split_names(g_strstrip(both));
}

GStrv repo_untracked_and_ignored(const char *top, Cancel *cancel, GError **error)
{
    g_autofree char *others = git_command_output(
        top, NULL, STRINGS("ls-files", "--others", "--directory", "--exclude=.farm"), cancel,
        error);
    return others ? split_names(others) : NULL;
}
