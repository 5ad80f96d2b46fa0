#pragma once

#include "triage/signature/draft.h"

/* One line for people, such as "SIGSEGV in sweep" or "assert in mark: n > 0". */
char *title_of_draft(const SignatureDraft *draft);

typedef bool TitleIsTaken(const char *title, void *data);

/* TITLE, if it is not taken. Otherwise TITLE with what else SIGNATURE knows, such as the caller, or
 * as a last resort with a number. SIGNATURE may be NULL. */
char *title_make_unique(const char *title, const Signature *signature, TitleIsTaken *is_taken,
                        void *data);
