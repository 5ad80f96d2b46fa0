/* The branches that are yet to be made from the present checkpoint, and whose turn it is among the
 * ways. */
#pragma once

#include "workers/plugin/plugin.h"

/* One more switch, and the key by which it counts as tried. */
typedef struct {
    ScoutSwitch made;
    uint32_t key;
    uint32_t site; /* The key of the access that it comes before. */
    uint32_t
        needed; /* The instructions that others must run, to reach the access that it is for. */
    Way way;
} Switch;

/* The switches that lead to a branch, in order. */
typedef struct {
    uint32_t length;
    Switch switches[MAX_SWITCHES];
} Path;

typedef enum {
    LEAD_BUSY, /* At accesses that are made all the time, and that a plain loop hits too. */
    LEAD_RARE,
    /* What its path's branch was made for. It comes first, even when its way has no time left. */
    LEAD_URGENT,
} LeadRank;

/* Keeps a copy of PATH, with COUNT switches of one way that could each extend it. NOVELTY is that
 * of PATH's own branch. */
void leads_add(const Path *path, const Switch *switches, size_t count, float novelty,
               LeadRank rank);
void leads_clear(void);

/* What branches may have had so far of the host's processor time. With ALL, a way may take whatever
 * the others have left. */
void leads_allow(int64_t time, bool all);
bool leads_can_afford_finish(void);

/* Takes up to MOST switches that extend one path, in the order in which they come. Gives how many:
 * 0 if there is none that can be afforded. */
size_t leads_take(Path *path, Switch *switches, size_t most);

/* After those: the greatest novelty of their branches. More is then taken of a lead that pays. */
void leads_reward(float novelty);

/* For every random choice of a scout's. */
extern Random scout_dice;
