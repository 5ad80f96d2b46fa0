/* Decides which known cluster a signature belongs to. Adding one never moves another. */
#pragma once

#include "triage/signature/signature.h"

/* From 1. 0 is none. */
typedef int64_t ClusterId;

typedef struct Clusterer Clusterer;

Clusterer *clusterer_new(void);
void clusterer_free(Clusterer *clusterer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clusterer, clusterer_free)

/* 0 if it is a new bug. */
ClusterId clusterer_match(const Clusterer *clusterer, const Signature *signature);

/* Takes SIGNATURE. */
void clusterer_add(Clusterer *clusterer, Signature *signature, ClusterId cluster);

/* The cluster of each of SIGNATURES, whatever their order: 0 for a NULL, and otherwise numbered
 * from 1 as they first appear. Freed with g_free(). */
ClusterId *clusterer_group(const GPtrArray *signatures);

/* For sorting: the order in which to add signatures, with the most detailed first. */
int clusterer_order(const Signature *a, const Signature *b);
