#include "jobs/git/repo.h"

#include "base/error.h"
#include "base/files.h"
#include "jobs/git/change.h"
#include "jobs/git/checkout.h"
#include "jobs/git/history.h"
#include "tests/support/support.h"

#define COMMIT "commit() { echo $1 >$1; git add -A; git commit -qm $1; }; "

/* A folder whose "origin" has the commits a to e on main, and the tag v1 at b. */
static char *make_origin(void)
{
    char *folder = support_folder();
    g_free(support_shell(folder, COMMIT "git init -qb main origin; cd origin; commit a; commit b;"
                                        "git tag -am v1 v1; commit c; commit d; commit e"));
    return folder;
}

static Repo *mirror_of(const char *folder, const char *scheme, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *origin = g_strdup_printf("%s%s/%s", scheme, folder, name);
    g_autofree char *mirror = g_build_filename(folder, "state", "mirror.git", NULL);
    Repo *repo = repo_open(origin, "main", mirror, &error);
    g_assert_no_error(error);
    repo_fetch(repo, NULL, &error);
    g_assert_no_error(error);
    return repo;
}

static char *sha_of(Repo *repo, const char *revision, const char *subject)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Commit) commit = repo_resolve(repo, revision, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(commit->subject, ==, subject);
    return g_strdup(commit->sha);
}

#define assert_names(repo, revision, subject) g_free(sha_of(repo, revision, subject))

static void assert_shell(const char *folder, const char *script, const char *expected)
{
    g_autofree char *output = support_shell(folder, "%s", script);
    g_assert_cmpstr(output, ==, expected);
}

static void check_out(Repo *repo, const char *folder, const char *sha)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = g_build_filename(folder, "state", "tree", NULL);
    checkout_update(repo, &(CheckoutSpec){.folder = tree, .sha = sha, .submodules = true}, NULL,
                    &error);
    g_assert_no_error(error);
}

static void test_revisions_mean_what_they_do_in_the_checkout(void)
{
    g_autofree char *folder = make_origin();
    g_free(support_shell(folder, COMMIT "git clone -q origin 'my clone'; cd 'my clone'; commit f;"
                                        "git checkout -q HEAD~2; commit g; mkdir sub; echo x >a"));
    const char *snapshot = "find 'my clone' -type f -printf '%p %T@ %s\\n' | sort | cksum";
    g_autofree char *before = support_shell(folder, "%s", snapshot);
    g_autoptr(Repo) repo = mirror_of(folder, "", "my clone/sub");

    assert_names(repo, NULL, "f");
    assert_names(repo, "HEAD", "g");
    assert_names(repo, "HEAD~2", "c");
    assert_names(repo, "HEAD@{1}", "d");
    assert_names(repo, "origin/main", "e");
    g_autofree char *tagged = sha_of(repo, "v1", "b");
    tagged[8] = '\0';
    assert_names(repo, tagged, "b");
    for (const char *const *wrong = (const char *[]){"nope", "--all", "", "HEAD:a", NULL}; *wrong;
         wrong++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(repo_resolve(repo, *wrong, &error));
        g_assert_error(error, FARM_ERROR, ERROR_USAGE);
    }
    assert_shell(folder, snapshot, before);

    g_free(support_shell(folder, COMMIT "cd 'my clone'; commit h"));
    assert_names(repo, "HEAD", "h");
}

static void test_commits_outlive_their_branch_and_their_origin(void)
{
    g_autofree char *folder = make_origin();
    g_autoptr(Repo) repo = mirror_of(folder, "file://", "origin");
    g_autofree char *old = sha_of(repo, "HEAD", "e");
    g_free(support_shell(folder, COMMIT "cd origin; git reset -q --hard HEAD~2; commit x;"
                                        "touch ../state/mirror.git/refs/heads/main.lock"));
    g_assert_true(repo_fetch(repo, NULL, NULL));
    assert_names(repo, "origin/main", "x");

    g_free(support_shell(folder, "rm -rf origin; git -C state/mirror.git gc -q"));
    g_assert_true(repo_fetch(repo, NULL, NULL));
    check_out(repo, folder, old);
    assert_shell(folder, "cd state/tree; ls | xargs; git describe | cut -c-4", "a b c d e\nv1-3");
}

