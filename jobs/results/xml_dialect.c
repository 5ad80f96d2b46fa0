#include "jobs/results/xml_dialect.h"

const char *xml_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (g_ascii_strcasecmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

bool xml_is_among(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (g_ascii_strcasecmp(word, *words) == 0)
            return true;
    return false;
}

void xml_start_case(XmlReader *reader, const char *name, Outcome outcome)
{
    reader->current = results_add(reader->results, name, outcome);
    reader->case_depth = reader->depth;
    reader->is_todo = false;
    reader->failures += outcome == OUTCOME_WRONG_EXIT;
}

void xml_start_message(XmlReader *reader, bool has_parts)
{
    g_string_truncate(reader->message, 0);
    reader->message_depth = reader->depth;
    reader->has_parts = has_parts;
}

void xml_claim_failure(XmlReader *reader, const char *name)
{
    XmlClaim *claim = &reader->claims[reader->depth];
    claim->failed_name = g_strdup(*name ? name : "the suite");
    claim->failures_before = reader->failures;
}
