/* A stand-in for libcuda.so.1. It holds no data: memory is only counted. streams.c has the work. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "context.h"

enum { STUB_LIBRARY = 34, DEVICE_UNAVAILABLE = 46, SYSTEM_DRIVER_MISMATCH = 803, UNKNOWN = 999 };
enum { NVML_NO_PERMISSION = 4, PROHIBITED = 2, EXCLUSIVE_PROCESS = 3 };

Context contexts[MAX_DEVICES];
__thread Context *current;
static __thread Context *pushed_over;
static Section *cards[MAX_DEVICES];
static int visible, card_count;

static int faster(const void *one, const void *other) {
    const Section *a = *(Section *const *)one, *b = *(Section *const *)other;
    long long lead = number(b, "speed", 0) - number(a, "speed", 0);
    return lead ? lead : a->place - b->place;
}

static void count_cards(void) {
    const char *order = getenv("CUDA_DEVICE_ORDER");
    Section *card;
    for (int i = 0; (card = nth(NULL, i)); i++)
        if (number(card, "error", 0) != NVML_NO_PERMISSION) cards[card_count++] = card;
    if (!order || strcmp(order, "PCI_BUS_ID") != 0) qsort(cards, card_count, sizeof *cards, faster);
}

static Section *look_up(const char *entry) {
    Section *found = NULL;
    while (*entry == ' ') entry++;
    if (isdigit(*entry)) return atoi(entry) < card_count ? cards[atoi(entry)] : NULL;
    for (int i = 0; i < device_count && strlen(entry) >= 4; i++) {
        Section *device = &devices[i];
        char old_name[96] = "";
        if (device->denied) continue;
        if (device->card)
            snprintf(old_name, sizeof old_name, "MIG-%s/%lld/%lld", uuid_of(device->card),
                     number(device, "gpu_instance", 0), number(device, "compute_instance", 0));
        if (strncmp(uuid_of(device), entry, strlen(entry)) == 0 || strcmp(old_name, entry) == 0) {
            if (found) return NULL;
            found = device;
        }
    }
    return found;
}

static int choose(Section **chosen) {
    const char *variable = getenv("CUDA_VISIBLE_DEVICES");
    char list[4096], *rest = list, *entry;
    int count = 0;
    if (!variable) {
        memcpy(chosen, cards, sizeof cards);
        return card_count;
    }
    snprintf(list, sizeof list, "%s", variable);
    for (Section *device; (entry = strsep(&rest, ",")) && (device = look_up(entry));) {
        for (int i = 0; i < count; i++)
            if (chosen[i] == device) return 0;
        chosen[count++] = device;
    }
    return count;
}

static void show(Section *device) {
    int many_slices = atoi(text(&machine, "driver", "580")) >= 570;
    if (!many_slices && visible && contexts[0].device->card) return;
    if (!many_slices && device->card) visible = 0;
    for (int i = 0; device->card && i < visible; i++)
        if (contexts[i].device->card == device->card &&
            number(contexts[i].device, "gpu_instance", 0) == number(device, "gpu_instance", 0))
            return;
    contexts[visible++].device = device;
}

int cuInit(unsigned flags) {
    Section *chosen[MAX_DEVICES], *slice;
    refresh("cuda_hang");
    if (number(&machine, "cuda_error", OK)) return number(&machine, "cuda_error", OK);
    if (!card_count) {
        count_cards();
        for (int i = 0, count = choose(chosen); i < count; i++) {
            if (!number(chosen[i], "mig", 0)) show(chosen[i]);
            for (int k = 0; (slice = nth(chosen[i], k)); k++) show(slice);
        }
    }
    return visible ? OK : NO_DEVICE;
}

/* Every function of the toolkit's stub gives this one error, even cuGetErrorName. */
static int is_stub(void) { return number(&machine, "cuda_error", OK) == STUB_LIBRARY; }

int cuGetErrorName(int code, const char **name) {
    if (is_stub()) return STUB_LIBRARY;
    *name = code == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
    if (code == SYSTEM_DRIVER_MISMATCH) *name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
    return *name ? OK : INVALID_VALUE;
}

int cuDeviceGetCount(int *count) {
    if (is_stub()) return STUB_LIBRARY;
    *count = visible;
    return visible ? OK : NOT_INITIALIZED;
}

int cuDeviceGet(int *device, int index) {
    *device = index;
    return index >= 0 && index < visible ? OK : INVALID_DEVICE;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, "%s", text(contexts[device].device, "name", "Simulated GPU"));
    return OK;
}

int cuDeviceGetUuid_v2(unsigned char bytes[16], int device) {
    const char *digits = uuid_of(contexts[device].device) + 4;
    for (int i = 0; i < 16; i++, digits += 2) {
        if (*digits == '-') digits++;
        sscanf(digits, "%2hhx", &bytes[i]);
    }
    return OK;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    *active = contexts[device].retained > 0;
    return OK;
}

/* The error with which a device refuses this process a new context. */
static int refusal(const Section *device) {
    Holder holders[MAX_HOLDERS];
    int mode = number(device, "compute_mode", 0), others = 0;
    for (int i = holders_of(device, holders); i--;) others += holders[i].pid != getpid();
    if (number(device, "error", 0)) return UNKNOWN;
    if (mode == PROHIBITED) return DEVICE_UNAVAILABLE;
    if (mode == EXCLUSIVE_PROCESS && others && !text(device, "mps_server", NULL))
        return DEVICE_UNAVAILABLE;
    unsigned long long needed = bytes_used(device) + number(device, "context_needs", 0) * MIB;
    if (needed > number(device, "memory", 1 << 20) * MIB) return OUT_OF_MEMORY;
    return number(device, "context_error", OK);
}

int cuDevicePrimaryCtxRetain(Context **context, int device) {
    if (device < 0 || device >= visible) return INVALID_DEVICE;
    int error = contexts[device].retained ? OK : refusal(contexts[device].device);
    if (error) return error;
    *context = &contexts[device];
    (*context)->holder.pid = getpid();
    if (!(*context)->retained++) record((*context)->device, (*context)->holder);
    return OK;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    return contexts[device].retained-- > 0 ? OK : INVALID_CONTEXT;
}

int cuCtxSetCurrent(Context *context) {
    current = context;
    return OK;
}

int cuCtxGetCurrent(Context **context) {
    *context = current;
    return OK;
}

/* The stack is one deep. */
int cuCtxPushCurrent_v2(Context *context) {
    pushed_over = current;
    return cuCtxSetCurrent(context);
}

int cuCtxPopCurrent_v2(Context **context) {
    *context = current;
    return cuCtxSetCurrent(pushed_over);
}

int cuCtxGetDevice(int *device) {
    if (!current) return INVALID_CONTEXT;
    *device = current - contexts;
    return OK;
}

/* A pointer is its own size, which is all that freeing it needs. */
int cuMemAlloc_v2(unsigned long long *pointer, size_t bytes) {
    if (!current) return INVALID_CONTEXT;
    unsigned long long total = number(current->device, "memory", 1 << 20) * MIB;
    if (bytes_used(current->device) + bytes > total) return OUT_OF_MEMORY;
    current->holder.bytes += *pointer = bytes;
    record(current->device, current->holder);
    return OK;
}

/* How much of it the process list shows is up to the key `managed_over`. */
int cuMemAllocManaged(unsigned long long *pointer, size_t bytes, unsigned flags) {
    return cuMemAlloc_v2(pointer, bytes);
}

int cuMemFree_v2(unsigned long long pointer) {
    if (!current) return INVALID_CONTEXT;
    current->holder.bytes -= pointer;
    record(current->device, current->holder);
    return OK;
}
