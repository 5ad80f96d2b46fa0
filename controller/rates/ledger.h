/* The rated runs of a few tests, and how many of them showed the failure in question. All analysis
 * is a pure function of this, so that it can be simulated. */
#pragma once

#include "controller/store/store.h"
#include "jobs/job.h"

typedef enum {
    FACTOR_ARCH,
    FACTOR_CONFIG,
    FACTOR_FLAVOUR,
    FACTOR_COUNT,
} Factor;

/* A cell on one engine. Its strings are interned in the ledger, and compare by address. */
typedef struct {
    const char *test;
    const char *levels[FACTOR_COUNT];
    EngineKind engine;
} LedgerCell;

/* One commit on one day. */
typedef struct {
    CommitId commit;
    const char *sha; /* "" for existing binaries. */
    const char *subject;
    Micros time; /* The commit's, or else the day's. */
    int day;
} Period;

/* Several may share a cell and period. They add up. */
typedef struct {
    guint cell;
    guint period;
    bool stalls;
    int64_t runs;
    int64_t hits;
} Sample;

typedef struct {
    GArray *cells;   /* LedgerCell */
    GArray *periods; /* Period, in the branch's order. */
    GArray *samples; /* Sample */
    bool partial;    /* The failure has come in more tests than these. */
    /* What is known of all its hits, those outside the samples included. */
    GHashTable *seen[FACTOR_COUNT]; /* The levels that it came on; NULL if they are not known. */
    Period last_hit;
    GStringChunk *strings;
} Ledger;

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

const char *ledger_intern(Ledger *ledger, const char *text);

/* Sorts the periods, once all samples are in. */
void ledger_seal(Ledger *ledger);

/* As for qsort(). */
int period_compare(const Period *a, const Period *b);

#define ledger_cell(ledger, i) (&g_array_index((ledger)->cells, LedgerCell, i))
#define ledger_period(ledger, i) (&g_array_index((ledger)->periods, Period, i))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ledger_each(sample, ledger)                                                                \
    for (Sample *sample = (Sample *)(ledger)->samples->data,                                       \
                *sample##_end = sample ? sample + (ledger)->samples->len : NULL;                   \
         sample != sample##_end; sample++)
// NOLINTEND(bugprone-macro-parentheses)
