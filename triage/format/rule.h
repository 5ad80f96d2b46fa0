/* One pattern of a log format, and the named groups that it captures. */
#pragma once

#include <stdint.h>

#include "base/pattern.h"

/* The named groups that a pattern may have. The text of those before CAPTURE_TEXT_COUNT goes into
 * the Finding; the others only steer the reading. */
typedef enum {
    CAPTURE_KIND,
    CAPTURE_EXPRESSION,
    CAPTURE_MESSAGE,
    CAPTURE_DETAIL,
    CAPTURE_VALUES,
    CAPTURE_SIGNAL,
    CAPTURE_SIGNAL_HEX,
    CAPTURE_FUNCTION,
    CAPTURE_LAST_RESORT,
    CAPTURE_REPORTER,
    CAPTURE_FILE,
    CAPTURE_LINE,
    CAPTURE_COLUMN,
    CAPTURE_MODULE,
    CAPTURE_OFFSET,
    CAPTURE_ADDRESS,
    CAPTURE_THREAD,
    CAPTURE_PROGRAM,
    CAPTURE_COMPILING,
    CAPTURE_PHASE,
    CAPTURE_CASE,
    CAPTURE_VAGUE,
    CAPTURE_TEXT_COUNT,
    CAPTURE_STACK = CAPTURE_TEXT_COUNT,
    CAPTURE_FAILING,
    CAPTURE_PEER,
    CAPTURE_ORIGIN,
    CAPTURE_CAUSE,
    CAPTURE_END,
    CAPTURE_INDEX,
    CAPTURE_SYMBOL_OFFSET,
    CAPTURE_SYMBOL_DECIMAL,
    CAPTURE_CONTINUES,
    CAPTURE_FIRST,
    CAPTURE_OUTERMOST_FIRST,
    CAPTURE_CASE_FOLLOWS,
    CAPTURE_NUMBERED,
    CAPTURE_WEAK,
    CAPTURE_COUNT,
} Capture;

const char *capture_name(Capture group);

/* A pattern that is compiled when it is first tried. */
typedef struct LogRule LogRule;

/* SOURCE and TRIGGER must outlive it. A line without the text TRIGGER, which may be NULL, is not
 * tried. */
LogRule *log_rule_new(const char *source, const char *trigger);
void log_rule_free(LogRule *rule);
bool log_rule_compile(LogRule *rule, GError **error);

typedef struct {
    const LogRule *rule;
    PatternMatch match;
} LogMatch;

bool log_rule_match(LogRule *rule, const char *line, LogMatch *found);
/* Tries each of RULES in turn. */
bool log_rules_match(const GPtrArray *rules, const char *line, LogMatch *found);
/* Text that every line that RULE matches holds. May be NULL. */
const char *log_rule_trigger(const LogRule *rule);
bool log_match_has(const LogMatch *found, Capture group);
/* NULL if the group took no part, or is empty. */
char *log_match_text(const LogMatch *found, Capture group);
uint64_t log_match_number(const LogMatch *found, Capture group, int base);
