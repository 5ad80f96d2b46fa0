#include "triage/format/captures.h"

#include "triage/name.h"
#include "triage/signals.h"

void captures_clear(Captures *captures)
{
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        g_clear_pointer(&captures->text[group], g_free);
}

char *capture_text(const LogMatch *found, Capture group)
{
    char *text = log_match_text(found, group);
    if (text && strlen(text) > CAPTURE_LONGEST)
        text[CAPTURE_LONGEST] = '\0';
    return text;
}

void captures_keep(Captures *captures, const LogMatch *found)
{
    if (log_match_has(found, CAPTURE_CAUSE)) {
        g_clear_pointer(&captures->text[CAPTURE_KIND], g_free);
        g_clear_pointer(&captures->text[CAPTURE_MESSAGE], g_free);
    }
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        if (!captures->text[group] &&
            !(group == CAPTURE_THREAD && log_match_has(found, CAPTURE_STACK)))
            captures->text[group] = capture_text(found, group);
}

void captures_fill_frame(const LogMatch *found, Frame *frame)
{
    g_autofree char *function = capture_text(found, CAPTURE_FUNCTION);
    if (!frame->function && function && name_is_known(function))
        frame->function = name_demangle(function);
    frame->file = frame->file ?: capture_text(found, CAPTURE_FILE);
    frame->line = frame->line ?: (int)MIN(log_match_number(found, CAPTURE_LINE, 10), G_MAXINT);
    frame->module = frame->module ?: capture_text(found, CAPTURE_MODULE);
    frame->offset = frame->offset ?: log_match_number(found, CAPTURE_OFFSET, 16);
    if (!frame->symbol_offset)
        frame->symbol_offset = log_match_number(found, CAPTURE_SYMBOL_OFFSET, 16) +
                               log_match_number(found, CAPTURE_SYMBOL_DECIMAL, 10);
    frame->signal |= log_match_has(found, CAPTURE_SIGNAL);
}

static void name_signal(char **text)
{
    int signal = text[CAPTURE_SIGNAL]
                     ? signal_parse(text[CAPTURE_SIGNAL])
                     : (int)g_ascii_strtoull(text[CAPTURE_SIGNAL_HEX] ?: "", NULL, 16);
    if (signal_name(signal)) {
        g_free(text[CAPTURE_SIGNAL]);
        text[CAPTURE_SIGNAL] = g_strdup(signal_name(signal));
    }
    g_clear_pointer(&text[CAPTURE_SIGNAL_HEX], g_free);
}

Finding *captures_to_finding(Captures *captures, const char *format)
{
    char **text = captures->text;
    name_signal(text);
    if (text[CAPTURE_EXPRESSION] && text[CAPTURE_MESSAGE] && !text[CAPTURE_DETAIL])
        text[CAPTURE_DETAIL] = g_steal_pointer(&text[CAPTURE_MESSAGE]);

    Finding *finding = finding_new();
    finding->format = g_strdup(format);
    finding->asserted = text[CAPTURE_EXPRESSION] != NULL;
    finding->message = g_strdup(text[CAPTURE_EXPRESSION] ?: text[CAPTURE_MESSAGE] ?: text[CAPTURE_KIND] ?: text[CAPTURE_SIGNAL] ?: "");
    finding->function = g_steal_pointer(&text[CAPTURE_FUNCTION]);
    finding->file = g_steal_pointer(&text[CAPTURE_FILE]);
    finding->line = (int)MIN(g_ascii_strtoull(text[CAPTURE_LINE] ?: "", NULL, 10), G_MAXINT);

    static const Capture used[] = {CAPTURE_EXPRESSION, CAPTURE_MESSAGE, CAPTURE_LINE,
                                   CAPTURE_LAST_RESORT};
    for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
        g_clear_pointer(&text[used[i]], g_free);
    for (Capture group = 0; group < CAPTURE_TEXT_COUNT; group++)
        if (text[group])
            g_hash_table_insert(finding->fields, g_strdup(capture_name(group)),
                                g_steal_pointer(&text[group]));
    return finding;
}
