/* Finds clusters by words. */
#pragma once

#include "controller/store/store.h"

/* The set of ClusterIds, as pointers, that have all of WORDS in any order and letter case. A word
 * may be part of a title, an earlier title, a note, a ticket or the name of a test that failed, or
 * it may be an id. What was merged into a cluster counts as the cluster's. */
GHashTable *store_search_clusters(Store *store, const char *words, GError **error);
