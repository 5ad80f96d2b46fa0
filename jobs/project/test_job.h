/* Makes the job that runs a cell's test. */
#pragma once

#include "jobs/project/project.h"
#include "jobs/project/revision_files.h"

/* As matrix_job(). FOUND is what is known about the test in this build, or NULL. */
Job *test_job_new(const Project *project, const Cell *cell, const FoundTest *found,
                  const Image *image, const RevisionFiles *files, GError **error);

/* Whether a word of COMMAND has PLACEHOLDER, such as "{args}". */
bool test_job_places(GStrv command, const char *placeholder);
