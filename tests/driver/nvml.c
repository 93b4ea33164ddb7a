/* A stand-in for libnvidia-ml.so.1. With OLD_DRIVER it lacks what driver 470 lacks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "scenario.h"

enum { OK, UNINITIALIZED, NOT_SUPPORTED = 3, NO_PERMISSION, NOT_FOUND = 6, INSUFFICIENT_SIZE };
enum { UNKNOWN = 999 };
enum { SM_CLOCK = 1, UNCORRECTED = 1, VOLATILE = 0, POWER_CAP = 0x4, SAMPLE_BUFFER = 100 };

typedef struct {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
} Process;

typedef struct {
    unsigned pid;
    unsigned long long microseconds;
    unsigned cores, memory, encoder, decoder;
} Sample;

static int starts; /* that have had no shutdown */
static long long reloads_at_start;

#define CHECK(call) do { int status = (call); if (status != OK) return status; } while (0)

static int reach(const Section *device) {
    refresh("nvml_hang");
    if (!starts) return UNINITIALIZED;
    if (number(&machine, "reloads", 0) != reloads_at_start) return UNKNOWN;
    return number(device->card ? device->card : device, "error", OK);
}

/* A card in MIG mode keeps its memory and processes from ordinary users. */
static int reach_inside(const Section *device) {
    CHECK(reach(device));
    return number(device, "mig", 0) ? NO_PERMISSION : OK;
}

static int reading(const Section *device, const char *key, unsigned scale, unsigned *out) {
    CHECK(reach(device));
    if (!text(device, key, NULL)) return NOT_SUPPORTED;
    *out = number(device, key, 0) * scale;
    return OK;
}

static unsigned clock_now(const Section *device) {
    Holder holders[MAX_HOLDERS];
    double worked = 0;
    for (int i = holders_of(device, holders); i--;)
        if (holders[i].worked > worked) worked = holders[i].worked;
    return clock_after(device, worked);
}

static int is_capped(const Section *device) {
    return text(device, "capped_clock", NULL) && clock_now(device) != number(device, "clock", 0);
}

static int copy(const char *value, char *out, unsigned size) {
    return snprintf(out, size, "%s", value) < (int)size ? OK : INSUFFICIENT_SIZE;
}

int nvmlInitWithFlags(unsigned flags) {
    refresh("nvml_hang");
    CHECK(number(&machine, "nvml_error", OK));
    if (!starts++) reloads_at_start = number(&machine, "reloads", 0);
    return OK;
}

int nvmlShutdown(void) {
    if (!starts) return UNINITIALIZED;
    starts--;
    return OK;
}

const char *nvmlErrorString(int code) { return "Simulated error"; }

int nvmlSystemGetDriverVersion(char *out, unsigned size) {
    return copy(text(&machine, "driver", "580.65.06"), out, size);
}

int nvmlSystemGetCudaDriverVersion(int *version) {
    long long driver = atoi(text(&machine, "driver", "580"));
    *version = driver >= 580 ? 13000 : driver >= 525 ? 12000 : 11040;
    return OK;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    for (*count = 0; nth(NULL, *count);) ++*count;
    return OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Section **device) {
    return (*device = nth(NULL, index)) ? reach(*device) : NOT_FOUND;
}

int nvmlDeviceGetUUID(Section *device, char *out, unsigned size) {
    CHECK(reach(device));
    return copy(uuid_of(device) + (number(device, "jetson", 0) ? strlen("GPU-") : 0), out, size);
}

int nvmlDeviceGetName(Section *device, char *out, unsigned size) {
    CHECK(reach(device));
    return copy(text(device, "name", "Simulated GPU"), out, size);
}

int nvmlDeviceGetMigMode(Section *device, unsigned *current, unsigned *pending) {
    CHECK(reading(device, "mig", 1, current));
    *pending = *current;
    return OK;
}

