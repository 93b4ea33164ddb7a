/* What the two halves of the stand-in for libcuda.so.1 share. */
#include "scenario.h"

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED, NO_DEVICE = 100, INVALID_DEVICE };
enum { INVALID_CONTEXT = 201, NOT_READY = 600, NOT_SUPPORTED = 801 };

#define QUEUE_DEPTH 1024

/* Work is only time, so a stream is the times at which its latest commands end. */
typedef struct {
    double ends[QUEUE_DEPTH];
    unsigned long long count;
} Stream;

typedef struct {
    Section *device;
    Holder holder; /* its busy_until is that of the stream that ends last */
    int retained;
    Stream default_stream;
    double opens_at, ends_at; /* when any stream may go on, and when all have finished */
    int cache_is_warm;
} Context;

extern Context contexts[MAX_DEVICES];
extern __thread Context *current;
