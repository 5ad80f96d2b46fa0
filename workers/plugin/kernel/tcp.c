/* TCP over loopback. The host sends what the peer's last acknowledgement leaves room for, and
 * delays acknowledgements by its own clock. So a write does not end until all of it has reached the
 * peer. That needs room there: the agent gives an exact run's sockets large buffers. */
#include "workers/plugin/kernel/calls.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <unistd.h>

enum {
    PAUSE = 200,        /* Microseconds. */
    MOST_PAUSES = 5000, /* Many times as long as the host delays an acknowledgement. */
};

static bool read_state(int fd, struct tcp_info *state)
{
    *state = (struct tcp_info){0};
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, state, &(socklen_t){sizeof *state}) == 0;
}

static bool peer_is_full(const struct tcp_info *state)
{
    return state->tcpi_unacked == 0 &&
           state->tcpi_snd_wnd < LESSER(state->tcpi_notsent_bytes, state->tcpi_snd_mss);
}

void tcp_deliver(int fd, bool took_all)
{
    struct tcp_info state;

    if (board->status.outside || !read_state(fd, &state))
        return;
    if (state.tcpi_notsent_bytes) /* This also sends what is corked. */
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (int i = 0; i < MOST_PAUSES && state.tcpi_notsent_bytes && !peer_is_full(&state); i++) {
        usleep(PAUSE);
        read_state(fd, &state);
    }
    if (state.tcpi_notsent_bytes || !took_all)
        io_depend_on_host("it fills a TCP socket, which drains by the host's clock");
}
