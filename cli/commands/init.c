#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "base/resources.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "jobs/discover/starter.h"

static const char starters[] = "jobs/data/starters/";

static const char *starter_name(const char *runtime)
{
    static const char *const aliases[][2] = {
        {"c++", "c"},          {"cpp", "c"},           {"dotnet", "coreclr"}, {".net", "coreclr"},
        {"java", "openjdk"},   {"hotspot", "openjdk"}, {"golang", "go"},      {"python", "cpython"},
        {"pytest", "cpython"}, {"ctest", "cmake"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_ascii_strcasecmp(runtime, aliases[i][0]) == 0)
            return aliases[i][1];
    return runtime;
}

static char *name_of(const Resource *starter)
{
    const char *name = starter->path + strlen(starters);
    return g_strndup(name, strcspn(name, "."));
}

static const Resource *find_starter(const char *runtime, GError **error)
{
    g_autoptr(GPtrArray) files = resources_under(starters);
    g_autoptr(GPtrArray) names = list_new(g_free);
    each_in (const Resource, file, files)
        g_ptr_array_add(names, name_of(file));

    const char *const *known = list_strings(names);
    int index = text_index(starter_name(runtime), known, names->len);
    if (index >= 0)
        return files->pdata[index];
    g_autofree char *near = text_suggest(runtime, known);
    g_autofree char *all = g_strjoinv(", ", (GStrv)known);
    error_usage(error, "there is no starter for '%s'%s%s", runtime, *near ? near : "; choose from ",
                *near ? "" : all);
    return NULL;
}

static bool write_new(const char *path, const char *text, GError **error)
{
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return error_usage(error, "there is a %s here already; move it away to start again", path);
    if (fd >= 0 && files_write_all(fd, text, strlen(text)))
        return true;
    error_errno(error, "cannot write %s", path);
    if (fd >= 0)
        unlink(path);
    return false;
}

static ExitStatus init(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 1, error))
        return EXIT_USAGE;
    const Resource *starter = find_starter(cli_arguments(cli)[0] ?: starter_guess("."), error);
    if (!starter)
        return EXIT_TROUBLE;
    g_autofree char *name = name_of(starter);
    g_autofree char *text = starter_fill(name, starter->data, ".");
    if (!write_new("farm.toml", text, error))
        return EXIT_TROUBLE;

    if (cli_wants_json(cli)) {
        g_autofree char *path = g_canonicalize_filename("farm.toml", NULL);
        g_autoptr(json_t) json = json_pack("{so}", "path", json_text(path));
        print_json(json);
    } else {
        print_line("Wrote farm.toml, from the starter '%s'. %s it with `farm builds make` and "
                   "`farm plan`, then try `farm run --for 5m`.",
                   name, strstr(text, "EDIT") ? "Edit the lines marked EDIT, check" : "Check");
    }
    return EXIT_DONE;
}

COMMAND(
    init, .name = "init", .group = GROUP_RUN,
    .arguments = "[c|cmake|coreclr|cpython|cpython-suite|go|jtreg|meson|mono|openj9|openjdk|pony]",
    .summary = "Write a farm.toml for the project here, or for a runtime",
    .examples = "farm init\nfarm init coreclr", .run = init);
