/* A stand-in for libamdhip64, which shows the cards that a test tells it to. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static int started, count, current;
static char addresses[16][32];

/* Any call would start the real library, which gpunb must never do. */
static void require_started(void) {
    if (!started) abort();
}

void simulated_add(const char *address) { snprintf(addresses[count++], 32, "%s", address); }

void simulated_start(const char *kfd) { started = open(kfd, O_RDWR | O_CLOEXEC) >= 0; }

int hipSetDevice(int number) {
    current = number;
    return 0;
}

int hipGetDevice(int *number) {
    require_started();
    *number = current;
    return 0;
}

int hipGetDeviceCount(int *number) {
    require_started();
    *number = count;
    return count ? 0 : 100; /* hipErrorNoDevice */
}

int hipDeviceGetPCIBusId(char *address, int length, int number) {
    require_started();
    snprintf(address, length, "%s", addresses[number]);
    return 0;
}
