/* Failures on a bad pointer. */
#pragma once

#include "controller/investigate/last_write/search.h"

bool pointer_is_suspected(const Evidence *evidence);
void pointer_find_origin(WriteSearch *search);
