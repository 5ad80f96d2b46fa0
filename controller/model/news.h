/* What has happened to clusters: the alerts, and the items that the overview and the report list.
 */
#pragma once

#include "base/clock.h"
#include "controller/model/cluster.h"

typedef enum {
    /* The kinds of alert. They are stored by name. */
    NEWS_NEW,
    NEWS_REGRESSION,
    NEWS_REOPENED,
    NEWS_CULPRIT,
    NEWS_GONE,
    ALERT_KIND_COUNT,

    /* A report also lists clusters that failed without an alert. Those go by their state. */
    NEWS_OPEN = ALERT_KIND_COUNT,
    NEWS_KNOWN,
    NEWS_FIXED,
    NEWS_KIND_COUNT,
} NewsKind;

const char *news_kind_name(NewsKind kind);

/* One cluster's failures in the time that a report covers. */
typedef struct {
    ClusterState state;
    char *ticket;
    int64_t count;
    unsigned archs;   /* A bit for each. */
    char *test;       /* One of the tests that it failed in, */
    int64_t tests;    /* and how many there are. */
    bool quarantined; /* All of them are. */
} NightFailures;
DECLARE_STRUCT_TYPE(NightFailures, night_failures)

typedef struct {
    NewsKind kind;
    ClusterId id;
    char *title;
    char *text;
    Micros time;             /* Of the alert, or 0 if there is none. */
    NightFailures *failures; /* Only in a report's New, Worse and Known sections, if it failed. */
} NewsItem;
DECLARE_STRUCT_TYPE(NewsItem, news_item)

typedef struct {
    int64_t of[ALERT_KIND_COUNT]; /* The clusters that have such an alert. */
    int64_t worse;                /* Those that rose or were reopened, or both. */
} NewsCounts;
DECLARE_STRUCT_TYPE(NewsCounts, news_counts)

typedef struct {
    NewsCounts counts; /* Of all the alerts, listed or not. */
    GPtrArray *items;  /* NewsItem */
} News;
DECLARE_STRUCT_TYPE(News, news)
