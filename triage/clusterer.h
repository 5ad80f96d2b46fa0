/* Decides which known cluster a signature belongs to. Adding one never moves another. */
#pragma once

#include "triage/signature.h"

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
