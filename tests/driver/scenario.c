#include "scenario.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

Section machine, devices[MAX_DEVICES];
int device_count;

/* The real driver leaves out a card whose device file a cgroup denies, and numbers the rest anew. */
static int is_denied(const Section *device) {
    const char *path = text(device->card ? device->card : device, "device", NULL);
    if (!path) return 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) close(file);
    return file < 0 && errno == EPERM;
}

static void parse(FILE *file) {
    char line[256];
    Section *section = &machine, *card = NULL;
    machine.keys = device_count = 0;
    while (fgets(line, sizeof line, file)) {
        if (line[0] == '[' && device_count < MAX_DEVICES) {
            int is_slice = strncmp(line, "[slice]", 7) == 0;
            section = &devices[device_count];
            *section = (Section){.card = is_slice ? card : NULL, .place = device_count++};
            if (!is_slice) card = section;
        } else if (section->keys < MAX_KEYS) {
            char *key = section->key[section->keys], *value = section->value[section->keys];
            section->keys += sscanf(line, " %23[a-z_] = %95[^\n]", key, value) == 2;
        }
    }
    for (int i = 0; i < device_count; i++) devices[i].denied = is_denied(&devices[i]);
}

static void reload(void) {
    static struct stat seen;
    struct stat status;
    const char *path = getenv("SIMULATED_GPUS");
    if (!path || stat(path, &status) != 0) return;
    if (status.st_ino == seen.st_ino && status.st_mtim.tv_sec == seen.st_mtim.tv_sec &&
        status.st_mtim.tv_nsec == seen.st_mtim.tv_nsec)
        return;
    FILE *file = fopen(path, "r");
    if (!file) return;
    parse(file);
    fclose(file);
    seen = status;
}

void refresh(const char *hang) {
    for (reload(); number(&machine, hang, 0); reload()) usleep(20000);
}

const char *text(const Section *section, const char *key, const char *otherwise) {
    for (int i = 0; i < section->keys; i++)
        if (strcmp(section->key[i], key) == 0) return section->value[i];
    return otherwise;
}

long long number(const Section *section, const char *key, long long otherwise) {
    const char *value = text(section, key, NULL);
    return value ? strtoll(value, NULL, 0) : otherwise;
}

const char *uuid_of(const Section *device) {
    static char uuid[64];
    /* Real ones may hold zero bytes too. */
    snprintf(uuid, sizeof uuid, "%s-ab%02x0000-0000-4000-8000-00000000cafe",
             device->card ? "MIG" : "GPU", device->place);
    return uuid;
}

Section *nth(const Section *card, unsigned index) {
    for (int i = 0; i < device_count; i++)
        if (devices[i].card == card && !devices[i].denied && index-- == 0) return &devices[i];
    return NULL;
}

static const char *ledger(void) {
    const char *folder = getenv("SIMULATED_GPUS_LEDGER");
    return folder ? folder : "/tmp/simulated-gpus";
}

static Holder *map_entry(const Section *device, unsigned pid) {
    char path[4096];
    if (mkdir(ledger(), 0) == 0) chmod(ledger(), 0777);
    snprintf(path, sizeof path, "%s/%d-%u", ledger(), device->place, pid);
    unlink(path);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (file < 0) return NULL;
    Holder *entry = MAP_FAILED;
    if (fchmod(file, 0644) == 0 && ftruncate(file, sizeof *entry) == 0)
        entry = mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return entry == MAP_FAILED ? NULL : entry;
}

/* Each launch calls this, so the file is mapped: writing it anew would take longer than a launch. */
void record(const Section *device, Holder holder) {
    static Holder *entries[MAX_DEVICES];
    Holder **entry = &entries[device->place];
    if (!*entry || (*entry)->pid != holder.pid) *entry = map_entry(device, holder.pid);
    if (*entry) **entry = holder;
}

static int read_entry(const char *name, const Section *device, Holder *holder) {
    char path[4096];
    int place;
    if (sscanf(name, "%d-%u", &place, &holder->pid) != 2 || place != device->place) return 0;
    if (kill(holder->pid, 0) != 0 && errno == ESRCH) return 0;
    snprintf(path, sizeof path, "%s/%s", ledger(), name);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    int whole = fread(holder, sizeof *holder, 1, file);
    fclose(file);
    return whole && holder->pid;
}

int holders_of(const Section *device, Holder *holders) {
    int count = 0;
    for (int i = 0; i < device->keys; i++) {
        long long mebibytes; /* -1 is NVML's "not available" */
        if (strcmp(device->key[i], "process") == 0 &&
            sscanf(device->value[i], "%u %lld", &holders[count].pid, &mebibytes) == 2) {
            holders[count].bytes = mebibytes < 0 ? ~0ULL : mebibytes * MIB;
            holders[count].worked = 0;
            holders[count++].busy_until = 0;
        }
    }
    DIR *folder = opendir(ledger());
    for (struct dirent *entry; folder && count < MAX_HOLDERS && (entry = readdir(folder));)
        count += read_entry(entry->d_name, device, &holders[count]);
    if (folder) closedir(folder);
    return count;
}

unsigned long long bytes_used(const Section *device) {
    Holder holders[MAX_HOLDERS];
    unsigned long long used = number(device, "used", 0) * MIB;
    for (int i = holders_of(device, holders); i--;)
        if (holders[i].bytes != ~0ULL) used += holders[i].bytes;
    return used;
}

unsigned clock_after(const Section *device, double worked) {
    int capped = text(device, "capped_clock", NULL) && worked * 1000 > number(device, "boost_ms", 0);
    return number(device, capped ? "capped_clock" : "clock", 0);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
