/* Enumerates 400,000 cells: 4,000 globbed and 1,000 listed tests x 4 architectures x 20 configs. */
#include <stdio.h>
#include <sys/resource.h>

#include "base/files.h"
#include "jobs/project/matrix.h"

static char *write_project(const char *folder)
{
    g_autoptr(GString) text =
        g_string_new("[matrix]\narchs = 'all'\nexclude = [{test = 'none*', config = 'gc*'}]\n"
                     "[[test]]\nname = 'found'\nglob = 'tests/**/*.sh'\n");
    for (int i = 1; i < 20; i++)
        g_string_append_printf(text, "[config.c%d]\nextends = 'gcstress0xc_jitstress2'\n", i);
    for (int i = 0; i < 1000; i++)
        g_string_append_printf(text, "[[test]]\nname = 't%d'\ncommand = ['vm', '{seed}']\n", i);
    for (int i = 0; i < 4000; i++) {
        g_autofree char *test = g_strdup_printf("%s/tests/%d/%d.sh", folder, i / 20, i);
        g_autofree char *parent = g_path_get_dirname(test);
        files_make_folder(parent, NULL);
        g_file_set_contents_full(test, "", 0, G_FILE_SET_CONTENTS_NONE, 0755, NULL);
    }
    char *path = g_build_filename(folder, "farm.toml", NULL);
    files_write(path, text->str, text->len, NULL);
    return path;
}

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

int main(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = write_project(folder);

    double start = cpu_seconds();
    g_autoptr(Project) project = project_load(path, NULL);
    g_autoptr(GArray) variants = matrix_variants(project, NULL, NULL);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Cell));
    for (guint i = 0; i < variants->len; i++) {
        g_autoptr(GArray) cells =
            matrix_cells(project, g_array_index(variants, Variant, i), NULL, NULL, NULL);
        g_array_append_vals(all, cells->data, cells->len);
    }
    double listed = cpu_seconds();

    enum {
        JOBS = 2000
    };
    for (guint i = 0; i < JOBS; i++) {
        const Cell *cell = &g_array_index(all, Cell, i * (all->len / JOBS));
        g_autoptr(Job) job = matrix_job(project, cell, &(Image){.root = folder}, NULL, NULL);
        g_free(matrix_why_untestable(cell, NULL, job));
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%u cells loaded and listed in %.2f s of CPU and %ld MB; a job made and checked in %.0f "
           "us\n",
           all->len, listed - start, usage.ru_maxrss / 1024, (cpu_seconds() - listed) / JOBS * 1e6);
    return !files_remove(folder, NULL);
}
