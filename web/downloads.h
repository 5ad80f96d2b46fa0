/* Answers that are files. Each has a name to be saved under. */
#pragma once

#include "web/http.h"
#include "web/views.h"

bool downloads_send_rates(Request *request, const ViewArgs *args, GError **error);
/* NUMBER counts the run's files from 1. */
bool downloads_send_run_file(Request *request, Store *store, RunId run, int64_t number,
                             GError **error);
bool downloads_send_build_log(Request *request, Store *store, int64_t build, GError **error);
