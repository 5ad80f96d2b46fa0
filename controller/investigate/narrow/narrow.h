/* What a cluster depends on, on the commit where it was seen: whether it is certain or flaky, which
 * stress settings matter, and at which value of a numeric knob it starts. */
#pragma once

#include "controller/investigate/narrow/knob.h"

typedef struct {
    Micros budget;    /* 0 for no limit. */
    const Knob *knob; /* May be NULL. */
} NarrowOptions;

typedef enum {
    REPEATS_ALWAYS, /* Every run failed, with no stalls. */
    REPEATS_SOMETIMES,
    REPEATS_NEVER,
    REPEATABILITY_COUNT,
} Repeatability;

/* What a stress setting does for the failure. */
typedef enum {
    EFFECT_NEEDED, /* No run failed without it. */
    EFFECT_HELPS,  /* Fewer did. */
    EFFECT_NONE,
    EFFECT_UNKNOWN, /* There were too few runs to say. */
    EFFECT_COUNT,
} SettingEffect;

const char *repeatability_name(Repeatability repeatability);
const char *setting_effect_name(SettingEffect effect);

typedef struct {
    char *setting;
    SettingEffect effect;
    int64_t hits; /* Without the setting. */
    int64_t runs;
} SettingResult;
DECLARE_STRUCT_TYPE(SettingResult, setting_result)

typedef struct {
    ClusterId cluster;
    char *cell;
    Repeatability repeatability;
    int64_t hits; /* With every setting. */
    int64_t runs;
    bool stalls;         /* The runs were made with stalls. */
    bool interrupted;    /* The rest is what had been found by then. */
    GPtrArray *settings; /* SettingResults. */
    KnobResult *knob;    /* NULL if none was searched. */
} NarrowResult;
DECLARE_STRUCT_TYPE(NarrowResult, narrow_result)

json_t *narrow_result_to_json(const NarrowResult *result);

NarrowResult *narrow_cluster(Farm *farm, ClusterId cluster, const NarrowOptions *options,
                             Cancel *cancel, GError **error);
