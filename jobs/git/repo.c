/* The git program fetches, and reads the user's checkout, which may be shallow, partial or another
 * user's: libgit2 takes none of those. libgit2 reads the mirror. */
#include "jobs/git/repo.h"

#include <git2/sys/repository.h>
#include <stdatomic.h>

#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "jobs/git/access.h"
#include "jobs/git/command.h"
#include "jobs/git/libgit2.h"

struct Repo {
    char *origin;
    char *label; /* The origin without any password, for messages. */
    char *ref;
    char *mirror;
    char *checkout; /* The top of the origin's work tree; NULL if it has none. */
    GMutex lock;    /* Over `git` and everything that is looked up in it. */
    git_repository *git;
    atomic_bool unreachable; /* The last fetch failed, and the user has been told. */
};

/* How long a server may take to answer a quick question, unless $FARM_GIT_PATIENCE says. */
static const Micros default_reply_timeout = 30 * SECOND;
/* A transfer may be silent for this many times as long. */
static const int transfer_timeout_factor = 20;

/* Tested commits must outlive their branches, so nothing is ever pruned; and objects arrive as
 * whole packs, so that a fetch which is killed leaves no commit without its files. */
static const char mirror_config[] = "[core]\nrepositoryformatversion = 0\nbare = true\n"
                                    "[gc]\npruneExpire = never\ncruftPacks = true\n"
                                    "autoDetach = false\nwriteCommitGraph = false\n"
                                    "[fetch]\nunpackLimit = 1\nrecurseSubmodules = no\n";

/* The star lets HEAD be missing, as it is on a server whose default branch was never pushed. */
#define ALL_REFS                                                                                   \
    "+HEAD*:refs/farm/HEAD*", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*",            \
        "+refs/remotes/*:refs/remotes/*"
#define UPSTREAM_REFS "+refs/heads/*:refs/upstream/*", "+refs/tags/*:refs/upstream-tags/*"

void repo_format_error(const Repo *repo, GError **error, const char *what)
{
    const char *cause = git_error_last() ? git_error_last()->message : "unknown error";
    error_format(error, git_command_error_code(cause), "cannot %s %s: %s", what, repo->label,
                 cause);
}

const char *repo_origin(const Repo *repo)
{
    return repo->origin;
}

const char *repo_mirror(const Repo *repo)
{
    return repo->mirror;
}

const char *repo_checkout(const Repo *repo)
{
    return repo->checkout;
}

GMutexLocker *repo_lock(Repo *repo)
{
    return g_mutex_locker_new(&repo->lock);
}

git_repository *repo_libgit2(const Repo *repo)
{
    return repo->git;
}

const char *repo_ref(const Repo *repo)
{
    return repo->ref;
}

char *repo_peek(const char *folder, const char *ref)
{
    g_autofree char *commit = g_strconcat(ref, "^{commit}", NULL);
    return git_command_output(
        folder, STRINGS("GIT_NO_LAZY_FETCH=1"),
        STRINGS("rev-parse", "--quiet", "--verify", "--end-of-options", commit), NULL, NULL);
}

char *repo_ask_origin(const Repo *repo, const char *const *arguments)
{
    if (!g_path_is_absolute(repo->origin))
        return NULL;
    return git_command_output(repo->origin, STRINGS("GIT_NO_LAZY_FETCH=1"), arguments, NULL, NULL);
}

static char *remote_url(const Repo *repo, const char *name)
{
    g_autofree char *url = repo_ask_origin(repo, STRINGS("remote", "get-url", "--", name));
    return url && *url == '.' ? g_canonicalize_filename(url, repo->checkout ?: repo->origin)
                              : g_steal_pointer(&url);
}

/* The URLs of a checkout's remotes, "origin" first. */
static GPtrArray *remote_urls(const Repo *repo)
{
    GPtrArray *urls = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *listed = repo_ask_origin(repo, STRINGS("remote"));
    g_auto(GStrv) names = g_strsplit(listed ?: "", "\n", -1);
    for (char **name = names; *name; name++) {
        char *url = remote_url(repo, *name);
        if (url)
            g_ptr_array_insert(urls, g_str_equal(*name, "origin") ? 0 : -1, url);
    }
    return urls;
}

