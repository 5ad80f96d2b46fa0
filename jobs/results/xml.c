#include "jobs/results/xml.h"

#include <expat.h>

#include "base/error.h"
#include "jobs/results/xml_dialect.h"
#include "jobs/results/xml_escape.h"

typedef struct {
    const char *root;
    XmlStart *start;
    void (*finish)(XmlReader *reader); /* May be NULL. */
} XmlDialect;

static const XmlDialect dialects[] = {
    {"testsuites", junit_start, NULL},   {"testsuite", junit_start, NULL},
    {"assemblies", junit_start, NULL},   {"assembly", junit_start, NULL},
    {"test-run", nunit_start, NULL},     {"test-suite", nunit_start, NULL},
    {"test-results", nunit_start, NULL}, {"testrun", trx_start, trx_finish},
};

typedef struct {
    XML_Parser parser;
    XmlReader reader;
    const XmlDialect *dialect;
    bool closed; /* The root element has ended. */
    char *refusal;
} XmlDocument;

static const XmlDialect *dialect_of(const char *root)
{
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        if (g_ascii_strcasecmp(root, dialects[i].root) == 0)
            return &dialects[i];
    return NULL;
}

bool results_is_xml_root(const char *element)
{
    return dialect_of(element) != NULL;
}

/* Takes REFUSAL. */
static void refuse(XmlDocument *document, char *refusal)
{
    g_free(document->refusal);
    document->refusal = refusal;
    XML_StopParser(document->parser, XML_FALSE);
}

static void on_start(void *data, const char *qualified, const char **attributes)
{
    XmlDocument *document = data;
    XmlReader *reader = &document->reader;
    const char *colon = strchr(qualified, ':');
    g_autofree char *element = g_ascii_strdown(colon ? colon + 1 : qualified, -1);
    if (reader->depth == RESULTS_DEPTH_LIMIT) {
        refuse(document, g_strdup_printf("elements nest more than %d deep", RESULTS_DEPTH_LIMIT));
        return;
    }
    if (++reader->depth == 1)
        document->dialect = dialect_of(element);
    if (!document->dialect)
        refuse(document,
               g_strdup_printf("<%s> does not start JUnit, xUnit, NUnit or TRX results", element));
    else if (!reader->message_depth)
        document->dialect->start(reader, element, attributes);
    if (reader->results->cases->len > RESULTS_CASE_LIMIT)
        refuse(document, g_strdup_printf("there are more than %d cases", RESULTS_CASE_LIMIT));
}

static void flush_message(XmlReader *reader)
{
    if (reader->current)
        results_add_message(reader->current, reader->message->str);
    g_string_truncate(reader->message, 0);
}

static void check_claim(XmlReader *reader, XmlClaim *claim)
{
    reader->cases_missing |= reader->results->cases->len < claim->cases_due;
    if (claim->failed_name && reader->failures == claim->failures_before) {
        results_add_message(results_add(reader->results, claim->failed_name, OUTCOME_WRONG_EXIT),
                            "a failure is counted but not listed");
        reader->failures++;
    }
    g_free(claim->failed_name);
    *claim = (XmlClaim){0};
}

static void on_end(void *data, const char *element G_GNUC_UNUSED)
{
    XmlDocument *document = data;
    XmlReader *reader = &document->reader;
    flush_message(reader);
    if (reader->depth == reader->message_depth)
        reader->message_depth = 0;
    if (reader->depth == reader->case_depth)
        reader->current = NULL;
    check_claim(reader, &reader->claims[reader->depth]);
    document->closed = --reader->depth == 0;
}

static void on_text(void *data, const char *text, int size)
{
    XmlReader *reader = &((XmlDocument *)data)->reader;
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

static void document_init(XmlDocument *document, Results *results)
{
    *document = (XmlDocument){
        .parser = XML_ParserCreate("UTF-8"),
        .reader = {.results = results,
                   .message = g_string_new(NULL),
                   .ids = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                   .classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)}};
    XML_SetUserData(document->parser, document);
    XML_SetElementHandler(document->parser, on_start, on_end);
    XML_SetCharacterDataHandler(document->parser, on_text);
    XML_SetStartDoctypeDeclHandler(document->parser, on_doctype);
}

static void document_clear(XmlDocument *document)
{
    XmlReader *reader = &document->reader;
    for (int depth = 0; depth <= reader->depth; depth++)
        g_free(reader->claims[depth].failed_name);
    g_string_free(reader->message, true);
    g_hash_table_unref(reader->ids);
    g_hash_table_unref(reader->classes);
    g_free(reader->suite);
    g_free(reader->defined_id);
    g_free(reader->notices.message);
    g_free(document->refusal);
    XML_ParserFree(document->parser);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(XmlDocument, document_clear)

static bool document_read(XmlDocument *document, const char *name, const GString *text,
                          GError **error)
{
    size_t blank = strspn(text->str, " \t\r\n");
    unsigned long blank_lines = 0;
    for (size_t i = 0; i < blank; i++)
        blank_lines += text->str[i] == '\n';

    /* Expat is not told that the text has ended, so it reads a cut-off file as far as it goes, with
     * no error. */
    XML_Parser parser = document->parser;
    bool sound = XML_Parse(parser, text->str + blank, (int)(text->len - blank), XML_FALSE);

    XmlReader *reader = &document->reader;
    flush_message(reader);
    if (reader->current && reader->current->outcome == OUTCOME_PASS)
        reader->current->outcome = OUTCOME_SKIP; /* Its failure may be in the part that is lost. */
    reader->results->complete = sound && document->closed && !reader->cases_missing;
    if (document->dialect && document->dialect->finish)
        document->dialect->finish(reader);
    return sound || error_usage(error, "%s:%lu:%lu: %s", name,
                                XML_GetCurrentLineNumber(parser) + blank_lines,
                                XML_GetCurrentColumnNumber(parser) + 1,
                                document->refusal ?: XML_ErrorString(XML_GetErrorCode(parser)));
}

bool results_read_xml(Results *results, const char *name, const GString *text, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_auto(XmlDocument) written = {0};
    document_init(&written, results);
    if (document_read(&written, name, text, &fault))
        return true;
    if (!written.refusal) {
        g_autoptr(GString) escaped = xml_add_escapes(text->str);
        g_auto(XmlDocument) mended = {0};
        g_ptr_array_set_size(results->cases, 0);
        g_clear_pointer(&results->problem, g_free);
        g_clear_error(&fault);
        document_init(&mended, results);
        if (document_read(&mended, name, escaped, &fault))
            return true;
    }
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}
