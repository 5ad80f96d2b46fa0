/* Runs the `main` of the library that it is given, which it loads late, in a child that it has
 * executed anew. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int status = 0;

    if (argc == 3) {
        void *library = dlopen(argv[1], RTLD_NOW);
        int (*run)(void) = library ? (int (*)(void))dlsym(library, "main") : NULL;
        return run ? run() : 77;
    }
    if (argc != 2)
        return 77;
    if (fork() == 0) {
        execl(argv[0], argv[0], argv[1], "child", NULL);
        _exit(77);
    }
    wait(&status);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
