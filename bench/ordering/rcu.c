/* A correct use of liburcu. Readers have no barrier: they lean on dependencies, and on
 * membarrier(). */
#include <urcu/urcu-memb.h>

#include <urcu/rculfhash.h>
#include <urcu/wfcqueue.h>

#include "threads.h"

enum {
    VERSIONS = 24,
    LIVE = 0x600d,
};

typedef struct {
    struct cds_lfht_node in_table;
    struct cds_wfcq_node in_queue;
    unsigned long key;
    int state;
} Item;

static Item *current;
static struct cds_lfht *table;
static struct cds_wfcq_head head;
static struct cds_wfcq_tail tail;
static int done;

static Item *item_new(unsigned long key)
{
    Item *item = calloc(1, sizeof *item);
    item->key = key;
    item->state = LIVE;
    return item;
}

static int has_key(struct cds_lfht_node *node, const void *key)
{
    return ((Item *)node)->key == *(const unsigned long *)key;
}

static void *update(void *unused)
{
    urcu_memb_register_thread();
    for (unsigned long key = 0; key < VERSIONS; key++) {
        Item *old = current;
        work(500);
        rcu_assign_pointer(current, item_new(key));
        work(500);
        urcu_memb_read_lock();
        cds_lfht_add(table, key, &item_new(key)->in_table);
        urcu_memb_read_unlock();
        cds_wfcq_enqueue(&head, &tail, &item_new(key)->in_queue);
        urcu_memb_synchronize_rcu();
        old->state = 0;
    }
    __atomic_store_n(&done, 1, __ATOMIC_RELEASE);
    urcu_memb_unregister_thread();
    return unused;
}

static void *look(void *unused)
{
    urcu_memb_register_thread();
    for (unsigned long key = 0; !__atomic_load_n(&done, __ATOMIC_ACQUIRE); sched_yield()) {
        struct cds_lfht_iter found;
        urcu_memb_read_lock();
        assert(rcu_dereference(current)->state == LIVE);
        cds_lfht_lookup(table, key, has_key, &key, &found);
        assert(!found.node || ((Item *)found.node)->state == LIVE);
        key += found.node != NULL;
        urcu_memb_read_unlock();
        struct cds_wfcq_node *node = cds_wfcq_dequeue_blocking(&head, &tail);
        assert(!node || caa_container_of(node, Item, in_queue)->state == LIVE);
    }
    urcu_memb_unregister_thread();
    return unused;
}

int main(void)
{
    current = item_new(0);
    table = cds_lfht_new_flavor(8, 8, 0, 0, &urcu_memb_flavor, NULL);
    cds_wfcq_init(&head, &tail);
    run_threads(update, look, 2);
    return 0;
}
