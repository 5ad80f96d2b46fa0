/* The farm's side of warm starts (images/data/qemu/warm.h): it picks which of the blocks that runs
 * report are worth keeping, and has them translated. Any thread may call these. */
#pragma once

#include "base/cancel.h"
#include "jobs/job.h"

/* What runs on one model of processor share, whatever their test and build. */
typedef struct Translations Translations;
/* Those for all models. */
typedef struct TranslationSet TranslationSet;

/* It lives in a subfolder of SCRATCH with this name, which is removed at the end. */
#define TRANSLATIONS_FOLDER "translations"
TranslationSet *translation_set_new(const char *scratch);
TranslationSet *translation_set_ref(TranslationSet *set);
void translation_set_unref(TranslationSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TranslationSet, translation_set_unref)

/* For JOB's architecture and processor, in farm's own QEMU. They last as long as SET. */
Translations *translation_set_get(TranslationSet *set, const Job *job, GError **error);

/* The folder that runs read. */
const char *translations_folder(const Translations *translations);

/* Takes the SIZE bytes of BlockRecords that one run reported. */
void translations_take_report(Translations *translations, const uint8_t *records, size_t size);

/* Before a run: adds to the cache the blocks that are waiting, if that is worth while. False if the
 * cache has none yet. A failure only costs speed, and gets a notice. */
bool translations_prepare(Translations *translations, Cancel *cancel);
