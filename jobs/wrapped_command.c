#include "jobs/wrapped_command.h"

#include "jobs/wrapper_programs.h"

/* The syntax NAME [OPTION...] [OPERAND] [OPTION...] PROGRAM. */
typedef struct {
    const char *name;
    const char *letters;      /* The short options that take a value. */
    const char *long_options; /* Likewise. */
    bool has_operand;
} WrapperSyntax;

static const WrapperSyntax syntaxes[] = {
    {"busybox", "", " ", false},
    {"chrt", "TPD", " --sched-runtime --sched-period --sched-deadline ", true},
    {"env", "uCa", " --unset --chdir --argv0 ", false},
    {"flock", "wE", " --wait --timeout --conflict-exit-code ", true},
    {"ionice", "cn", " --class --classdata ", false},
    {"linux32", "", " ", false},
    {"linux64", "", " ", false},
    {"nice", "n", " --adjustment ", false},
    {"nohup", "", " ", false},
    {"numactl", "imNCp", " --interleave --membind --cpunodebind --physcpubind --preferred ", false},
    {"prlimit", "", " ", false},
    {"setarch", "", " ", true},
    {"setsid", "", " ", false},
    {"stdbuf", "ioe", " --input --output --error ", false},
    {"taskset", "", " ", true},
    {"time", "fo", " --format --output ", false},
    {"timeout", "sk", " --signal --kill-after ", true},
    {"unshare", "RwSG", " --root --wd --setuid --setgid --propagation ", false},
    {"xargs", "adEILnPs", " --arg-file --delimiter --max-args --max-procs --max-chars ", false},
};

static const WrapperSyntax shell_syntax = {"sh", "oO", " --rcfile --init-file ", false};

static bool takes_next_word(const WrapperSyntax *syntax, const char *option)
{
    if (option[1] == '-')
        return wrapper_list_has(syntax->long_options, option);
    const char *letter = strpbrk(option, syntax->letters);
    return letter && !letter[1];
}

static guint skip_options(const WrapperSyntax *syntax, GStrv command, guint at)
{
    while (command[at] && *command[at] == '-')
        at += command[at + 1] && takes_next_word(syntax, command[at]) ? 2 : 1;
    return at;
}

static bool is_shell(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    return wrapper_is_shell(name);
}

/* The index of the word that the wrapper at AT starts; AT itself if that is no wrapper. */
static guint skip_wrapper(GStrv command, guint at)
{
    const char *name = wrapper_system_name(command[at]);
    for (const WrapperSyntax *syntax = syntaxes; syntax < syntaxes + G_N_ELEMENTS(syntaxes);
         syntax++) {
        if (!g_str_equal(syntax->name, name))
            continue;
        guint next = skip_options(syntax, command, at + 1);
        /* `setarch -R ./a` leaves out the architecture, which otherwise comes first. */
        bool left_out = g_str_equal(name, "setarch") && next > at + 1;
        if (syntax->has_operand && !left_out && command[next])
            next = skip_options(syntax, command, next + 1);
        while (g_str_equal(name, "env") && command[next] && strchr(command[next], '='))
            next++;
        return command[next] ? next : at;
    }
    return at;
}

static guint skip_wrappers(GStrv command)
{
    guint at = 0;
    for (guint next = 0; (next = skip_wrapper(command, at)) != at;)
        at = next;
    return at;
}

guint wrapped_command_script(GStrv command)
{
    guint shell = skip_wrappers(command);
    if (!is_shell(command[shell]))
        return 0;
    guint operand = skip_options(&shell_syntax, command, shell + 1);
    for (guint i = shell + 1; command[operand] && i < operand; i++)
        if (command[i][0] == '-' && command[i][1] != '-' && strchr(command[i], 'c'))
            return operand;
    return 0;
}

guint wrapped_command_program(GStrv command)
{
    guint at = skip_wrappers(command);
    if (!wrapper_is_shell(wrapper_system_name(command[at])) || wrapped_command_script(command))
        return at;
    guint file = skip_options(&shell_syntax, command, at + 1);
    return command[file] ? file : at;
}
