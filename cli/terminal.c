#include "cli/terminal.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mask.h"
#include "base/text.h"

/* A global, since the process has only one standard error. */
static struct {
    GMutex lock;
    bool live;
    bool showing;
    Micros started;
    Micros last_progress;
} terminal;

static void clear_line(void)
{
    if (terminal.showing)
        fputs("\r\033[K", stderr);
    terminal.showing = false;
}

static void show_progress(const char *message)
{
    /* A log gets a line every two seconds at first, and every minute in a long run. */
    Micros now = clock_now();
    Micros pause = CLAMP((now - terminal.started) / 10, 2 * SECOND, MINUTE);
    if (now - terminal.last_progress < (terminal.live ? 50 * MILLISECOND : pause))
        return;
    terminal.last_progress = now;

    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    g_autofree char *line = text_one_line(message, size.ws_col > 1 ? size.ws_col - 1U : 200);
    fprintf(stderr, terminal.live ? "\r%s\033[K" : "%s\n", line);
    terminal.showing = terminal.live;
}

static void on_message(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *message,
                       G_GNUC_UNUSED void *data)
{
    g_autofree char *masked = g_strdup(message);
    mask_text(masked);
    g_mutex_lock(&terminal.lock);
    if (level & G_LOG_LEVEL_INFO) {
        show_progress(masked);
    } else {
        g_autofree char *line = text_printable(masked);
        clear_line();
        fprintf(stderr, "%s\n", line);
    }
    g_mutex_unlock(&terminal.lock);
}

void terminal_start(void)
{
    terminal.live = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    terminal.started = terminal.last_progress = clock_now();
    g_log_set_handler("farm", G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO, on_message, NULL);
}

void terminal_clear_progress(void)
{
    g_mutex_lock(&terminal.lock);
    clear_line();
    g_mutex_unlock(&terminal.lock);
}
