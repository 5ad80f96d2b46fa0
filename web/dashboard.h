/* Finds the view, file or edit that a request names. */
#pragma once

#include "web/http.h"

typedef struct Dashboard Dashboard;

/* PROJECT may be NULL. */
Dashboard *dashboard_open(const char *state, const char *project, GError **error);
void dashboard_close(Dashboard *dashboard);

void dashboard_answer(Dashboard *dashboard, Request *request, bool signed_in);

/* Whether it asks for the style sheet or the like, which are the same on every farm. */
bool dashboard_is_asset(const Request *request);

void dashboard_ask_for_token(Request *request);
