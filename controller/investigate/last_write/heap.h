/* Failures in which glibc's allocator gave up. */
#pragma once

#include "controller/investigate/last_write/search.h"

bool heap_is_suspected(const Evidence *evidence);
void heap_find_damage(WriteSearch *search);
