#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mask.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/terminal.h"

static ExitStatus dispatch(char **words, GError **error)
{
    while (words[0] && g_str_has_prefix(words[0], "-C")) {
        const char *folder = words[0][2] ? words[0] + 2 : *++words;
        if (!folder || chdir(folder) < 0) {
            error_usage(error, "-C needs a folder%s%s", folder ? " that exists, not " : "",
                        folder ? folder : "");
            return EXIT_USAGE;
        }
        words++;
    }
    if (!words[0]) {
        commands_print_overview();
        return EXIT_USAGE;
    }
    if (g_str_equal(words[0], "--version")) {
        print_line("farm %s", FARM_VERSION);
        return EXIT_DONE;
    }
    bool help = g_str_equal(words[0], "--help") || g_str_equal(words[0], "-h");
    const Command *command = commands_find(help ? "help" : words[0], error);
    return command ? cli_run(command, words, error) : EXIT_USAGE;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);

    /* Each slot holds a few sessions open, and a large host has hundreds of slots. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){MIN(files.rlim_max, 65536), files.rlim_max});

    terminal_start();
    g_autoptr(GError) error = NULL;
    ExitStatus status = dispatch(argv + 1, &error);
    terminal_clear_progress();

    if (!error && fflush(stdout) != 0 && errno != EPIPE)
        error_errno(&error, "cannot write the output");
    if (!error)
        return (int)status;
    mask_text(error->message);
    g_autofree char *message = text_printable(error->message);
    fprintf(stderr, "farm: %s\n", message);
    return error_is(error, ERROR_USAGE) ? EXIT_USAGE : EXIT_TROUBLE;
}
