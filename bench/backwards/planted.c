/* A use after free and a GC hole, in native code that a runtime calls. The benchmark finds the
 * guilty lines by their comments. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noipa))
#define JNI_ARGUMENTS __attribute__((unused)) void *env, __attribute__((unused)) void *class

typedef struct {
    long *size;
    long *position;
    char name[900];
} Stream;

static long zero;
static Stream *stream;

APART void stream_open(void)
{
    stream = malloc(sizeof *stream);
    *stream = (Stream){&zero, &zero, "data"};
}

APART void stream_close(void)
{
    free(stream); /* freed */
    zero = 0;
}

APART long stream_tell(void)
{
    return *stream->position + 1;
}

/* The collector does not know of this copy, and so does not change it when it moves the object. */
static volatile uintptr_t remembered;

APART void remember(const uintptr_t *reference)
{
    remembered = *reference;
}

APART void restore(uintptr_t *reference)
{
    *reference = remembered; /* hole */
}

/* A JNI handle points to an object's address. An array's first item follows a header of 16 bytes,
 * and in a small heap it is that address in 32 bits. */
APART void Java_Planted_remember(JNI_ARGUMENTS, uint32_t **array)
{
    remembered = (*array)[4];
}

APART void Java_Planted_restore(JNI_ARGUMENTS, uint32_t **array)
{
    (*array)[4] = remembered; /* hole in Java */
}

void Java_Planted_open(JNI_ARGUMENTS)
{
    stream_open();
}

void Java_Planted_close(JNI_ARGUMENTS)
{
    stream_close();
}

long Java_Planted_tell(JNI_ARGUMENTS)
{
    return stream_tell();
}
