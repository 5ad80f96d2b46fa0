/* QEMU makes a CPU for each guest thread, which for ARM takes longer than a short test does. The
 * zygote makes ahead as many as its runs have needed, and keeps them out of QEMU's sight. */
#include "guest.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "checkpoint.h"
#include "warm.h"

WRAP(cpu_create);

enum {
    MOST_SPARES = 16
};

static const char *cpu_type;
static CPUState *spares[MOST_SPARES];
static unsigned spare_count;
static bool in_run;
static _Atomic unsigned used; /* By this process. */
static unsigned *most_used;   /* Shared by the zygote and its runs. */

bool cpus_start(void)
{
    most_used =
        mmap(NULL, sizeof *most_used, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return most_used != MAP_FAILED;
}

void cpus_learn(void)
{
    for (; spare_count < MOST_SPARES && spare_count < *most_used; spare_count++) {
        spares[spare_count] = __real_cpu_create(cpu_type);
        cpu_list_remove(spares[spare_count]);
    }
}

void cpus_use(void)
{
    in_run = true;
}

CPUState *__wrap_cpu_create(const char *type)
{
    CPUState *reused = checkpoint_reuse_cpu();
    if (reused)
        return reused;

    cpu_type = type;
    unsigned index = in_run ? used++ : MOST_SPARES;
    if (index < MOST_SPARES && index >= *most_used)
        *most_used = index + 1;
    if (index >= spare_count)
        return __real_cpu_create(type);
    cpu_list_add(spares[index]);
    return spares[index];
}
