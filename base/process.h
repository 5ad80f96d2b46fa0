/* Runs the host's programs. A program's children are killed when it exits, and all are killed if
 * this process dies. Secrets are masked (base/mask.h) in their standard error and their logs. */
#pragma once

#include "base/cancel.h"

typedef struct {
    const char *const *argv; /* argv[0] is looked up in PATH. */
    const char *const *env;  /* NAME=value, added to this process's environment. May be NULL. */
    const char *folder;      /* NULL for this process's. */
    const char *input;       /* Its standard input; NULL for none. */
    const char *log;         /* A file that both outputs are appended to, instead of being kept. */
    Micros timeout;          /* 0 for none. */
    Micros idle_timeout; /* It also times out if it prints nothing for this long; 0 for never. */
    /* If set, gets each line of both outputs as it comes. */
    void (*on_line)(const char *line, void *data);
    void *data;
} ProcessSpec;

typedef struct {
    int status; /* The exit code, or 128 + the signal, as a shell gives it. */
    bool timed_out;
    GString *output;
    GString *errors; /* The last part of standard error, or of both outputs with a log. */
} ProcessResult;

void process_result_clear(ProcessResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProcessResult, process_result_clear)

/* A program that fails or times out is a result. False means cancelled, or could not start. */
bool process_run(const ProcessSpec *spec, Cancel *cancel, ProcessResult *result, GError **error);

/* Its standard output if it succeeds; otherwise an error that ends with its last messages. */
char *process_output(const ProcessSpec *spec, Cancel *cancel, GError **error);
bool process_check(const ProcessSpec *spec, Cancel *cancel, GError **error);

/* An argument or environment list written in place. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
