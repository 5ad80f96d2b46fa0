/* Decides which functions a failure is attributed to, and sets them in the draft's signature. */
#pragma once

#include "triage/signature/draft.h"
#include "triage/signature/trimmed_stack.h"

/* The function that the log names, as an assert's message does. STACK, which may be NULL, gives its
 * callers. */
void culprit_from_log(SignatureDraft *draft, const TrimmedStack *stack);

/* The innermost functions of STACK. */
void culprit_from_stack(SignatureDraft *draft, const TrimmedStack *stack);

/* From a sanitizer's extra stacks: both sides of a race, or the function that freed the memory. */
void culprit_from_other_stacks(SignatureDraft *draft);

/* The functions in which the threads of a hang are stuck. Sets the kind too. */
void culprit_from_hang(SignatureDraft *draft);

/* The file of the failed check, or of a crash in code with no name. */
void culprit_set_file(SignatureDraft *draft, const char *path);

/* Adds NAME to the signature's `peers`, unless it is there. */
void culprit_add_peer(Signature *signature, const char *name);
