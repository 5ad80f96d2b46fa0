/* Visual Studio's TRX, which `dotnet test --logger trx` writes. */
#include "base/list.h"
#include "base/process.h"
#include "jobs/results/xml_dialect.h"

static Outcome stated_outcome(const char **attributes)
{
    const char *outcome = xml_attribute(attributes, "outcome");
    if (xml_is_among(outcome, STRINGS("Passed", "PassedButRunAborted", "Completed", "Warning")))
        return OUTCOME_PASS;
    /* The schema's default is Error, so writers leave that one out. */
    return xml_is_among(outcome, STRINGS("", "Failed", "Error", "Timeout", "Aborted"))
               ? OUTCOME_WRONG_EXIT
               : OUTCOME_SKIP;
}

/* The rows of a data-driven test take the place of their parent, which only sums them up. */
static void start_rows(XmlReader *reader)
{
    GPtrArray *cases = reader->results->cases;
    CaseResult *parent = g_steal_pointer(&reader->current);
    if (parent->outcome == OUTCOME_WRONG_EXIT)
        xml_claim_failure(reader, parent->name);
    g_hash_table_remove(reader->ids, parent);
    g_ptr_array_remove_index(cases, cases->len - 1);
}

void trx_start(XmlReader *reader, const char *element, const char **attributes)
{
    bool in_case = reader->current && reader->current != &reader->notices;
    if (g_str_has_suffix(element, "testresult") || g_str_equal(element, "testresultaggregation")) {
        xml_start_case(reader, xml_attribute(attributes, "testName"), stated_outcome(attributes));
        g_hash_table_insert(reader->ids, reader->current,
                            g_strdup(xml_attribute(attributes, "testId")));
    } else if (in_case && g_str_equal(element, "innerresults")) {
        start_rows(reader);
    } else if (in_case && g_str_equal(element, "errorinfo")) {
        xml_start_message(reader, true);
    } else if (g_str_equal(element, "unittest")) {
        g_free(reader->defined_id);
        reader->defined_id = g_strdup(xml_attribute(attributes, "id"));
    } else if (reader->defined_id && g_str_equal(element, "testmethod")) {
        const char *class = xml_attribute(attributes, "className"); /* "Class, Assembly, ..." */
        g_hash_table_insert(reader->classes, g_steal_pointer(&reader->defined_id),
                            g_strndup(class, strcspn(class, ",")));
    } else if (g_str_equal(element, "resultsummary")) {
        if (*xml_attribute(attributes, "outcome") &&
            stated_outcome(attributes) == OUTCOME_WRONG_EXIT)
            reader->notices.outcome = OUTCOME_WRONG_EXIT;
    } else if (g_str_equal(element, "runinfo") &&
               stated_outcome(attributes) == OUTCOME_WRONG_EXIT) {
        /* A crash of the test host is the last thing that is reported. */
        g_clear_pointer(&reader->notices.message, g_free);
        reader->current = &reader->notices;
        reader->case_depth = reader->depth;
        xml_start_message(reader, true);
    }
}

void trx_finish(XmlReader *reader)
{
    each_in (CaseResult, result, reader->results->cases) {
        const char *id = g_hash_table_lookup(reader->ids, result);
        const char *class = id ? g_hash_table_lookup(reader->classes, id) : NULL;
        if (class && *class && !g_str_has_prefix(result->name, class)) {
            g_autofree char *method = result->name;
            result->name = g_strconcat(class, ".", method, NULL);
        }
    }
    const char *notice = reader->notices.message ?: "its summary says so";
    if (reader->notices.outcome == OUTCOME_WRONG_EXIT &&
        (!results_count(reader->results, OUTCOME_WRONG_EXIT) || strstr(notice, "run was aborted")))
        results_add_problem(reader->results, "the test run failed: %.*s",
                            (int)strcspn(notice, "\r\n"), notice);
}
