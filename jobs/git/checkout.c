#include "jobs/git/checkout.h"

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"
#include "jobs/git/access.h"
#include "jobs/git/command.h"
#include "jobs/git/history.h"
#include "jobs/git/libgit2.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)

static bool borrow_objects(Repo *repo, const char *folder, GError **error)
{
    g_autofree char *objects = g_strconcat(repo_mirror(repo), "/objects\n", NULL);
    g_autofree char *alternates = g_build_filename(folder, ".git/objects/info/alternates", NULL);
    g_autofree char *shallow = g_build_filename(repo_mirror(repo), "shallow", NULL);
    g_autofree char *own_shallow = g_build_filename(folder, ".git", "shallow", NULL);
    return files_write(alternates, objects, strlen(objects), error) &&
           files_remove(own_shallow, error) &&
           (!g_file_test(shallow, G_FILE_TEST_EXISTS) || files_copy(shallow, own_shallow, error));
}

static bool make_repository(Repo *repo, const CheckoutSpec *spec, GError **error)
{
    g_autoptr(git_repository) git = NULL;
    g_autoptr(git_config) config = NULL;
    if (!files_make_folder(spec->folder, error) || !borrow_objects(repo, spec->folder, error))
        return false;
    return (git_repository_init(&git, spec->folder, false) == 0 &&
            git_repository_config(&config, git) == 0 &&
            git_config_set_bool(config, "core.autocrlf", false) == 0 &&
            git_config_set_int32(config, "gc.auto", 0) == 0) ||
           repo_fail(repo, error, "check out");
}

/* Making a hard link changes a file's ctime. Git would take that for an edit, and write the file
 * anew. */
static const char *ctime_setting(const CheckoutSpec *spec)
{
    return spec->hard_linked ? "core.trustctime=false" : "core.trustctime=true";
}

static bool check_out_head(const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    g_autofree char *output = git_command_output(
        spec->folder, STRINGS("GIT_LFS_SKIP_SMUDGE=1"),
        STRINGS("--git-dir=.git", "-c", ctime_setting(spec), "checkout", "--quiet", "--force",
                "--detach", "--no-recurse-submodules", spec->sha, "--"),
        cancel, error);
    return output != NULL;
}

/* The git program writes the files, because libgit2 applies only some of .gitattributes. When
 * attributes change, git leaves unchanged files as they were, unlike a fresh clone; with no index,
 * it writes them all. */
static bool write_files(Repo *repo, const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    g_autofree char *head = g_build_filename(spec->folder, ".git", "HEAD", NULL);
    g_autofree char *index = g_build_filename(spec->folder, ".git", "index", NULL);
    g_autofree char *before = files_read(head, MIB, NULL, NULL);
    bool rewrite = before && history_differs(repo, g_strchomp(before), spec->sha,
                                             STRINGS(".gitattributes", "*/.gitattributes"));
    return make_repository(repo, spec, error) && check_out_head(spec, cancel, error) &&
           (!rewrite || (files_remove(index, error) && check_out_head(spec, cancel, error)));
}

static bool clean(const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "clean", "-ffdxq", NULL);
    for (const char *const *path = spec->nested; path && *path; path++) {
        g_autofree char *option = g_strconcat("--exclude=/", *path, NULL);
        g_strv_builder_add(words, option);
    }
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    return git_command_check(spec->folder, (const char *const *)arguments, cancel, error);
}

static bool update_own_files(Repo *repo, const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    return write_files(repo, spec, cancel, error) &&
           (spec->keep_untracked || clean(spec, cancel, error)) &&
           git_command_check(spec->folder,
                             STRINGS("fetch", "--quiet", "--no-tags", "--no-recurse-submodules",
                                     "--prune", repo_mirror(repo), "+refs/tags/*:refs/tags/*"),
                             cancel, error);
}

/* Relative submodule URLs and the LFS server are found from the remote. */
static bool set_remote(const CheckoutSpec *spec, const char *url, GError **error)
{
    return git_command_check(spec->folder, STRINGS("config", "remote.origin.url", url), NULL,
                             error);
}

/* Runs a git command that may call SERVER, or a submodule's server. */
static bool call_server(Repo *repo, const CheckoutSpec *spec, const char *server,
                        const char *const *arguments, Cancel *cancel, GError **error)
{
    g_auto(GStrv) env = git_access_environment(repo_origin(repo), server);
    g_autofree char *output =
        git_command_output(spec->folder, (const char *const *)env, arguments, cancel, error);
    return output != NULL;
}

/* Points each submodule at the copy in the user's checkout, if there is one: that needs no network,
 * and has the commits that were never pushed. */
