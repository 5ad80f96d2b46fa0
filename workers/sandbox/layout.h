/* Which files a job's runs see, as layers for the agent. */
#pragma once

#include "jobs/job.h"
#include "workers/sandbox/agent_link.h"

/* Adds to PLAN the layers and the paths of a sandbox whose own files are in SCRATCH. */
void layout_confined(AgentPlan *plan, const Job *job, const char *scratch);

/* Without namespaces, the job's files are copied under VIEW instead. */
void layout_unconfined(AgentPlan *plan, const Job *job, const char *view);

/* Changes the job's paths in WORDS, which are arguments or variables, to those of the copies. */
void layout_redirect(GStrv words, const Job *job, const char *view);
