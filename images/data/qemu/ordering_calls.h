/* The rows of a table of CallFootprint, by the guest's system call number. The rest are
 * FOOTPRINT_WRITES. A sleep writes only if a signal ends it. Futexes are left to the plugin. */
/* clang-format off */
[TARGET_NR_membarrier] = FOOTPRINT_FLUSHES,
[TARGET_NR_mprotect] = FOOTPRINT_FLUSHES,
[TARGET_NR_pkey_mprotect] = FOOTPRINT_FLUSHES,
[TARGET_NR_munmap] = FOOTPRINT_FLUSHES,
[TARGET_NR_mremap] = FOOTPRINT_FLUSHES,
[TARGET_NR_madvise] = FOOTPRINT_FLUSHES,
[TARGET_NR_brk] = FOOTPRINT_FLUSHES,
[TARGET_NR_shmat] = FOOTPRINT_FLUSHES,
[TARGET_NR_shmdt] = FOOTPRINT_FLUSHES,
[TARGET_NR_clock_gettime] = FOOTPRINT_CLOCK,
[TARGET_NR_gettimeofday] = FOOTPRINT_CLOCK,
[TARGET_NR_sched_yield] = FOOTPRINT_NONE,
[TARGET_NR_nanosleep] = FOOTPRINT_NONE,
[TARGET_NR_clock_nanosleep] = FOOTPRINT_NONE,
[TARGET_NR_getpid] = FOOTPRINT_NONE,
[TARGET_NR_gettid] = FOOTPRINT_NONE,
[TARGET_NR_write] = FOOTPRINT_NONE,
[TARGET_NR_close] = FOOTPRINT_NONE,
[TARGET_NR_tgkill] = FOOTPRINT_NONE,
#if TARGET_ABI_BITS == 32
[TARGET_NR_mmap2] = FOOTPRINT_FLUSHES,
[TARGET_NR_ipc] = FOOTPRINT_FLUSHES,
[TARGET_NR_clock_gettime64] = FOOTPRINT_CLOCK,
[TARGET_NR_clock_nanosleep_time64] = FOOTPRINT_NONE,
#endif
#ifdef TARGET_NR_mmap
[TARGET_NR_mmap] = FOOTPRINT_FLUSHES,
#endif