char *repo_upstream(const Repo *repo)
{
    g_autoptr(GPtrArray) urls = remote_urls(repo);
    return urls->len ? g_strdup(urls->pdata[0]) : NULL;
}

static bool fill_mirror(const char *folder, void *repo, GError **error)
{
    g_autoptr(git_repository) git = NULL;
    g_autofree char *config = g_build_filename(folder, "config", NULL);
    g_autofree char *head = g_build_filename(folder, "HEAD", NULL);
    const char *target = "ref: refs/farm/HEAD\n";
    return (git_repository_init(&git, folder, true) == 0 || repo_fail(repo, error, "mirror")) &&
           files_write(config, mirror_config, strlen(mirror_config), error) &&
           files_write(head, target, strlen(target), error);
}

static char *without_password(const char *url)
{
    const char *host = strstr(url, "://");
    const char *at = host ? memrchr(host + 3, '@', strcspn(host + 3, "/")) : NULL;
    return at ? g_strdup_printf("%.*s%s", (int)(host + 3 - url), url, at + 1) : g_strdup(url);
}

Repo *repo_open(const char *origin, const char *ref, const char *mirror, GError **error)
{
    git_libgit2_init();
    g_autoptr(Repo) repo = g_new(Repo, 1);
    *repo = (Repo){.origin = g_strdup(origin),
                   .label = without_password(origin),
                   .ref = g_strdup(ref),
                   .mirror = g_strdup(mirror),
                   .checkout = g_path_is_absolute(origin) ? repo_top_of(origin, NULL) : NULL};
    g_mutex_init(&repo->lock);
    if (!lock_make_once(mirror, fill_mirror, repo, NULL, error))
        return NULL;
    if (git_repository_open_bare(&repo->git, mirror) < 0) {
        repo_format_error(repo, error, "open the mirror of");
        return NULL;
    }
    return g_steal_pointer(&repo);
}

void repo_free(Repo *repo)
{
    if (!repo)
        return;
    git_repository_free(repo->git);
    g_mutex_clear(&repo->lock);
    g_free(repo->origin);
    g_free(repo->label);
    g_free(repo->ref);
    g_free(repo->mirror);
    g_free(repo->checkout);
    g_free(repo);
    git_libgit2_shutdown();
}

/* libgit2 keeps every pack open that it has read, even one that git has since repacked. */
static void close_packs(Repo *repo)
{
    g_mutex_lock(&repo->lock);
    git_repository__cleanup(repo->git);
    g_mutex_unlock(&repo->lock);
}

/* Runs a git command of the mirror that talks to the server FROM. It runs in the user's checkout,
 * since that is where relative paths in the checkout's settings start. */
static bool call_server(const Repo *repo, const char *from, Micros idle_timeout,
                        const char *const *arguments, Cancel *cancel, GError **error)
{
    bool local = g_path_is_absolute(from);
    g_auto(GStrv) env = local ? NULL : git_access_environment(repo->origin, from);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "--git-dir", repo->mirror, NULL);
    g_strv_builder_addv(words, (const char **)arguments);
    g_auto(GStrv) all = g_strv_builder_end(words);
    g_autofree char *output = git_command_output_within(
        idle_timeout, !local && repo->checkout ? repo->checkout : repo->mirror,
        (const char *const *)env, (const char *const *)all, cancel, error);
    return output != NULL;
}

/* A fetch may take hours, so it cannot have a short timeout, yet git waits for ever on a silent
 * server. So `git ls-remote`, which is quick, first checks that the server replies. Sets
 * REPLY_TIMEOUT. */
