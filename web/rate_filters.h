/* The filters of `farm rates`, as a page's parameters. */
#pragma once

#include "controller/model/rates/query.h"
#include "controller/store/rates.h"
#include "web/views.h"

/* Sets QUERY from the URL. */
bool rate_filters_read(const ViewArgs *args, RateQuery *query, GError **error);

/* This page's filters, as an object of strings, for a link that is to show the same runs. */
json_t *rate_filters_of(const Page *page);

/* Their fields in a form, other than the test's. LAST_DAY is the farm's latest with runs. */
void rate_filters_show(Page *page, int last_day);

/* The farm's latest day with runs, or else today. */
int rate_filters_last_day(Store *store);
