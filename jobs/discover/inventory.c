#include "jobs/discover/inventory.h"

struct Inventory {
    CaseLister lister;
    GMutex lock;
    GPtrArray *all;                      /* FoundTest: also those that came second. */
    GHashTable *found[FOUND_KIND_COUNT]; /* A subject -> FoundTest */
};

static void found_test_free(void *data)
{
    FoundTest *found = data;
    g_strfreev(found->cases);
    g_free(found->untested);
    g_clear_pointer(&found->owned, g_ptr_array_unref);
    g_clear_pointer(&found->parts, g_ptr_array_unref);
    g_free(found);
}

Inventory *inventory_new(const CaseLister *lister)
{
    Inventory *inventory = g_new0(Inventory, 1);
    inventory->lister = *lister;
    inventory->all = g_ptr_array_new_with_free_func(found_test_free);
    for (FoundKind kind = 0; kind < FOUND_KIND_COUNT; kind++)
        inventory->found[kind] = g_hash_table_new(NULL, NULL);
    g_mutex_init(&inventory->lock);
    return inventory;
}

void inventory_free(Inventory *inventory)
{
    if (!inventory)
        return;
    inventory->lister.free_data(inventory->lister.data);
    for (FoundKind kind = 0; kind < FOUND_KIND_COUNT; kind++)
        g_hash_table_unref(inventory->found[kind]);
    g_ptr_array_unref(inventory->all);
    g_mutex_clear(&inventory->lock);
    g_free(inventory);
}

const CaseLister *inventory_lister(const Inventory *inventory)
{
    return &inventory->lister;
}

const FoundTest *inventory_get(Inventory *inventory, FoundKind kind, const void *subject)
{
    if (!inventory)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&inventory->lock);
    return g_hash_table_lookup(inventory->found[kind], subject);
}

const FoundTest *inventory_put(Inventory *inventory, FoundKind kind, const void *subject,
                               FoundTest found)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&inventory->lock);
    FoundTest *kept = g_memdup2(&found, sizeof found);
    g_ptr_array_add(inventory->all, kept);
    if (!g_hash_table_contains(inventory->found[kind], subject))
        g_hash_table_insert(inventory->found[kind], (void *)subject, kept);
    return g_hash_table_lookup(inventory->found[kind], subject);
}
