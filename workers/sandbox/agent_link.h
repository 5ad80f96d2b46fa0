/* The farm's end of its stream to an agent (workers/agent/). */
#pragma once

#include "base/cancel.h"
#include "workers/agent/protocol.h"

/* For paths_helper(). */
#define AGENT_PROGRAM "workers/agent/farm-agent"

/* All that an agent is told as it starts. */
typedef struct {
    AgentSetup setup;
    char *text[SETUP_TEXTS];
    GPtrArray *layers; /* PlannedLayer */
} AgentPlan;

typedef struct {
    LayerKind kind;
    char *host;
    char *guest;
} PlannedLayer;

AgentPlan *agent_plan_new(void);
void agent_plan_set(AgentPlan *plan, SetupText which, const char *text);
/* HOST may be NULL. */
void agent_plan_add(AgentPlan *plan, LayerKind kind, const char *host, const char *guest);
void agent_plan_free(AgentPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentPlan, agent_plan_free)

typedef struct AgentLink AgentLink;

/* Starts an agent, and waits until it is ready. */
AgentLink *agent_link_open(const AgentPlan *plan, AgentReady *ready, Cancel *cancel,
                           GError **error);

/* Takes SOCKET, whose other end starts an agent for each agent_link_set_up(). */
AgentLink *agent_link_adopt(int socket);
bool agent_link_set_up(AgentLink *link, const AgentPlan *plan, AgentReady *ready, Cancel *cancel,
                       GError **error);

/* After this long with no message, agent_link_receive() fails. */
void agent_link_set_timeout(AgentLink *link, int seconds);

/* Returns when the agent, and all that it started, has ended. */
void agent_link_free(AgentLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentLink, agent_link_free)

/* STRINGS may be NULL. */
bool agent_link_send(AgentLink *link, MessageType type, const void *data, size_t size,
                     const char *const *strings, GError **error);

typedef struct {
    MessageType type;
    const void *data; /* Lent until the next message. A NUL follows it. */
    size_t size;
} AgentMessage;

/* Waits for the next. MESSAGE_FAILED, and an agent that has ended or gone silent, are errors. */
bool agent_link_receive(AgentLink *link, AgentMessage *message, Cancel *cancel, GError **error);
