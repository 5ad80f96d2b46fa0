/* Reads the lines that the scanner picks out. It collects the reports of failures, and drops those
 * that the test harness later says were harmless. */
#pragma once

#include "triage/evidence.h"
#include "triage/log/report.h"

typedef struct LogParser LogParser;

LogParser *log_parser_new(const LogFormats *formats);

/* A line matters only if it holds one of these triggers, or if log_parser_wants_line() says so. */
const Triggers *log_parser_triggers(const LogParser *parser);
bool log_parser_wants_line(const LogParser *parser, int64_t number);

void log_parser_read(LogParser *parser, const LogLine *line);

/* Whether the harness's latest word is of a failure, or the latest report is of a death. */
bool log_parser_sees_failure(const LogParser *parser);

/* Says that the log's last lines are coming. From here on, every harness result is searched for. */
void log_parser_near_end(LogParser *parser);

/* Adds the failures and the ending to EVIDENCE, and frees PARSER. */
void log_parser_finish(LogParser *parser, int64_t line_count, Evidence *evidence);
