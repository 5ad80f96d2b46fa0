/* Remembers which images and engines could not be set up, and for how long to leave each alone.
 * Thousands of cells may share one, and a try can be a long download. The wait doubles with each
 * failed try. Any thread may call these. */
#pragma once

#include "jobs/project/matrix.h"

typedef struct {
    const ImageSpec *image;
    Arch arch;
    EngineKind engine;
} SetupKey;

typedef struct {
    char *reason;
    Micros retry_at; /* By clock_now(). */
} SetupFault;

void setup_fault_clear(SetupFault *fault);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SetupFault, setup_fault_clear)

typedef struct SetupFaults SetupFaults;

SetupFaults *setup_faults_new(void);
void setup_faults_free(SetupFaults *faults);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SetupFaults, setup_faults_free)

/* Notes that a try at SETUP has just failed. The caller clears the result. */
SetupFault setup_faults_add(SetupFaults *faults, SetupKey setup, const char *reason, Micros now);

/* True, with FAULT filled in, if it is too soon to try SETUP again. */
bool setup_faults_find(SetupFaults *faults, SetupKey setup, Micros now, SetupFault *fault);

/* Lets everything be tried at once. */
void setup_faults_forget(SetupFaults *faults);
