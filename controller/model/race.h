/* A race as people draw it: a lane for each thread, and a few steps in order. Its JSON is stored.
 */
#pragma once

#include "controller/model/code_location.h"

typedef enum {
    RACE_RUNS,
    RACE_IS_HELD, /* Until the next step of its lane. */
    RACE_FAILS,
    RACE_ACTION_COUNT,
} RaceAction;

const char *race_action_name(RaceAction action);

enum {
    RACE_NO_LANE = -1 /* For a failure whose thread is not known. */
};

typedef struct {
    int lane; /* An index. */
    RaceAction action;
    char *text; /* "is held before": with the lane's name and the location, a sentence. */
    CodeLocation location; /* All zero if there is none. */
    char *code;            /* The line of source there. May be NULL. */
} RaceStep;
DECLARE_STRUCT_TYPE(RaceStep, race_step)

/* For a Frame. */
extern const StructType race_frame_type;

/* One side of the race, at its access. */
typedef struct {
    char *heading;     /* "Thread B (sweeper), as it wrote heap.top" */
    GPtrArray *frames; /* Frame, innermost first. Never empty. */
} RaceStack;
DECLARE_STRUCT_TYPE(RaceStack, race_stack)

typedef struct {
    GStrv lanes;           /* "thread A (main)" */
    GArray *thread_ids;    /* int64_t: each lane's, or 0. May be NULL. */
    GPtrArray *steps;      /* RaceStep. The last is the failure. */
    char *word;            /* What the two sides share. NULL if it has no name. */
    GPtrArray *stacks;     /* RaceStack. The failing thread's is the last. */
    char *failure;         /* What goes wrong. NULL until the race is in a report. */
    char *missing_barrier; /* Sentences that say where; NULL unless it needs a reordering. */
    int left_out;          /* How many of the recipe's stalls are not among the steps. */
} Race;
DECLARE_STRUCT_TYPE(Race, race)

/* The line at LOCATION, without its indentation, if SOURCE has it. SOURCE may be NULL. */
char *race_code_in(const SourceExcerpt *source, const CodeLocation *location);

/* Whether the thread of LANE is being held while the step at INDEX is made. */
bool race_lane_is_held(const Race *race, int lane, guint index);

/* The name of the lane of the thread with that ID; NULL if it has none. */
const char *race_lane_of_thread(const Race *race, int64_t id);

/* The picture, as lines of text. */
GStrv race_lines(const Race *race);
