/* Follows a log's lines: which start a report, and which reports the harness went on to excuse. */
#pragma once

#include "triage/evidence.h"
#include "triage/log/report.h"

typedef struct LogParser LogParser;

LogParser *log_parser_new(const LogFormats *formats);

/* The literals of which a line must hold one in order to matter now, unless it is wanted anyway. */
const Triggers *log_parser_triggers(const LogParser *parser);
bool log_parser_wants_line(const LogParser *parser, int64_t number);

void log_parser_read(LogParser *parser, const LogLine *line);

/* From here on, every verdict is watched for. */
void log_parser_near_end(LogParser *parser);

/* Adds the failures and the ending to EVIDENCE, and frees STORY. */
void log_parser_finish(LogParser *parser, int64_t line_count, Evidence *evidence);
