/* A race as people draw it: a lane for each thread, and a few steps in order. It is made from a
 * recipe's last stalls, which give the order, and from its suspects, which give the lines. */
#pragma once

#include "controller/model/recipe.h"

typedef enum {
    RACE_RUNS,
    RACE_IS_HELD, /* Until the next step of its lane. */
    RACE_FAILS,
    RACE_ACTION_COUNT,
} RaceAction;

const char *race_action_name(RaceAction action);

typedef struct {
    int lane; /* An index. -1 for a failure whose thread is not known. */
    RaceAction action;
    char *text; /* "is held before": with the lane's name and the location, a sentence. */
    CodeLocation location; /* All zero if there is none. */
    char *code;            /* The line of source there. May be NULL. */
} RaceStep;
DECLARE_STRUCT_TYPE(RaceStep, race_step)

typedef struct {
    GStrv lanes;      /* "thread A" */
    GPtrArray *steps; /* RaceStep. The last is the failure. */
    char *failure;    /* What goes wrong. */
    int earlier;      /* How many stalls before these are not shown. */
} Race;
DECLARE_STRUCT_TYPE(Race, race)

/* NULL unless RECIPE has stalls, and their order is the cause. EVIDENCE is from one of its
 * failures, FAILING is the failing thread's Frames, and CULPRIT one of them; any may be NULL.
 * FAILURE says what goes wrong. */
Race *race_new(const Recipe *recipe, const Evidence *evidence, const GPtrArray *failing,
               const Frame *culprit, const char *failure);

/* The line at LOCATION, without its indentation, if SOURCE has it. SOURCE may be NULL. */
char *race_code_in(const SourceExcerpt *source, const CodeLocation *location);

/* Whether the thread of LANE is being held while the step at INDEX is made. */
bool race_lane_is_held(const Race *race, int lane, guint index);

/* The picture, as lines of text. */
GStrv race_lines(const Race *race);
