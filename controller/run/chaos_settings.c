#include "controller/run/chaos_settings.h"

#include "base/process.h"
#include "base/toml.h"

bool chaos_settings_read(const Project *project, ChaosSettings *settings, GError **error)
{
    const Toml *table = NULL;

    *settings = (ChaosSettings){.share = 0.75};
    return toml_table(project ? project->document : NULL, "chaos", &table, error) &&
           toml_only(table, STRINGS("share", "aim"), error) &&
           toml_number(table, "share", 0, 1, &settings->share, error) &&
           toml_texts(table, "aim", &settings->aim, error);
}

void chaos_settings_clear(ChaosSettings *settings)
{
    g_clear_pointer(&settings->aim, g_strfreev);
}
