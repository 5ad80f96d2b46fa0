/* No race: its counter is correctly locked. It fails by the nanosecond, by the second or by random
 * bytes, as its argument says. */
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "../more/work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int counter;

static void *count(void *arg)
{
    for (int i = 0; i < 3; i++) {
        pthread_mutex_lock(&lock);
        counter++;
        pthread_mutex_unlock(&lock);
    }
    return arg;
}

static unsigned roll(const char *source)
{
    struct timespec now;
    unsigned bytes = 1;

    if (strcmp(source, "random") == 0)
        return getrandom(&bytes, sizeof bytes, 0) > 0 ? bytes : 1;
    clock_gettime(CLOCK_REALTIME, &now);
    return strcmp(source, "second") == 0 ? now.tv_sec : now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
    pthread_t first = spawn(count, NULL), second = spawn(count, NULL);

    join(first);
    join(second);
    assert(argc == 2 && counter == 6 && roll(argv[1]) % 3 != 0);
    return 0;
}
