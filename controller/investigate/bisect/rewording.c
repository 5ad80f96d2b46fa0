/* Two asserts in one function look alike, but are two bugs. So a likeness counts only if the source
 * really changed its words between the two commits, and the two never failed side by side. */
#include "controller/investigate/bisect/rewording.h"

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
    g_autoptr(json_t) parts = signature_to_json(signature);
    const Finding *finding = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    const char *texts[] = {finding ? finding->message : NULL,
                           json_string_value(json_array_get(json_object_get(parts, "frames"), 0))};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *literal = texts[i] ? literal_part(texts[i]) : NULL;
        if (literal && (is_lost(repo, texts[i], from, to) || is_lost(repo, literal, from, to)))
            return true;
    }
    return false;
}

static bool is_among(const json_t *sightings, ClusterId cluster)
{
    for (size_t i = 0; i < json_array_size(sightings); i++)
        if (json_get_int(json_array_get(sightings, i), "cluster") == cluster)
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
    g_autoptr(json_t) here =
        store_bisection_sightings(farm->store, target->cell, target->commit, since, error);
    g_autoptr(json_t) beside_ours =
        here ? store_bisection_sightings(farm->store, ours->cell, ours->commit, 0, error) : NULL;
    for (size_t i = 0; ours->sha && beside_ours && i < json_array_size(here) && !found->cluster;
         i++) {
        const json_t *sighting = json_array_get(here, i);
        ClusterId cluster = json_get_int(sighting, "cluster");
        if (!is_among(beside_ours, cluster) &&
            is_rewording(farm, ours, json_get_int(sighting, "failure"), sha))
            *found = (Rewording){cluster, json_get_int(sighting, "runs")};
    }
    return beside_ours != NULL;
}
