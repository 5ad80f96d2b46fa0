#include "triage/signals.h"

#include <glib.h>
#include <signal.h>

#include "triage/name.h"

static const char *const names[] = {
    [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
    [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
    [SIGKILL] = "SIGKILL", [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2",
    [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU",
    [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
};

static const struct {
    const char *words;
    int signal;
} descriptions[] = {
    {"segment", SIGSEGV},    {"access", SIGSEGV},   {"stack", SIGSEGV},     {"abort", SIGABRT},
    {"assert", SIGABRT},     {"bus error", SIGBUS}, {"page_error", SIGBUS}, {"instruction", SIGILL},
    {"float", SIGFPE},       {"divide", SIGFPE},    {"arithmetic", SIGFPE}, {"trap", SIGTRAP},
    {"breakpoint", SIGTRAP}, {"AV in", SIGSEGV},    {"segfault", SIGSEGV},  {"illegal op", SIGILL},
    {"protection", SIGSEGV}, {"c0000005", SIGSEGV}, {"pointer", SIGSEGV},   {"memory", SIGSEGV},
    {"zugriff", SIGSEGV},    {"killed", SIGKILL},
};

const char *signal_name(int signal)
{
    return signal > 0 && signal < (int)G_N_ELEMENTS(names) ? names[signal] : NULL;
}

int signal_parse(const char *text)
{
    if (name_listed(text, "1073741819 3221225477")) /* Windows' access violation, in decimal. */
        return SIGSEGV;
    if (g_ascii_isdigit(*text)) /* A shell adds 128. */
        return (int)(g_ascii_strtoull(text, NULL, 10) % 128);
    for (int signal = 1; signal < (int)G_N_ELEMENTS(names); signal++)
        if (names[signal] && (!g_ascii_strcasecmp(text, names[signal]) ||
                              g_str_equal(text, names[signal] + strlen("SIG"))))
            return signal;
    for (size_t i = 0; i < G_N_ELEMENTS(descriptions); i++)
        if (strcasestr(text, descriptions[i].words))
            return descriptions[i].signal;
    return 0;
}

bool signal_is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS;
}
