/* What identifies a bug, whatever the test, architecture, build or run. A pure function of the
 * evidence. */
#pragma once

#include "triage/evidence.h"

enum {
    SIGNATURE_VERSION = 1
};

typedef struct Signature Signature;

/* NULL if EVIDENCE shows no failure. */
Signature *signature_new(const Evidence *evidence);
void signature_free(Signature *signature);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signature, signature_free)

/* Equal keys are one bug. Unequal ones may be too: see clusterer.h. */
const char *signature_key(const Signature *signature);

/* One line, with the culprit function and any assert expression. */
const char *signature_title(const Signature *signature);

/* Whether it knows so little that different bugs are likely to share it. */
bool signature_is_vague(const Signature *signature);

json_t *signature_to_json(const Signature *signature);
Signature *signature_from_json(const json_t *json);

/* The thread that failed or, in a hang, the one most to blame. NULL if EVIDENCE has no stack. */
const Thread *signature_failing_thread(const Evidence *evidence);
