#include "jobs/results/xml.h"

#include <expat.h>

#include "base/error.h"
#include "base/process.h"

typedef struct {
    XML_Parser parser;
    Results *results;
    int depth;
    bool closed;        /* The root element has ended. */
    bool cases_missing; /* A suite has fewer cases than it counted. */
    uint64_t
        expected_cases[RESULTS_DEPTH_LIMIT + 1]; /* The cases due by each open element's end. */
    char *suite;
    CaseResult *current;
    int case_depth;
    int message_depth; /* Of the element whose text explains the case; 0 outside one. */
    bool has_parts;    /* That text is in child elements, as xUnit has it. */
    GString *message;
    char *problem;
} XmlReader;

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (g_ascii_strcasecmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

static bool is_among(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (g_ascii_strcasecmp(word, *words) == 0)
            return true;
    return false;
}

/* Takes PROBLEM. */
static void refuse(XmlReader *reader, char *problem)
{
    g_free(reader->problem);
    reader->problem = problem;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void start_case(XmlReader *reader, const char *name, Outcome outcome)
{
    if (reader->results->cases->len == RESULTS_CASE_LIMIT)
        refuse(reader, g_strdup_printf("there are more than %d cases", RESULTS_CASE_LIMIT));
    reader->current = results_add(reader->results, name, outcome);
    reader->case_depth = reader->depth;
}

static Outcome stated_outcome(const char **attributes, Outcome otherwise)
{
    const char *const *failed = STRINGS("fail", "failed", "failure", "error");
    const char *const *skipped = STRINGS("skip", "skipped", "notrun", "disabled", "suppressed");
    const char *result = attribute(attributes, "result");
    const char *status = attribute(attributes, "status");
    if (is_among(result, failed) || is_among(status, failed))
        return OUTCOME_WRONG_EXIT;
    if (is_among(result, skipped) || is_among(status, skipped))
        return OUTCOME_SKIP;
    return is_among(result, STRINGS("pass", "passed")) ? OUTCOME_PASS : otherwise;
}

static char *junit_name(const char **attributes)
{
    const char *class = attribute(attributes, "classname");
    const char *name = attribute(attributes, "name");
    if (!*class || !*name || g_str_equal(class, name))
        return g_strdup(*name ? name : class);
    return g_strconcat(class, ".", name, NULL);
}

/* A failure that passed when it was tried again is just what a farm is looking for. */
static bool is_failure(const char *element)
{
    return is_among(element, STRINGS("failure", "error", "flakyFailure", "flakyError",
                                     "rerunFailure", "rerunError"));
}

static void start_within_case(XmlReader *reader, const char *element, const char **attributes)
{
    CaseResult *result = reader->current;
    if (is_failure(element))
        result->outcome = OUTCOME_WRONG_EXIT;
    else if (g_str_equal(element, "skipped") && result->outcome == OUTCOME_PASS)
        result->outcome = OUTCOME_SKIP;
    else if (!g_str_equal(element, "reason"))
        return;

    const char *type = attribute(attributes, "exception-type");
    g_string_printf(reader->message, "%s%s", type, *type ? ": " : "");
    results_add_message(result, attribute(attributes, "message"));
    reader->message_depth = reader->depth;
    reader->has_parts = *type;
}

static void start_outside_case(XmlReader *reader, const char *element, const char **attributes)
{
    const char *name = attribute(attributes, "name");
    if (g_str_equal(element, "test")) {
        start_case(reader, *name ? name : attribute(attributes, "method"),
                   stated_outcome(attributes, OUTCOME_SKIP));
    } else if (g_str_equal(element, "testcase")) {
        g_autofree char *whole = junit_name(attributes);
        start_case(reader, whole, stated_outcome(attributes, OUTCOME_PASS));
    } else if (is_failure(element)) { /* Of a whole suite, such as in its set-up. */
        start_case(reader, *name ? name : reader->suite, OUTCOME_WRONG_EXIT);
        start_within_case(reader, element, attributes);
    } else if (is_among(element, STRINGS("testsuite", "assembly"))) {
        const char *count = attribute(attributes, *element == 't' ? "tests" : "total");
        reader->expected_cases[reader->depth] =
            reader->results->cases->len + strtoull(count, NULL, 10);
        g_free(reader->suite);
        reader->suite = g_strdup(name);
    }
}

/* In lower case. */
static char *local_name(const char *element)
{
    const char *colon = strchr(element, ':');
    return g_ascii_strdown(colon ? colon + 1 : element, -1);
}

static void on_start(void *data, const char *qualified, const char **attributes)
{
    XmlReader *reader = data;
    g_autofree char *element = local_name(qualified);
    if (reader->depth == RESULTS_DEPTH_LIMIT) {
        refuse(reader, g_strdup_printf("elements nest more than %d deep", RESULTS_DEPTH_LIMIT));
        return;
    }
    reader->expected_cases[++reader->depth] = 0;
    if (reader->depth == 1 &&
        !is_among(element, STRINGS("assemblies", "assembly", "testsuites", "testsuite")))
        refuse(reader, g_strdup_printf("<%s> does not start xUnit or JUnit results", element));
    else if (!reader->current)
        start_outside_case(reader, element, attributes);
    else if (!reader->message_depth)
        start_within_case(reader, element, attributes);
}

static void flush_message(XmlReader *reader)
{
    if (reader->current)
        results_add_message(reader->current, reader->message->str);
    g_string_truncate(reader->message, 0);
}

static void on_end(void *data, const char *element G_GNUC_UNUSED)
{
    XmlReader *reader = data;
    flush_message(reader);
    if (reader->depth == reader->message_depth)
        reader->message_depth = 0;
    if (reader->depth == reader->case_depth)
        reader->current = NULL;
    reader->cases_missing |= reader->results->cases->len < reader->expected_cases[reader->depth];
    reader->closed = --reader->depth == 0;
}

static void on_text(void *data, const char *text, int size)
{
    XmlReader *reader = data;
    GString *message = reader->message;
    bool is_layout = reader->has_parts && reader->depth == reader->message_depth;
    if (reader->message_depth && message->len < RESULTS_MESSAGE_LIMIT && !is_layout)
        g_string_append_len(message, text, size);
}

static void on_doctype(void *data, const char *name G_GNUC_UNUSED, const char *system G_GNUC_UNUSED,
                       const char *public G_GNUC_UNUSED, int has_declarations)
{
    if (has_declarations)
        refuse(data, g_strdup("results may not declare entities"));
}

bool results_read_xml(Results *results, const char *name, const GString *text, GError **error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    XmlReader reader = {XML_ParserCreate("UTF-8"), results, .suite = g_strdup(""),
                        .message = message};
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);

    size_t blank = strspn(text->str, " \t\r\n");
    unsigned long blank_lines = 0;
    for (size_t i = 0; i < blank; i++)
        blank_lines += text->str[i] == '\n';

    /* Never told that the text has ended, expat takes a file that is cut off as far as it goes. */
    bool sound = XML_Parse(reader.parser, text->str + blank, (int)(text->len - blank), XML_FALSE);
    if (!sound)
        error_usage(error, "%s:%lu:%lu: %s", name,
                    XML_GetCurrentLineNumber(reader.parser) + blank_lines,
                    XML_GetCurrentColumnNumber(reader.parser) + 1,
                    reader.problem ?: XML_ErrorString(XML_GetErrorCode(reader.parser)));

    flush_message(&reader);
    if (reader.current && reader.current->outcome == OUTCOME_PASS)
        reader.current->outcome = OUTCOME_SKIP; /* Its failure may be in the part that is lost. */
    results->complete = reader.closed && !reader.cases_missing;
    XML_ParserFree(reader.parser);
    g_free(reader.suite);
    g_free(reader.problem);
    return sound;
}
