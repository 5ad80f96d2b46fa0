#include "cli/commands.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "cli/print.h"

extern const Command *const __start_farm_commands[];
extern const Command *const __stop_farm_commands[];

static int in_order(const void *a, const void *b)
{
    const Command *first = *(const Command *const *)a;
    const Command *second = *(const Command *const *)b;
    if (first->group != second->group)
        return (int)first->group - (int)second->group;
    return strcmp(first->name, second->name);
}

/* Every Command, by group and then by name. */
static GPtrArray *commands_all(void)
{
    GPtrArray *all = g_ptr_array_new();
    for (const Command *const *entry = __start_farm_commands; entry < __stop_farm_commands; entry++)
        g_ptr_array_add(all, (void *)*entry);
    g_ptr_array_sort(all, in_order);
    return all;
}

const Command *commands_find(const char *name, GError **error)
{
    g_autoptr(GPtrArray) all = commands_all();
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    each_in (const Command, command, all) {
        if (g_str_equal(command->name, name))
            return command;
        g_ptr_array_add(names, (void *)command->name);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = text_suggest(name, (const char *const *)names->pdata);
    error_usage(error, "unknown command '%s'%s", name, *hint ? hint : "; `farm help` lists them");
    return NULL;
}

void commands_print_overview(void)
{
    static const char *const headings[] = {
        [GROUP_RUN] = "Find failures",
        [GROUP_LOOK] = "See what was found",
        [GROUP_INVESTIGATE] = "Work on a cluster",
        [GROUP_EDIT] = "Keep the clusters in order",
        [GROUP_MAINTAIN] = "Set up and look after a farm",
    };
    g_autoptr(GPtrArray) all = commands_all();
    const Command *previous = NULL;

    print_line("usage: farm [-C FOLDER] COMMAND [OPTION...]");
    each_in (const Command, command, all) {
        if (!previous || previous->group != command->group)
            print_heading("\n%s", headings[command->group]);
        print_line("  %-10s %s", command->name, command->summary);
        previous = command;
    }
    print_line("\n`farm help COMMAND` gives a command's options, with examples.");
}
