#include "controller/model/news.h"

#include "images/arch.h"

const char *news_kind_name(NewsKind kind)
{
    static const char *const names[NEWS_KIND_COUNT] = {"new",  "regression", "reopened", "culprit",
                                                       "gone", "open",       "known",    "fixed"};
    return names[kind];
}

STRUCT_TYPE(NightFailures, night_failures,
            ENUM_FIELD(NightFailures, state, cluster_state_name, CLUSTER_STATE_COUNT),
            FIELD(NightFailures, ticket), FIELD(NightFailures, count),
            ENUM_SET_FIELD(NightFailures, archs, arch_name, ARCH_COUNT), FIELD(NightFailures, test),
            FIELD(NightFailures, tests), FIELD(NightFailures, quarantined));

STRUCT_TYPE(NewsItem, news_item,
            ENUM_FIELD(NewsItem, kind, news_kind_name, NEWS_KIND_COUNT, .key = "news"),
            FIELD(NewsItem, id, .as_id = true), FIELD(NewsItem, title), FIELD(NewsItem, text),
            FIELD(NewsItem, time, .omit_if_zero = true),
            STRUCT_FIELD(NewsItem, failures, NightFailures, night_failures_type, .flat = true,
                         .omit_if_zero = true));

STRUCT_TYPE(NewsCounts, news_counts,
            FIELD(NewsCounts, of[NEWS_CULPRIT], .key = "culprit", .omit_if_zero = true),
            FIELD(NewsCounts, of[NEWS_GONE], .key = "gone", .omit_if_zero = true),
            FIELD(NewsCounts, of[NEWS_NEW], .key = "new", .omit_if_zero = true),
            FIELD(NewsCounts, of[NEWS_REGRESSION], .key = "regression", .omit_if_zero = true),
            FIELD(NewsCounts, of[NEWS_REOPENED], .key = "reopened", .omit_if_zero = true),
            FIELD(NewsCounts, worse, .omit_if_zero = true));

STRUCT_TYPE(News, news, STRUCT_FIELD(News, counts, NewsCounts, news_counts_type),
            LIST_FIELD(News, items, news_item_type));
