/* Two fields share eight bytes. One thread reads `limit` twice, and the other changes it only after
 * using `count`. Both are busy, so neither access stands out as rare. */
#include "../races/more/work.h"

static _Alignas(8) volatile struct {
    int count;
    int limit;
} pool;

static void *change(void *arg)
{
    for (int i = 0; i < 10; i++) {
        pool.count = i;
        pool.limit = i + 1;
    }
    return arg;
}

static void *check(void *arg)
{
    for (int i = 0; i < 10; i++) {
        int limit = pool.limit;
        assert(limit == pool.limit);
    }
    return arg;
}

int main(void)
{
    pthread_t checker = spawn(check, NULL), changer = spawn(change, NULL);

    join(checker);
    join(changer);
    return 0;
}
