/* NUnit 3's <test-run>, and NUnit 2's <test-results>. */
#include "base/process.h"
#include "jobs/results/xml_dialect.h"

static Outcome stated_outcome(const char **attributes)
{
    const char *result = xml_attribute(attributes, "result");
    /* Early versions have no result, and say only that the case succeeded or was executed. */
    const char *success = xml_attribute(attributes, "success");
    success = *success || *result ? success : xml_attribute(attributes, "executed");
    /* A test that cannot be run is labelled Invalid, and fails NUnit's own runner. */
    if (xml_is_among(result, STRINGS("Failed", "Failure", "Error", "Cancelled", "NotRunnable")) ||
        g_str_equal(xml_attribute(attributes, "label"), "Invalid") ||
        (!*result && xml_is_among(xml_attribute(attributes, "success"), STRINGS("False"))))
        return OUTCOME_WRONG_EXIT;
    return xml_is_among(*result ? result : success, STRINGS("Passed", "Success", "Warning", "True"))
               ? OUTCOME_PASS
               : OUTCOME_SKIP;
}

static const char *name_of(const char **attributes)
{
    const char *whole = xml_attribute(attributes, "fullname");
    return *whole ? whole : xml_attribute(attributes, "name");
}

static void start_suite(XmlReader *reader, const char **attributes)
{
    g_clear_pointer(&reader->suite, g_free);
    if (stated_outcome(attributes) != OUTCOME_WRONG_EXIT)
        return;
    xml_claim_failure(reader, name_of(attributes));
    /* A failed set-up shows in each of the suite's cases, but a failed tear-down in none. */
    if (g_str_equal(xml_attribute(attributes, "site"), "TearDown"))
        reader->suite = g_strdup(name_of(attributes));
}

void nunit_start(XmlReader *reader, const char *element, const char **attributes)
{
    if (g_str_equal(element, "test-case")) {
        xml_start_case(reader, name_of(attributes), stated_outcome(attributes));
    } else if (xml_is_among(element, STRINGS("test-run", "test-suite"))) {
        start_suite(reader, attributes);
    } else if (xml_is_among(element, STRINGS("failure", "reason"))) {
        g_autofree char *suite = reader->current ? NULL : g_steal_pointer(&reader->suite);
        if (suite)
            xml_start_case(reader, suite, OUTCOME_WRONG_EXIT);
        if (reader->current && g_str_equal(element, "failure")) {
            reader->current->outcome = OUTCOME_WRONG_EXIT;
            reader->failures++;
        }
        xml_start_message(reader, true);
    }
}
