/* A cluster's recipe: the run that makes it fail again, and the lines that it points to.
 * The JSON of a RecipeStall and of a Suspect is part of the stored format. */
#pragma once

#include "controller/model/ids.h"
#include "controller/model/race.h"
#include "workers/stalls/format.h"

typedef enum {
    SUSPECT_STALLED,    /* Where a thread was held. */
    SUSPECT_INTERVENED, /* What another thread, or a signal handler, did meanwhile. */
    SUSPECT_NEARBY,     /* The held thread's own use of the same memory. */
    SUSPECT_FAILED,     /* Where the failure showed. */
    SUSPECT_OVERTAKEN,  /* An access that took effect late, for want of a barrier. */
    SUSPECT_OVERTOOK,   /* The same thread's later access, which took effect first. */
    SUSPECT_ROLE_COUNT,
} SuspectRole;

const char *suspect_role_name(SuspectRole role);

/* A line that probably takes part in a race. */
typedef struct {
    SuspectRole role;
    CodeLocation location;
    SourceExcerpt *source; /* May be NULL. */
} Suspect;
DECLARE_STRUCT_TYPE(Suspect, suspect)

bool suspects_include(const GPtrArray *suspects, const CodeLocation *location);

/* Its role, padded to a column, and its location. */
char *suspect_text(const Suspect *suspect);

typedef enum {
    STALL_BEFORE,
    STALL_AFTER,
    STALL_SIDE_COUNT,
} StallSide;

/* The line at which a function was inlined. */
typedef struct {
    char *function;
    char *file;
    int line;
} InlineCaller;
DECLARE_STRUCT_TYPE(InlineCaller, inline_caller)

/* What a module's symbols say of an instruction, besides its location. */
typedef struct {
    char *name;               /* Of the real function, not an inlined one. May be NULL. */
    uint64_t offset;          /* From the start of that function. */
    bool own;                 /* The location is a line of the program's own source. */
    InlineCaller *inlined_at; /* May be NULL. */
} StallSymbol;
DECLARE_STRUCT_TYPE(StallSymbol, stall_symbol)

/* An instruction at which a thread can be held, with what it takes to find it in another build. */
typedef struct {
    CodeLocation location;
    StallSide side;
    uint32_t module_identity; /* As in a Place. */
    uint32_t fingerprint;     /* Of the instructions there. */
    unsigned flags;           /* SITE_CALL and SITE_WRITES. */
    StallSymbol *symbol;      /* NULL if the module's symbols could not be read. */
} StallInstruction;
DECLARE_STRUCT_TYPE(StallInstruction, stall_instruction)

/* Which thread is held, and when. */
typedef struct {
    int number; /* From 1, in the order of the recipe. */
    int visit;  /* To the instruction, from 1. 0 if the stall does not count visits. */
} StalledThread;
DECLARE_STRUCT_TYPE(StalledThread, stalled_thread)

/* What people call it: 'A' for the first. */
char stalled_thread_letter(const StalledThread *thread);

/* Where a thread is held, in the user's terms. */
typedef struct {
    CodeLocation location; /* All zero if no code of the user's is known to be on its stack. */
    char *inside;          /* The function that this line has called. May be NULL. */
    bool is_innermost;     /* The stall's instruction is that very line's. */
} StallLine;
DECLARE_STRUCT_TYPE(StallLine, stall_line)

typedef struct {
    StallInstruction *instruction; /* NULL for a stall at a moment. */
    Moment moment;                 /* MOMENT_COUNT for a stall at an instruction. */
    StalledThread *thread;         /* NULL if any thread that comes there is held. */
    int overtakers; /* Unless 0, the instruction's access is delayed, and this many overtake it. */
    StallLine *user_line; /* NULL unless a replay has explained it. */
} RecipeStall;
DECLARE_STRUCT_TYPE(RecipeStall, recipe_stall)

/* Such as "as it starts". */
const char *moment_phrase(Moment moment);

/* Use this in place of struct_list_from_json(), which cannot tell that a flat member is absent. */
GPtrArray *recipe_stalls_from_json(const json_t *json, GError **error);

enum {
    RECIPE_SHORT = 16 /* A recipe with more stalls than this ran out of time while shrinking. */
};

/* What a steered run did, in brief, so that a replay can be compared with it. */
typedef struct {
    int64_t hash;
    int64_t instructions;
    GArray *checkpoints; /* int64_t: the hash of each RunCheckpoint. */
    char *inexact;       /* Why replays may differ; NULL if they cannot. */
} RunFingerprint;
DECLARE_STRUCT_TYPE(RunFingerprint, run_fingerprint)

/* NULL gives NULL. */
RunFingerprint *run_fingerprint_copy(const RunFingerprint *fingerprint);

/* Whether a timer or a timeout must expire while a thread is held. Stored by value. */
typedef enum {
    TIMEOUT_UNKNOWN,
    TIMEOUT_NOT_NEEDED,
    TIMEOUT_NEEDED,
} TimeoutNeed;

typedef struct {
    FailureId failure;
    CellId cell;
    CommitId commit;
    uint64_t seed;
    GBytes *plan;                /* NULL for a plain run. */
    RunFingerprint *fingerprint; /* NULL for a plain run, and for a recipe of format 1. */
    int hits;                    /* In `runs` runs of it. */
    int runs;
    TimeoutNeed timeout;
    bool plain;          /* Plain runs fail as well, so `plan` only serves to repeat one exactly. */
    bool unfinished;     /* Shrinking was stopped, or ran out of time. */
    bool deadline;       /* The program seems only to miss a deadline of its own. */
    bool not_a_race;     /* It comes and goes even when threads run one at a time, in one order. */
    bool needs_poison;   /* The same run passes unless allocators overwrite freed memory. */
    Race *race;          /* NULL unless a replay has explained it. */
    GPtrArray *stalls;   /* RecipeStall */
    GPtrArray *suspects; /* Suspect, the likeliest first. */
} Recipe;

/* A plain run that has not been tried. */
Recipe *recipe_new(FailureId failure, CellId cell, CommitId commit, uint64_t seed);
void recipe_free(Recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)

/* Its stalls in words, such as "hold thread A before sweep (gc.c:12)". */
GStrv recipe_lines(const Recipe *recipe);

/* Whether any access overtakes another in it. */
bool recipe_reorders(const Recipe *recipe);

/* On the build that failed, every replay is the same run. */
bool recipe_is_exact(const Recipe *recipe);

/* Other builds are best tried with plain runs. */
bool recipe_is_plain(const Recipe *recipe);

/* It is exact, or has failed at least 3 times, and in at least 8 of every 10 runs. */
bool recipe_is_reliable(const Recipe *recipe);

/* Shrinking again would not improve it. */
bool recipe_is_final(const Recipe *recipe);

/* A reliable one is better, then a finished or a short one, then an exact one, then the more likely
 * to fail. Knowing it to be no race beats all but a few reliable stalls. */
bool recipe_is_better(const Recipe *recipe, const Recipe *other);
