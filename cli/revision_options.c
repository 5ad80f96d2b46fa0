#include "cli/revision_options.h"

#include "base/error.h"
#include "base/pattern.h"

void revision_options_clear(RevisionOptions *options)
{
    g_free(options->rev);
    g_free(options->patch);
    g_free(options->pull);
    g_free(options->build);
    g_clear_pointer(&options->commit, commit_free);
}

/* From 12, #12, a request's ref or its address; 0 if TEXT is none of them. */
static int request_number(const char *text, bool bare)
{
    g_autoptr(Pattern) pattern =
        pattern_new(bare ? "(?:^[#!]?|(?:pull|merge.requests)/)(\\d{1,9})(?:/\\w*)?$"
                         : "^(?:refs/)?(?:pull|merge-requests)/(\\d{1,9})/head$",
                    NULL);
    PatternMatch match;

    if (!text || !pattern_find(pattern, text, strlen(text), &match))
        return 0;
    return (int)g_ascii_strtoll(match.groups[1].start, NULL, 10);
}

static Commit *find_commit(const RevisionOptions *options, Farm *farm, GError **error)
{
    Repo *repo = builder_repo(farm->builder);
    int request = request_number(options->pull ? options->pull : options->rev, options->pull);

    if (!builder_fetch(farm->builder, farm->cancel, error))
        return NULL;
    g_autoptr(Commit) base = request ? repo_fetch_pull(repo, request, farm->cancel, error)
                                     : repo_resolve(repo, options->rev, error);
    if (!base || !options->patch)
        return g_steal_pointer(&base);
    return repo_apply_patch(repo, base->sha, options->patch, error);
}

bool revision_options_resolve(RevisionOptions *options, Farm *farm, bool or_tip,
                              const Revision **revision, GError **error)
{
    bool in_repo = options->rev || options->patch || options->pull;

    if ((options->build && in_repo) || (options->rev && options->pull))
        return error_usage(error, "give only one of --rev, --pull and --build");
    if (options->pull && !request_number(options->pull, true))
        return error_usage(error, "--pull: '%s' is not a request's number", options->pull);
    if (in_repo && !farm->builder)
        return error_usage(error, "only a farm.toml with a [build] can build a revision; build it "
                                  "yourself, and name it with --build");

    if (in_repo || (or_tip && farm->builder && !options->build)) {
        if (!(options->commit = find_commit(options, farm, error)))
            return false;
    }
    options->revision = (Revision){options->commit, options->build, .local = true};
    *revision = options->commit || options->build ? &options->revision : NULL;
    return true;
}
