/* What a process holds outside its own memory, and so must be given anew in each try: its
 * descriptors, locks, shared mappings and current folder. */
#pragma once

#include <stdbool.h>

typedef struct Resources Resources;

/* Sends an item for each. NULL if some cannot be part of a snapshot. */
Resources *resources_send(int connection);
void resources_free(Resources *resources);
/* Gives them all up, for an image. */
void resources_drop(const Resources *resources);
/* Gives SOCKET a number that none of them has. */
int resources_step_aside(const Resources *resources, int socket);
/* Puts a try's own in their places. */
bool resources_receive(const Resources *resources, int socket);
