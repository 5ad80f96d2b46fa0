/* The launcher stands between every program of an emulated run and QEMU. It is started as
 * LAUNCHER PATH ARGV0 ARGS..., which is how binfmt_misc starts an interpreter, and reads a
 * LaunchSettings from the file beside it. So a child is emulated whatever its environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LAUNCH_SETTINGS_NAME "settings"

enum {
    /* A copy of a host program with this byte of its header set is left alone by binfmt_misc. */
    LAUNCH_MARK_OFFSET = 15,
    /* As execve's unused fourth argument, this lets our own calls past the seccomp filter. */
    LAUNCH_PASS = 0x6661726d,
    LAUNCH_TEXT = 1024,
    LAUNCH_EMULATORS = 4,
};

typedef struct {
    int machine;              /* As in an ELF header; 0 for an unused entry. */
    char loader[LAUNCH_TEXT]; /* A dynamic loader to start it with, or empty. */
    char qemu[LAUNCH_TEXT];
} LaunchEmulator;

/* What changes from run to run. */
typedef struct {
    bool stalls;  /* It loads the plugin. */
    bool reports; /* It reports the blocks that it translates (images/data/qemu/warm.h). */
    bool warm;    /* It takes blocks from the cache. */
} LaunchMode;

/* Paths are as a run sees them. Any text may be empty. */
typedef struct {
    LaunchMode mode;
    bool hooks;    /* The emulators are our own. */
    bool redirect; /* They are to send each execve here, since the kernel will not. */
    int machine;   /* The job's: `cpu` and warm starts are for it alone. */
    char cpu[LAUNCH_TEXT];
    char plugin[3 * LAUNCH_TEXT];
    char libraries[LAUNCH_TEXT]; /* The folder with the emulators' own. */
    char image[LAUNCH_TEXT];     /* For -L, where the image is not the root. */
    char notes[LAUNCH_TEXT];
    char block_report[LAUNCH_TEXT];
    char block_cache[LAUNCH_TEXT];
    LaunchEmulator emulators[LAUNCH_EMULATORS];
} LaunchSettings;

static inline void launch_execute(const char *const *argv, char *const *env)
{
    syscall(SYS_execve, argv[0], argv, env, LAUNCH_PASS);
}
