#include "triage/signature/title.h"

#include "base/list.h"
#include "base/text.h"
#include "triage/frames.h"
#include "triage/signature/message.h"

enum {
    MOST_TITLE_NAMES = 3,
    QUOTE_WIDTH = 100,
    TITLE_WIDTH = 500,
};

static void append_callers(GString *title, const GPtrArray *names, guint from, guint count)
{
    for (guint i = from; i < MIN(names->len, from + count); i++)
        if (!g_str_equal(names->pdata[i], SIGNATURE_UNNAMED))
            g_string_append_printf(title, "%s%s", i > from ? " < " : "", (char *)names->pdata[i]);
}

static void append_peers(GString *title, const GPtrArray *names)
{
    guint count = MIN(names->len, MOST_TITLE_NAMES + 1);
    for (guint i = 0; i < count; i++) {
        const char *separator = i + 1 < count ? ", " : " and ";
        g_string_append_printf(title, "%s%s", i ? separator : " in ", (char *)names->pdata[i]);
    }
}

char *title_of_draft(const SignatureDraft *draft)
{
    const Signature *signature = draft->signature;
    g_autoptr(GString) title = g_string_new(NULL);
    bool is_case = signature->suite != NULL;
    if (is_case)
        g_string_printf(title, "%s failed%s%s", signature->test, *signature->suite ? " in " : "",
                        signature->suite);
    if (!is_case || !g_str_equal(signature->kind, SIGNATURE_KIND_FAILURE) ||
        (!draft->quote && !g_str_equal(draft->label, EVIDENCE_CASE_FAILED)))
        g_string_append_printf(title, "%s%s", is_case ? ": " : "", draft->label);
    guint first = signature_first_named(signature);
    if (signature->peers->len) {
        append_peers(title, signature->peers);
    } else if (first < signature->frames->len) {
        guint count = signature->is_spin
                          ? MOST_TITLE_NAMES
                          : MIN((guint)signature->frames_to_match, signature->own_frames - first);
        const char *culprit = signature->frames->pdata[first];
        if (!signature->is_spin && !name_is_helper(culprit) && !name_is_reporter(culprit))
            count = 1;
        g_string_append(title, first ? " under " : " in ");
        append_callers(title, signature->frames, first, count);
    } else if (signature->unnamed_code.module) {
        g_string_append_printf(title, " at %s+0x%" G_GINT64_MODIFIER "x",
                               signature->unnamed_code.module, signature->unnamed_code.offset);
    } else if (signature->file || (signature->test && !is_case)) {
        g_string_append_printf(title, " in %s",
                               signature->file ? path_last(draft->file) : signature->test);
    }
    const char *module = finding_field(draft->cause, "module");
    if (module && signature->test && !draft->is_shared_code)
        g_string_append_printf(title, ", at %s", path_last(module));
    if (draft->is_shared_code && signature->test && !is_case)
        g_string_append_printf(title, ", in %s", signature->test);
    if (signature->freed_in)
        g_string_append_printf(title, ", freed in %s", signature->freed_in);
    if (draft->quote) {
        g_autofree char *masked = message_without_addresses(draft->quote);
        g_autofree char *quote =
            text_one_line(masked, signature->expression ? TITLE_WIDTH : QUOTE_WIDTH);
        g_string_append_printf(title, ": %s", quote);
    }
    return text_one_line(title->str, TITLE_WIDTH);
}

/* What SIGNATURE knows that TITLE does not say, the most telling first. */
static GPtrArray *further_details(const char *title, const Signature *signature)
{
    GPtrArray *details = list_new(g_free);
    for (guint i = 1; i < MIN(signature->frames->len, MOST_TITLE_NAMES + 1); i++) {
        const char *caller = signature->frames->pdata[i];
        if (!g_str_equal(caller, SIGNATURE_UNNAMED) && !strstr(title, caller))
            g_ptr_array_add(details, g_strconcat("from ", caller, NULL));
    }
    if (signature->instance)
        g_ptr_array_add(details, g_strconcat("for ", signature->instance, NULL));
    const char *places[] = {signature->file, signature->test};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (places[i] && !strcasestr(title, places[i]))
            g_ptr_array_add(details, g_strconcat("in ", places[i], NULL));
    return details;
}

char *title_make_unique(const char *title, const Signature *signature, TitleIsTaken *is_taken,
                        void *data)
{
    g_autoptr(GPtrArray) details =
        signature ? further_details(title, signature) : g_ptr_array_new();
    g_autoptr(GString) unique = g_string_new(title);
    for (guint i = 0; is_taken(unique->str, data); i++) {
        g_autofree char *detail = i < details->len ? text_one_line(details->pdata[i], QUOTE_WIDTH)
                                                   : g_strdup_printf("%u", i - details->len + 2);
        g_string_printf(unique, "%s (%s)", title, detail);
    }
    return g_strdup(unique->str);
}
