#include "controller/run/lost_program.h"

#include <unistd.h>

#include "base/files.h"
#include "base/pattern.h"
#include "controller/run/load_failure.h"
#include "controller/store/cluster_facts.h"
#include "controller/store/history.h"
#include "jobs/guest.h"

/* As a shell, a wrapper such as timeout, or the sandbox says it. Group 1 is the program's path. */
static const char start_error[] =
    "(?:cannot start |\\d: (?:exec: )?|: (?:failed to run command )?(?:'|\xe2\x80\x98))"
    "([^:]*/[^:]*?)(?:'|\xe2\x80\x99)?: (?:not found|No such file or directory|Permission denied)";

/* Whether PATH is among the files that were built or checked out for the commit. */
static bool is_commits_file(const CellOnCommit *where, const char *path)
{
    const Mount *mount = mounts_find(where->job->mounts, path);
    return mount && files_is_within(mount->host, where->farm->state);
}

static bool passed_on_ancestor(const CellOnCommit *where)
{
    const Farm *farm = where->farm;
    g_autofree char *sha = store_commit_sha(farm->store, where->commit);
    g_auto(GStrv) passed =
        sha && farm->builder ? store_passed_commits(farm->store, where->cell, NULL) : NULL;
    for (char **other = passed; other && *other; other++)
        if (!g_str_equal(*other, sha) && repo_contains(builder_repo(farm->builder), sha, *other))
            return true;
    return false;
}

/* What is wrong with PROGRAM, as the end of a sentence; NULL unless the commit has lost it. */
static const char *loss_of(const CellOnCommit *where, const char *program)
{
    g_autofree char *path = g_canonicalize_filename(program, where->job->folder);
    g_autofree char *found = guest_find_program(where->job, path);
    g_autofree char *host = found ? guest_to_host(where->job, found) : NULL;
    /* A script may have changed folder, so its relative paths could lead anywhere. */
    bool is_scripts = *program != '/' && !g_str_equal(program, where->job->command[0]);
    if ((host && access(host, X_OK) == 0) || !(is_scripts || is_commits_file(where, path)) ||
        !passed_on_ancestor(where))
        return NULL;
    return host ? "is not executable" : "is missing";
}

bool lost_program_is_first(const CellOnCommit *where)
{
    return strchr(where->job->command[0], '/') && loss_of(where, where->job->command[0]);
}

void lost_program_blame(const CellOnCommit *where, RunReport *report)
{
    const char *reason = report->result.reason;
    if (report->result.outcome != OUTCOME_INFRA || !reason)
        return;
    g_autoptr(Pattern) pattern = pattern_new(start_error, NULL);
    PatternMatch match;
    if (!pattern_find(pattern, reason, strlen(reason), &match))
        return;
    g_autofree char *program = pattern_text(&match, 1);
    const char *loss = loss_of(where, program);
    if (loss)
        load_failure_set(report, g_strconcat(strrchr(program, '/') + 1, " ", loss, NULL));
}
