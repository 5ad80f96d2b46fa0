/* The branches that are yet to be made from the present checkpoint, and whose turn it is among the
 * ways. */
#pragma once

#include "workers/plugin/plugin.h"

/* One more switch, and the key by which it counts as tried. */
typedef struct {
    ScoutSwitch made;
    uint32_t key;
    Way way;
} Switch;

/* The switches that lead to a branch, in order. */
typedef struct {
    uint32_t length;
    Switch switches[MAX_SWITCHES];
} Path;

/* Keeps a copy of PATH, with COUNT switches of one way that could each extend it. An URGENT lead is
 * what an earlier branch was made for, so it comes first, even when its way has no time left. */
void leads_add(const Path *path, const Switch *switches, size_t count, bool urgent);
void leads_clear(void);

/* What branches may have had so far of the host's processor time. With ALL, a way may take whatever
 * the others have left. */
void leads_allow(int64_t time, bool all);
bool leads_can_afford(Way way);

/* Takes up to MOST switches that extend one path, in the order in which they come. Gives how many:
 * 0 if there is none that can be afforded. */
size_t leads_take(Path *path, Switch *switches, size_t most);

/* For every random choice of a scout's. */
extern Random scout_dice;
