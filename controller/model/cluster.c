#include "controller/model/cluster.h"

#include "base/error.h"
#include "base/text.h"

static const char *const state_names[] = {"open", "known", "ignored", "fixed", NULL};

const char *cluster_state_name(ClusterState state)
{
    return state_names[state];
}

bool cluster_state_parse(const char *text, ClusterState *state, GError **error)
{
    int index = text_index(text, state_names, CLUSTER_STATE_COUNT);
    if (index >= 0) {
        *state = (ClusterState)index;
        return true;
    }
    g_autofree char *hint = text_suggest(text, state_names);
    return error_usage(error, "a cluster is open, known, ignored or fixed, not '%s'%s", text, hint);
}

const char *edit_kind_name(EditKind kind)
{
    static const char *const names[] = {"title", "note",  "ticket",   "state",
                                        "merge", "split", "add rule", "remove rule"};
    return names[kind];
}

STRUCT_TYPE(ClusterSummary, cluster_summary, FIELD(ClusterSummary, id, .as_id = true),
            FIELD(ClusterSummary, title), FIELD(ClusterSummary, count),
            ENUM_SET_FIELD(ClusterSummary, archs, arch_name, ARCH_COUNT),
            ENUM_FIELD(ClusterSummary, kind, outcome_name, OUTCOME_COUNT),
            ENUM_FIELD(ClusterSummary, state, cluster_state_name, CLUSTER_STATE_COUNT),
            FIELD(ClusterSummary, ticket), FIELD(ClusterSummary, first_seen),
            FIELD(ClusterSummary, last_seen));

STRUCT_TYPE(StateCount, state_count,
            ENUM_FIELD(StateCount, state, cluster_state_name, CLUSTER_STATE_COUNT),
            FIELD(StateCount, count));

STRUCT_TYPE(ClusterEdit, cluster_edit, FIELD(ClusterEdit, id, .as_id = true),
            FIELD(ClusterEdit, time),
            ENUM_FIELD(ClusterEdit, kind, edit_kind_name, EDIT_KIND_COUNT),
            FIELD(ClusterEdit, cluster, .as_id = true, .null_if_zero = true),
            FIELD(ClusterEdit, text), FIELD(ClusterEdit, undone));

bool cluster_ids_contain(const GArray *ids, ClusterId cluster)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, ClusterId, i) == cluster)
            return true;
    return false;
}
