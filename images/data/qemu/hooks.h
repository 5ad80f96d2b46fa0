/* What our build of QEMU adds, and how the sandbox talks to it.
 *
 * The C files here are compiled against QEMU's headers and linked into it with the linker's --wrap;
 * patches/ has the little that this cannot reach. They do nothing unless these variables are set.
 * The guest sees no variable that starts with HOOK_PREFIX. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define HOOK_PREFIX "FARM_HOOK_"
/* The folder for cores and for the notes below. */
#define HOOK_NOTES HOOK_PREFIX "NOTES"
/* Where the kernel will not: the program to send each execve through, as LAUNCHER PATH ARGV... */
#define HOOK_LAUNCHER HOOK_PREFIX "LAUNCHER"
/* With -L: the same folder, outside which no system library is looked for. */
#define HOOK_IMAGE HOOK_PREFIX "IMAGE"
/* Put before a variable that is the guest's alone, such as LD_PRELOAD. */
#define HOOK_GUEST HOOK_PREFIX "GUEST_"

/* A note is a small file. One about a process has ".PID" after its name. */
#define NOTE_CORE "core-of"        /* It is dumping core, and was in this folder. */
#define NOTE_TIMER "timer"         /* It has set an alarm, which /proc does not show. */
#define NOTE_KILLED "killed"       /* The guest itself sent it an ending signal. 0 is a group. */
#define NOTE_STOPPED "stopped"     /* The guest has stopped one of its processes. */
#define NOTE_FAULT "fault"         /* Why the run is void. */
#define NOTE_EXCUSE "excuse"       /* Why the run is void, if it fails. */
#define NOTE_UNTESTED "not-tested" /* Why the run tested nothing. */
#define NOTE_NO_LEAK_CHECK "leaks" /* LeakSanitizer was turned off. */

/* Makes the guest dump core, whatever it blocks or handles. QEMU keeps this signal for itself. */
#define HOOK_DUMP_SIGNAL 34

/* The signals by which a user, a service manager or the kernel ends a process from outside. */
static inline bool hook_is_ending_signal(int signal)
{
    return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}
