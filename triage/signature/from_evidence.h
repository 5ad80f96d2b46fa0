/* Makes the signature of a failure. The same evidence always gives the same signature. */
#pragma once

#include "triage/signature/signature.h"

/* NULL if EVIDENCE shows no failure. */
Signature *signature_new(const Evidence *evidence);
