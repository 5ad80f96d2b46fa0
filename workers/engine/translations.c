#include "workers/engine/translations.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "images/data/qemu/warm.h"
#include "images/emulator.h"
#include "images/emulator_build.h"
#include "workers/engine/translation_cache.h"

enum {
    /* Translating fewer takes less time than starting the translator does. */
    FEWEST_WAITING = 300,
    /* Their code, which is several times larger, is in memory all at once. */
    MOST_WAITING_BYTES = 8 << 20,
    MOST_REMEMBERED = 500000,
};
#define TRANSLATOR_TIMEOUT (2 * MINUTE)
/* In place of a run's number: it is in the cache, or on its way, or cannot be cached. */
#define CHOSEN G_MAXUINT

struct Translations {
    char *folder;
    Arch arch;
    char *cpu; /* NULL for the default. */

    GMutex lock;
    TranslationCache *cache;
    bool has_blocks;
    bool has_failed;
    unsigned runs;
    /* From the hash of a block to the number of the first run that reported it. Most of the code
     * that a run compiles never comes again, so a block is kept only once a second run needs it. */
    GHashTable *reported;
    GByteArray *waiting; /* BlockRecords. */
    unsigned waiting_count;
};

struct TranslationSet {
    char *folder;
    GMutex lock;
    GHashTable *by_model;
};

static void translations_free(void *data)
{
    Translations *translations = data;
    g_free(translations->folder);
    g_free(translations->cpu);
    g_mutex_clear(&translations->lock);
    translation_cache_free(translations->cache);
    g_hash_table_unref(translations->reported);
    g_byte_array_unref(translations->waiting);
    g_free(translations);
}

TranslationSet *translation_set_new(const char *scratch)
{
    g_autofree char *folder = g_build_filename(scratch, TRANSLATIONS_FOLDER, NULL);
    TranslationSet *set = g_atomic_rc_box_new0(TranslationSet);
    set->folder = g_canonicalize_filename(folder, NULL);
    set->by_model = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, translations_free);
    return set;
}

TranslationSet *translation_set_ref(TranslationSet *set)
{
    return g_atomic_rc_box_acquire(set);
}

static void translation_set_clear(void *data)
{
    TranslationSet *set = data;
    g_hash_table_unref(set->by_model);
    g_mutex_clear(&set->lock);
    files_remove(set->folder, NULL);
    g_free(set->folder);
}

void translation_set_unref(TranslationSet *set)
{
    g_atomic_rc_box_release_full(set, translation_set_clear);
}

Translations *translation_set_get(TranslationSet *set, const Job *job, GError **error)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&set->lock);
    g_autofree char *model = g_strconcat(arch_name(job->arch), " ", job->cpu, NULL);
    Translations *translations = g_hash_table_lookup(set->by_model, model);
    if (translations)
        return translations;

    g_autofree char *folder =
        g_strdup_printf("%s/%u", set->folder, g_hash_table_size(set->by_model));
    if (!files_remove(folder, error) || !files_make_folder(folder, error))
        return NULL;
    translations = g_new(Translations, 1);
    *translations = (Translations){g_strdup(folder),
                                   job->arch,
                                   g_strdup(job->cpu),
                                   .cache = translation_cache_new(folder, CACHE_SIZE),
                                   .reported = g_hash_table_new(NULL, NULL),
                                   .waiting = g_byte_array_new()};
    g_hash_table_insert(set->by_model, g_steal_pointer(&model), translations);
    return translations;
}

const char *translations_folder(const Translations *translations)
{
    return translations->folder;
}

static void take_record(Translations *translations, const BlockRecord *record)
{
    void *hash = GSIZE_TO_POINTER(
        block_hash_add(block_hash(&record->key, record->bytes), record->bytes, record->byte_count));
    unsigned first_run = GPOINTER_TO_UINT(g_hash_table_lookup(translations->reported, hash));
    if (!first_run) {
        g_hash_table_insert(translations->reported, hash, GUINT_TO_POINTER(translations->runs));
    } else if (first_run < translations->runs && translations->waiting->len < MOST_WAITING_BYTES) {
        g_hash_table_insert(translations->reported, hash, GUINT_TO_POINTER(CHOSEN));
        g_byte_array_append(translations->waiting, (const guint8 *)record,
                            (guint)block_record_size(record->byte_count));
        translations->waiting_count++;
    }
}

void translations_take_report(Translations *translations, const uint8_t *records, size_t size)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&translations->lock);
    if (g_hash_table_size(translations->reported) > MOST_REMEMBERED)
        g_hash_table_remove_all(translations->reported);
    translations->runs++;
    size_t at = 0;
    for (const BlockRecord *record; (record = block_record_next(records, size, &at));)
        take_record(translations, record);
}

/* NULL if there are too few. */
static GByteArray *take_waiting(Translations *translations)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&translations->lock);
    if (translations->waiting_count < FEWEST_WAITING)
        return NULL;
    GByteArray *records = translations->waiting;
    translations->waiting = g_byte_array_new();
    translations->waiting_count = 0;
    return records;
}

/* QEMU must load some program before it can translate. It gets none of the user's environment, from
 * which it would take options. */
static bool run_translator(const Translations *translations, const GByteArray *records,
                           ProcessResult *result, Cancel *cancel, GError **error)
{
    g_auto(Fd) file = memfd_create("blocks", MFD_CLOEXEC);
    if (file < 0 || !files_write_all(file, records->data, records->len))
        return error_errno(error, "cannot list the blocks to translate");
    g_autofree char *input = g_strdup_printf(HOOK_TRANSLATE "=/proc/%d/fd/%d", getpid(), file);
    g_autofree char *qemu = emulator_build_path(translations->arch);
    g_autofree char *program = emulator_probe_program(translations->arch);

    const char *cpu = translations->cpu;
    ProcessSpec spec = {.argv = cpu ? STRINGS("env", "-i", input, qemu, "-cpu", cpu, program)
                                    : STRINGS("env", "-i", input, qemu, program),
                        .timeout = TRANSLATOR_TIMEOUT};
    return process_run(&spec, cancel, result, error) &&
           (result->status == 0 ||
            error_fail(error, "QEMU could not translate code ahead (status %d) %s", result->status,
                       g_strstrip(result->errors->str)));
}

static bool add_to_cache(Translations *translations, const GString *blocks, GError **error)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&translations->lock);
    bool emptied = false;
    bool added = translation_cache_add(translations->cache, blocks, &emptied, error);
    if (emptied)
        g_hash_table_remove_all(translations->reported);
    translations->has_blocks |= added;
    return added;
}

bool translations_prepare(Translations *translations, Cancel *cancel)
{
    g_autoptr(GByteArray) records = take_waiting(translations);
    g_auto(ProcessResult) result = {0};
    g_autoptr(GError) error = NULL;
    if (records && run_translator(translations, records, &result, cancel, &error))
        add_to_cache(translations, result.output, &error);

    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&translations->lock);
    if (error && !cancel_is_set(cancel) && !translations->has_failed) {
        translations->has_failed = true;
        log_notice("runs on %s may be slower: %s", arch_name(translations->arch), error->message);
    }
    return translations->has_blocks;
}
