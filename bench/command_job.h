/* For benchmarks that run a command of the user's. */
#pragma once

#include <stdio.h>

#include "base/files.h"
#include "base/list.h"
#include "images/image.h"
#include "workers/runner.h"

/* In the current folder. PACKAGES are the image's, with commas between. */
static inline Job *command_job_new(const char *arch, const char *packages, char **command)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = g_strsplit(packages, ",", 0);
    ImageSpec spec = {.packages = names};
    Job *job = job_new();

    if (g_str_equal(packages, "/"))
        spec = (ImageSpec){IMAGE_FOLDER, .path = (char *)packages};
    while (job->arch + 1 < ARCH_COUNT && !g_str_equal(arch_name(job->arch), arch))
        job->arch++;
    g_autoptr(Image) image = image_get(&spec, job->arch, NULL, &error);
    g_assert_no_error(error);
    job->image.host = g_strdup(image->root);
    job->image.hash = image->hash;
    job->folder = g_get_current_dir();
    job_add_mount(job, job->folder);
    job->command = g_strdupv(command);
    job->env = g_environ_setenv(job->env, "PATH", "/usr/bin:/bin", TRUE);
    g_strfreev(job->pass_env);
    job->pass_env = g_strsplit(getenv("PASS_ENV") ?: "", " ", 0);
    job_seal(job);
    return job;
}

static inline void command_job_print_log(const RunReport *report)
{
    each_in (const Artifact, artifact, report->artifacts) {
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", artifact->fd);
        g_autofree char *log =
            artifact->kind == ARTIFACT_LOG ? files_read(path, 1 << 26, NULL, NULL) : NULL;
        printf("%s", log ?: "");
    }
}
