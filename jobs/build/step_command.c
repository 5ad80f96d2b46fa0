#include "jobs/build/step_command.h"

#include "base/process.h"
#include "jobs/git/history.h"

/* The variable, the quote that may close it, and a path that the shell will not add to. */
static const char project_path[] = "\\$(?:FARM_PROJECT|\\{FARM_PROJECT\\})(\"?)/"
                                   "([\\w./+-]++)(?:(?<=/)|(?![$*?\\[{]))";

typedef struct {
    const StepRun *run;
    GStrvBuilder *hashes; /* May be NULL. */
} Rewrite;

/* The top of the user's checkout of the project that holds PATH, or NULL. */
static char *checkout_holding(const StepRun *run, const char *path)
{
    Repo *repo = run->repos->pdata[0];
    if (repo_checkout(repo) && files_is_within(path, repo_checkout(repo)))
        return g_strdup(repo_checkout(repo));
    g_autofree char *top = repo_top_of(run->build_spec->folder, NULL);
    return top && files_is_within(path, top) && history_is_shared(repo, run->shas[0], top)
               ? g_steal_pointer(&top)
               : NULL;
}

static bool holds_untracked_files(const char *top, const char *folder)
{
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    g_auto(GStrv) files = repo_untracked(top, folder, NULL);
    for (char **file = files; file && *file; file++)
        if (g_str_has_prefix(*file, prefix))
            return true;
    return false;
}

/* NAMED, a path from the project's folder, as a path in the commit; NULL unless the commit has all
 * of it. */
static char *path_in_commit(const StepRun *run, const char *named, Hash *hash)
{
    g_autofree char *path = g_canonicalize_filename(named, run->build_spec->folder);
    g_autofree char *top = checkout_holding(run, path);
    if (!top || g_str_equal(top, path))
        return NULL;
    const char *inner = path + strlen(top) + 1;
    bool committed =
        !inner[strspn(inner, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._+-")] &&
        history_hash_paths(run->repos->pdata[0], run->shas[0], STRINGS(inner), hash, NULL) &&
        *hash->hex;
    if (!committed || (g_file_test(path, G_FILE_TEST_IS_DIR) && holds_untracked_files(top, inner)))
        return NULL;
    return g_strconcat(inner, g_str_has_suffix(named, "/") ? "/" : "", NULL);
}

static gboolean rewrite_path(const GMatchInfo *match, GString *word, void *data)
{
    const Rewrite *rewrite = data;
    g_autofree char *whole = g_match_info_fetch(match, 0);
    g_autofree char *quote = g_match_info_fetch(match, 1);
    g_autofree char *named = g_match_info_fetch(match, 2);
    Hash hash = {0};
    g_autofree char *inner = path_in_commit(rewrite->run, named, &hash);
    if (inner)
        g_string_append_printf(word, "${FARM_REPO_PROJECT}%s/%s", quote, inner);
    else
        g_string_append(word, whole);
    if (inner && rewrite->hashes)
        g_strv_builder_add(rewrite->hashes, hash.hex);
    return FALSE;
}

static GStrv rewrite_command(Rewrite rewrite)
{
    const StepRun *run = rewrite.run;
    GStrv command = g_strdupv(run->step->command);
    g_autoptr(GRegex) regex = g_regex_new(project_path, G_REGEX_RAW, 0, NULL);
    /* The fetch command has no checkout. */
    for (char **word = command; *word && run->step != run->build_spec->fetch; word++) {
        g_autofree char *written = *word;
        *word = g_regex_replace_eval(regex, written, -1, 0, 0, rewrite_path, &rewrite, NULL);
    }
    return command;
}

GStrv step_command(const StepRun *run)
{
    return rewrite_command((Rewrite){run, NULL});
}

void step_command_hash_files(const StepRun *run, GStrvBuilder *parts)
{
    g_strfreev(rewrite_command((Rewrite){run, parts}));
}
