/* Follows a log's lines: which start a report, and which reports the harness went on to excuse. */
#pragma once

#include "triage/log_report.h"

typedef struct LogStory LogStory;

LogStory *log_story_new(const LogFormats *formats);

/* The literals that a line from NUMBER on must hold to matter, or NULL if any line may. */
const Triggers *log_story_triggers(const LogStory *story, int64_t number);

void log_story_read(LogStory *story, const LogLine *line);

/* Adds the failures to EVIDENCE, and frees STORY. */
void log_story_finish(LogStory *story, int64_t line_count, Evidence *evidence);