int nvmlDeviceGetMaxMigDeviceCount(Section *card, unsigned *count) {
    *count = 7;
    return reach(card);
}

int nvmlDeviceGetMigDeviceHandleByIndex(Section *card, unsigned index, Section **slice) {
    return (*slice = nth(card, index)) ? OK : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(Section *slice, unsigned *id) {
    return reading(slice, "gpu_instance", 1, id);
}

int nvmlDeviceGetComputeInstanceId(Section *slice, unsigned *id) {
    *id = number(slice, "compute_instance", 0);
    return reach(slice);
}

#ifdef OLD_DRIVER
int nvmlDeviceGetTemperature(Section *device, unsigned sensor, unsigned *celsius) {
    return reading(device, "temperature", 1, celsius);
}
#else
/* Version, sensor and degrees. CUDA 14 drops the older call, so here it is already gone. */
int nvmlDeviceGetTemperatureV(Section *device, unsigned temperature[3]) {
    return reading(device, "temperature", 1, &temperature[2]);
}
#endif

int nvmlDeviceGetPowerUsage(Section *device, unsigned *milliwatts) {
    CHECK(reach(device));
    return reading(device, is_capped(device) ? "power_limit" : "power", 1000, milliwatts);
}

int nvmlDeviceGetClockInfo(Section *device, unsigned domain, unsigned *megahertz) {
    CHECK(reading(device, "clock", 1, megahertz));
    *megahertz = clock_now(device);
    return domain == SM_CLOCK ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxClockInfo(Section *device, unsigned domain, unsigned *megahertz) {
    return domain == SM_CLOCK ? reading(device, "clock_max", 1, megahertz) : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeMode(Section *device, unsigned *mode) {
    *mode = number(device, "compute_mode", 0);
    return reach(device);
}

/* Every card with ECC has corrected errors, and uncorrected ones from earlier in its life. */
int nvmlDeviceGetTotalEccErrors(Section *device, int kind, int span, unsigned long long *count) {
    unsigned errors;
    CHECK(reading(device, "ecc_errors", 1, &errors));
    *count = errors + (kind == UNCORRECTED && span == VOLATILE ? 0 : 5);
    return OK;
}

int nvmlDeviceGetEnforcedPowerLimit(Section *device, unsigned *milliwatts) {
    return reading(device, "power_limit", 1000, milliwatts);
}

int nvmlDeviceGetUtilizationRates(Section *device, unsigned rates[2]) {
    Holder holders[MAX_HOLDERS];
    CHECK(reach(device));
    CHECK(number(device, "utilization_error", OK));
    CHECK(reading(device, "utilization", 1, &rates[0]));
    for (int i = holders_of(device, holders); i--;)
        if (holders[i].busy_until > now()) rates[0] = 100;
    rates[1] = 0;
    return OK;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Section *device, unsigned long long *reasons) {
    CHECK(reach(device));
    *reasons = number(device, "throttle", 0) | (is_capped(device) ? POWER_CAP : 0);
    return device->card ? NOT_SUPPORTED : OK;
}

/* Total, free and used. Here the driver's reserve counts as used. */
int nvmlDeviceGetMemoryInfo(Section *device, unsigned long long memory[3]) {
    CHECK(reach_inside(device));
    if (!text(device, "memory", NULL)) return NOT_SUPPORTED;
    memory[0] = number(device, "memory", 0) * MIB;
    memory[2] = bytes_used(device) + number(device, "reserved", 0) * MIB;
    memory[1] = memory[0] - memory[2];
    return OK;
}

static int list(const Section *device, Holder *holders, unsigned found, unsigned *count, Process *out) {
    CHECK(number(device, "processes_error", OK));
    unsigned room = *count;
    *count = number(device, "unlisted", 0) ? 0 : found;
    if (*count > room) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) {
        /* Managed memory counts as used, but not as its process's. */
        unsigned long long most = number(device, "managed_over", 0) * MIB, bytes = holders[i].bytes;
        out[i] = (Process){holders[i].pid, most && bytes > most ? most : bytes};
    }
    return OK;
}

/* Under MPS this lists the server alone. Before Volta, its clients' memory counts as the server's. */
int nvmlDeviceGetComputeRunningProcesses_v2(Section *device, unsigned *count, Process *out) {
    Holder holders[MAX_HOLDERS];
    CHECK(reach_inside(device));
    if (!text(device, "mps_server", NULL))
        return list(device, holders, holders_of(device, holders), count, out);
    Holder server = {.pid = number(device, "mps_server", 0)};
    server.bytes = number(device, "before_volta", 0) ? bytes_used(device) : number(device, "used", 0) * MIB;
    return list(device, &server, 1, count, out);
}

int nvmlDeviceGetMPSComputeRunningProcesses_v2(Section *device, unsigned *count, Process *out) {
    Holder holders[MAX_HOLDERS];
    CHECK(reach_inside(device));
    if (number(device, "before_volta", 0)) return NOT_SUPPORTED;
    int clients = text(device, "mps_server", NULL) ? holders_of(device, holders) : 0;
    return list(device, holders, clients, count, out);
}

/* It has samples only of processes that have worked, and always asks for room for a full buffer. */
int nvmlDeviceGetProcessUtilization(Section *device, Sample *out, unsigned *count,
                                    unsigned long long since) {
    Holder holders[MAX_HOLDERS];
    Sample samples[SAMPLE_BUFFER] = {0};
    unsigned found = 0, room = *count;
    CHECK(reach(device));
    if (device->card || !text(device, "utilization", NULL)) return NOT_SUPPORTED;
    CHECK(number(device, "samples_error", OK));
    for (int i = holders_of(device, holders); i--;)
        if (holders[i].busy_until > now()) samples[found++] = (Sample){holders[i].pid, .cores = 100};
    for (int i = 0; i < device->keys; i++)
        if (strcmp(device->key[i], "sample") == 0)
            found += sscanf(device->value[i], "%u %u", &samples[found].pid, &samples[found].cores) == 2;
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    unsigned long long microseconds = wall.tv_sec * 1000000ULL + wall.tv_nsec / 1000;
    if (!found || since > microseconds) return NOT_FOUND;
    *count = SAMPLE_BUFFER;
    if (room < SAMPLE_BUFFER) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < found; i++) samples[i].microseconds = microseconds;
    memcpy(out, samples, sizeof samples);
    return OK;
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(Section *device, unsigned *count, Process *out) {
    Process process = {0};
    CHECK(reach_inside(device));
    unsigned room = *count;
    *count = sscanf(text(device, "renderer", ""), "%u %llu", &process.pid, &process.bytes) == 2;
    if (*count > room) return INSUFFICIENT_SIZE;
    process.bytes *= MIB;
    if (*count) *out = process;
    return OK;
}

#ifndef OLD_DRIVER
/* Version, total, reserved, free and used. */
int nvmlDeviceGetMemoryInfo_v2(Section *device, unsigned long long memory[5]) {
    unsigned long long old[3];
    CHECK(nvmlDeviceGetMemoryInfo(device, old));
    memory[1] = old[0];
    memory[2] = number(device, "reserved", 0) * MIB;
    memory[3] = old[1];
    memory[4] = old[2] - memory[2];
    return OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Section *device, unsigned *count, Process *out) {
    return nvmlDeviceGetComputeRunningProcesses_v2(device, count, out);
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(Section *device, unsigned *count, Process *out) {
    return nvmlDeviceGetMPSComputeRunningProcesses_v2(device, count, out);
}

int nvmlDeviceGetCurrentClocksEventReasons(Section *device, unsigned long long *reasons) {
    return nvmlDeviceGetCurrentClocksThrottleReasons(device, reasons);
}
#endif
