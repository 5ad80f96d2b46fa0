/* The table of log formats, as the scanner sees it. docs/triage.md gives the meaning of each key.
 */
#pragma once

#include "base/pattern.h"
#include "triage/log/scan.h"
#include "triage/log/triggers.h"

/* The named groups that a pattern may have. Those before GROUP_FACTS are kept as text. */
typedef enum {
    GROUP_KIND,
    GROUP_EXPRESSION,
    GROUP_MESSAGE,
    GROUP_DETAIL,
    GROUP_VALUES,
    GROUP_SIGNAL,
    GROUP_SIGNAL_HEX,
    GROUP_FUNCTION,
    GROUP_LAST_RESORT,
    GROUP_REPORTER,
    GROUP_FILE,
    GROUP_LINE,
    GROUP_COLUMN,
    GROUP_MODULE,
    GROUP_OFFSET,
    GROUP_ADDRESS,
    GROUP_THREAD,
    GROUP_PROGRAM,
    GROUP_COMPILING,
    GROUP_PHASE,
    GROUP_FACTS,
    GROUP_STACK = GROUP_FACTS,
    GROUP_FAILING,
    GROUP_PEER,
    GROUP_ORIGIN,
    GROUP_CAUSE,
    GROUP_END,
    GROUP_INDEX,
    GROUP_SYMBOL_OFFSET,
    GROUP_SYMBOL_DECIMAL,
    GROUP_CONTINUES,
    GROUP_FIRST,
    GROUP_COUNT,
} Group;

const char *group_name(Group group);

/* A pattern that is compiled when it is first tried. */
typedef struct Rule Rule;

typedef struct {
    const Rule *rule;
    PatternMatch match;
} RuleMatch;

/* Tries each of RULES in turn. */
bool rules_match(const GPtrArray *rules, const char *line, RuleMatch *found);
/* Text that every line that RULE matches holds. May be NULL. */
const char *rule_trigger(const Rule *rule);
bool match_has(const RuleMatch *found, Group group);
/* NULL if the group took no part, or is empty. */
char *match_text(const RuleMatch *found, Group group);
uint64_t match_number(const RuleMatch *found, Group group, int base);

typedef enum {
    ROLE_FAILURE,
    ROLE_DEATH, /* Says how the process ended, so it belongs to the report before it, if any. */
    ROLE_STACK, /* A stack with no heading: the same, but alone it is only a hint. */
    ROLE_HINT,  /* Passing runs print it too. */
} Role;

typedef struct {
    const char *name;
    const char *kind;
    Role role;
    uint64_t bit;      /* Among a line's owners if it holds a trigger. 0 to try every line. */
    GPtrArray *start;  /* Rule. */
    GPtrArray *lines;  /* Rule. */
    GPtrArray *frames; /* Rule. */
    int patience;
    bool text_follows;
    bool outermost_first;
    bool from_handler;
    bool needs_stack;
} Format;

/* The passes are in order of how much they excuse. */
typedef enum {
    VERDICT_CASE_PASSED,
    VERDICT_SUITE_PASSED,
    VERDICT_STEP_PASSED,
    VERDICT_RUN_PASSED,
    VERDICT_STEP_FAILED,
    VERDICT_FAILED,
    /* These are remarks: a line that has one may say more. */
    VERDICT_EXPECTED,
    VERDICT_NO_TESTS,
} Meaning;

typedef struct {
    Meaning means;
    uint64_t bit;
    GPtrArray *rules;
} Verdict;

/* What the scanner looks out for. Each includes those before it. */
typedef enum {
    WATCH_FAILURES,
    WATCH_PASSES,
    WATCH_CASES,
    WATCH_COUNT,
} Watch;

struct LogFormats {
    GPtrArray *formats;  /* Format. */
    GPtrArray *verdicts; /* Verdict. */
    Triggers *triggers[WATCH_COUNT];
    unsigned bits_given;
    uint64_t format_bits;  /* Those of all the formats. */
    uint64_t telling_bits; /* Those of the verdicts, and of the formats that are not bare stacks. */
    bool every_line;       /* Some format has no trigger. */
    GPtrArray *rules;
    json_t *built_in;
    json_t *extra;
};
