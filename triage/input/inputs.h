/* The files that a user points at: in folders, in archives, compressed, or on standard input. */
#pragma once

#include <sys/types.h>

#include "base/cancel.h"
#include "images/arch.h"
#include "triage/log/scan.h"

enum {
    INPUT_TAIL = 8 << 20,
    INPUT_MOST_GIB = 256, /* Of a log, or of anything that has to be unpacked. */
};

typedef struct Input Input;

typedef enum {
    INPUT_TEXT,
    INPUT_CORE,
    INPUT_PROGRAM, /* An executable or library. Its strings would pass for a log. */
} InputKind;

/* Is given either an INPUT, or the PROBLEM that kept the file from being read. False ends the walk.
 */
typedef bool (*InputVisitor)(const char *name, Input *input, const GError *problem, void *data,
                             GError **error);

/* Visits each file under PATHS in order; "-" is standard input. A member of an archive is named as
 * if the archive were a folder. A path that does not exist is ERROR_USAGE, before any visit. */
bool inputs_walk(const char *const *paths, InputVisitor visit, void *data, Cancel *cancel,
                 GError **error);

const char *input_name(const Input *input);
InputKind input_kind(const Input *input);

/* A core's architecture; ARCH_COUNT if it is none of ours. */
Arch input_arch(const Input *input);

/* Its first few thousand bytes. */
const char *input_head(const Input *input, size_t *size);

/* When the file, or the archive that holds it, was written. Now, for a pipe. */
Micros input_time(const Input *input);

/* Reads the input, so it can be called once, and only input_file() before it. TAIL gets its
 * last INPUT_TAIL bytes, or somewhat more. */
bool input_scan(Input *input, const LogFormats *formats, Evidence *evidence, GByteArray *tail,
                GError **error);

/* A plain file with its content, which lasts until the visit ends. */
const char *input_file(Input *input, GError **error);
