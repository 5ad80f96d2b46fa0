/* A signature in the making, shared by diagnose.c, blame.c and title.c. */
#pragma once

#include "triage/signature/parts.h"
#include "triage/signature/trimmed_stack.h"

typedef struct {
    const Evidence *evidence;
    const Finding *cause; /* NULL if the log told nothing. */
    Signature *signature;
    const char *label; /* The kind, as the title gives it. */
    const char *quote; /* What the failure said, as the title gives it. */
} Diagnosis;

/* Each of these sets who is to blame. */

/* The function that the cause names. TRAIL, which may be NULL, gives its callers. */
void blame_named(Diagnosis *diagnosis, const TrimmedStack *trail);
void blame_stack(Diagnosis *diagnosis, const TrimmedStack *trail);
/* The sides of a race, and whoever freed the memory. */
void blame_other_stacks(Diagnosis *diagnosis);
void blame_hang(Diagnosis *diagnosis);
void blame_peer(Signature *signature, const char *name);

char *diagnosis_title(const Diagnosis *diagnosis);
