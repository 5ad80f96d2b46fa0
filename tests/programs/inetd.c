/* inetd COMMAND...: prints a free port of the loopback address, and runs COMMAND for each
 * connection to it, with that as its standard input and output. */
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (argc < 2 || bind(listener, (struct sockaddr *)&address, size) < 0 ||
        listen(listener, 16) < 0 || getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        return 1;
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));

    signal(SIGCHLD, SIG_IGN);
    for (int peer; (peer = accept(listener, NULL, NULL)) >= 0; close(peer)) {
        if (fork() != 0)
            continue;
        signal(SIGCHLD, SIG_DFL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(peer, STDIN_FILENO);
        dup2(peer, STDOUT_FILENO);
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    return 1;
}
