/* Two asserts in one function look alike, but are two bugs. So a likeness counts only if the source
 * really changed its words between the two commits, and the two never failed side by side. */
#include "controller/investigate/bisect/rewording.h"

#include "base/list.h"
#include "controller/store/bisections.h"
#include "jobs/git/history.h"
#include "triage/signature/from_evidence.h"
#include "triage/signature/similarity.h"

/* Values are filled into a message as it is printed, so only a stretch without any is in the
 * source. Of a qualified name, likewise, only the last part need be. */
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

static bool is_lost(Repo *repo, const char *text, const char *from, const char *to)
{
    return *text && history_mentions(repo, from, text) && !history_mentions(repo, to, text);
}

/* Whether the commit FROM has words of a failure that the commit TO lacks. */
static bool loses_words(Repo *repo, const Evidence *evidence, const Signature *signature,
                        const char *from, const char *to)
{
    const Finding *finding = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    const char *texts[] = {finding ? finding->message : NULL,
                           signature->frames->len ? signature->frames->pdata[0] : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *literal = texts[i] ? literal_part(texts[i]) : NULL;
        if (literal && (is_lost(repo, texts[i], from, to) || is_lost(repo, literal, from, to)))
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
           (loses_words(repo, ours->evidence, known, ours->sha, sha) ||
            loses_words(repo, theirs->evidence, seen, sha, ours->sha));
}

bool rewording_find(Farm *farm, const StoredFailure *ours, const Target *target, const char *sha,
                    Micros since, Rewording *found, GError **error)
{
    g_autoptr(GPtrArray) here =
        store_bisection_sightings(farm->store, target->cell, target->commit, since, error);
    g_autoptr(GPtrArray) beside_ours =
        here ? store_bisection_sightings(farm->store, ours->cell, ours->commit, 0, error) : NULL;
    if (!beside_ours)
        return false;
    each_in (const ClusterSighting, sighting, here) {
        if (ours->sha && !is_among(beside_ours, sighting->cluster) &&
            is_rewording(farm, ours, sighting->failure, sha)) {
            *found = (Rewording){sighting->cluster, sighting->runs};
            break;
        }
    }
    return true;
}
