/* Runs jobs in full virtual machines. */
#pragma once

#include "workers/engine.h"

extern const Engine libvirt_engine;
