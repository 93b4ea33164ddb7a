/* link NAMESPACE NAMESPACE MILLISECONDS BITS_PER_SECOND
 *
 * Joins two network namespaces by a pair of TUN devices, both called slow0, and holds each packet
 * back on its way. A relay of TCP streams would hide the cost of handshakes and of Nagle's
 * algorithm, and not every kernel has netem. A rate of 0 is no limit. Ends when its input closes.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define MTU 1500
#define SLOTS 32768
#define BUFFER_SECONDS 0.1 /* a packet that would wait longer for the wire is dropped */

struct packet {
    double due;
    ssize_t size;
    char bytes[MTU];
};

static struct direction {
    int from, to;
    unsigned first, next;
    double wire_free_at;
    struct packet packets[SLOTS];
} directions[2];

static double delay, rate;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static int device_in(const char *namespace) {
    struct ifreq request = {.ifr_name = "slow0", .ifr_flags = IFF_TUN | IFF_NO_PI};
    if (setns(open(namespace, O_RDONLY), CLONE_NEWNET)) err(1, "%s", namespace);
    int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (ioctl(device, TUNSETIFF, &request)) err(1, "/dev/net/tun");
    return device;
}

static void take(struct direction *way) {
    while (way->next - way->first < SLOTS) {
        struct packet *packet = &way->packets[way->next % SLOTS];
        if ((packet->size = read(way->from, packet->bytes, MTU)) <= 0) return;
        double arrived = now(), start = way->wire_free_at > arrived ? way->wire_free_at : arrived;
        if (start - arrived > BUFFER_SECONDS) continue;
        way->wire_free_at = start + (rate ? packet->size * 8 / rate : 0);
        packet->due = way->wire_free_at + delay;
        way->next++;
    }
}

/* Returns the seconds until the next is due. */
static double deliver(struct direction *way) {
    for (; way->first != way->next; way->first++) {
        struct packet *packet = &way->packets[way->first % SLOTS];
        double left = packet->due - now();
        if (left > 0) return left;
        if (write(way->to, packet->bytes, packet->size) < 0) continue; /* not up yet */
    }
    return 0.5;
}

int main(int count, char **arguments) {
    if (count != 5) errx(2, "usage: link NAMESPACE NAMESPACE MILLISECONDS BITS_PER_SECOND");
    directions[0].from = directions[1].to = device_in(arguments[1]);
    directions[1].from = directions[0].to = device_in(arguments[2]);
    delay = atof(arguments[3]) / 2000;
    rate = atof(arguments[4]);
    puts("ready");
    fflush(stdout);

    struct pollfd watched[] = {
        {directions[0].from, POLLIN, 0}, {directions[1].from, POLLIN, 0}, {0, POLLIN, 0}};
    while (!watched[2].revents) {
        take(&directions[0]);
        take(&directions[1]);
        double one = deliver(&directions[0]), other = deliver(&directions[1]);
        struct timespec pause = {0, (one < other ? one : other) * 1e9};
        ppoll(watched, 3, &pause, NULL);
    }
}
