# Pairwise precision and recall of `farm triage --json`, where each file's folder names its bug.
def pairs(key): group_by(key) | map(length * (length - 1) / 2) | add // 0;
map(.bug = (.path | split("/")[-2])) as $all
| ($all | map(select(.bug != "none"))) as $failing
| ($failing | map(select(.cluster))) as $found
| ($found | pairs([.bug, .cluster])) as $right
| {
    logs: ($all | length),
    bugs: ($failing | map(.bug) | unique | length),
    precision: ($right / ([($found | pairs(.cluster)), 1] | max)),
    recall: ($right / ([($failing | pairs(.bug)), 1] | max)),
    flagged: ($all | map(select(.bug == "none" and .cluster)) | length),
}
