/* A signature that is being made, with what it is made from. */
#pragma once

#include "triage/signature/signature.h"

typedef struct {
    const Evidence *evidence;
    const Finding *cause; /* NULL if the log reported no failure. */
    Signature *signature;
    const char *label; /* The kind, as the title gives it. */
    const char *quote; /* The failure's message, as the title gives it. */
    const char *file;  /* The signature's, with its folder. */
    bool is_own_code;  /* The culprit is a test, or the code under test, and no helper of tests. */
    bool is_shared_code; /* It failed where many bugs do, as in memcpy() with no caller known. */
} SignatureDraft;
