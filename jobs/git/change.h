/* Compares the change that one commit made with later commits, to find its reverts. */
#pragma once

#include "jobs/git/repo.h"

/* What a commit changed from its first parent. */
typedef struct Change Change;

/* NULL if the mirror lacks the commit. REPO must outlive it. */
Change *change_load(Repo *repo, const char *sha);
void change_free(Change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Change, change_free)

/* What a later commit has to do with a change. */
typedef struct {
    bool same_files; /* It edits a file that the change did. */
    bool undoes;     /* Its message says so, or it takes back at least half of the lines. */
    bool repeats;    /* Its message says so, or it makes at least half of the same edits. */
    bool is_revert;  /* Its message says that it reverts something, which may be another commit. */
} ChangeRelation;

ChangeRelation change_compare(const Change *change, const char *later);
