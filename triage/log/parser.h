/* Follows a log's lines: which start a report, and which reports the harness went on to excuse. */
#pragma once

#include "triage/log/report.h"

typedef struct LogStory LogStory;

LogStory *log_story_new(const LogFormats *formats);

/* The literals of which a line must hold one in order to matter now, unless it is wanted anyway. */
const Triggers *log_story_triggers(const LogStory *story);
bool log_story_wants_line(const LogStory *story, int64_t number);

void log_story_read(LogStory *story, const LogLine *line);

/* From here on, every verdict is watched for. */
void log_story_near_end(LogStory *story);

/* Adds the failures and the ending to EVIDENCE, and frees STORY. */
void log_story_finish(LogStory *story, int64_t line_count, Evidence *evidence);