static bool server_replies(const Repo *repo, const char *from, Micros *reply_timeout,
                           Cancel *cancel, GError **error)
{
    const char *chosen = g_getenv("FARM_GIT_PATIENCE");
    *reply_timeout = default_reply_timeout;
    if (chosen && !units_parse_time(chosen, reply_timeout, error)) {
        g_prefix_error(error, "FARM_GIT_PATIENCE: ");
        return false;
    }
    return call_server(repo, from, *reply_timeout,
                       STRINGS("ls-remote", "--heads", "--", from, "HEAD"), cancel, error);
}

static bool fetch(Repo *repo, const char *from, const char *option, const char *const *refs,
                  Cancel *cancel, GError **error)
{
    Micros reply_timeout = 0;
    bool local = g_path_is_absolute(from);
    if (!local && !server_replies(repo, from, &reply_timeout, cancel, error))
        return false;
    g_autofree char *lock_path = g_strconcat(repo->mirror, ".fetching", NULL);
    g_auto(Fd) lock = lock_take(lock_path, cancel, error);
    /* While we hold our lock, any lock or temporary pack of git's was left by a fetch that was
     * killed. */
    ProcessSpec unlock = {.argv = STRINGS("find", "-H", repo->mirror, "(", "-name", "*.lock", "-o",
                                          "-path", "*/objects/pack/tmp_*", "-o", "-path",
                                          "*/objects/pack/.tmp-*", ")", "-delete")};
    if (lock < 0 || !process_check(&unlock, cancel, error))
        return false;

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "fetch", local ? "--quiet" : "--progress", "--no-tags", option,
                            NULL);
    if (local)
        g_strv_builder_add(words, "--upload-pack=git -c 'safe.directory=*' upload-pack");
    if (!g_str_equal(option, "--unshallow"))
        g_strv_builder_add(words, "--update-shallow");
    g_strv_builder_add_many(words, "--", from, NULL);
    g_strv_builder_addv(words, (const char **)refs);
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    bool fetched = call_server(repo, from, reply_timeout * transfer_timeout_factor,
                               (const char *const *)arguments, cancel, error);
    close_packs(repo);
    return fetched;
}

static bool fetch_upstream(Repo *repo, const char *option, Cancel *cancel, GError **error)
{
    g_autofree char *upstream = repo_upstream(repo);
    return fetch(repo, upstream ?: repo->origin, option, STRINGS(UPSTREAM_REFS), cancel, error);
}

static Commit *resolve_in_mirror(Repo *repo, const char *revision)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&repo->lock);
    g_autoptr(git_object) named = NULL;
    g_autoptr(git_object) peeled = NULL;
    if (git_revparse_single(&named, repo->git, revision) < 0 ||
        git_object_peel(&peeled, named, GIT_OBJECT_COMMIT) < 0)
        return NULL;
    return commit_describe((git_commit *)peeled);
}

/* The remotes that have the files which a partial clone lacks; none for a full clone. */
static GPtrArray *promisor_urls(const Repo *repo)
{
    GPtrArray *urls = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *listed = repo_ask_origin(
        repo, STRINGS("config", "--name-only", "--get-regexp", "^remote\\..*\\.promisor$"));
    g_auto(GStrv) keys = g_strsplit(listed ?: "", "\n", -1);
    for (char **key = keys; *key; key++) {
        *strrchr(*key, '.') = '\0';
        char *url = remote_url(repo, *key + strlen("remote."));
        if (url)
            g_ptr_array_add(urls, url);
    }
    return urls;
}

/* CI checks out a pull request's merge, which is on no branch of the server, so HEAD is asked for
 * too. The server does not know it if it was never pushed, and that is no error. */
static bool fetch_promised(Repo *repo, const char *url, Cancel *cancel, GError **error)
{
    if (!fetch(repo, url, "--prune", STRINGS(UPSTREAM_REFS), cancel, error)) {
        g_autofree char *label = without_password(url);
        g_prefix_error(error, "it is a partial clone, whose other files are at %s: ", label);
        return false;
    }
    g_autofree char *head = repo_ask_origin(repo, STRINGS("rev-parse", "--verify", "HEAD"));
    g_autoptr(Commit) known = head ? resolve_in_mirror(repo, head) : NULL;
    g_autofree char *ref = g_strconcat("+", head, ":refs/farm/promised", NULL);
    if (head && !known)
        fetch(repo, url, "--force", STRINGS(ref), cancel, NULL);
    return true;
}

