/* JUnit, and xUnit v2: <assemblies>, or the lone <assembly> of CoreCLR's temporary log. */
#include "base/process.h"
#include "jobs/results/xml_dialect.h"

static Outcome stated_outcome(const char **attributes, Outcome otherwise)
{
    const char *const *failed = STRINGS("fail", "failed", "failure", "error");
    const char *const *skipped = STRINGS("skip", "skipped", "notrun", "disabled", "suppressed");
    const char *result = xml_attribute(attributes, "result");
    const char *status = xml_attribute(attributes, "status");
    if (xml_is_among(result, failed) || xml_is_among(status, failed))
        return OUTCOME_WRONG_EXIT;
    if (xml_is_among(result, skipped) || xml_is_among(status, skipped))
        return OUTCOME_SKIP;
    return xml_is_among(result, STRINGS("pass", "passed")) ? OUTCOME_PASS : otherwise;
}

static char *junit_name(const char **attributes)
{
    const char *class = xml_attribute(attributes, "classname");
    const char *name = xml_attribute(attributes, "name");
    if (!*class || !*name || g_str_equal(class, name))
        return g_strdup(*name ? name : class);
    return g_strconcat(class, ".", name, NULL);
}

/* A failure that passed when it was tried again is just what a farm is looking for. */
static bool is_failure(const char *element)
{
    return xml_is_among(element, STRINGS("failure", "error", "flakyFailure", "flakyError",
                                         "rerunFailure", "rerunError"));
}

static void read_skipped(XmlReader *reader, const char **attributes)
{
    CaseResult *result = reader->current;
    /* Node.js gives a `todo` case that fails both <skipped> and <failure>. */
    reader->is_todo |= g_str_equal(xml_attribute(attributes, "type"), "todo");
    /* CTest fails these, though it writes them as skipped. */
    if (xml_is_among(xml_attribute(attributes, "message"),
                     STRINGS("Unable to find executable", "Required Files Missing")))
        result->outcome = OUTCOME_WRONG_EXIT;
    else if (result->outcome == OUTCOME_PASS || reader->is_todo)
        result->outcome = OUTCOME_SKIP;
}

static void start_within_case(XmlReader *reader, const char *element, const char **attributes)
{
    if (is_failure(element)) {
        reader->failures++;
        reader->current->outcome = reader->is_todo ? OUTCOME_SKIP : OUTCOME_WRONG_EXIT;
    } else if (g_str_equal(element, "skipped")) {
        read_skipped(reader, attributes);
    } else if (!g_str_equal(element, "reason")) {
        return;
    }
    const char *type = xml_attribute(attributes, "exception-type");
    results_add_message(reader->current, xml_attribute(attributes, "message"));
    xml_start_message(reader, *type);
    g_string_printf(reader->message, "%s%s", type, *type ? ": " : "");
}

static uint64_t count_of(const char **attributes, const char *name)
{
    return strtoull(xml_attribute(attributes, name), NULL, 10);
}

/* JUnit's `tests` is not checked, since pytest counts subtests in it that it does not list. */
static void start_suite(XmlReader *reader, const char **attributes)
{
    const char *name = xml_attribute(attributes, "name");
    reader->claims[reader->depth].cases_due =
        reader->results->cases->len + count_of(attributes, "total");
    if (count_of(attributes, "failures") || count_of(attributes, "errors") ||
        count_of(attributes, "failed"))
        xml_claim_failure(reader, name);
    g_free(reader->suite);
    reader->suite = g_strdup(name);
}

void junit_start(XmlReader *reader, const char *element, const char **attributes)
{
    const char *name = xml_attribute(attributes, "name");
    if (reader->current) {
        start_within_case(reader, element, attributes);
    } else if (g_str_equal(element, "test")) {
        xml_start_case(reader, *name ? name : xml_attribute(attributes, "method"),
                       stated_outcome(attributes, OUTCOME_SKIP));
    } else if (g_str_equal(element, "testcase")) {
        g_autofree char *whole = junit_name(attributes);
        xml_start_case(reader, whole, stated_outcome(attributes, OUTCOME_PASS));
    } else if (is_failure(element)) { /* Of a whole suite, such as in its set-up. */
        xml_start_case(reader, *name ? name : reader->suite ?: "", OUTCOME_WRONG_EXIT);
        start_within_case(reader, element, attributes);
    } else if (xml_is_among(element, STRINGS("testsuites", "testsuite", "assembly"))) {
        start_suite(reader, attributes);
    }
}
