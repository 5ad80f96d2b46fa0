#include "web/public_text.h"

#include "base/mask.h"
#include "base/pattern.h"

/* A build's problem is "the build failed with status 2: LINE". Reasons, titles and the findings of
 * bisections all quote it, and a signature has it with its number replaced. */
static const char before_quotation[] =
    "(?:the build|build step \\S+) failed with status [^\\s:]+(:)";

static void filter_text(char *text, void *data)
{
    PatternMatch match;
    if (pattern_find(data, text, strlen(text), &match))
        text[match.groups[1].start - text] = '\0';
    mask_text(text);
}

void public_text_filter(const StructType *type, void *value)
{
    g_autoptr(Pattern) pattern = pattern_new(before_quotation, NULL);
    struct_each_text(type, value, filter_text, pattern);
}
