/* Bug: a reader takes an array's length without an acquire, so it may pair it with an older array.
 */
#include "common.h"

enum {
    LONGEST = 14
};
static int first[LONGEST] = {1}, *items = first, length = 1;

static void *grower(void *arg)
{
    for (int n = 2; n <= LONGEST; n++) {
        int *larger = calloc(LONGEST, sizeof *larger);
        for (int i = 0; i < n; i++)
            larger[i] = i + 1;
        work(2000);
        STORE(items, larger, RELEASE);
        STORE(length, n, RELEASE);
    }
    return arg;
}

static void *reader(void *arg)
{
    for (int n = 0; n < LONGEST; sched_yield()) {
        n = LOAD(length, NEEDS_ACQUIRE);   /* overtaken */
        int *array = LOAD(items, RELAXED); /* overtakes */
        assert(array[n - 1] == n);
    }
    return arg;
}

int main(void)
{
    return run_both(grower, reader);
}
