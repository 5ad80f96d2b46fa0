/* A signature joins the cluster of a member that is surely the same bug. Failing that, it joins the
 * one cluster that has a probable match and no member that contradicts it. So a vague log that fits
 * two similar bugs joins neither. If the vague log came first, the second of those bugs is
 * contradicted by the first, and gets its own cluster. */
#include "triage/signature/clusterer.h"

#include "base/list.h"
#include "triage/name.h"
#include "triage/signature/message.h"
#include "triage/signature/similarity.h"

enum {
    INDEXED_FRAMES = 3,
    /* Only so many members of a bucket or cluster are compared, which keeps the work linear. */
    MOST_COMPARED = 200,
};

typedef struct {
    const Signature *signature;
    ClusterId cluster;
} Member;

struct Clusterer {
    GPtrArray *owned;    /* Signature. */
    GHashTable *by_key;  /* To its Member. */
    GHashTable *buckets; /* From a label to the Members that are filed under it. */
    GHashTable *members; /* From a ClusterId to its Members. */
};

Clusterer *clusterer_new(void)
{
    Clusterer *clusterer = g_new(Clusterer, 1);
    *clusterer = (Clusterer){
        list_new(signature_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    return clusterer;
}

void clusterer_free(Clusterer *clusterer)
{
    if (!clusterer)
        return;
    g_hash_table_unref(clusterer->members);
    g_hash_table_unref(clusterer->buckets);
    g_hash_table_unref(clusterer->by_key);
    g_ptr_array_unref(clusterer->owned);
    g_free(clusterer);
}

/* Signatures are indexed by labels, and only those that share one are compared. A label is either a
 * signature's best, such as its culprit, or a weak one, such as a caller. Two weak labels must not
 * meet, or everything under main() would be compared. So a search for a best label looks in both
 * buckets, "best X" and "also X", and a search for a weak one only in "best X". */
static void add_label(GPtrArray *labels, const char *text, bool is_best, bool is_search)
{
    if (!text)
        return;
    if (is_best || is_search)
        g_ptr_array_add(labels, g_strconcat("best ", text, NULL));
    if (is_best == is_search)
        g_ptr_array_add(labels, g_strconcat("also ", text, NULL));
}

static GPtrArray *labels_of(const Signature *signature, bool is_search)
{
    GPtrArray *labels = list_new(g_free);
    const GPtrArray *frames = signature->frames;
    guint first = signature_first_named(signature);
    for (guint i = first; i < MIN(frames->len, first + INDEXED_FRAMES); i++)
        add_label(labels, name_last(frames->pdata[i]), i == first || signature->is_spin, is_search);
    each_in (const char, peer, signature->peers)
        add_label(labels, name_last(peer), true, is_search);
    if (signature->logged_culprit)
        add_label(labels, name_last(signature->logged_culprit), false, is_search);
    add_label(labels, signature->unnamed_code.module, true, is_search);

    bool has_no_location = labels->len == 0;
    add_label(labels, signature->expression, has_no_location || first > 0, is_search);
    add_label(labels, signature->file, has_no_location, is_search);
    if (!signature->expression)
        add_label(labels, signature->message ?: signature->kind, has_no_location, is_search);
    const char *text = signature->expression ?: signature->message;
    g_autofree char *stem = text && has_no_location ? g_strndup(text, MESSAGE_STEM) : NULL;
    add_label(labels, stem, true, is_search);
    return labels;
}

static bool is_contradicted(const Clusterer *clusterer, ClusterId cluster,
                            const Signature *signature)
{
    const GPtrArray *members = g_hash_table_lookup(clusterer->members, &cluster);
    for (guint i = 0; i < MIN(members->len, MOST_COMPARED); i++)
        if (signature_similarity(((Member *)members->pdata[i])->signature, signature) ==
            SIMILARITY_DIFFERENT)
            return true;
    return false;
}

typedef struct {
    ClusterId same;
    ClusterId probable;
    bool is_ambiguous;
} BestMatch;

static void consider(const Clusterer *clusterer, const Member *member, const Signature *signature,
                     BestMatch *best)
{
    Similarity similarity = signature_similarity(member->signature, signature);
    if (similarity == SIMILARITY_SAME && (!best->same || member->cluster < best->same))
        best->same = member->cluster;
    if (similarity != SIMILARITY_PROBABLE || best->is_ambiguous ||
        member->cluster == best->probable || is_contradicted(clusterer, member->cluster, signature))
        return;
    best->is_ambiguous = best->probable != 0;
    best->probable = member->cluster;
}

ClusterId clusterer_match(const Clusterer *clusterer, const Signature *signature)
{
    const Member *known = g_hash_table_lookup(clusterer->by_key, signature->key);
    if (known)
        return known->cluster;
    BestMatch best = {0};
    g_autoptr(GPtrArray) labels = labels_of(signature, true);
    each_in (const char, label, labels) {
        const GPtrArray *bucket = g_hash_table_lookup(clusterer->buckets, label);
        for (guint i = 0; bucket && i < MIN(bucket->len, MOST_COMPARED); i++)
            consider(clusterer, bucket->pdata[bucket->len - 1 - i], signature, &best);
    }
    return best.same ?: best.is_ambiguous ? 0 : best.probable;
}

static void index_member(Clusterer *clusterer, const Signature *signature, ClusterId cluster)
{
    if (g_hash_table_contains(clusterer->by_key, signature->key))
        return;
    Member *member = g_new(Member, 1);
    *member = (Member){signature, cluster};
    g_hash_table_insert(clusterer->by_key, signature->key, member);
    if (!g_hash_table_contains(clusterer->members, &cluster))
        g_hash_table_insert(clusterer->members, &member->cluster, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(clusterer->members, &cluster), member);

    g_autoptr(GPtrArray) labels = labels_of(signature, false);
    each_in (const char, label, labels) {
        if (!g_hash_table_contains(clusterer->buckets, label))
            g_hash_table_insert(clusterer->buckets, g_strdup(label), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(clusterer->buckets, label), member);
    }
}

void clusterer_add(Clusterer *clusterer, Signature *signature, ClusterId cluster)
{
    if (g_hash_table_contains(clusterer->by_key, signature->key)) {
        signature_free(signature);
        return;
    }
    g_ptr_array_add(clusterer->owned, signature);
    index_member(clusterer, signature, cluster);
}

int clusterer_order(const Signature *a, const Signature *b)
{
    return signature_detail(b) - signature_detail(a) ?: strcmp(a->key, b->key);
}

static int compare_signatures(const void *a, const void *b)
{
    return clusterer_order(*(Signature *const *)a, *(Signature *const *)b);
}

ClusterId *clusterer_group(const GPtrArray *signatures)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    each_in (Signature, signature, signatures)
        if (signature)
            g_ptr_array_add(sorted, signature);
    g_ptr_array_sort(sorted, compare_signatures);

    g_autoptr(Clusterer) clusterer = clusterer_new();
    ClusterId count = 0;
    each_in (const Signature, signature, sorted)
        index_member(clusterer, signature, clusterer_match(clusterer, signature) ?: ++count);

    g_autofree ClusterId *numbers = g_new0(ClusterId, count + 1);
    ClusterId *clusters = g_new0(ClusterId, signatures->len + 1), numbered = 0;
    for (guint i = 0; i < signatures->len; i++) {
        if (!signatures->pdata[i])
            continue;
        ClusterId *number = &numbers[clusterer_match(clusterer, signatures->pdata[i])];
        clusters[i] = *number = *number ?: ++numbered;
    }
    return clusters;
}
