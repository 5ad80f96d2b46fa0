/* Brings the signatures that an earlier version of farm stored up to this version. Without that, a
 * known bug would get a signature that matches none in the store, and come up as a new cluster. */
#pragma once

#include "controller/store/store.h"

/* Signs each such failure again, from its log if that is still kept. No failure changes its
 * cluster. It may be interrupted, or run by several processes at once. */
bool store_upgrade_signatures(Store *store, GError **error);
