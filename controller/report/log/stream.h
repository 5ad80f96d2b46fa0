/* Reads a stored log as text: UTF-16 is decoded, and colour codes and NULs are dropped. */
#pragma once

#include "base/blobs.h"

/* As blobs_stream(). A log that is missing or damaged is ERROR_NOT_FOUND, with no path in it. */
bool log_stream(const char *blobs, const Hash *log, BlobSink sink, void *data, GError **error);

/* LINE has no end of line, and need not be valid UTF-8. NUMBER is from 1. False stops the reading.
 */
typedef bool (*LineVisitor)(const char *line, int64_t number, void *data);
bool log_each_line(const char *blobs, const Hash *log, LineVisitor visit, void *data,
                   GError **error);
