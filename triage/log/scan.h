/* Finds the failures in a log, in one pass and in constant memory. */
#pragma once

#include "triage/evidence.h"
#include "triage/format/formats.h"

typedef struct LogScan LogScan;

/* Adds what it finds to EVIDENCE's findings, by the time that it is finished. */
LogScan *log_scan_new(const LogFormats *formats, Evidence *evidence);
void log_scan_feed(LogScan *scan, const void *bytes, size_t size);
/* Frees SCAN. */
void log_scan_finish(LogScan *scan);

/* All three, for a log that is in memory. */
void log_scan_bytes(const LogFormats *formats, const void *bytes, size_t size, Evidence *evidence);
