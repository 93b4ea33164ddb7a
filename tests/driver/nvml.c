/* A stand-in for libnvidia-ml.so.1. With OLD_DRIVER it lacks what driver 470 lacks. */
#include <stdio.h>
#include <stdlib.h>

#include "scenario.h"

enum { OK, NOT_SUPPORTED = 3, NO_PERMISSION, NOT_FOUND = 6, INSUFFICIENT_SIZE };

typedef struct {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
} Process;

#define CHECK(call) do { int status = (call); if (status != OK) return status; } while (0)

static int reach(const Section *device) {
    refresh("nvml_hang");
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

static int copy(const char *value, char *out, unsigned size) {
    return snprintf(out, size, "%s", value) < (int)size ? OK : INSUFFICIENT_SIZE;
}

int nvmlInitWithFlags(unsigned flags) {
    refresh("nvml_hang");
    return number(&machine, "nvml_error", OK);
}

int nvmlShutdown(void) { return OK; }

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
    return copy(uuid_of(device), out, size);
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

int nvmlDeviceGetTemperature(Section *device, unsigned sensor, unsigned *celsius) {
    return reading(device, "temperature", 1, celsius);
}

int nvmlDeviceGetPowerUsage(Section *device, unsigned *milliwatts) {
    return reading(device, "power", 1000, milliwatts);
}

int nvmlDeviceGetEnforcedPowerLimit(Section *device, unsigned *milliwatts) {
    return reading(device, "power_limit", 1000, milliwatts);
}

int nvmlDeviceGetUtilizationRates(Section *device, unsigned rates[2]) {
    Holder holders[MAX_HOLDERS];
    CHECK(reading(device, "utilization", 1, &rates[0]));
    for (int i = holders_of(device, holders); i--;)
        if (holders[i].busy_until > now()) rates[0] = 100;
    rates[1] = 0;
    return OK;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Section *device, unsigned long long *reasons) {
    *reasons = number(device, "throttle", 0);
    return device->card ? NOT_SUPPORTED : reach(device);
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

int nvmlDeviceGetComputeRunningProcesses_v2(Section *device, unsigned *count, Process *out) {
    Holder holders[MAX_HOLDERS];
    CHECK(reach_inside(device));
    CHECK(number(device, "processes_error", OK));
    unsigned room = *count;
    *count = holders_of(device, holders);
    if (*count > room) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) out[i] = (Process){holders[i].pid, holders[i].bytes};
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

int nvmlDeviceGetCurrentClocksEventReasons(Section *device, unsigned long long *reasons) {
    return nvmlDeviceGetCurrentClocksThrottleReasons(device, reasons);
}
#endif
