/* Puts together the folders that a run sees. */
#pragma once

#include "workers/agent/agent.h"
#include "workers/agent/areas.h"

enum {
    /* Files beyond these limits are shown read-only instead of being copied. */
    LARGEST_COPY = 16 << 20,
    COPIED_BYTES = 64 << 20,
    COPIED_ENTRIES = 2000,
};

typedef struct {
    bool confined;
    int storage; /* Holds the areas, if confined. */
    int root;
    Areas *areas;
    int area_count;
    int64_t bytes_left; /* To copy. */
    int entries_left;
    bool copying; /* A LAYER_COPIED is being added. */
    bool overlaid;
} Tree;

/* Builds the tree with mounts in STORAGE, the folder at AGENT_STORAGE, which it takes. */
Tree tree_mount(const Agent *agent, int storage);

/* Builds the tree by copying, in the folder that SETUP_VIEW names. */
Tree tree_copy(const Agent *agent);

/* Follows links as a run would. */
int tree_open(const Tree *tree, const char *guest, int flags);

/* Removes what is new in it, as a run could. False if that does not put it back, because the run
 * has changed what was there before. */
bool tree_remove_new(Tree *tree);

/* Closes its descriptors, and leaves its mounts and files. */
void tree_close(Tree *tree);
