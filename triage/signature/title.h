#pragma once

#include "triage/signature/draft.h"

/* One line for people, such as "SIGSEGV in sweep" or "assert in mark: n > 0". */
char *title_of_draft(const SignatureDraft *draft);
