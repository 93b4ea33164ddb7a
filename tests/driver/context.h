/* What the two halves of the stand-in for libcuda.so.1 share. */
#include "scenario.h"

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED, NO_DEVICE = 100, INVALID_DEVICE };
enum { INVALID_CONTEXT = 201, NOT_READY = 600, NOT_SUPPORTED = 801 };

typedef struct {
    Section *device;
    Holder holder; /* its busy_until is that of the stream that ends last */
    int retained;
    double default_stream;
} Context;

extern Context contexts[MAX_DEVICES];
extern __thread Context *current;
