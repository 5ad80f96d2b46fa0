/* litmus ARCH FOLDER RUNS: the step of litmus.sh that makes the runs. */
#include <stdlib.h>

#include "tests/support/litmus.h"
#include "tests/support/support.h"

int main(int argc, char **argv)
{
    Arch arch = 0;

    support_init(&argc, &argv);
    g_assert_cmpint(argc, ==, 4);
    while (arch + 1 < ARCH_COUNT && !g_str_equal(arch_name(arch), argv[1]))
        arch++;
    litmus_run(arch, argv[2], (int)strtol(argv[3], NULL, 10), 0);
    return 0;
}