static void test_shallow_and_partial_clones(void)
{
    g_autofree char *folder = make_origin();
    g_free(support_shell(folder, "git -C origin config uploadpack.allowFilter true;"
                                 "git clone -q --depth 2 file://$PWD/origin shallow;"
                                 "git clone -qn --filter=blob:none file://$PWD/origin partial"));
    g_autoptr(Repo) repo = mirror_of(folder, "", "shallow");
    g_autofree char *tip = sha_of(repo, NULL, "e");
    g_autoptr(History) cut = history_load(repo, tip, NULL);
    g_assert_cmpint(cut->count, ==, 2);
    check_out(repo, folder, tip);
    assert_shell(folder, "git -C state/tree log --format=%s | xargs", "e d");

    g_assert_true(repo_deepen(repo, NULL, NULL));
    g_assert_true(repo_fetch(repo, NULL, NULL));
    g_autoptr(History) whole = history_load(repo, tip, NULL);
    g_assert_cmpint(whole->count, ==, 5);
    assert_names(repo, "HEAD~4", "a");
    assert_names(repo, "v1", "b");
    assert_shell(folder, "git -C shallow rev-list --count HEAD; rm -rf state", "2");

    g_autoptr(Repo) partial = mirror_of(folder, "", "partial");
    check_out(partial, folder, tip);
    assert_shell(folder, "cat state/tree/a", "a");
}

static void test_submodules_and_large_files(void)
{
    g_autofree char *folder = make_origin();
    g_free(support_shell(
        folder,
        COMMIT "git init -qb main top; cd top; git lfs install --local --skip-repo;"
               "git lfs track big; commit big;"
               "git -c protocol.file.allow=always submodule add -q ../origin lib; commit old;"
               "(cd lib; commit unpushed); commit new"));
    g_autoptr(Repo) repo = mirror_of(folder, "", "top");
    g_autofree char *tip = sha_of(repo, NULL, "new");
    g_autofree char *old = sha_of(repo, "HEAD~", "old");
    check_out(repo, folder, tip);
    assert_shell(folder, "cd state/tree; cat big lib/unpushed; touch junk lib/junk; echo 1 >old",
                 "big\nunpushed");
    check_out(repo, folder, old);
    assert_shell(folder, "cd state/tree; echo * lib/*; cat old big",
                 "big lib old lib/a lib/b lib/c lib/d lib/e\nold\nbig");
}

static void test_a_tree_is_what_a_fresh_clone_would_be(void)
{
    g_autofree char *folder = support_folder();
    g_free(support_shell(
        folder, "git init -qb main top; cd top; mkdir .a; echo y >.a/y.cmd; echo '$Id$' >id;"
                "echo same >same; git add -A; git commit -qm plain;"
                "printf '*.cmd eol=crlf\\nid ident\\n*.ps1 working-tree-encoding=UTF-16LE\\n'"
                " >.gitattributes; printf 'a\\0' >w.ps1; git add -A; git commit -qm marked;"
                "echo 'y.cmd eol=lf' >.a/.gitattributes; git add -A; git commit -qm nested"));
    g_autoptr(Repo) repo = mirror_of(folder, "", "top");
    const char *const revisions[][2] = {
        {"HEAD~", "marked"}, {"HEAD", "nested"}, {"HEAD~", "marked"}, {"HEAD~2", "plain"}};
    for (size_t i = 0; i < G_N_ELEMENTS(revisions); i++) {
        g_autofree char *sha = sha_of(repo, revisions[i][0], revisions[i][1]);
        check_out(repo, folder, sha);
        g_autofree char *differences =
            support_shell(folder,
                          "rm -rf clone; git clone -qn top clone; git -C clone checkout -q %s;"
                          "diff -rq --exclude=.git clone state/tree || true",
                          sha);
        g_assert_cmpstr(differences, ==, "");
    }
}

static void test_a_submodule_is_what_a_fresh_clone_would_be(void)
{
    g_autofree char *folder = support_folder();
    g_free(support_shell(
        folder,
        "git init -qb main inner; cd inner; echo y >y.cmd; git add -A; git commit -qm y;"
        "cd ..; git init -qb main top; cd top;"
        "git -c protocol.file.allow=always submodule -q add ../inner s; git commit -qm plain;"
        "echo '*.cmd eol=crlf' >s/.gitattributes; git -C s add -A; git -C s commit -qm crlf;"
        "git commit -qam marked"));
    g_autoptr(Repo) repo = mirror_of(folder, "", "top");
    const char *const steps[][3] = {
        {"HEAD~", "plain", "2"}, {"HEAD", "marked", "3"}, {"HEAD~", "plain", "2"}};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autofree char *sha = sha_of(repo, steps[i][0], steps[i][1]);
        check_out(repo, folder, sha);
        assert_shell(folder, "wc -c <state/tree/s/y.cmd", steps[i][2]);
    }
}

