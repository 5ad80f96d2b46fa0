/* What the readers of the XML formats share. Each sees the elements as they start, and says which
 * are cases, and which hold the text of a case's message. */
#pragma once

#include "jobs/results/cases.h"

/* What an element that is still open claims about its content. */
typedef struct {
    uint64_t cases_due;    /* The results must have so many cases by its end. */
    char *failed_name;     /* Its name, if it says that something in it failed. */
    guint failures_before; /* The reader's `failures` at its start. */
} XmlClaim;

typedef struct {
    Results *results;
    int depth;
    XmlClaim claims[RESULTS_DEPTH_LIMIT + 1];
    guint failures;     /* So far, counting those that were expected. */
    bool cases_missing; /* A suite has fewer cases than it counted. */
    char *suite;        /* The name of the latest. */
    CaseResult *current;
    int case_depth;
    bool is_todo;      /* The current case is expected to fail. */
    int message_depth; /* Of the element whose text explains the case; 0 outside one. */
    bool has_parts;    /* That text is in child elements. */
    GString *message;

    /* For TRX, which gives a case's class apart from its result. */
    GHashTable *ids;     /* From a CaseResult to its test's id. */
    GHashTable *classes; /* From a test's id to its class. */
    char *defined_id;    /* Of the test whose definition is being read. */
    CaseResult notices;  /* Its message is what the run as a whole reported. */
} XmlReader;

/* ELEMENT is in lower case, and has no namespace. */
typedef void XmlStart(XmlReader *reader, const char *element, const char **attributes);

XmlStart junit_start; /* And xUnit's, whose elements have other names. */
XmlStart nunit_start;
XmlStart trx_start;
void trx_finish(XmlReader *reader);

/* "" if it is missing. */
const char *xml_attribute(const char **attributes, const char *name);

/* Whether WORD, in any case, is one of WORDS. */
bool xml_is_among(const char *word, const char *const *words);

/* These three are about the element that has just started. */
void xml_start_case(XmlReader *reader, const char *name, Outcome outcome);
/* Its text, or with HAS_PARTS its children's, is added to the current case's message. */
void xml_start_message(XmlReader *reader, bool has_parts);
/* It says that something in it failed. If no case in it does, it becomes a failed case itself. */
void xml_claim_failure(XmlReader *reader, const char *name);
