/* Two asserts in one function have similar signatures, but are two bugs. So similar signatures
 * count as one bug only if the wording really changed in the source between the two commits, and
 * the two clusters never both failed on the original commit. */
#include "controller/investigate/bisect/rewording.h"

#include "base/list.h"
#include "controller/store/bisections.h"
#include "jobs/git/history.h"
#include "triage/signature/from_evidence.h"
#include "triage/signature/similarity.h"

/* The longest part of TEXT that can be searched for in the source. Numbers are filled into a
 * message when it is printed, and a name's namespaces need not be written beside it. */
static char *literal_part(const char *text)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("0x[0-9a-fA-F]+|[0-9]+|\\n|\\w*::", text, G_REGEX_RAW, 0);
    const char *longest = "";
    for (char **part = parts; *part; part++)
        if (strlen(g_strstrip(*part)) > strlen(longest))
            longest = *part;
    return g_strdup(longest);
}

static bool text_was_removed(Repo *repo, const char *text, const char *from, const char *to)
{
    return *text && history_mentions(repo, from, text) && !history_mentions(repo, to, text);
}

/* Whether the failure's message or function name is in the source at the commit FROM, but not at
 * TO. */
static bool wording_was_removed(Repo *repo, const Evidence *evidence, const Signature *signature,
                                const char *from, const char *to)
{
    const Finding *finding = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    const char *texts[] = {finding ? finding->message : NULL,
                           signature->frames->len ? signature->frames->pdata[0] : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *literal = texts[i] ? literal_part(texts[i]) : NULL;
        if (literal && (text_was_removed(repo, texts[i], from, to) ||
                        text_was_removed(repo, literal, from, to)))
            return true;
    }
    return false;
}

static bool is_among(const GPtrArray *sightings, ClusterId cluster)
{
    each_in (const ClusterSighting, sighting, sightings)
        if (sighting->cluster == cluster)
            return true;
    return false;
}

static bool is_rewording(Farm *farm, const StoredFailure *ours, FailureId other, const char *sha)
{
    Repo *repo = builder_repo(farm->builder);
    g_autoptr(StoredFailure) theirs = store_failure(farm->store, other, NULL);
    g_autoptr(Signature) known = signature_new(ours->evidence);
    g_autoptr(Signature) seen = theirs ? signature_new(theirs->evidence) : NULL;
    return known && seen && signature_reworded(known, seen) &&
           (wording_was_removed(repo, ours->evidence, known, ours->sha, sha) ||
            wording_was_removed(repo, theirs->evidence, seen, sha, ours->sha));
}

bool rewording_find(Farm *farm, const StoredFailure *ours, const Target *target, const char *sha,
                    Micros since, Rewording *found, GError **error)
{
    g_autoptr(GPtrArray) here =
        store_bisection_sightings(farm->store, target->cell, target->commit, since, error);
    g_autoptr(GPtrArray) on_our_commit =
        here ? store_bisection_sightings(farm->store, ours->cell, ours->commit, 0, error) : NULL;
    if (!on_our_commit)
        return false;
    each_in (const ClusterSighting, sighting, here) {
        if (ours->sha && !is_among(on_our_commit, sighting->cluster) &&
            is_rewording(farm, ours, sighting->failure, sha)) {
            *found = (Rewording){sighting->cluster, sighting->runs};
            break;
        }
    }
    return true;
}