static void test_patches_reverts_and_pull_requests(void)
{
    g_autofree char *folder = make_origin();
    g_free(support_shell(folder, "git clone -q origin clone; cd origin; git checkout -q --detach;"
                                 "echo changed >a; git commit -qam pull; git show >../plain.diff;"
                                 "git update-ref refs/pull/7/head HEAD;"
                                 "sed 's/$/\\r/' ../plain.diff >../crlf.diff"));
    g_autoptr(Repo) repo = mirror_of(folder, "", "clone");
    g_autofree char *tip = sha_of(repo, NULL, "e");
    g_autoptr(Commit) pull = repo_fetch_pull(repo, 7, NULL, NULL);
    g_assert_cmpstr(pull->subject, ==, "pull");
    g_assert_true(repo_contains(repo, pull->sha, tip));
    g_assert_false(repo_contains(repo, tip, pull->sha));

    g_autofree char *patch = g_build_filename(folder, "crlf.diff", NULL);
    g_autoptr(Commit) patched = repo_apply_patch(repo, tip, patch, NULL);
    g_autofree char *second = sha_of(repo, "v1", "b");
    g_autoptr(Commit) reverted = repo_revert(repo, second, patched->sha, NULL);
    check_out(repo, folder, reverted->sha);
    assert_shell(folder, "cd state/tree; ls | xargs; cat a", "a c d e\nchanged");

    g_autoptr(GError) error = NULL;
    g_assert_null(repo_apply_patch(repo, patched->sha, patch, &error));
    g_assert_error(error, FARM_ERROR, ERROR_USAGE);
    g_clear_error(&error);
    g_free(support_shell(folder, "truncate -s $(((64 << 20) + 1)) crlf.diff"));
    g_assert_null(repo_apply_patch(repo, tip, patch, &error));
    g_assert_nonnull(strstr(error->message, "crlf.diff is larger than the limit of 64.0 MiB"));
    g_auto(GStrv) branches = repo_refs_containing(repo, second, REFS_BRANCHES, NULL);
    g_assert_cmpstrv(branches, ((const char *[]){"main", "origin/main", NULL}));
}

static guint open_files(void)
{
    g_auto(GStrv) names = files_list("/proc/self/fd", NULL);
    return g_strv_length(names);
}

static void test_following_a_branch_holds_no_more_files(void)
{
    g_autofree char *folder = make_origin();
    g_autoptr(Repo) repo = mirror_of(folder, "", "origin");
    assert_names(repo, NULL, "e");
    guint before = open_files();

    for (int i = 0; i < 5; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        g_free(support_shell(folder, COMMIT "cd origin; commit %s", name));
        g_assert_true(repo_fetch(repo, NULL, NULL));
        assert_names(repo, NULL, name);
    }
    g_assert_cmpuint(open_files(), <=, before + 1);
}

static ChangeRelation relation_of(Repo *repo, const char *first, const char *later)
{
    g_autoptr(Commit) one = repo_resolve(repo, first, NULL);
    g_autoptr(Commit) other = repo_resolve(repo, later, NULL);
    g_autoptr(Change) change = change_load(repo, one->sha);
    return change_compare(change, other->sha);
}

static void test_reverts_are_known_by_lines_or_message(void)
{
    g_autofree char *folder = make_origin();
    g_free(support_shell(folder,
                         COMMIT "cd origin; edit() { git commit -qam \"$2\"; git tag $1; };"
                                "echo bug >>a; edit first 'Add a cache';"
                                "echo more >>a; edit near 'Add more';"
                                "sed -i /bug/d a; echo other >>b; edit by-hand 'Tidy up';"
                                "echo '  bug' >>a; edit again 'Try once more';"
                                "echo off >>c; edit by-message 'Back out \"Add a cache\"'"));
    g_autoptr(Repo) repo = mirror_of(folder, "", "origin");
    ChangeRelation near = relation_of(repo, "first", "near");
    g_assert_true(near.same_files && !near.undoes && !near.repeats && !near.is_revert);
    g_assert_true(relation_of(repo, "first", "by-hand").undoes);
    g_assert_true(relation_of(repo, "first", "again").repeats);
    ChangeRelation named = relation_of(repo, "first", "by-message");
    g_assert_true(named.undoes && !named.same_files);
    ChangeRelation unrelated = relation_of(repo, "near", "by-message");
    g_assert_true(unrelated.is_revert && !unrelated.undoes);
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/repo/revisions", test_revisions_mean_what_they_do_in_the_checkout);
    g_test_add_func("/repo/outlive", test_commits_outlive_their_branch_and_their_origin);
    g_test_add_func("/repo/shallow", test_shallow_and_partial_clones);
    g_test_add_func("/repo/submodules", test_submodules_and_large_files);
    g_test_add_func("/repo/attributes", test_a_tree_is_what_a_fresh_clone_would_be);
    g_test_add_func("/repo/edits", test_patches_reverts_and_pull_requests);
    g_test_add_func("/repo/files", test_following_a_branch_holds_no_more_files);
    g_test_add_func("/repo/reverts", test_reverts_are_known_by_lines_or_message);
    g_test_add_func("/repo/submodule-attributes", test_a_submodule_is_what_a_fresh_clone_would_be);
    return g_test_run();
}
