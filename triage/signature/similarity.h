/* How far two signatures agree. */
#pragma once

#include "triage/signature/signature.h"

/* From the least alike to the most. */
typedef enum {
    SIMILARITY_DIFFERENT, /* Something that both know differs. */
    SIMILARITY_UNKNOWN,   /* Nothing differs, but too little is shared to tell. */
    SIMILARITY_PROBABLE,  /* One has less detail, so it may also fit a similar bug. */
    SIMILARITY_SAME,
} Similarity;

Similarity signature_similarity(const Signature *a, const Signature *b);

/* A score that is larger for a signature with more detail. */
int signature_detail(const Signature *signature);

/* Whether B may be A's bug after an edit to the source: the same kind of failure, with either its
 * message or its function's name changed but not both. */
bool signature_reworded(const Signature *a, const Signature *b);

/* Why A and B, as different bugs, may have one cause, in a few words. NULL if they seem not to. */
char *signature_relation(const Signature *a, const Signature *b);

/* Strings of which any two related signatures share one. They belong to SIGNATURE. */
GPtrArray *signature_terms(const Signature *signature);

/* What all of SIGNATURES have in common, as a list of short phrases. */
GStrv signature_common_traits(const GPtrArray *signatures);
