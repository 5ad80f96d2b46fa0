/* Built into libracing.so with one of tests/races, whose main is renamed. */
int race_main(void);
int Java_Racing_race(void *env, void *class);

int Java_Racing_race(void *env, void *class)
{
    (void)env;
    (void)class;
    return race_main();
}
