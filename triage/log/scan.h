/* Finds the failures in a log, in one pass and in constant memory. */
#pragma once

#include "triage/evidence.h"

/* The table of log formats. Immutable, and safe to share between threads. */
typedef struct LogFormats LogFormats;

/* The built-in formats after the user's: EXTRA is farm.toml's [[format]] tables, or NULL. */
LogFormats *log_formats_new(const json_t *extra, GError **error);
void log_formats_free(LogFormats *formats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogFormats, log_formats_free)

/* Compiles every pattern now. Otherwise each is compiled when a log first needs it. */
bool log_formats_compile(const LogFormats *formats, GError **error);

typedef struct LogScan LogScan;

/* Adds what it finds to EVIDENCE's findings, by the time that it is finished. */
LogScan *log_scan_new(const LogFormats *formats, Evidence *evidence);
void log_scan_feed(LogScan *scan, const void *bytes, size_t size);
/* Frees SCAN. */
void log_scan_finish(LogScan *scan);

/* All three, for a log that is in memory. */
void log_scan_bytes(const LogFormats *formats, const void *bytes, size_t size, Evidence *evidence);
