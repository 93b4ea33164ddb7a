/* The stand-in libcuda's streams and events. A command returns at once, as on a real card, unless
 * its stream's queue is full. Streams do not wait for each other unless they are told to. */
#include <stdlib.h>
#include <unistd.h>

#include "context.h"

#define BYTES_A_SECOND 1e11
#define CACHE_BYTES (4 * MIB)
#define EVENT_SECONDS 0.5e-6
#define JOIN_SECONDS 4e-6 /* for one stream to learn that another has finished */
#define CONTEXT_EVENTS_FROM_DRIVER 555

enum { ATTRIBUTE_L2_CACHE_SIZE = 38 };

static double later(double one, double other) { return one > other ? one : other; }

static void wait_until(double time) {
    for (double left; (left = time - now()) > 0;)
        if (left > 300e-6) usleep(left > 0.1 ? 50000 : (left - 200e-6) * 1e6);
}

/* Queues a command that starts no sooner than `earliest`, and returns when it will end. */
static double queue(Stream *stream, double earliest, double seconds) {
    if (!stream) stream = &current->default_stream;
    double *place = &stream->ends[stream->count % QUEUE_DEPTH];
    double last = stream->ends[(stream->count++ + QUEUE_DEPTH - 1) % QUEUE_DEPTH];
    wait_until(*place);
    *place = later(later(last, now()), later(earliest, current->opens_at)) + seconds;
    current->ends_at = later(current->ends_at, *place);
    return *place;
}

/* Queues what takes that long at the card's full clock. */
static int work(Stream *stream, double seconds) {
    Holder *holder = &current->holder;
    unsigned clock = clock_after(current->device, holder->worked);
    if (clock) seconds *= (double)number(current->device, "clock", 0) / clock;
    holder->worked += seconds;
    holder->busy_until = later(holder->busy_until, queue(stream, 0, seconds));
    record(current->device, *holder);
    return OK;
}

/* Not CUDA's: a kernel that takes `seconds`, or `cold_seconds` if its data has left the cache. */
int simulatedLaunch(Stream *stream, double seconds, double cold_seconds) {
    if (!current) return INVALID_CONTEXT;
    int was_warm = current->cache_is_warm;
    current->cache_is_warm = 1;
    return work(stream, was_warm ? seconds : cold_seconds);
}

int cuMemsetD8Async(unsigned long long pointer, unsigned char value, size_t bytes, Stream *stream) {
    if (!current) return INVALID_CONTEXT;
    if (bytes >= CACHE_BYTES) current->cache_is_warm = 0;
    return work(stream, bytes / BYTES_A_SECOND);
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = CACHE_BYTES;
    return attribute == ATTRIBUTE_L2_CACHE_SIZE ? OK : INVALID_VALUE;
}

/* Every time is worked out in advance, so this takes only the function whose length is known. */
int cuLaunchHostFunc(Stream *stream, void *function, void *argument) {
    if (!current) return INVALID_CONTEXT;
    if (function != (void *)usleep) return NOT_SUPPORTED;
    queue(stream, 0, (size_t)argument / 1e6);
    return OK;
}

int cuStreamCreate(Stream **stream, unsigned flags) {
    return (*stream = calloc(1, sizeof **stream)) ? OK : OUT_OF_MEMORY;
}

/* An event is the time at which it happens. */
int cuEventCreate(double **event, unsigned flags) {
    if (!current) return INVALID_CONTEXT;
    return (*event = calloc(1, sizeof **event)) ? OK : OUT_OF_MEMORY;
}

int cuEventDestroy_v2(double *event) {
    free(event);
    return OK;
}

int cuEventRecord(double *event, Stream *stream) {
    if (!current) return INVALID_CONTEXT;
    *event = queue(stream, 0, EVENT_SECONDS);
    *event += number(current->device, "jitter_ns", 0) * 1e-9 * drand48();
    return OK;
}

int cuEventQuery(double *event) { return *event > now() ? NOT_READY : OK; }

int cuEventSynchronize(double *event) {
    wait_until(*event);
    return OK;
}

int cuEventElapsedTime(float *milliseconds, double *start, double *end) {
    *milliseconds = (*end - *start) * 1000;
    return later(*start, *end) > now() ? NOT_READY : OK;
}

int cuStreamWaitEvent(Stream *stream, double *event, unsigned flags) {
    if (!current) return INVALID_CONTEXT;
    queue(stream, *event + JOIN_SECONDS, 0);
    return OK;
}

static int has_context_events(void) {
    return atoi(text(&machine, "driver", "580")) >= CONTEXT_EVENTS_FROM_DRIVER;
}

int cuCtxRecordEvent(Context *context, double *event) {
    if (!has_context_events()) return NOT_SUPPORTED;
    *event = later(context->ends_at, now());
    return OK;
}

int cuCtxWaitEvent(Context *context, double *event) {
    if (!has_context_events()) return NOT_SUPPORTED;
    context->opens_at = later(context->opens_at, *event);
    return OK;
}

int cuCtxSynchronize(void) {
    if (!current) return INVALID_CONTEXT;
    wait_until(current->ends_at);
    return number(current->device, "kernel_error", OK);
}
