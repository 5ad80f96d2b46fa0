/* A signature that is being made, with what it is made from. */
#pragma once

#include "triage/signature/signature.h"

typedef struct {
    const Evidence *evidence;
    const Finding *cause; /* NULL if the log told nothing. */
    Signature *signature;
    const char *label; /* The kind, as the title gives it. */
    const char *quote; /* What the failure said, as the title gives it. */
} SignatureDraft;
