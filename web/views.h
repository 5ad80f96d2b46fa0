/* A view is a struct and a way of showing it. /api/PATH gives the struct as JSON, and /PATH shows
 * it as a page. */
#pragma once

#include "base/struct_type.h"
#include "controller/model/night.h"
#include "controller/model/rates/rows.h"
#include "controller/store/store.h"
#include "web/page.h"

typedef struct {
    Store *store;
    const PageContext *context;
    int64_t id; /* The number in its path. */
    bool as_json;
    bool rows_only;                    /* For CSV, which has no place for findings. */
    const struct RefusedEdit *refused; /* For a cluster's page. Usually NULL. */
} ViewArgs;

typedef struct {
    const StructType *type; /* Of what read() gives. */
    void *(*read)(const ViewArgs *args, GError **error);
    void (*show)(Page *page, const void *data);
    /* If set, gives /api/'s answer in place of struct_to_json(). */
    json_t *(*to_json)(const void *data);
} View;

extern const View overview_view;
extern const View clusters_view;
extern const View cluster_view;
extern const View rates_view;
extern const View test_view;
extern const View runs_view;
extern const View run_view;
extern const View report_view;
extern const View nights_view;
extern const View builds_view;
extern const View workers_view;

enum {
    RECENT_DAYS = 7
};

/* NULL if the URL lacks it. */
const char *view_parameter(const ViewArgs *args, const char *name);

/* What /rates shows. It sets PAGE_SIZE to the rows on one page, of each kind of run. */
RateTable *rates_view_table(const ViewArgs *args, int64_t *page_size, GError **error);

/* A table of ListedClusters. */
void clusters_show_table(Page *page, const GPtrArray *clusters);

/* A table of NightSummaries. */
void nights_show_table(Page *page, const GPtrArray *nights);

/* The page of REPORT, up to the list of other nights. */
void report_show(Page *page, const NightReport *report);

/* The commands at work now, from activity_list(). */
void overview_show_activity(Page *page, const GPtrArray *activity);

/* In Prometheus's text format. */
char *metrics_text(Store *store, GError **error);