static bool fetch_origin(Repo *repo, const char *const *refs, Cancel *cancel, GError **error)
{
    g_autofree char *folder = repo_ask_origin(repo, STRINGS("rev-parse", "--absolute-git-dir"));
    g_autoptr(GPtrArray) promisors = promisor_urls(repo);
    g_autoptr(GError) cause = NULL;
    each_in (const char, url, promisors)
        fetch_promised(repo, url, cancel, cause ? NULL : &cause);

    /* The clone may have all that we lack. If it has not, git speaks of corruption, and the real
     * cause is the failure above. */
    if (fetch(repo, folder ?: repo->origin, "--prune", refs, cancel, cause ? NULL : error))
        return true;
    if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* Takes CAUSE. An origin that cannot be reached only gets a notice; any other cause is an error. */
static bool tolerate_unreachable(GError *cause, const char *doing, GError **error)
{
    if (!error_is(cause, ERROR_FAILED)) {
        g_propagate_error(error, cause);
        return false;
    }
    log_notice("%s: %s", doing, cause->message);
    g_error_free(cause);
    return true;
}

/* Takes CAUSE, the failure of a first fetch. */
static bool explain_failed_fetch(const Repo *repo, GError *cause, GError **error)
{
    g_autoptr(GError) taken = cause;
    g_autofree char *format = repo_ask_origin(repo, STRINGS("rev-parse", "--show-object-format"));
    bool failed = error_is(cause, ERROR_FAILED);
    if (failed && g_strcmp0(format, "sha256") == 0)
        return error_usage(error, "%s names its objects by SHA-256; only SHA-1 is supported",
                           repo->label);
    if (failed && !format && g_path_is_absolute(repo->origin))
        return error_fail(error, "cannot fetch %s: it is not a git repository; check 'repo'",
                          repo->label);
    return error_set(error, taken->code, "cannot fetch %s: %s", repo->label, taken->message);
}

bool repo_fetch(Repo *repo, Cancel *cancel, GError **error)
{
    GError *cause = NULL;
    bool fetched = fetch_origin(repo, STRINGS(ALL_REFS), cancel, &cause);
    bool was_reported = atomic_exchange(&repo->unreachable, !fetched);

    /* If `repo` was changed in farm.toml, the mirror holds the old origin's commits, so it must not
     * be used when the fetch fails. */
    g_autofree char *note = g_build_filename(repo->mirror, "fetched-from", NULL);
    g_autofree char *noted = files_read(note, MIB, NULL, NULL);
    bool same = g_strcmp0(noted, repo->label) == 0;
    if (fetched)
        return same || files_write(note, repo->label, strlen(repo->label), error);

    g_autoptr(Commit) known = same ? resolve_in_mirror(repo, repo->ref) : NULL;
    if (known && was_reported && error_is(cause, ERROR_FAILED)) {
        g_error_free(cause);
        return true;
    }
    if (known) {
        g_autofree char *doing = g_strdup_printf("Going on with the last fetch of %s", repo->label);
        return tolerate_unreachable(cause, doing, error);
    }
    return explain_failed_fetch(repo, cause, error);
}

bool repo_deepen(Repo *repo, Cancel *cancel, GError **error)
{
    GError *cause = NULL;
    g_autofree char *shallow = g_build_filename(repo->mirror, "shallow", NULL);
    if (!g_file_test(shallow, G_FILE_TEST_EXISTS))
        return true;
    log_progress("Fetching the history that the shallow clone %s lacks", repo->label);
    return fetch_upstream(repo, "--unshallow", cancel, &cause) ||
           tolerate_unreachable(cause, "Going on with a shallow history", error);
}

/* The mirror lags behind a checkout, and has no reflog, so the checkout is asked first. */
static Commit *resolve_spelling(Repo *repo, const char *revision)
{
    g_autofree char *id =
        repo_ask_origin(repo, STRINGS("rev-parse", "--quiet", "--verify", revision));
    Commit *commit = resolve_in_mirror(repo, id ?: revision);
    if (!commit && id && fetch_origin(repo, STRINGS(ALL_REFS, id), NULL, NULL))
        commit = resolve_in_mirror(repo, id);
    return commit;
}

Commit *repo_resolve(Repo *repo, const char *revision, GError **error)
{
    revision = revision ?: repo->ref;
    bool is_sha = strlen(revision) == GIT_OID_HEXSZ &&
                  strspn(revision, "0123456789abcdefABCDEF") == GIT_OID_HEXSZ;
    Commit *commit = is_sha ? resolve_in_mirror(repo, revision) : NULL;

    /* A CI checkout may have only origin/main, and a server only main. */
    g_autofree char *other = g_str_has_prefix(revision, "origin/")
                                 ? g_strdup(revision + strlen("origin/"))
                                 : g_strconcat("origin/", revision, NULL);
    if (!commit && *revision != '-' && *other != '-')
        commit = resolve_spelling(repo, revision) ?: resolve_spelling(repo, other);
    /* A shallow clone lacks the older tags. */
    g_autofree char *tag = g_strconcat("refs/upstream-tags/", revision, NULL);
    commit = commit ?: resolve_in_mirror(repo, tag);
    if (!commit)
        error_usage(error, "%s has no branch, tag or commit '%s'", repo->label, revision);
    return commit;
}

git_commit *repo_lookup(Repo *repo, const char *sha, GError **error)
{
    git_oid id;
    git_commit *commit = NULL;
    if (git_oid_fromstrp(&id, sha) < 0 || git_commit_lookup(&commit, repo->git, &id) < 0)
        repo_format_error(repo, error, "read a commit of");
    return commit;
}

Commit *repo_fetch_pull(Repo *repo, int number, Cancel *cancel, GError **error)
{
    g_autoptr(GPtrArray) urls = remote_urls(repo);
    g_ptr_array_add(urls, g_strdup(repo->origin));
    g_autofree char *local = g_strdup_printf("refs/farm/pull/%d", number);
    g_autoptr(GError) cause = NULL;

    for (unsigned i = 0; i < 2 * urls->len && !cancel_is_set(cancel); i++) {
        g_autofree char *ref = g_strdup_printf("+refs/%s/%d/head:%s",
                                               i % 2 ? "merge-requests" : "pull", number, local);
        if (fetch(repo, urls->pdata[i / 2], "--force", STRINGS(ref), cancel, cause ? NULL : &cause))
            return repo_resolve(repo, local, error);
    }
    if (cancel_is_set(cancel) || !cause)
        error_cancelled(error);
    else
        error_usage(error, "cannot fetch pull request %d of %s: %s", number, repo->label,
                    cause->message);
    return NULL;
}

bool repo_contains(Repo *repo, const char *sha, const char *ancestor)
{
    return git_command_check(
        repo->mirror, STRINGS("--git-dir=.", "merge-base", "--is-ancestor", "--", ancestor, sha),
        NULL, NULL);
}

GStrv repo_refs_containing(Repo *repo, const char *sha, RefKind kind, GError **error)
{
    bool tags = kind == REFS_TAGS;
    g_autofree char *listed = git_command_output(
        repo->mirror, NULL,
        STRINGS("--git-dir=.", "for-each-ref", "--sort=creatordate", "--format=%(refname:lstrip=2)",
                "--contains", sha, tags ? "refs/tags" : "refs/heads",
                tags ? "refs/upstream-tags" : "refs/remotes"),
        NULL, error);
    if (!listed)
        return NULL;
    g_auto(GStrv) names = g_strsplit(listed, "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **name = names; *name; name++)
        if (!g_str_has_suffix(*name, "/HEAD") && g_hash_table_add(seen, *name))
            g_strv_builder_add(kept, *name);
    return g_strv_builder_end(kept);
}