static void prefer_local_submodules(Repo *repo, const CheckoutSpec *spec)
{
    g_autofree char *modules = repo_ask_origin(
        repo, STRINGS("rev-parse", "--path-format=absolute", "--git-path", "modules"));
    g_autofree char *listed = git_command_output(
        spec->folder, NULL,
        STRINGS("config", "--file=.gitmodules", "--name-only", "--get-regexp", "\\.url$"), NULL,
        NULL);
    g_auto(GStrv) keys = g_strsplit(modules && listed ? listed : "", "\n", -1);
    for (char **key = keys; *key; key++) {
        if (!g_str_has_prefix(*key, "submodule."))
            continue;
        const char *name = *key + strlen("submodule.");
        g_autofree char *copy =
            g_strdup_printf("%s/%.*s", modules, (int)(strlen(name) - strlen(".url")), name);
        if (g_file_test(copy, G_FILE_TEST_IS_DIR))
            git_command_check(spec->folder, STRINGS("config", *key, copy), NULL, NULL);
    }
}

/* For each submodule, what write_files() does when attributes change. */
static const char rewrite_submodule[] =
    "now=$(git ls-files --stage .gitattributes '*/.gitattributes') && "
    "git=$(git rev-parse --git-dir) && "
    "if [ \"$now\" != \"$(cat \"$git/farm-attributes\" 2>/dev/null)\" ]; then "
    "rm \"$git/index\" && git checkout --quiet --force --detach HEAD && "
    "printf %s \"$now\" >\"$git/farm-attributes\"; fi";

static bool update_submodules(Repo *repo, const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    g_autofree char *list = g_build_filename(spec->folder, ".gitmodules", NULL);
    if (!spec->submodules || !g_file_test(list, G_FILE_TEST_EXISTS))
        return true;

    /* Only a project that is itself on this host may name other folders of it. */
    bool local =
        g_path_is_absolute(repo_origin(repo)) || g_str_has_prefix(repo_origin(repo), "file://");
    const char *const *update =
        STRINGS("-c", local ? "protocol.file.allow=always" : "protocol.file.allow=user", "-c",
                ctime_setting(spec), "submodule", "update", "--init", "--recursive", "--force",
                "--checkout");
    g_autofree char *upstream = repo_upstream(repo);
    if (!set_remote(spec, upstream ?: repo_origin(repo), error))
        return false;
    prefer_local_submodules(repo, spec);
    return (call_server(repo, spec, upstream, update, cancel, NULL) ||
            (git_command_check(spec->folder, STRINGS("submodule", "sync", "--recursive"), cancel,
                               error) &&
             call_server(repo, spec, upstream, update, cancel, error))) &&
           call_server(repo, spec, upstream,
                       STRINGS("submodule", "foreach", "--recursive", rewrite_submodule), cancel,
                       error) &&
           (spec->keep_untracked ||
            git_command_check(spec->folder,
                              STRINGS("submodule", "foreach", "--recursive", "git clean -ffdxq"),
                              cancel, error));
}

static bool pull_large_files(Repo *repo, const CheckoutSpec *spec, const char *url, Cancel *cancel,
                             GError **error)
{
    g_autofree char *storage = g_strdup_printf("%s/lfs", repo_mirror(repo));
    g_autofree char *remote = g_strconcat(g_path_is_absolute(url) ? "file://" : "", url, NULL);
    return set_remote(spec, remote, error) &&
           git_command_check(spec->folder, STRINGS("config", "lfs.storage", storage), cancel,
                             error) &&
           git_command_check(spec->folder, STRINGS("lfs", "install", "--local", "--skip-repo"),
                             cancel, error) &&
           call_server(repo, spec, url, STRINGS("lfs", "pull", "origin"), cancel, error);
}

static bool update_large_files(Repo *repo, const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    g_autofree char *files = git_command_output(
        spec->folder, NULL, STRINGS("ls-files", ":(attr:filter=lfs)"), cancel, error);
    if (!files || !*files)
        return files != NULL;
    g_autofree char *upstream = repo_upstream(repo);
    return pull_large_files(repo, spec, repo_origin(repo), cancel, upstream ? NULL : error) ||
           (upstream && pull_large_files(repo, spec, upstream, cancel, error));
}

static bool update_once(Repo *repo, const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    if (!update_own_files(repo, spec, cancel, error))
        return false;
    g_autoptr(GError) cause = NULL;
    if (update_submodules(repo, spec, cancel, &cause) &&
        update_large_files(repo, spec, cancel, &cause))
        return true;
    return error_set(error, cause->code == ERROR_FAILED ? ERROR_NOT_FOUND : (ErrorCode)cause->code,
                     "cannot get its submodules or LFS files: %s", cause->message);
}

bool checkout_update(Repo *repo, const CheckoutSpec *spec, Cancel *cancel, GError **error)
{
    /* A build or a crash can leave a tree in any state, so one that cannot be updated is made anew.
     */
    if (g_file_test(spec->folder, G_FILE_TEST_EXISTS) && update_once(repo, spec, cancel, NULL))
        return true;
    if (cancel_is_set(cancel))
        return error_cancelled(error);
    return files_remove(spec->folder, error) && update_once(repo, spec, cancel, error);
}
