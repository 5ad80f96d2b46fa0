#include "web/public_text.h"

/* A build's problem is "the build failed with status 2: LINE". Reasons, titles and the findings of
 * bisections all quote it, and a signature has it as "failed with status # WORDS". This finds where
 * LINE starts, or gives NULL. */
static const char *find_quotation(const char *text)
{
    static const char failed[] = " failed with status ";
    const char *build = strstr(text, "build");
    const char *at = build ? strstr(build, failed) : NULL;
    return at ? at + strlen(failed) + strspn(at + strlen(failed), G_CSET_DIGITS "#") : NULL;
}

void public_text_filter_markup(GString *markup)
{
    for (const char *at = markup->str; (at = find_quotation(at));)
        g_string_erase(markup, at - markup->str, (gssize)strcspn(at, "<\""));
}

void public_text_filter_json(json_t *json)
{
    const char *text = json_string_value(json);
    const char *quotation = text ? find_quotation(text) : NULL;
    if (quotation)
        json_string_setn(json, text, (size_t)(quotation - text));

    for (size_t i = 0; i < json_array_size(json); i++)
        public_text_filter_json(json_array_get(json, i));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        public_text_filter_json(json_object_iter_value(at));
}
