/* A native library with two bugs, for a runtime to call. */
static int *volatile nowhere;

__attribute__((noinline)) static int read_slot(void)
{
    return nowhere[0];
}

__attribute__((noinline)) static int read_card(void)
{
    return nowhere[4];
}

int slot(void)
{
    return read_slot() + 1;
}

int card(void)
{
    return read_card() + 1;
}

/* Node.js calls it when a script loads the library. */
void *napi_register_module_v1(void *environment, void *exports)
{
    return slot() ? exports : environment;
}
