/* What has been found out about the tests of one build: those that its build system declares, and
 * the cases of its programs. Two commits may give one name different commands, so that is kept
 * here, with the build, and not with the test. Thread-safe. */
#pragma once

#include "base/cancel.h"
#include "images/image.h"
#include "jobs/discover/declared_test.h"
#include "jobs/discover/framework.h"

/* Immutable once it is in an inventory. Any member may be NULL. */
typedef struct {
    const DeclaredTest *declared;
    const Framework *framework;
    GStrv cases;      /* Those that it runs. With a framework and none, it lists them. */
    GStrv listed;     /* All the cases of its program. Not owned. */
    char *untested;   /* Why it cannot be run. */
    GPtrArray *owned; /* DeclaredTest */
    GPtrArray *parts; /* The tests that it stands for, which it does not own. */
} FoundTest;

/* Runs listings for an inventory, which cannot run anything itself. */
typedef struct {
    /* What JOB prints. It is an error if it fails, but with ANY_STATUS only if it does not exit. */
    char *(*run)(void *data, Job *job, bool any_status, Cancel *cancel, GError **error);
    void *data;
    GDestroyNotify free_data;
    bool may_prepare; /* It may take the time to make an image or the emulator. */
    Cancel *cancel;   /* May be NULL. */
} CaseLister;

typedef struct Inventory Inventory;

/* Takes LISTER's data. */
Inventory *inventory_new(const CaseLister *lister);
void inventory_free(Inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_free)

const CaseLister *inventory_lister(const Inventory *inventory);

typedef enum {
    FOUND_COMMAND, /* How a test is run. */
    FOUND_PARTS,   /* What a test, or a whole [[test]] table, is split into. */
    FOUND_KIND_COUNT,
} FoundKind;

/* What is known about SUBJECT; NULL if nothing is, or INVENTORY is NULL. */
const FoundTest *inventory_get(Inventory *inventory, FoundKind kind, const void *subject);

/* Takes the members of FOUND, unless another thread came first. Gives what is known now. */
const FoundTest *inventory_put(Inventory *inventory, FoundKind kind, const void *subject,
                               FoundTest found);
