#include "jobs/git/commit.h"

#include <git2.h>

void commit_free(Commit *commit)
{
    if (!commit)
        return;
    g_free(commit->sha);
    g_free(commit->subject);
    g_free(commit->author);
    g_free(commit);
}

/* A commit may claim any date, even one that would overflow. */
Micros commit_time(const git_commit *commit)
{
    return CLAMP(git_commit_time(commit), 0, G_MAXUINT32 * 16L) * SECOND;
}

Commit *commit_describe(git_commit *commit)
{
    const git_signature *author = git_commit_author(commit);
    g_autofree char *name = g_strdup_printf("%s <%s>", author->name, author->email);
    Commit *described = g_new(Commit, 1);
    *described = (Commit){.sha = g_strdup(git_oid_tostr_s(git_commit_id(commit))),
                          .subject = g_utf8_make_valid(git_commit_summary(commit) ?: "", -1),
                          .author = g_utf8_make_valid(name, -1),
                          .time = commit_time(commit)};
    return described;
}
