#include "jobs/build/record.h"

static const char *const kind_names[] = {
    [BUILD_KIND_STEP] = "step",
    [BUILD_KIND_MERGED] = "merged",
    [BUILD_KIND_SOURCE] = "source",
    [BUILD_KIND_FETCHED] = "fetched",
    [BUILD_KIND_REGISTERED] = "registered",
};

const char *build_kind_name(BuildKind kind)
{
    return kind_names[kind];
}

static BuildKind parse_kind(const char *name)
{
    for (BuildKind kind = 0; kind < G_N_ELEMENTS(kind_names); kind++)
        if (g_strcmp0(name, kind_names[kind]) == 0)
            return kind;
    return BUILD_KIND_UNFINISHED;
}

BuildRecord *build_record_new(BuildKind kind, const char *commit, const Variant *variant)
{
    BuildRecord *record = g_new(BuildRecord, 1);
    *record = (BuildRecord){.kind = kind,
                            .commit = g_strdup(commit),
                            .arch = variant ? variant->arch : ARCH_COUNT,
                            .flavour = variant ? g_strdup(variant->flavour->name) : NULL};
    return record;
}

void build_record_free(BuildRecord *record)
{
    if (!record)
        return;
    g_free(record->commit);
    g_free(record->flavour);
    g_free(record->content_hash);
    g_free(record->step);
    g_free(record->problem);
    g_free(record->conditions);
    g_free(record);
}

bool build_record_is_for(const BuildRecord *record, Variant variant)
{
    return record->arch == variant.arch && g_strcmp0(record->flavour, variant.flavour->name) == 0;
}

json_t *build_record_to_json(const BuildRecord *record)
{
    if (record->kind == BUILD_KIND_UNFINISHED)
        return json_pack("{sn}", "kind");
    /* The members are in alphabetical order, as in record.json. "o*" leaves out a NULL. */
    bool ran = record->step != NULL;
    json_t *json =
        json_pack("{ss? so* ss ss* so* ss? ss so* ss* so*}", "arch",
                  record->arch == ARCH_COUNT ? NULL : arch_name(record->arch), "circumstances",
                  ran ? json_text(record->conditions) : NULL, "commit", record->commit, "content",
                  record->content_hash, "finished", ran ? json_integer(record->finished) : NULL,
                  "flavour", record->flavour, "kind", build_kind_name(record->kind), "problem",
                  ran ? json_text(record->problem) : NULL, "step", record->step, "time",
                  ran ? json_integer(record->time) : NULL);
    if (record->lacked_file)
        json_object_set_new(json, "lacked_file", json_true());
    if (record->transient)
        json_object_set_new(json, "transient", json_true());
    return json;
}

BuildRecord *build_record_from_json(const json_t *json)
{
    g_autoptr(BuildRecord) record = build_record_new(parse_kind(json_get_text(json, "kind")),
                                                     json_get_text(json, "commit"), NULL);
    const char *arch = json_get_text(json, "arch");
    if (record->kind == BUILD_KIND_UNFINISHED || !record->commit ||
        (arch && !arch_parse(arch, &record->arch, NULL)))
        return NULL;
    record->flavour = json_dup_text(json, "flavour");
    record->content_hash = json_dup_text(json, "content");
    record->step = json_dup_text(json, "step");
    record->time = json_get_int(json, "time");
    record->finished = json_get_int(json, "finished");
    record->problem = json_dup_text(json, "problem");
    record->conditions = json_dup_text(json, "circumstances");
    record->lacked_file = json_get_bool(json, "lacked_file");
    record->transient = json_get_bool(json, "transient");
    return g_steal_pointer(&record);
}
