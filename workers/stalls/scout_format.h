/* What a scout (workers/plugin/scout/scout.c) reports. The rules of format.h hold here too. */
#pragma once

#include "workers/stalls/format.h"

enum {
    MAX_SWITCHES = 24,
    SHORT_RUN = 30000000, /* Instructions. */
};

/* The ways in which threads meet. A scout shares its time among them. */
typedef enum {
    WAY_CALL,   /* A thread stays in a system call, or at its start or end, while others run. */
    WAY_REPEAT, /* Another gets in between its two uses of one word. */
    WAY_LOCK,   /* Another gets to a lock, or to any atomic operation, first. */
    WAY_ACCESS, /* Another gets to a word first. */
    WAY_PAIR,   /* One of those again, against another instruction or at another visit. */
    WAY_NESTED, /* A further switch within a branch. */
    WAY_STATE,  /* Any switch from a state of the shared words that is new. */
    WAY_FINISH, /* Not a switch: a branch goes on to the program's end. */
    WAY_COUNT,
} Way;

/* One thread is held so that another gets the turn. */
typedef struct {
    Place place;
    PlanStep step;
} ScoutSwitch;

typedef enum {
    SCOUT_REACHED_END,
    SCOUT_IN_BRANCH, /* If the run has ended, the scout broke down there. */
    SCOUT_OUT_OF_TIME,
    SCOUT_FOUND,
    SCOUT_ENDING_COUNT,
} ScoutEnding;

typedef struct {
    uint64_t branches[WAY_COUNT];
    uint64_t skipped[WAY_COUNT]; /* Branches that it had no time for. */
    int64_t spent[WAY_COUNT];    /* Microseconds of the host's processor time. */
    uint64_t cut_short;          /* Branches that came to a step which cannot be rolled back. */
    uint64_t reached;            /* It has searched the run up to this instruction. */
    uint64_t
        first_left; /* Where it first had no time for a first switch; 0 if it never lacked it. */
    uint32_t ending;
    uint32_t proposes; /* Whether a run with the switches below seems to fail. */
    uint32_t switch_count;
    uint32_t tried; /* The keys that it has added to the plan's. */
    ScoutSwitch switches[MAX_SWITCHES];
} ScoutReport;
