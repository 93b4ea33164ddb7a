#include <stdlib.h>
#include <unistd.h>

#include "context.h"

#define BYTES_A_SECOND 1e11

/* A stream is the time at which its work ends. Streams do not wait for each other. */
int cuStreamCreate(double **stream, unsigned flags) {
    return (*stream = calloc(1, sizeof **stream)) ? OK : OUT_OF_MEMORY;
}

/* Returns at once, as on a real card, and leaves the card busy. */
int cuMemsetD8Async(unsigned long long pointer, unsigned char value, size_t bytes, double *stream) {
    if (!current) return INVALID_CONTEXT;
    if (!stream) stream = &current->default_stream;
    *stream = (*stream > now() ? *stream : now()) + bytes / BYTES_A_SECOND;
    if (*stream > current->holder.busy_until) current->holder.busy_until = *stream;
    record(current->device, current->holder);
    return OK;
}

int cuCtxSynchronize(void) {
    if (!current) return INVALID_CONTEXT;
    while (current->holder.busy_until > now()) usleep(200);
    return OK;
}
