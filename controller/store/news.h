#pragma once

#include "controller/model/news.h"
#include "controller/store/store.h"

/* The alerts from SINCE to UNTIL that still matter, the most urgent kinds first. It lists the
 * latest PER_KIND of each kind. */
News *store_news(Store *store, Micros since, Micros until, int per_kind, GError **error);
